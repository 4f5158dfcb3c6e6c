import type { MaybeAsync } from '../types.js';
/** The most requests that one call has waiting for a reply: enough to keep a client and its servers all busy. */
export const MAX_IN_FLIGHT = 64;

/**
 * Runs `task` on each item, a bounded number at a time, and resolves to the results in order. After a
 * failure it starts no more, and rejects once those under way have settled, so that nothing outlives the call.
 */
export async function mapBounded<Item, Result>(
  items: readonly Item[],
  task: (item: Item, index: number) => PromiseLike<Result>,
  inFlight = MAX_IN_FLIGHT,
): Promise<Result[]> {
  // As for every single call on Redis.
  if (items.length === 1) return [await task(items[0], 0)];
  const results: Result[] = [];
  const errors: unknown[] = [];
  let next = 0;
  const work = async (): Promise<void> => {
    while (next < items.length && errors.length === 0) {
      const index = next++;
      try {
        results[index] = await task(items[index], index);
      } catch (error) {
        errors.push(error);
      }
    }
  };
  await Promise.all(Array.from({ length: Math.min(inFlight, items.length) }, work));
  if (errors.length > 0) throw errors[0];
  return results;
}

/** A promise with the functions that settle it. */
export interface Deferred {
  readonly promise: Promise<void>;
  resolve(value?: PromiseLike<void>): void;
  reject(error: unknown): void;
}

/** `Promise.withResolvers`, which Node 20 lacks. */
export function defer(): Deferred {
  let settle!: Omit<Deferred, 'promise'>;
  const promise = new Promise<void>((resolve, reject) => {
    settle = { resolve, reject };
  });
  return { promise, ...settle };
}

/** Whether a value is a promise, of any realm or library. */
export function isPromise<Value>(value: MaybeAsync<Value>): value is PromiseLike<Value> {
  return typeof (value as PromiseLike<Value> | undefined)?.then === 'function';
}

/** Calls `next` with a value: at once, unless it has to be waited for. */
export function andThen<Value, Result>(
  value: MaybeAsync<Value>,
  next: (value: Value) => MaybeAsync<Result>,
): MaybeAsync<Result> {
  return isPromise(value) ? value.then(next) : next(value);
}
