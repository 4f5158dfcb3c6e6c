// Creating, repairing, expiring and destroying a filter. Its keys are on different masters, so no step spans
// two of them. Any number of workers may be at any step, and any may stall or crash between two steps.
import { CorruptFilterError } from '../errors.js';
import { type Connection, checkPrimary, connectionOf, type RedisClient } from './connection.js';
import { mapBounded } from './in-flight.js';
import { checkName, shardKeys } from './key-names.js';
import { type Layout, MAX_SHARDS } from './layout.js';
import { checkCompatible, lost, type Manifest, ManifestStore, type Request, randomId } from './manifest.js';
import { readStamp, type Shard } from './shard.js';
import { ShardedTable } from './sharded-table.js';

/** The shards that are being refilled, each with the token of its allocation. */
export type Refills = ReadonlyMap<Shard, number>;

const START_OVER = 'Call repair(keys) where it is still open, or RedisBloomFilter.destroy and build it again';

/** The life of the filter with one name. */
export class Lifecycle {
  readonly #connection: Connection;
  readonly #name: string;
  readonly #store: ManifestStore;

  constructor(client: RedisClient, name: string) {
    this.#connection = connectionOf(client);
    checkName(name);
    this.#name = name;
    this.#store = new ManifestStore(this.#connection, name);
  }

  /** Opens the filter, after making it if no trace of it is on the server. */
  async create(request: Request, layout: Layout): Promise<ShardedTable> {
    await checkPrimary(this.#connection, this.#store.key);
    let manifest = await this.#store.read();
    if (!manifest) {
      const keys = shardKeys(this.#name, layout.shards);
      const stamps = await mapBounded(keys, (key) => readStamp(this.#connection, key));
      if (stamps.every((stamp) => stamp === 0)) {
        await this.#store.offer({ id: randomId(), ready: false, ...request, ...layout });
      }
      // The manifest comes before the shards, so if they are a racing worker's it is there by now.
      manifest = await this.#store.read();
    }
    if (!manifest) throw lost(this.#name, `has shards but has lost its manifest. ${START_OVER}`);
    checkCompatible(this.#name, manifest, request);
    return this.#finishCreating(manifest);
  }

  /** Opens the filter, once `check` has accepted its manifest. */
  async open(check: (manifest: Manifest) => void): Promise<ShardedTable> {
    await checkPrimary(this.#connection, this.#store.key);
    const manifest = await this.#store.read();
    if (!manifest) {
      throw lost(
        this.#name,
        'is not on the server: it was never made, or is gone. Check the name, or create it',
      );
    }
    check(manifest);
    return this.#finishCreating(manifest);
  }

  /** Allocates the lost shards, has `refill` write the keys to them, and declares them whole. Returns how many. */
  async repair(table: ShardedTable, refill: (refills: Refills) => Promise<void>): Promise<number> {
    if (!(await this.#store.read())) await this.#store.offer(table.manifest);
    await this.#currentManifest(table);
    const refills = await this.#beginRefills(table, (await this.#store.clock()).deadline);
    if (refills.size === 0) return 0;
    await refill(refills);
    await this.#currentManifest(table, refills);
    await mapBounded([...refills], ([shard, token]) => shard.endRefill(token));
    return refills.size;
  }

  /** Gives every key one deadline, by the server's clock, so that they go together. */
  async expire(table: ShardedTable, milliseconds: number): Promise<void> {
    const { now } = await this.#store.clock();
    const command = Number.isFinite(milliseconds) ? ['pexpireat', now + milliseconds] : ['persist'];
    const stamps = await mapBounded(table.shards, (shard) => shard.runIfOwned(...command));
    // Last, so that a crash cannot leave shards that outlive the record of them.
    const found = await this.#store.runIfSame(table.manifest, ...command);
    for (const [index, shard] of table.shards.entries()) shard.checkWhole(stamps[index]);
    if (!found) throw lost(this.#name, `has lost its manifest. ${START_OVER}`);
  }

  /** Deletes one filter, and nothing of another that has since taken its name. */
  async destroy(table: ShardedTable): Promise<void> {
    await mapBounded(table.shards, (shard) => shard.removeStamped(table.manifest.id));
    await this.#store.runIfSame(table.manifest, 'unlink');
  }

  /** Deletes whatever has the name. Without a manifest to give their number, that is every shard there could be. */
  async destroyByName(): Promise<void> {
    const manifest = await this.#store.read().catch((error) => {
      if (!(error instanceof CorruptFilterError)) throw error;
    });
    const keys = shardKeys(this.#name, manifest?.shards ?? MAX_SHARDS);
    await mapBounded(keys, (key) => this.#connection(['unlink', key]));
    await this.#connection(['unlink', this.#store.key]);
  }

  /** Creation is a refill with no keys. Whoever finds it unfinished, after a crash or in a race, does it too. */
  async #finishCreating(manifest: Manifest): Promise<ShardedTable> {
    const table = new ShardedTable(this.#connection, this.#name, { ...manifest, ready: true });
    if (manifest.ready) return table;
    const refills = await this.#beginRefills(table, 0);
    // If another worker finished first, the filter may have been used, and what was just allocated may stand
    // where a shard was lost. If none has, these allocations are older than any add, and so are whole.
    if ((await this.#currentManifest(table, refills)).ready) return table;
    await mapBounded([...refills], ([shard, token]) => shard.endRefill(token));
    await this.#store.markReady(manifest);
    return table;
  }

  async #beginRefills(table: ShardedTable, deadline: number): Promise<Refills> {
    const refills = new Map<Shard, number>();
    await mapBounded(table.shards, async (shard) => {
      let header = await shard.beginRefill(deadline);
      while (!shard.owns(header.stamp)) {
        // The manifest is read after the stamp: if it is still ours, the shard is no live filter's.
        await this.#currentManifest(table, refills);
        await shard.removeStamped(header.stamp);
        header = await shard.beginRefill(deadline);
      }
      if (header.stamp !== table.manifest.id) refills.set(shard, header.token);
    });
    return refills;
  }

  /** The table's manifest as it is now. If the name is no longer its, takes back `refills` and throws. */
  async #currentManifest(table: ShardedTable, refills: Refills = new Map()): Promise<Manifest> {
    const manifest = await this.#store.read();
    if (manifest?.id === table.manifest.id) return manifest;
    await mapBounded([...refills.keys()], (shard) => shard.removeStamped(table.manifest.id));
    throw lost(this.#name, 'was destroyed or replaced meanwhile. Open or create it again');
  }
}
