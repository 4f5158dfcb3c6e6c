import type { Keys } from '../filter.js';
import type { Hashing } from './hash-key.js';
import { hashKeys } from './hash-keys.js';
import { hashes } from './scratch.js';

/**
 * The distinct hashes of `keys`, low word first, in ascending order. They are dealt into piles by their
 * top bits and each small pile is sorted, which takes linear time and 16 bytes a key.
 */
export function distinctHashes(keys: Keys, hashing: Hashing): Int32Array {
  const chunks: Int32Array[] = [];
  let total = 0;
  hashKeys(keys, hashing, (count) => {
    chunks.push(hashes.slice(0, 2 * count));
    total += count;
  });

  // About 16 hashes a pile, but no more piles than the caches can keep open.
  const shift = Math.max(16, Math.min(31, Math.clz32(total >>> 4)));
  const next = new Uint32Array(2 ** (32 - shift) + 1);
  for (const chunk of chunks) {
    for (let at = 1; at < chunk.length; at += 2) next[(chunk[at] >>> shift) + 1]++;
  }
  for (let pile = 1; pile < next.length; pile++) next[pile] += next[pile - 1];
  const words = new Int32Array(2 * total);
  for (const chunk of chunks) {
    for (let at = 0; at < chunk.length; at += 2) {
      const to = 2 * next[chunk[at + 1] >>> shift]++;
      words[to] = chunk[at];
      words[to + 1] = chunk[at + 1];
    }
  }

  let start = 0;
  for (const end of next) {
    new BigUint64Array(words.buffer, 8 * start, end - start).sort();
    start = end;
  }
  let kept = 0;
  for (let at = 0; at < words.length; at += 2) {
    if (kept > 0 && words[at] === words[kept - 2] && words[at + 1] === words[kept - 1]) continue;
    words[kept++] = words[at];
    words[kept++] = words[at + 1];
  }
  return words.subarray(0, kept);
}
