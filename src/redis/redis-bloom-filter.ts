import { checkFunction, checkKnownOptions, checkNumber, checkOptions } from '../arguments.js';
import type { FilterOptions, FilterStats, Key, OpenOptions } from '../filter.js';
import { Hashing } from '../hashing/hashing.js';
import { DEFAULT_ERROR_RATE } from '../sizing/limits.js';
import type { Source, SourceOptions } from '../sources/drain.js';
import { answerAll, checkKeySource, type KeySource, streamHashes } from './batches.js';
import { connectionOf, type RedisClient } from './connection.js';
import { checkName } from './key-names.js';
import { shardBytes } from './layout.js';
import { Lifecycle } from './lifecycle.js';
import { LiveTable } from './live-table.js';
import { checkCompatible, identityOf, type Manifest } from './manifest.js';
import { ManifestStore } from './manifest-store.js';
import { layoutRate, planLayout } from './plan.js';
import { publish } from './publish.js';
import { type ReplicaOptions, Replicas } from './replicas.js';
import type { Outcome, ShardedTable } from './sharded-table.js';
import { TickQueue } from './tick-queue.js';

/** About 300 years, which keeps a deadline in milliseconds exact. */
const MAX_EXPIRY_SECONDS = 1e10;

/** The options of `RedisBloomFilter.create`. */
export interface RedisBloomOptions extends FilterOptions, ReplicaOptions {
  /** The number of keys to size the filter for. */
  capacity: number;
  /** The ceiling on the false-positive rate at `capacity`. Default 0.01. */
  errorRate?: number;
}

/** The options of `RedisBloomFilter.open`. */
export interface RedisOpenOptions extends OpenOptions, ReplicaOptions {}

/** The options of `RedisBloomFilter.publish`. By default, `seed` and `keyType` are those of the filter that it replaces. */
export interface RedisPublishOptions extends RedisBloomOptions, SourceOptions {}

const PUBLISH_OPTIONS: (keyof RedisPublishOptions)[] = [
  'capacity',
  'errorRate',
  'seed',
  'hasher',
  'keyType',
  'replicas',
  'replicaTimeout',
  'signal',
  'onProgress',
];

/** What a filter would take on the server. */
export interface RedisBloomPlan {
  /** The number of Redis strings that hold the bits. */
  shards: number;
  /** The number of bits that a key sets. */
  k: number;
  /** The size of all shards together. */
  byteLength: number;
  /** The expected false-positive rate at capacity, which is at most the one asked for. */
  errorRate: number;
}

function lifecycleOf(client: RedisClient, name: string, options: ReplicaOptions = {}): Lifecycle {
  const connection = connectionOf(client);
  checkName(name);
  checkRedisOptions(options);
  return new Lifecycle(new ManifestStore(connection, name), Replicas.of(connection, options));
}

/** Refuses the options of in-process filters, since ignoring them would be unsafe. */
function checkRedisOptions(options: object): void {
  checkOptions(options);
  for (const name of ['shared', 'onSaturated']) {
    if (Reflect.get(options, name))
      throw new TypeError(`RedisBloomFilter does not support the ${name} option`);
  }
}

/**
 * A Bloom filter that many processes share on Redis, Valkey or a cluster of either, with no server module.
 * A failure is never "absent": the call rejects, with `FilterLostError` if the server has lost data.
 *
 * @example
 * const seen = await RedisBloomFilter.create(client, 'seen', { capacity: 1_000_000, errorRate: 0.01 });
 * if (await seen.add(url)) await crawl(url);
 */
export class RedisBloomFilter {
  readonly #lifecycle: Lifecycle;
  readonly #live: LiveTable;
  readonly #hashing: Hashing;
  readonly #reads: TickQueue;
  readonly #writes: TickQueue;

  private constructor(lifecycle: Lifecycle, table: ShardedTable, hashing: Hashing) {
    if (!(lifecycle instanceof Lifecycle)) {
      throw new TypeError('Use await RedisBloomFilter.create(...) or RedisBloomFilter.open(...), not new');
    }
    this.#lifecycle = lifecycle;
    const live = new LiveTable(lifecycle, table);
    this.#live = live;
    this.#hashing = hashing;
    this.#reads = new TickQueue(hashing, (hashes, listener) => live.probe('read', hashes, listener));
    this.#writes = new TickQueue(hashing, (hashes, listener) => live.probe('write', hashes, listener));
  }

  /** What a filter for `capacity` keys at `errorRate` (default 0.01) would take. Needs no server. */
  static plan(capacity: number, errorRate: number = DEFAULT_ERROR_RATE): RedisBloomPlan {
    const layout = planLayout(capacity, errorRate);
    const { shards, k } = layout;
    return { shards, k, byteLength: shards * shardBytes(layout), errorRate: layoutRate(layout, capacity) };
  }

  /**
   * Allocates a filter, or opens the one of that name if it has the same options; with others, it throws
   * `IncompatibleFiltersError`. Safe when workers race, and after a crash. A lost shard stays lost.
   */
  static async create(
    client: RedisClient,
    name: string,
    options: RedisBloomOptions,
  ): Promise<RedisBloomFilter> {
    checkOptions(options);
    const lifecycle = lifecycleOf(client, name, options);
    const { capacity, errorRate = DEFAULT_ERROR_RATE } = options;
    const layout = planLayout(capacity, errorRate);
    const hashing = new Hashing(options);
    const table = await lifecycle.create({ capacity, errorRate, ...identityOf(hashing) }, layout);
    return new this(lifecycle, table, hashing);
  }

