import { SCRAMBLE_FIRST, SCRAMBLE_SECOND, scramble, WORD_RANGE } from '../../core/arithmetic.js';

/** `multiplyHigh` for a range of at most 2^21, where the product is exact in a double. */
function reduce(word: number, range: number): number {
  return ((word >>> 0) * (range / WORD_RANGE)) | 0;
}

/**
 * The cell, of `cells` (at most 2^21), that probe number `probe` of a hash lands on.
 *
 * This is Kirsch-Mitzenmacher's `h1 + i * h2` with an odd step. It is scrambled before it is reduced,
 * because the plain progression gives small tables hundreds of times their rate. Part of the stored format.
 */
export function probeCell(low: number, high: number, probe: number, cells: number): number {
  return reduce(scramble((low + Math.imul(probe, high | 1)) | 0), cells);
}

/** The segment, of `segments` (at most 2^21), that all the probes of a hash land in. */
export function probeSegment(high: number, segments: number): number {
  return reduce(high, segments);
}

/** So many probes take less time than a mispredicted branch among them. */
export const FEW_PROBES = 8;

// The loops below are `probeCell` written out. JavaScriptCore inlines calls only five deep, and where that ends at a
// call for each probe, a lookup takes 40% longer.

/** Whether a table of bits has all `k` of a hash's. */
export function hasBits(
  bytes: Uint8Array,
  low: number,
  high: number,
  segments: number,
  cells: number,
  k: number,
): boolean {
  const segment = segments === 1 ? 0 : Math.imul(probeSegment(high, segments), cells >> 3);
  const scale = cells / WORD_RANGE;
  const step = high | 1;
  let word = low;
  let all = 1;
  for (let left = k; left > 0; left--) {
    const mixed = Math.imul(word ^ (word >>> 16), SCRAMBLE_FIRST);
    const cell = ((Math.imul(mixed ^ (mixed >>> 15), SCRAMBLE_SECOND) >>> 0) * scale) | 0;
    all &= bytes[(segment + (cell >> 3)) | 0] >> (cell & 7);
    word = (word + step) | 0;
    if (left >= FEW_PROBES && k - left > 2 && all === 0) break;
  }
  return all === 1;
}

/** Sets the `k` bits of a hash, and returns how many were clear. */
export function setBits(
  bytes: Uint8Array,
  low: number,
  high: number,
  segments: number,
  cells: number,
  k: number,
): number {
  const segment = segments === 1 ? 0 : Math.imul(probeSegment(high, segments), cells >> 3);
  const scale = cells / WORD_RANGE;
  const step = high | 1;
  let word = low;
  let fresh = k;
  for (let left = k; left > 0; left--) {
    const mixed = Math.imul(word ^ (word >>> 16), SCRAMBLE_FIRST);
    const cell = ((Math.imul(mixed ^ (mixed >>> 15), SCRAMBLE_SECOND) >>> 0) * scale) | 0;
    const at = (segment + (cell >> 3)) | 0;
    const before = bytes[at];
    bytes[at] = before | (1 << (cell & 7));
    fresh = (fresh - ((before >> (cell & 7)) & 1)) | 0;
    word = (word + step) | 0;
  }
  return fresh;
}
