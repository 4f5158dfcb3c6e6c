// What the calls that add a source to a filter share.
import { checkFunction } from '../arguments.js';
import type { Keys } from '../filter.js';
import { checkSignal } from '../waiting/abort.js';
import type { SourceOptions } from './drain.js';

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
