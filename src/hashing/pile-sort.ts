import { totalBytes } from '../bytes.js';

/**
 * Sorts chunks of hashes in linear time. Hashes are evenly spread, so dealing them by their top bits leaves
 * small piles, each of which is then sorted.
 */
export function sortInPiles(chunks: Uint8Array[]): BigUint64Array {
  const pieces = chunks.map(({ buffer }) => new Int32Array(buffer));
  const sorted = new BigUint64Array(totalBytes(chunks) / 8);
  // About 16 hashes a pile, but no more piles than the caches can keep open.
  const shift = Math.max(16, Math.min(31, Math.clz32(sorted.length >>> 4)));
  const next = new Uint32Array(2 ** (32 - shift) + 1);
  for (const piece of pieces) {
    for (let at = 1; at < piece.length; at += 2) next[(piece[at] >>> shift) + 1]++;
  }
  for (let pile = 1; pile < next.length; pile++) next[pile] += next[pile - 1];
  const words = new Int32Array(sorted.buffer);
  for (const piece of pieces) {
    for (let at = 0; at < piece.length; at += 2) {
      const to = 2 * next[piece[at + 1] >>> shift]++;
      words[to] = piece[at];
      words[to + 1] = piece[at + 1];
    }
  }
  let start = 0;
  for (const end of next) {
    sorted.subarray(start, end).sort();
    start = end;
  }
  return sorted;
}