  /** Opens a filter with the parameters stored for it. Throws `FilterLostError` if there is none of that name. */
  static async open(
    client: RedisClient,
    name: string,
    options: RedisOpenOptions = {},
  ): Promise<RedisBloomFilter> {
    const lifecycle = lifecycleOf(client, name, options);
    const { hasher } = new Hashing(options);
    const hashingOf = ({ seed, keyType }: Manifest): Hashing => new Hashing({ hasher, seed, keyType });
    const table = await lifecycle.open((manifest) =>
      checkCompatible(name, manifest, identityOf(hashingOf(manifest))),
    );
    return new this(lifecycle, table, hashingOf(table.manifest));
  }

  /**
   * Builds a filter in this process from what `source` returns, and puts it in the place of the one of that
   * name, if there is one, in one step. Adds made once `source` has been called are kept, and open objects
   * follow. If it fails or is killed, the old filter stays. Of two at once, the one that began first rejects.
   *
   * @example
   * await RedisBloomFilter.publish(client, 'users', () => db.streamEmails(), { capacity: 5_000_000 });
   */
  static async publish(
    client: RedisClient,
    name: string,
    source: () => Source | PromiseLike<Source>,
    options: RedisPublishOptions,
  ): Promise<RedisBloomFilter> {
    checkFunction('source', source);
    checkKnownOptions(options, PUBLISH_OPTIONS);
    const lifecycle = lifecycleOf(client, name, options);
    const { errorRate = DEFAULT_ERROR_RATE } = options;
    const { table, hashing } = await publish(lifecycle, source, { ...options, errorRate });
    return new this(lifecycle, table, hashing);
  }

  /** Deletes the filter of that name, if there is one, even when it is too damaged to open. */
  static async destroy(client: RedisClient, name: string): Promise<void> {
    await lifecycleOf(client, name).destroyByName();
  }

  /** The name that the filter's keys on the server start with. */
  get name(): string {
    return this.#live.table.name;
  }

  /** The number of Redis strings that hold the bits. */
  get shards(): number {
    return this.#live.table.shards.length;
  }

  /** The number of bits that a key sets. */
  get k(): number {
    return this.#live.table.manifest.k;
  }

  /** `'string'` if a number or bigint counts as `String(key)`. */
  get keyType(): 'string' | undefined {
    return this.#hashing.keyType;
  }

  /** The size of all shards together. */
  get byteLength(): number {
    return this.#live.table.byteLength;
  }

  /** False if the key is definitely absent; true if it is present, or by chance. Calls of one tick travel together. */
  mightContain(key: Key): Promise<boolean> {
    return this.#reads.ask(key);
  }

  /** `mightContain` for each key, in order, as 1 or 0. */
  mightContainMany(keys: KeySource): Promise<Uint8Array> {
    return answerAll(keys, this.#hashing, (hashes) => this.#live.probe('read', hashes));
  }

  /**
   * Adds a key, and resolves to true if it was definitely absent before. Of all workers that add one key,
   * at most one gets true. Calls of one tick travel together.
   */
  add(key: Key): Promise<boolean> {
    return this.#writes.ask(key);
  }

  /**
   * `add` for each key, in order: 1 for each that was new. A bad key rejects before any is added. If the
   * server fails, some may have been added, and are not new when tried again.
   */
  addMany(keys: KeySource): Promise<Uint8Array> {
    return answerAll(keys, this.#hashing, (hashes) => this.#live.probe('write', hashes));
  }

  /** Adds any number of keys in bounded memory. If one is bad, the keys before it stay added. */
  addAll(keys: KeySource): Promise<void> {
    return streamHashes(keys, this.#hashing, (hashes) => this.#live.probe('write', hashes));
  }

  /** How full the filter is, and how often it errs. It visits every shard, so it throws if any is lost or rolled back. */
  stats(): Promise<FilterStats> {
    return this.#live.follow((table) => table.stats());
  }

  /**
   * Refills the lost or rolled-back shards from `keys`, which must be every key that the filter should hold, and resolves
   * to their number. Those shards throw until it ends. If none is lost, `keys` is not read.
   */
  async repair(keys: KeySource): Promise<number> {
    checkKeySource(keys);
    await this.#live.refresh();
    const { table } = this.#live;
    const settle = ({ states, error }: Outcome): void => {
      if (states === undefined) throw error;
    };
    return this.#lifecycle.repair(table, (only) =>
      streamHashes(keys, this.#hashing, (hashes) =>
        table.probe({ operation: 'refill', hashes, answers: new Uint8Array(hashes.length / 2) }, settle, {
          only,
        }),
      ),
    );
  }

  /** Has the server delete the whole filter after `seconds`, as `EXPIRE` does a key. `Infinity` cancels that. */
  async expire(seconds: number): Promise<void> {
    const valid = seconds > 0 && (seconds <= MAX_EXPIRY_SECONDS || seconds === Number.POSITIVE_INFINITY);
    checkNumber('seconds', seconds, valid, `above 0 and at most ${MAX_EXPIRY_SECONDS}, or Infinity`);
    await this.#live.follow((table) => this.#lifecycle.expire(table, Math.ceil(1000 * seconds)));
  }

  /** Deletes the filter from the server. Calls on it then throw `FilterLostError`, in every process. */
  destroy(): Promise<void> {
    return this.#lifecycle.destroy(this.#live.table);
  }
}
