// Hashes as many keys of an array as fit the scratch memory, by the fastest route that their type allows.
import type { Key } from '../filter.js';
import { NOT_WRITTEN } from '../hashing/key-buffer.js';
import { type Hashing, hashKey, hashWritten } from './hash-key.js';
import { DATA_BYTES } from './layout.js';
import { ends, hashes, hashKernel, keyBuffer } from './scratch.js';
import { findTextEnds } from './text-ends.js';

/** A UTF-16 unit takes at most three bytes of UTF-8, so this much joined text always fits. */
const MAX_JOINED_UNITS = DATA_BYTES >> 2;

/** Joins leading strings and encodes them in one call. Returns how many are ready to hash. */
function writeJoined(keys: ArrayLike<Key>, start: number, limit: number): number {
  let joined = '';
  let units = 0;
  let count = 0;
  for (; count < limit; count++) {
    const key = keys[start + count];
    if (typeof key !== 'string' || units + key.length > MAX_JOINED_UNITS) break;
    joined += key;
    units += key.length;
    ends[count] = units;
  }
  // A few strings among other keys are cheaper to write one by one.
  if (count < 8 && units < 4096) return 0;
  // One byte for each unit proves that the text was ASCII, and so that the ends are right as they are.
  if (keyBuffer.write(joined, 0) === units) return count;
  return findTextEnds(count);
}

/** Writes keys of any type end to end, up to the first that does not fit or is not a key. */
function writeEach(keys: ArrayLike<Key>, start: number, limit: number): number {
  let end = 0;
  for (let count = 0; count < limit; count++) {
    end = keyBuffer.write(keys[start + count], end);
    if (end === NOT_WRITTEN) return count;
    ends[count] = end;
  }
  return limit;
}

/** Puts keys from a typed array of integers where the kernel hashes them in place. False for any other array. */
function writeWords(keys: ArrayLike<Key>, start: number, count: number): boolean {
  if (keys instanceof BigUint64Array || keys instanceof BigInt64Array) {
    hashes.set(new Int32Array(keys.buffer, keys.byteOffset + 8 * start, 2 * count));
    return true;
  }
  if (!(keys instanceof Int32Array || keys instanceof Uint32Array)) return false;
  const signBits = keys instanceof Int32Array ? -1 : 0;
  const words = new Int32Array(keys.buffer, keys.byteOffset + 4 * start, count);
  for (let index = 0; index < count; index++) {
    hashes[2 * index] = words[index];
    hashes[2 * index + 1] = (words[index] >> 31) & signBits;
  }
  return true;
}

/**
 * Hashes from 1 to `limit` keys from `start` on into `hashes`, and returns how many. It stops before a
 * bad key and throws only when that comes first, so the keys before it are never dropped.
 */
export function hashChunk(keys: ArrayLike<Key>, start: number, limit: number, hashing: Hashing): number {
  const { hasher, seed } = hashing;
  if (hashKernel && !hasher && writeWords(keys, start, limit)) {
    hashKernel.words(limit, seed);
    return limit;
  }
  // A user's hasher may throw at any key, so it takes them one at a time.
  const count = hasher ? 0 : writeJoined(keys, start, limit) || writeEach(keys, start, limit);
  if (count === 0) hashKey(keys[start], hashing);
  else hashWritten(count, seed);
  return count || 1;
}
