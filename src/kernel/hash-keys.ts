import type { Key, Keys } from '../filter.js';
import { checkKeys, isIndexed } from '../hashing/keys.js';
import { hashChunk } from './hash-chunk.js';
import { type Hashing, hashKey } from './hash-key.js';
import { CHUNK_KEYS } from './layout.js';
import { answers, hashes } from './scratch.js';

/** Called with the number of keys whose hashes are now in `hashes`. */
type ChunkVisitor = (count: number) => void;

function visitIndexed(keys: ArrayLike<Key>, length: number, hashing: Hashing, visit: ChunkVisitor): void {
  for (let start = 0; start < length; ) {
    const count = hashChunk(keys, start, Math.min(CHUNK_KEYS, length - start), hashing);
    start += count;
    visit(count);
  }
}

/**
 * An iterator may call a filter, so nothing of ours stays in the scratch memory while it runs: a chunk
 * of keys is gathered first. It may also refill one buffer for every key, so bytes are hashed on arrival.
 */
function visitIterated(keys: Keys, hashing: Hashing, visit: ChunkVisitor): void {
  const waiting: Key[] = [];
  const waitingHashes: number[] = [];
  let count = 0;
  let hashed = false;
  const flush = (): void => {
    const length = count;
    count = 0;
    if (!hashed) {
      visitIndexed(waiting, length, hashing, visit);
    } else if (length > 0) {
      for (let at = 0; at < 2 * length; at++) hashes[at] = waitingHashes[at];
      visit(length);
    }
  };
  try {
    for (const key of keys) {
      if ((typeof key === 'object') !== hashed) {
        flush();
        hashed = !hashed;
      }
      if (hashed) {
        hashKey(key, hashing);
        waitingHashes[2 * count] = hashes[0];
        waitingHashes[2 * count + 1] = hashes[1];
      } else {
        waiting[count] = key;
      }
      if (++count === CHUNK_KEYS) flush();
    }
  } finally {
    // If the iterator throws, the keys that it gave before are still taken.
    flush();
  }
}

/** Hashes `keys` in order, a chunk at a time, and calls `visit` for each chunk. */
export function hashKeys(keys: Keys, hashing: Hashing, visit: ChunkVisitor): void {
  checkKeys(keys);
  if (isIndexed(keys)) visitIndexed(keys, keys.length, hashing, visit);
  else visitIterated(keys, hashing, visit);
}

/** One answer for each key, in order. `lookUp` writes those of one chunk to `answers`. */
export function answerKeys(keys: Keys, hashing: Hashing, lookUp: ChunkVisitor): Uint8Array {
  let all = new Uint8Array(isIndexed(keys) ? keys.length : 0);
  let length = 0;
  hashKeys(keys, hashing, (count) => {
    if (length + count > all.length) {
      const earlier = all;
      all = new Uint8Array(2 * length + count);
      all.set(earlier);
    }
    lookUp(count);
    all.set(answers.subarray(0, count), length);
    length += count;
  });
  return length < all.length ? all.slice(0, length) : all;
}
