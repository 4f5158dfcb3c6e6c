import { checkFraction, checkFunction, checkInteger, checkKnownOptions, wrongType } from '../../arguments.js';
import { IncompatibleFiltersError } from '../../errors.js';
import type { Key, Keys } from '../../filter.js';
import { Hashing } from '../../hashing/hashing.js';
import { DEFAULT_ERROR_RATE } from '../../sizing/limits.js';
import { drain, type Source, type SourceOptions } from '../../sources/drain.js';
import { connectionOf, type RedisClient } from '../connection.js';
import { checkName } from '../key-names.js';
import { checkCompatible, identityOf } from '../manifest.js';
import type { Follower } from './follower.js';
import { encodeSettings, filterKey, MAX_LAG, MIN_LAG, planShape } from './layout.js';
import type { Mirror } from './mirror.js';
import type {
  ReplicatedFilterOptions,
  ReplicatedOpenOptions,
  ReplicatedRebuildOptions,
  ReplicatedStats,
  SourceFunction,
} from './options.js';
import { missing, readSettings, Store } from './store.js';
import { closedError, Upkeep } from './upkeep.js';

const DEFAULT_MAX_LAG = 200;

/** `addAll` reads no further while this many batches are unwritten. */
const MAX_QUEUED_BATCHES = 8;

const OPEN_OPTIONS = ['hasher', 'source', 'onError'];
const STORED_OPTIONS = ['capacity', 'errorRate', 'seed', 'keyType', 'maxLag', 'trustFailover'];
const SOURCE_OPTIONS = ['signal', 'onProgress'];

/** Checks the names of the options, and those that are called. */
function checkOwnOptions(options: object, known: string[]): void {
  checkKnownOptions(options, known);
  for (const name of ['source', 'onError', 'onProgress']) {
    if (Reflect.get(options, name) !== undefined) checkFunction(name, Reflect.get(options, name));
  }
  const { signal } = options as SourceOptions;
  if (signal !== undefined) checkFunction('signal.addEventListener', signal?.addEventListener);
}

/**
 * A Bloom filter of which each process has a copy, kept current through Redis or Valkey. Lookups are
 * synchronous. Once `add` has resolved, no process says "absent": a copy that cannot be sure says "maybe".
 *
 * @example
 * const users = await ReplicatedFilter.create(client, 'users', { capacity: 1_000_000, source: allUserIds });
 * await database.insert(user);
 * await users.add(user.id);
 * users.mightContain(user.id); // true, in every process
 */
export class ReplicatedFilter {
  readonly #store: Store;
  readonly #hashing: Hashing;
  readonly #upkeep: Upkeep;
  readonly #follower: Follower;
  readonly #mirror: Mirror;
  #answers = 0;
  #unleasedAnswers = 0;
  #closed: Promise<void> | undefined;

  private constructor(store: Store, hashing: Hashing, options: ReplicatedOpenOptions) {
    if (!(store instanceof Store)) {
      throw new TypeError('Use await ReplicatedFilter.create(...) or ReplicatedFilter.open(...), not new');
    }
    this.#store = store;
    this.#hashing = hashing;
    this.#upkeep = new Upkeep(store, hashing, options);
    this.#follower = this.#upkeep.follower;
    this.#mirror = this.#follower.mirror;
  }

  /**
   * Makes a filter and fills it from `source`, or opens the one of that name. Every process may call it at
   * start-up: one reads the source, and the others wait for it.
   */
  static async create(
    client: RedisClient,
    name: string,
    options: ReplicatedFilterOptions,
  ): Promise<ReplicatedFilter> {
    const connection = connectionOf(client);
    checkName(name);
    checkOwnOptions(options, [...STORED_OPTIONS, ...OPEN_OPTIONS]);
    const { capacity, errorRate = DEFAULT_ERROR_RATE, source, maxLag, trustFailover } = options;
    const shape = planShape(capacity, errorRate);
    if (maxLag !== undefined) checkInteger('maxLag', maxLag, MIN_LAG, MAX_LAG);
    if (trustFailover !== undefined && typeof trustFailover !== 'boolean') {
      throw wrongType('trustFailover', 'a boolean', trustFailover);
    }
    const hashing = new Hashing(options);
    const identity = identityOf(hashing);

    let settings = await readSettings(connection, name);
    if (settings === undefined) {
      const defaults = { maxLag: maxLag ?? DEFAULT_MAX_LAG, trustFailover: trustFailover ?? !source };
      const offered = new Store(connection, name, encodeSettings({ ...identity, ...defaults }));
      await offered.create(shape, source && 'unbuilt').catch((error) => {
        // Another process got there first, and its settings are compared below.
        if (!(error instanceof IncompatibleFiltersError)) throw error;
      });
      settings = await readSettings(connection, name);
    }
    if (settings === undefined) throw missing(name);
    const store = new Store(connection, name, settings);
    const { settings: stored } = store;
    const wanted = {
      ...identity,
      maxLag: maxLag ?? stored.maxLag,
      trustFailover: trustFailover ?? stored.trustFailover,
    };
    checkCompatible(name, stored, wanted);
    return new this(store, hashing, options).#start();
  }

  /** Opens a filter with the settings stored for it. Throws `FilterLostError` if there is none of that name. */
  static async open(
    client: RedisClient,
    name: string,
    options: ReplicatedOpenOptions = {},
  ): Promise<ReplicatedFilter> {
    const connection = connectionOf(client);
    checkName(name);
    checkOwnOptions(options, OPEN_OPTIONS);
    const settings = await readSettings(connection, name);
    if (settings === undefined) throw missing(name);
    const store = new Store(connection, name, settings);
    const { seed, keyType } = store.settings;
    const hashing = new Hashing({ hasher: options.hasher, seed, keyType });
    checkCompatible(name, store.settings, identityOf(hashing));
    return new this(store, hashing, options).#start();
  }

