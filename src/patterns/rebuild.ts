// One run of filling a new filter, and the callers that wait for it.
import { isBytes, wrongType } from '../arguments.js';
import type { Key, Keys, MembershipFilter } from '../filter.js';
import { type KeyBatch, keepKey, keyBatches } from '../hashing/key-batches.js';

/** How far a rebuild has come. */
export interface RebuildProgress {
  /** The keys taken from `source` so far. */
  keysRead: number;
}

/** The options of one call to `rebuild`. */
export interface RebuildOptions {
  /** Makes this call reject with the signal's reason. The rebuild stops once no call is waiting for it. */
  signal?: AbortSignal;
  /** Called after each slice of keys, and at the end. If it throws, this call rejects as if aborted. */
  onProgress?: (progress: RebuildProgress) => void;
}

/** Gives every key that the store holds now. `signal` aborts if the rebuild is given up. */
export type KeySource = (context: {
  signal: AbortSignal;
}) => Keys | AsyncIterable<Key> | PromiseLike<Keys | AsyncIterable<Key>>;

/** Half a frame at 60 Hz, and long enough that the timer between two slices costs little. */
const SLICE_MILLISECONDS = 8;

/** Ends a slice where the clock stands still while code runs, as in Cloudflare Workers. */
const SLICE_KEYS = 131072;

/** Small, so that the clock is read often even if the source is slow. */
const BATCH_KEYS = 256;

interface Waiter {
  onProgress: RebuildOptions['onProgress'];
  resolve(): void;
  reject(reason: unknown): void;
}

function isAsyncIterable(keys: unknown): keys is AsyncIterable<Key> {
  return typeof (keys as AsyncIterable<Key>)?.[Symbol.asyncIterator] === 'function';
}

async function* asyncKeyBatches(keys: AsyncIterable<Key>, signal: AbortSignal): AsyncGenerator<Key[]> {
  let batch: Key[] = [];
  for await (const key of keys) {
    if (signal.aborted) return;
    if (batch.push(keepKey(key)) === BATCH_KEYS) {
      yield batch;
      batch = [];
    }
  }
  yield batch;
}

/** The iterators that a source has given. A second reading would find no keys, and build an empty filter. */
const spentIterators = /* @__PURE__ */ new WeakSet<object>();

function sourceBatches(
  keys: Keys | AsyncIterable<Key>,
  signal: AbortSignal,
): Iterable<KeyBatch> | AsyncIterable<KeyBatch> {
  if (typeof keys !== 'object' || isBytes(keys) || !(isAsyncIterable(keys) || keys?.[Symbol.iterator])) {
    throw wrongType('The result of source', 'an iterable or async iterable of keys', keys);
  }
  if (spentIterators.has(keys)) {
    throw new TypeError('source gave an iterator that was read before. Make a new one in each call');
  }
  if ('next' in keys) spentIterators.add(keys);
  if (isAsyncIterable(keys)) return asyncKeyBatches(keys, signal);
  // Removing an element between two slices would make an array's iterator skip another.
  return keyBatches(Array.isArray(keys) ? keys.slice() : keys, BATCH_KEYS);
}

/** A filter that is being filled. It ends once: complete, failed, or left by all its waiters. */
export class Rebuild<Filter extends MembershipFilter> {
  readonly #filter: Filter;
  readonly #onEnd: (complete: Filter | undefined) => void;
  readonly #controller = new AbortController();
  readonly #waiters = new Set<Waiter>();

  /** `onEnd` runs in the same turn as the last add, so that no key can fall between the two filters. */
  constructor(filter: Filter, onEnd: (complete: Filter | undefined) => void) {
    this.#filter = filter;
    this.#onEnd = onEnd;
  }

  /** Settles with the rebuild, unless the caller leaves first. */
  join({ signal, onProgress }: RebuildOptions): Promise<void> {
    let leave: () => void;
    return new Promise<void>((resolve, reject) => {
      const waiter = { onProgress, resolve, reject };
      leave = () => this.#leave(waiter, signal?.reason);
      this.#waiters.add(waiter);
      signal?.addEventListener('abort', leave);
    }).finally(() => signal?.removeEventListener('abort', leave));
  }

  /** Adds valid keys. A filter that refused one must never go into use, so that fails the rebuild. */
  add(keys: Keys): void {
    try {
      this.#filter.addAll(keys);
    } catch (error) {
      this.#fail(error);
    }
  }

  /** Fills the filter from `source`. Never rejects: the waiters do. */
  async run(source: KeySource): Promise<void> {
    const { signal } = this.#controller;
    try {
      if (signal.aborted) return;
      await this.#fill(await source({ signal }), signal);
      if (signal.aborted) return;
      this.#onEnd(this.#filter);
      for (const waiter of this.#waiters) waiter.resolve();
      this.#waiters.clear();
    } catch (error) {
      this.#fail(error);
    }
  }

  async #fill(keys: Keys | AsyncIterable<Key>, signal: AbortSignal): Promise<void> {
    const batches = sourceBatches(keys, signal);
    let keysRead = 0;
    let slice = { keysRead, startedAt: performance.now() };
    for await (const batch of batches) {
      this.add(batch);
      keysRead += batch.length;
      if (
        keysRead - slice.keysRead >= SLICE_KEYS ||
        performance.now() - slice.startedAt >= SLICE_MILLISECONDS
      ) {
        this.#report(keysRead);
        // A timer, since awaiting a promise lets neither I/O nor other timers run.
        await new Promise((resume) => setTimeout(resume));
        slice = { keysRead, startedAt: performance.now() };
      }
      if (signal.aborted) return;
    }
    this.#report(keysRead);
  }

  #report(keysRead: number): void {
    for (const waiter of this.#waiters) {
      try {
        waiter.onProgress?.({ keysRead });
      } catch (error) {
        this.#leave(waiter, error);
      }
    }
  }

  #leave(waiter: Waiter, reason: unknown): void {
    if (!this.#waiters.delete(waiter)) return;
    waiter.reject(reason);
    if (this.#waiters.size === 0) this.#fail(reason);
  }

  #fail(reason: unknown): void {
    if (this.#controller.signal.aborted) return;
    this.#onEnd(undefined);
    for (const waiter of this.#waiters) waiter.reject(reason);
    this.#waiters.clear();
    this.#controller.abort(reason);
  }
}
