// SIMD probes of the Parquet split-block table at DATA_AT.
import { ANSWERS_AT, DATA_AT, HASHES_AT } from '../layout';
import { multiplyHigh } from './arithmetic';

// Loaded from memory, because V8 rebuilds a vector literal each time round a loop.
const CONSTANTS = memory.data<u32>([
  // Parquet's eight salts.
  0x47b6137b, 0x44974d91, 0x8824ad5b, 0xa2b7289d, 0x705495c7, 0x2df1424b, 0x9efc4947, 0x5c6bfb31,
  // A swizzle that copies the low byte of each lane to all four of its bytes.
  0x00000000, 0x04040404, 0x08080808, 0x0c0c0c0c,
  // The number of the first bit in each byte of a lane.
  0x18100800, 0x18100800, 0x18100800, 0x18100800,
  // The bytes 1, 2, 4 ... 128, then zeros.
  0x08040201, 0x80402010, 0, 0,
]);

/**
 * Four words with one bit set in each. WebAssembly has no shift by a different count in each lane, so
 * each byte looks its own part up: a bit number outside the byte gives an index that swizzles to zero.
 */
function mask(low: v128, salts: v128, spread: v128, firstBits: v128, powers: v128): v128 {
  const bitNumbers = i32x4.shr_u(i32x4.mul(low, salts), 27);
  return i8x16.swizzle(powers, i8x16.sub(i8x16.swizzle(bitNumbers, spread), firstBits));
}

/** It is inlined, so each call keeps only its own branch. */
function probeEach(count: u32, blocks: u32, adding: bool): u32 {
  const firstSalts = v128.load(CONSTANTS);
  const lastSalts = v128.load(CONSTANTS, 16);
  const spread = v128.load(CONSTANTS, 32);
  const firstBits = v128.load(CONSTANTS, 48);
  const powers = v128.load(CONSTANTS, 64);
  let fresh: u32 = 0;
  for (let index: u32 = 0; index < count; index++) {
    const block = multiplyHigh(load<u32>(index << 3, HASHES_AT + 4), blocks) << 5;
    const low = v128.load32_splat(index << 3, HASHES_AT);
    const first = v128.load(block, DATA_AT);
    const last = v128.load(block, DATA_AT + 16);
    const firstMissing = v128.andnot(mask(low, firstSalts, spread, firstBits, powers), first);
    const lastMissing = v128.andnot(mask(low, lastSalts, spread, firstBits, powers), last);
    if (adding) {
      v128.store(block, v128.or(first, firstMissing), DATA_AT);
      v128.store(block, v128.or(last, lastMissing), DATA_AT + 16);
      const zero = i32x4.splat(0);
      const alreadySet = i16x8.narrow_i32x4_s(i32x4.eq(firstMissing, zero), i32x4.eq(lastMissing, zero));
      fresh += 8 - (popcnt<u32>(i8x16.bitmask(alreadySet)) >> 1);
    } else {
      store<u8>(index, u32(!v128.any_true(v128.or(firstMissing, lastMissing))), ANSWERS_AT);
    }
  }
  return fresh;
}

/** Adds or looks up `count` hashes, and returns the number of bits newly set. */
export function probe(count: u32, adding: u32, blocks: u32): u32 {
  return adding ? probeEach(count, blocks, true) : probeEach(count, blocks, false);
}

function probeOne(low: u32, high: u32, blocks: u32, adding: bool): u32 {
  store<u32>(HASHES_AT, low);
  store<u32>(HASHES_AT + 4, high);
  return probeEach(1, blocks, adding);
}

/** Adds one hash, and returns the number of bits newly set. */
export function add(low: u32, high: u32, blocks: u32): u32 {
  return probeOne(low, high, blocks, true);
}

/** Whether all the bits of one hash are set. */
export function has(low: u32, high: u32, blocks: u32): u32 {
  probeOne(low, high, blocks, false);
  return load<u8>(ANSWERS_AT);
}
