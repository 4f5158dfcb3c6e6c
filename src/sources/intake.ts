// What the calls that add a source to a filter share.
import { checkFunction } from '../arguments.js';
import type { Key, Keys } from '../filter.js';
import { checkKeys, isPage } from '../hashing/keys.js';
import { checkNotAborted, checkSignal } from '../waiting/abort.js';
import { drain, type Source, type SourceOptions } from './drain.js';

/** The names in `SourceOptions`. */
export const SOURCE_OPTIONS: readonly string[] = ['signal', 'onProgress'];

/** Throws unless the options are sound, and the signal has not aborted. */
export function checkSourceOptions({
  signal,
  onProgress,
}: Pick<SourceOptions, 'signal'> & { onProgress?: unknown }): void {
  if (onProgress !== undefined) checkFunction('onProgress', onProgress);
  checkSignal(signal);
}

/** Reads a source: gives `take` each batch of keys, and awaits what it returns. */
export type Feed = (take: (batch: Keys) => unknown) => Promise<void>;

/**
 * The method by which a filter on a server adds all that a `Feed` gives as one call, and so waits once and not
 * for each batch. Registered, so that it is the same where a program loads both the ESM and the CommonJS build.
 */
export const ADD_FEED: unique symbol = /* @__PURE__ */ Symbol.for('might-contain.addFeed');

/** A filter that has that method. */
export interface Fed {
  [ADD_FEED](feed: Feed, signal: AbortSignal | undefined): Promise<void>;
}

/** Gives keys that are at hand, `size` at a time, with no pause before the first `take` that returns a promise. */
async function feedAtHand(
  items: Iterable<unknown>,
  size: number,
  take: (batch: Keys) => unknown,
): Promise<void> {
  checkKeys(items as Keys);
  const iterator = keysIn(items);
  let more = true;
  function* window(): Generator<Key> {
    for (let count = 0; count < size; count++) {
      const step = iterator.next();
      more = !step.done;
      if (step.done) return;
      yield step.value;
    }
  }
  try {
    while (more) {
      const sending = take(window());
      if (sending) await sending;
    }
  } finally {
    iterator.return(undefined);
  }
}

function* keysIn(items: Iterable<unknown>): Generator<Key> {
  for (const item of items) {
    if (isPage(item)) yield* item;
    else yield item as Key;
  }
}

/** The reading of any source. Of one that is at hand, `size` keys are read at once, so the caller may reuse a short list. */
export function feedOf(keys: Source, size: number, signal: AbortSignal | undefined): Feed {
  return async (take) => {
    checkNotAborted(signal);
    if (isPage(keys) && keys.length <= size && !(Array.isArray(keys) && keys.some(isPage))) await take(keys);
    else if (Symbol.asyncIterator in Object(keys) || 'getReader' in Object(keys))
      await drain(keys, take, { signal });
    else await feedAtHand(keys as Iterable<unknown>, size, take);
  };
}
