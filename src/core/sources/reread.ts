// For a `source` function, which is called again for each build of a filter.

import { checkNotAborted, unlessAborted } from '../async/abort.js';
import type { KeyBatch } from '../keys/key-batches.js';
import { drain } from './drain.js';
import { checkSource, type Source, type SourceOptions } from './source.js';

/** Gives every key that the store holds now. `signal` aborts if the reading is given up. @inline */
export type SourceFunction = (context: { signal: AbortSignal }) => Source | PromiseLike<Source>;

/** The iterators and streams that sources have given. A second reading would find no keys. */
const spent = /* @__PURE__ */ new WeakSet<object>();

/** Throws if `keys` is no source, or was used up by an earlier build, since that would build an empty filter. */
function freshSource(keys: Source): Source {
  checkSource('The result of source', keys);
  if (spent.has(keys)) {
    throw new TypeError(
      'source gave an iterator or stream that was read before. Make a new one in each call',
    );
  }
  if ('next' in keys || 'getReader' in keys || 'readableObjectMode' in keys) spent.add(keys);
  // Removing an element between two slices would make an array's iterator skip another.
  return Array.isArray(keys) ? keys.slice() : keys;
}

/**
 * Calls `source`, drains what it gives, and resolves to the number of keys. An abort does not wait for a source that
 * hangs, but closes it when it comes.
 */
export async function readAfresh(
  source: SourceFunction,
  take: (batch: KeyBatch) => unknown,
  options: SourceOptions & { signal: AbortSignal },
): Promise<number> {
  const { signal } = options;
  checkNotAborted(signal);
  let count = 0;
  const counted = (batch: KeyBatch): unknown => {
    count += batch.length;
    return take(batch);
  };
  const read = async (): Promise<void> => drain(freshSource(await source({ signal })), counted, options);
  await unlessAborted(read(), signal);
  return count;
}
