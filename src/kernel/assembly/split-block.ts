// SIMD probes of the Parquet split-block table at DATA_AT.
import { ANSWERS_AT, DATA_AT, HASHES_AT } from '../layout';
import { multiplyHigh } from './arithmetic';
import { prefetch } from './prefetch';
import { FIRST_BITS_AT, POWERS_AT, SALTS_AT, SPREAD_AT, VECTORS } from './vectors';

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
  const firstSalts = v128.load(VECTORS, SALTS_AT);
  const lastSalts = v128.load(VECTORS, SALTS_AT + 16);
  const spread = v128.load(VECTORS, SPREAD_AT);
  const firstBits = v128.load(VECTORS, FIRST_BITS_AT);
  const powers = v128.load(VECTORS, POWERS_AT);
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
  prefetch(count, 0, blocks, 32);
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
