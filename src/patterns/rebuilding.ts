import { checkFunction, checkInteger, checkOptions, wrongType } from '../arguments.js';
import { FilterFullError } from '../errors.js';
import type { FilterStats, Key, Keys, MembershipFilter } from '../filter.js';
import { type BaseFilter, PARTS } from '../filters/base.js';
import { type KeyBatch, keepKey, keyBatches } from '../hashing/key-batches.js';
import { CHUNK_KEYS } from '../kernel/layout.js';
import { type KeySource, Rebuild, type RebuildOptions } from './rebuild.js';

/** The options of a `RebuildingFilter`. */
export interface RebuildingFilterOptions<Filter extends MembershipFilter = MembershipFilter> {
  /** Makes a new, empty filter. `previous` is of the filter in use, and undefined before the first build. */
  create: (previous: FilterStats | undefined) => Filter;
  /** Gives every key that the store holds now. `signal` aborts if the rebuild is given up. */
  source: KeySource;
  /** Also rebuilds every so many milliseconds. The timer does not keep the process alive. */
  interval?: number;
  /** Also rebuilds when the filter passes its capacity. */
  rebuildOnSaturation?: boolean;
  /** Told when one of those automatic rebuilds fails. Default `console.error`. */
  onError?: (error: unknown) => void;
}

/** Timers take a signed 32-bit delay, and fire at once for a longer one. */
const MAX_INTERVAL = 2147483647;

/** After a failed rebuild, adds to a saturated filter leave the store in peace for this long. */
const RETRY_MILLISECONDS = 10000;

/** A filter from elsewhere may scan its table for `stats()`, so it is asked this often on the way to capacity. */
const FOREIGN_CHECKS = 64;

/**
 * A filter that is rebuilt from a store while it is in use, to drop deleted keys and to grow.
 * Write a key to the store first and `add` it afterwards, so that a rebuild either reads it or is told of it.
 *
 * @example
 * const filter = new RebuildingFilter({
 *   create: (previous) => new BloomFilter(Math.max(100_000, 2 * Math.ceil(previous?.count ?? 0))),
 *   source: () => database.allUserIds(),
 * });
 * await filter.rebuild();
 */
export class RebuildingFilter<Filter extends MembershipFilter = MembershipFilter> {
  readonly #create: RebuildingFilterOptions<Filter>['create'];
  readonly #source: KeySource;
  readonly #onError: (error: unknown) => void;
  readonly #rebuildOnSaturation: boolean;
  readonly #timer: ReturnType<typeof setInterval> | undefined;
  readonly #stopped = new AbortController();
  /** The keys added before the first build, which have no filter to go into yet. */
  readonly #earlyKeys = new Set<Key>();
  #current: Filter | undefined;
  #rebuild: Rebuild<Filter> | undefined;
  /** The capacity of the filter in use. */
  #capacity = 0;
  /** When saturation may next start a rebuild; never, if the last one showed that it does not help. */
  #retryAt = 0;
  #uncheckedKeys = 0;

  /** A filter that answers true for every key until the first `rebuild()` is done. */
  constructor(options: RebuildingFilterOptions<Filter>) {
    checkOptions(options);
    const { create, source, interval, rebuildOnSaturation = false, onError = console.error } = options;
    checkFunction('create', create);
    checkFunction('source', source);
    checkFunction('onError', onError);
    this.#create = create;
    this.#source = source;
    this.#onError = onError;
    this.#rebuildOnSaturation = rebuildOnSaturation;
    if (interval !== undefined) {
      checkInteger('interval', interval, 1, MAX_INTERVAL);
      this.#timer = setInterval(() => this.#rebuildUnasked(), interval);
      // In a browser the timer is a number, and keeps nothing alive.
      this.#timer.unref?.();
    }
  }

  /** The filter in use, for saving; undefined before the first build. Do not add to it directly. */
  get current(): Filter | undefined {
    return this.#current;
  }

  /** Whether a rebuild is under way. */
  get rebuilding(): boolean {
    return this.#rebuild !== undefined;
  }

