// One run of filling a new filter, and the callers that wait for it.
import type { Keys, MembershipFilter } from '../filter.js';
import { readAfresh, type SourceFunction } from '../sources/reread.js';
import { abortReason } from '../waiting/abort.js';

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

interface Waiter {
  onProgress: RebuildOptions['onProgress'];
  resolve(): void;
  reject(reason: unknown): void;
}

/** A filter that is being filled, or waits its turn. It ends once: complete, failed, or left by all its waiters. */
export class Rebuild<Filter extends MembershipFilter> {
  readonly #onEnd: (complete: Filter | undefined) => void;
  readonly #controller = new AbortController();
  readonly #waiters = new Set<Waiter>();
  #filter: Filter | undefined;

  /** `onEnd` runs before the waiters are told, and `add` works until then, so no key falls between two filters. */
  constructor(onEnd: (complete: Filter | undefined) => void) {
    this.#onEnd = onEnd;
  }

  /** Whether it may have read from the store, and so may miss what is written from now on. */
  get begun(): boolean {
    return this.#filter !== undefined;
  }

  /** Settles with the rebuild, unless the caller leaves first. */
  join({ signal, onProgress }: RebuildOptions): Promise<void> {
    let leave: () => void;
    return new Promise<void>((resolve, reject) => {
      const waiter = { onProgress, resolve, reject };
      leave = () => this.#leave(waiter, abortReason(signal as AbortSignal));
      this.#waiters.add(waiter);
      signal?.addEventListener('abort', leave);
    }).finally(() => signal?.removeEventListener('abort', leave));
  }

  /** Adds valid keys. A filter that refused one must never go into use, so that fails the rebuild. */
  add(keys: Keys): void {
    try {
      this.#filter?.addAll(keys);
    } catch (error) {
      this.#fail(error);
    }
  }

  /** Makes a filter and fills it from `source`. Never rejects: the waiters do. */
  async run(create: () => Filter, source: SourceFunction): Promise<void> {
    const { signal } = this.#controller;
    try {
      if (signal.aborted) return;
      const filter = create();
      this.#filter = filter;
      await readAfresh(source, (batch) => filter.addAll(batch), {
        signal,
        onProgress: ({ keysRead }) => this.#report(keysRead),
      });
      if (signal.aborted) return;
      this.#onEnd(filter);
      for (const waiter of this.#waiters) waiter.resolve();
      this.#waiters.clear();
    } catch (error) {
      this.#fail(error);
    }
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
