// Allocating shards and declaring them whole, which creating, repairing and publishing all do.
import type { Connection } from '../client/connection.js';
import { inFlightFor, mapBounded } from '../in-flight.js';
import { type BloomShard, removeStamped } from './shard.js';
import { shardBytes } from './shard-scripts.js';
import type { StampedTable } from './table.js';

/** The shards of a table that one worker is refilling. */
export class Refills {
  readonly #connection: Connection;
  readonly #table: StampedTable;
  readonly #tokens = new Map<BloomShard, number>();

  constructor(connection: Connection, table: StampedTable) {
    this.#connection = connection;
    this.#table = table;
  }

  get shards(): BloomShard[] {
    return [...this.#tokens.keys()];
  }

  has(shard: BloomShard): boolean {
    return this.#tokens.has(shard);
  }

  /**
   * Allocates the shards that are gone, and joins the refills under way. `checkOwner` must throw unless the
   * manifest still gives the keys to this table.
   */
  async begin(deadline: number, checkOwner: () => Promise<unknown>): Promise<void> {
    const begin = async (shard: BloomShard): Promise<void> => {
      let found = await shard.beginRefill(deadline);
      while ('foreignStamp' in found) {
        // The manifest is read after the stamp: if it is still ours, the shard is no live filter's.
        await checkOwner();
        await removeStamped(this.#connection, shard.key, found.foreignStamp, found.foreignStamp);
        found = await shard.beginRefill(deadline);
      }
      if (found.token !== 0) this.#tokens.set(shard, found.token);
    };
    await mapBounded(this.#table.shards, begin, inFlightFor(shardBytes(this.#table.manifest)));
  }

  /** Declares the shards whole. */
  async end(): Promise<void> {
    await mapBounded([...this.#tokens], ([shard, token]) => shard.endRefill(token));
  }

  /** Deletes the shards, for a table that has lost its name. */
  async takeBack(): Promise<void> {
    await mapBounded(this.shards, ({ key }) => removeStamped(this.#connection, key, this.#table.manifest.id));
  }
}
