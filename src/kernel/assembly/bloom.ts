// Classic Bloom probes of the table at DATA_AT, four at a time. The positions are those of hashing/probes.ts.
import { ANSWERS_AT, DATA_AT, ENDS_AT, HASHES_AT } from '../layout';
import { multiplyHigh } from './arithmetic';
import { LANES_AT, MULTIPLIERS_AT, VECTORS } from './vectors';

/** In a batch, these probes rule out all but one absent key in sixteen. */
const FIRST_PROBES: u32 = 4;

/** For one key, so many probes take less time than a mispredicted branch among them. */
const UNBROKEN_PROBES: u32 = 8;

/** `multiplyHigh(scramble(word), cells)` in each lane. */
function cellsOf(words: v128, cells: u32): v128 {
  const mixed = i32x4.mul(v128.xor(words, i32x4.shr_u(words, 16)), v128.load(VECTORS, MULTIPLIERS_AT));
  const scrambled = i32x4.mul(
    v128.xor(mixed, i32x4.shr_u(mixed, 15)),
    v128.load(VECTORS, MULTIPLIERS_AT + 16),
  );
  const range = i32x4.splat(cells);
  const firstTwo = i64x2.extmul_low_i32x4_u(scrambled, range);
  return v128.shuffle<u32>(firstTwo, i64x2.extmul_high_i32x4_u(scrambled, range), 1, 3, 5, 7);
}

/** A cell's bit as it was. A word's shifts need no mask, though it may reach three bytes past the table. */
function visit(segment: u32, cell: u32, adding: bool): u32 {
  const at = segment + ((cell >> 5) << 2);
  const before = load<u32>(at, DATA_AT);
  if (adding) store<u32>(at, before | (1 << cell), DATA_AT);
  return (before >> cell) & 1;
}

/** Makes probes `first` to `end - 1` of a hash, at least one, and returns how many found a clear bit. */
function countClear(low: u32, high: u32, first: u32, end: u32, segments: u32, cells: u32, adding: bool): u32 {
  const segment = multiplyHigh(high, segments) * (cells >> 3);
  const step = high | 1;
  const steps = i32x4.mul(v128.load(VECTORS, LANES_AT), i32x4.splat(step));
  let words = i32x4.add(i32x4.splat(low + first * step), steps);
  let left = end - first;
  let clear = left;
  do {
    const four = cellsOf(words, cells);
    clear -= visit(segment, i32x4.extract_lane(four, 0), adding);
    if (left == 1) break;
    clear -= visit(segment, i32x4.extract_lane(four, 1), adding);
    if (left == 2) break;
    clear -= visit(segment, i32x4.extract_lane(four, 2), adding);
    if (left == 3) break;
    clear -= visit(segment, i32x4.extract_lane(four, 3), adding);
    words = i32x4.add(words, i32x4.splat(step << 2));
    left -= 4;
  } while (left > 0);
  return clear;
}

/** Answers for key number `index` of the chunk, from some of its probes. */
function answer(index: u32, first: u32, end: u32, segments: u32, cells: u32): void {
  const low = load<u32>(index << 3, HASHES_AT);
  const high = load<u32>(index << 3, HASHES_AT + 4);
  store<u8>(index, u32(countClear(low, high, first, end, segments, cells, false) == 0), ANSWERS_AT);
}

/**
 * Makes the first probes of every key, and the rest for the keys still in doubt. No branch depends on the
 * table, so none is mispredicted. Those keys are listed in a loop of its own, because a load may wait for
 * an earlier store's address: were that to depend on the table, cache misses would not overlap.
 */
function lookUp(count: u32, segments: u32, cells: u32, k: u32): void {
  for (let index: u32 = 0; index < count; index++) answer(index, 0, min(k, FIRST_PROBES), segments, cells);
  if (k <= FIRST_PROBES) return;
  let listEnd: u32 = 0;
  for (let index: u32 = 0; index < count; index++) {
    store<u32>(listEnd, index, ENDS_AT);
    listEnd += u32(load<u8>(index, ANSWERS_AT)) << 2;
  }
  for (let at: u32 = 0; at < listEnd; at += 4)
    answer(load<u32>(at, ENDS_AT), FIRST_PROBES, k, segments, cells);
}

/** Adds or looks up `count` hashes, and returns the number of bits newly set. */
export function probe(count: u32, adding: u32, segments: u32, cells: u32, k: u32): u32 {
  let fresh: u32 = 0;
  if (adding) {
    for (let at: u32 = 0; at < count << 3; at += 8) {
      fresh += countClear(
        load<u32>(at, HASHES_AT),
        load<u32>(at, HASHES_AT + 4),
        0,
        k,
        segments,
        cells,
        true,
      );
    }
  } else {
    lookUp(count, segments, cells, k);
  }
  return fresh;
}

/** Adds one hash, and returns the number of bits newly set. */
export function add(low: u32, high: u32, segments: u32, cells: u32, k: u32): u32 {
  return countClear(low, high, 0, k, segments, cells, true);
}

/** Whether all the bits of one hash are set. */
export function has(low: u32, high: u32, segments: u32, cells: u32, k: u32): u32 {
  const clear = countClear(low, high, 0, min(k, UNBROKEN_PROBES), segments, cells, false);
  if (k <= UNBROKEN_PROBES) return u32(clear == 0);
  return u32(clear == 0 && countClear(low, high, UNBROKEN_PROBES, k, segments, cells, false) == 0);
}
