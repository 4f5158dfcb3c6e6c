// Lookups in the buckets of the cuckoo table at DATA_AT. The twin of tables/cuckoo-table.ts.
import { ANSWERS_AT, HASHES_AT } from '../layout';
import { multiplyHigh, scramble } from './arithmetic';
import { bitsFrom, lowBits, valueAt } from './packed';

/** Not zero if a bucket holds `fingerprint`. */
function search(bucket: u32, fingerprint: u32, bits: u32): u64 {
  const first = bucket << 2;
  if (bits > 16) {
    let found: u64 = 0;
    for (let slot = first; slot < first + 4; slot++) found |= u64(valueAt(slot, bits) == fingerprint);
    return found;
  }
  // The bucket fits one word. Taking 1 from each slot borrows its top bit only if some slot was zero.
  const pair = 1 | (u64(1) << u64(bits));
  const ones = pair | (pair << u64(2 * bits));
  const differences = bitsFrom(first, bits) ^ (u64(fingerprint) * ones);
  return (differences - ones) & ~differences & (ones << u64(bits - 1));
}

function matches(low: u32, high: u32, buckets: u32, bits: u32): u32 {
  const fingerprint = multiplyHigh(low, lowBits(u32(-1), bits)) + 1;
  const first = multiplyHigh(high, buckets);
  const other = i32(2 * multiplyHigh(scramble(fingerprint), buckets >> 1) + 1 - first);
  const second = u32(other) + (buckets & u32(other >> 31));
  return u32((search(first, fingerprint, bits) | search(second, fingerprint, bits)) != 0);
}

/** Looks up one hash. */
export function has(low: u32, high: u32, buckets: u32, bits: u32): u32 {
  return matches(low, high, buckets, bits);
}

/** Looks up `count` hashes. */
export function probe(count: u32, _adding: u32, buckets: u32, bits: u32): u32 {
  for (let index: u32 = 0; index < count; index++) {
    const low = load<u32>(index << 3, HASHES_AT);
    store<u8>(index, matches(low, load<u32>(index << 3, HASHES_AT + 4), buckets, bits), ANSWERS_AT);
  }
  return 0;
}