  /** False if the key is definitely absent. Always true before the first build. */
  mightContain(key: Key): boolean {
    if (this.#current) return this.#current.mightContain(key);
    keepKey(key);
    return true;
  }

  /** `mightContain` for each key, in order, as 1 or 0. */
  mightContainMany(keys: Keys): Uint8Array {
    if (this.#current) return this.#current.mightContainMany(keys);
    let count = 0;
    for (const batch of keyBatches(keys, CHUNK_KEYS)) count += batch.length;
    return new Uint8Array(count).fill(1);
  }

  /** Adds a key to the filter in use and to one being built. True if it was definitely absent before. */
  add(key: Key): boolean {
    if (!this.#current) {
      this.#addBatch([keepKey(key)]);
      return false;
    }
    try {
      return this.#current.add(key);
    } finally {
      // Also if the filter in use was full. A bad key throws here again, before it can fail the rebuild.
      this.#rebuild?.add([keepKey(key)]);
      this.#watchSaturation(1);
    }
  }

  /** `add` for each key, faster than a loop. If one fails, the keys before it stay added. */
  addAll(keys: Keys): void {
    for (const batch of keyBatches(keys, CHUNK_KEYS)) this.#addBatch(batch);
  }

  /** The stats of the filter in use. Before the first build the sizes are 0 and the rates are 1. */
  stats(): FilterStats {
    const sizes = { capacity: 0, count: 0, fillRatio: 0, byteLength: 0 };
    return this.#current?.stats() ?? { ...sizes, errorRate: 1, estimatedErrorRate: 1, saturated: false };
  }

  /**
   * Fills a new filter from `source`, in slices that let other work run, and swaps it in. If that fails
   * or is aborted, the old filter stays. A call made during a rebuild waits for that one.
   */
  async rebuild(options: RebuildOptions = {}): Promise<void> {
    checkOptions(options);
    if (options.onProgress !== undefined) checkFunction('onProgress', options.onProgress);
    options.signal?.throwIfAborted();
    if (this.#rebuild) return this.#rebuild.join(options);
    const rebuild = new Rebuild(this.#createNext(), (complete) => this.#finish(complete));
    this.#rebuild = rebuild;
    const done = rebuild.join(options);
    rebuild.add(this.#earlyKeys);
    void rebuild.run(this.#source);
    return done;
  }

  /** Ends the automatic rebuilds, and aborts one that nobody else waits for. The filter stays usable. */
  stop(): void {
    clearInterval(this.#timer);
    this.#stopped.abort();
  }

  #addBatch(batch: KeyBatch): void {
    try {
      if (this.#current) this.#current.addAll(batch);
      else for (const key of batch) this.#earlyKeys.add(key);
    } finally {
      this.#rebuild?.add(batch);
      this.#watchSaturation(batch.length);
    }
  }

  #createNext(): Filter {
    const next = this.#create(this.#current?.stats());
    if (typeof next?.addAll !== 'function')
      throw wrongType('The result of create', 'a filter that takes keys', next);
    if (next === this.#current) throw new TypeError('create must make a new filter, but gave the one in use');
    return next;
  }

  #finish(complete: Filter | undefined): void {
    this.#rebuild = undefined;
    if (!complete) {
      this.#retryAt = Math.max(this.#retryAt, Date.now() + RETRY_MILLISECONDS);
      return;
    }
    const { capacity, saturated } = complete.stats();
    const futile = saturated && capacity <= this.#capacity;
    this.#current = complete;
    this.#capacity = capacity;
    this.#earlyKeys.clear();
    this.#retryAt = futile ? Number.POSITIVE_INFINITY : 0;
    if (!saturated || !this.#rebuildOnSaturation) return;
    // Once this rebuild's callers have been answered.
    queueMicrotask(() => {
      if (!futile) return this.#rebuildUnasked();
      this.#onError(
        new FilterFullError(`The rebuilt filter is past its capacity of ${capacity}. Make create size it up`),
      );
    });
  }

  #watchSaturation(added: number): void {
    if (!this.#rebuildOnSaturation || this.#rebuild || !this.#current) return;
    if (this.#isSaturated(this.#current, added) && Date.now() >= this.#retryAt) this.#rebuildUnasked();
  }

  #isSaturated(filter: Filter, added: number): boolean {
    const parts = (filter as Partial<BaseFilter>)[PARTS]?.();
    if (parts) return parts.structure.isSaturated();
    this.#uncheckedKeys += added;
    if (this.#uncheckedKeys < this.#capacity / FOREIGN_CHECKS) return false;
    this.#uncheckedKeys = 0;
    return filter.stats().saturated;
  }

  #rebuildUnasked(): void {
    const { signal } = this.#stopped;
    if (this.#rebuild || signal.aborted) return;
    // Set before the attempt, since create may throw at once, on every add.
    this.#retryAt = Math.max(this.#retryAt, Date.now() + RETRY_MILLISECONDS);
    this.rebuild({ signal }).catch((error) => {
      if (!signal.aborted) this.#onError(error);
    });
  }
}
