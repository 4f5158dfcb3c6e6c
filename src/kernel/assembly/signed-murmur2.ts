// HBase's two MurmurHash2 of the key at DATA_AT. The twin of src/formats/hashes/murmur32.ts.
import { DATA_AT, HASHES_AT } from '../layout';

const M: u32 = 0x5bd1e995;

function murmur2(length: u32, seed: u32): u32 {
  let state = seed ^ length;
  let at: u32 = 0;
  for (; at + 4 <= length; at += 4) {
    const word = load<u32>(at, DATA_AT) * M;
    state = (state * M) ^ ((word ^ (word >> 24)) * M);
  }
  if (at < length) {
    for (let shift: u32 = 0; at < length; at++, shift += 8) state ^= u32(i32(load<i8>(at, DATA_AT))) << shift;
    state *= M;
  }
  state = (state ^ (state >> 13)) * M;
  return state ^ (state >> 15);
}

/** Writes both hashes to HASHES_AT. */
export function hash(length: u32): void {
  const first = murmur2(length, 0);
  store<u32>(HASHES_AT, first);
  store<u32>(HASHES_AT + 4, murmur2(length, first));
}
