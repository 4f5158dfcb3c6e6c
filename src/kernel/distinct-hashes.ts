import { joinBytes } from '../bytes.js';
import type { Keys } from '../filter.js';
import type { Hashing } from './hash-key.js';
import { hashKeys } from './hash-keys.js';
import { hashes } from './scratch.js';

/** Puts chunks of hashes into one array, in ascending order. */
type HashSort = (chunks: Uint8Array[]) => BigUint64Array;

const sortWhole: HashSort = (chunks) => new BigUint64Array(joinBytes(chunks).buffer).sort();

/** The distinct hashes of `keys`, low word first, in ascending order. It takes 16 bytes a key. */
export function distinctHashes(keys: Keys, hashing: Hashing, sort: HashSort = sortWhole): Int32Array {
  const chunks: Uint8Array[] = [];
  hashKeys(keys, hashing, (count) => chunks.push(new Uint8Array(hashes.slice(0, 2 * count).buffer)));
  const words = new Int32Array(sort(chunks).buffer);
  let kept = 0;
  for (let at = 0; at < words.length; at += 2) {
    if (kept > 0 && words[at] === words[kept - 2] && words[at + 1] === words[kept - 1]) continue;
    words[kept++] = words[at];
    words[kept++] = words[at + 1];
  }
  return words.subarray(0, kept);
}
