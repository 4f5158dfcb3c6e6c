/** 2^32. */
export const WORD_RANGE = 4294967296;

/**
 * The high half of the unsigned 64-bit product of two 32-bit integers, as a signed integer.
 * With a hash and a range, it is the hash reduced to that range.
 */
export function multiplyHigh(a: number, b: number): number {
  // The double product is off by at most 2^10; taking away the exact low half leaves that to round off.
  return (((a >>> 0) * (b >>> 0) - (Math.imul(a, b) >>> 0)) / WORD_RANGE + 0.5) | 0;
}

/** The high word of the low 64 bits of a product of 64-bit integers. Its low word is `Math.imul(aLow, bLow)`. */
export function productHigh(aLow: number, aHigh: number, bLow: number, bHigh: number): number {
  // In a hash each product waits for the last, and 16-bit digits answer sooner than `multiplyHigh`'s doubles.
  const middle = Math.imul(aLow >>> 16, bLow & 0xffff) + (Math.imul(aLow & 0xffff, bLow & 0xffff) >>> 16);
  const carried = (middle >>> 16) + ((Math.imul(aLow & 0xffff, bLow >>> 16) + (middle & 0xffff)) >>> 16);
  return (
    (Math.imul(aLow >>> 16, bLow >>> 16) + Math.imul(aLow, bHigh) + Math.imul(aHigh, bLow) + carried) | 0
  );
}

/** The carry, 0 or 1, out of the 32-bit sum of `a` and `b`. */
export function carry(a: number, b: number): number {
  return ((a & b) | ((a | b) & ~(a + b))) >>> 31;
}

/** The multipliers of `scramble`. */
export const SCRAMBLE_FIRST = 0x21f0aaad;
export const SCRAMBLE_SECOND = 0x735a2d97;

/**
 * Two multiply-xorshift rounds, after which the high bits depend on every bit of `word`. The constants
 * are Hash Prospector's. Part of the stored format.
 */
export function scramble(word: number): number {
  const mixed = Math.imul(word ^ (word >>> 16), SCRAMBLE_FIRST);
  return Math.imul(mixed ^ (mixed >>> 15), SCRAMBLE_SECOND);
}

/** The number of set bits in each byte of a word, in that byte. */
function bytePopcounts(word: number): number {
  const pairs = (word - ((word >>> 1) & 0x55555555)) | 0;
  const nibbles = (pairs & 0x33333333) + ((pairs >>> 2) & 0x33333333);
  return (nibbles + (nibbles >>> 4)) & 0x0f0f0f0f;
}

/** The number of set bits in a 32-bit word. */
export function popcount(word: number): number {
  return Math.imul(bytePopcounts(word), 0x01010101) >>> 24;
}

/** The place of the set bit of `word` that has `rank` set bits below it. There must be one. */
export function selectBit(word: number, rank: number): number {
  const totals = Math.imul(bytePopcounts(word), 0x01010101);
  // A byte keeps its top bit here if the running total up to it is at most `rank`: it lies below the bit.
  const below = ((Math.imul(rank, 0x01010101) | 0x80808080) - totals) & 0x80808080;
  const shift = 8 * (Math.imul(below >>> 7, 0x01010101) >>> 24);
  let byte = (word >>> shift) & 0xff;
  for (let skip = rank - (((totals << 8) >>> shift) & 0xff); skip > 0; skip--) byte &= byte - 1;
  return shift + 31 - Math.clz32(byte & -byte);
}
