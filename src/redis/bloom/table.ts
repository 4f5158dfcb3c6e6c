import type { Replicas } from '../client/replicas.js';
import { CachedScript } from '../client/script.js';
import { shardKeys } from '../key-names.js';
import { ShardedTable } from '../sharded/table.js';
import { BitReader } from './bit-reader.js';
import type { CatalogStore, Manifest } from './catalog.js';
import { type BloomReport, BloomShard } from './shard.js';
import { HEADER_BYTES, ShardScripts, shardBytes } from './shard-scripts.js';

/** The shards of one RedisBloomFilter. */
export class StampedTable extends ShardedTable<BloomReport, BloomShard> {
  readonly manifest: Manifest;
  readonly byteLength: number;

  constructor({ connection, name }: CatalogStore, stored: Manifest, replicas?: Replicas) {
    const manifest = { ...stored, ready: true };
    super({ manifest, replicas, firstBit: 8 * HEADER_BYTES, commandProbes: 400 }, (onRollback) => {
      const scripts = new ShardScripts(shardBytes(manifest));
      const [reader, add] = [new BitReader(connection), new CachedScript(connection, scripts.add)];
      const context = {
        connection,
        name,
        manifest,
        waitsForReplicas: !!replicas,
        reader,
        scripts,
        add,
        onRollback,
      };
      return shardKeys(name, manifest.shards, manifest.side).map((key) => new BloomShard(context, key));
    });
    this.manifest = manifest;
    this.byteLength = manifest.shards * shardBytes(manifest);
  }
}
