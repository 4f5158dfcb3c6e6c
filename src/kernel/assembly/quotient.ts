// Lookups in the quotient table at DATA_AT. The twin of tables/quotient-table.ts and tables/run-index.ts.
import { ANSWERS_AT, DATA_AT, HASHES_AT, UNANSWERED } from '../layout';
import { valueAt } from './packed';
import { prefetch } from './prefetch';

const BYTE_ONES: u64 = 0x0101010101010101;
const BYTE_TOPS: u64 = 0x8080808080808080;

/** The place of the set bit of `word` that has `rank` set bits below it. */
function selectBit(word: u64, rank: u32): u32 {
  const counts = i64x2.extract_lane(i8x16.popcnt(i64x2.splat(word)), 0);
  const totals = u64(counts) * BYTE_ONES;
  const shift = popcnt<u64>((((u64(rank) * BYTE_ONES) | BYTE_TOPS) - totals) & BYTE_TOPS) << 3;
  let rest = word >> shift;
  for (let skip = rank - u32(((totals << 8) >> shift) & 0xff); skip > 0; skip--) rest &= rest - 1;
  return u32(shift + ctz<u64>(rest));
}

/** A position is less than two laps on. */
function wrap(position: u32, slots: u32): u32 {
  return min<u32>(position, position - slots);
}

/** Where the 17 bytes of a slot's block lie: occupied quotients, run ends, offset. */
function blockAt(slot: u32, slots: u32, bits: u32): u32 {
  return (slots >> 3) * bits + 17 * (slot >> 6);
}

/** The run ends from `position` to the end of its block. */
function runEndsFrom(position: u32, slots: u32, bits: u32): u64 {
  return load<u64>(blockAt(wrap(position, slots), slots, bits), DATA_AT + 8) >> u64(position & 63);
}

function matches(low: u32, high: u32, slots: u32, bits: u32): u32 {
  const product = u64(high) * u64(slots) + ((u64(low) * u64(slots)) >> 32);
  const quotient = u32(product >> 32);
  const remainder = u32(product) >> (32 - bits);
  const block = blockAt(quotient, slots, bits);
  const upToHere = load<u64>(block, DATA_AT) << u64(63 - (quotient & 63));
  if (i64(upToHere) >= 0) return 0;
  const offset = u32(load<u8>(block, DATA_AT + 16));
  if (offset == 255) return UNANSWERED;

  let rank = u32(popcnt<u64>(upToHere)) - 1;
  let position = (quotient & ~63) + offset;
  let ends = runEndsFrom(position, slots, bits);
  while (u32(popcnt<u64>(ends)) <= rank) {
    rank -= u32(popcnt<u64>(ends));
    position = (position | 63) + 1;
    ends = runEndsFrom(position, slots, bits);
  }
  position += selectBit(ends, rank);
  while (valueAt(wrap(position, slots), bits) != remainder) {
    if (position == quotient || runEndsFrom(--position, slots, bits) & 1) return 0;
  }
  return 1;
}

/** Looks up one hash. A block whose offset overflowed is left to the caller. */
export function has(low: u32, high: u32, slots: u32, bits: u32): u32 {
  return matches(low, high, slots, bits);
}

/** Looks up `count` hashes, and returns whether any is left to the caller. */
export function probe(count: u32, _adding: u32, slots: u32, bits: u32): u32 {
  // Eight remainders take `bits` bytes.
  prefetch(count, 0, slots >> 3, bits);
  prefetch(count, blockAt(0, slots, bits), slots >> 6, 17);
  let all: u32 = 0;
  for (let index: u32 = 0; index < count; index++) {
    const answer = matches(
      load<u32>(index << 3, HASHES_AT),
      load<u32>(index << 3, HASHES_AT + 4),
      slots,
      bits,
    );
    store<u8>(index, answer, ANSWERS_AT);
    all |= answer;
  }
  return all & UNANSWERED;
}