  /** Deletes the filter of that name. Close it everywhere first: a process that has a source makes it again. */
  static async destroy(client: RedisClient, name: string): Promise<void> {
    const connection = connectionOf(client);
    checkName(name);
    await connection(['unlink', filterKey(name)]);
  }

  async #start(): Promise<this> {
    await this.#upkeep.start();
    return this;
  }

  /** The name that the filter's key on the server starts with. */
  get name(): string {
    return this.#store.name;
  }

  /** How long a lease lasts and an add waits, in milliseconds. */
  get maxLag(): number {
    return this.#store.settings.maxLag;
  }

  /** `'string'` if a number or bigint counts as `String(key)`. */
  get keyType(): 'string' | undefined {
    return this.#hashing.keyType;
  }

  /** The size of this process's table. */
  get byteLength(): number {
    return this.#mirror.copy.table.bytes.length;
  }

  /** False if the key is definitely absent. True if it is present, or by chance, or if this copy may be behind. */
  mightContain(key: Key): boolean {
    const mirror = this.#mirror;
    const found = mirror.copy.table.has(this.#hashing.hash(key), 0);
    this.#answers++;
    if (found) return true;
    if (mirror.lease.holds()) return false;
    this.#unleasedAnswers++;
    return true;
  }

  /** `mightContain` for each key, in order, as 1 or 0. Faster than a loop. */
  mightContainMany(keys: Keys): Uint8Array {
    const { copy, lease } = this.#mirror;
    const answers = this.#hashing.answerAll(keys, (hashes, count, found) =>
      copy.table.hasMany(hashes, count, found),
    );
    this.#answers += answers.length;
    if (lease.holds()) return answers;
    for (const answer of answers) this.#unleasedAnswers += 1 - answer;
    return answers.fill(1);
  }

  /**
   * Adds a key that is in the store already. It resolves `maxLag` after its write, when no process can say
   * "absent" any more. Adds that overlap travel and wait together.
   */
  add(key: Key): Promise<void> {
    try {
      this.#checkOpen();
      const hash = this.#hashing.hash(key);
      const visible = this.#follower.outbox.push(hash[0], hash[1]);
      this.#mirror.copy.table.insert(hash, 0);
      this.#follower.hurry();
      return visible;
    } catch (error) {
      return Promise.reject(error);
    }
  }

  /** Adds any number of keys in bounded memory, and waits `maxLag` once. If it rejects, some may have been added. */
  async addAll(keys: Source, options: SourceOptions = {}): Promise<void> {
    this.#checkOpen();
    checkOwnOptions(options, SOURCE_OPTIONS);
    const follower = this.#follower;
    const failures: unknown[] = [];
    let last: Promise<void> | undefined;
    const queue = (hashes: Int32Array, count: number): void => {
      for (let at = 0; at < 2 * count; at += 2) {
        const visible = follower.outbox.push(hashes[at], hashes[at + 1]);
        if (visible !== last) visible.catch((error) => failures.push(error));
        last = visible;
      }
    };
    const take = async (batch: Keys): Promise<void> => {
      this.#checkOpen();
      this.#hashing.hashAll(batch, queue);
      follower.hurry();
      while (follower.outbox.length > MAX_QUEUED_BATCHES && !this.#closed) await follower.catchUp();
      if (failures.length > 0) throw failures[0];
    };
    await drain(keys, take, options);
    await last;
    if (failures.length > 0) throw failures[0];
  }

  /**
   * Replaces the filter, for every process, with one built from `source` (by default the one it was opened
   * with): to drop deleted keys, to resize it, or after a loss. Adds made meanwhile are kept. If it fails or
   * is aborted, the old filter stays.
   */
  async rebuild(source?: SourceFunction, options: ReplicatedRebuildOptions = {}): Promise<void> {
    this.#checkOpen();
    const from = source ?? this.#upkeep.source;
    if (typeof from !== 'function') {
      throw wrongType(
        'source',
        'a function that gives every key, here or in the options of create or open',
        from,
      );
    }
    checkOwnOptions(options, ['capacity', 'errorRate', ...SOURCE_OPTIONS]);
    const { capacity, errorRate, signal, onProgress } = options;
    if (capacity !== undefined) checkInteger('capacity', capacity, 1);
    if (errorRate !== undefined) checkFraction('errorRate', errorRate);
    await this.#upkeep.rebuild({ source: from, capacity, errorRate, onProgress }, signal);
  }

  /** How full this process's copy is, how far behind, and how often that has cost an "absent". */
  stats(): ReplicatedStats {
    const { copy, lease } = this.#mirror;
    const unleased = this.#follower.lost ? 'lost' : 'behind';
    return {
      ...copy.stats(),
      state: this.#closed ? 'closed' : lease.holds() ? 'current' : unleased,
      lag: lease.age,
      answers: this.#answers,
      unleasedAnswers: this.#unleasedAnswers,
      unleasedShare: this.#unleasedAnswers / Math.max(1, this.#answers),
    };
  }

  /** Lets the adds under way finish, aborts a rebuild, and stops. Lookups then say "maybe". The client stays open. */
  close(): Promise<void> {
    this.#closed ??= this.#upkeep.close();
    return this.#closed;
  }

  #checkOpen(): void {
    if (this.#closed) throw closedError(this.name);
  }
}
