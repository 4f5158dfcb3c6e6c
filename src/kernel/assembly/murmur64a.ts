// RedisBloom's two MurmurHash64A of the key at DATA_AT. The twin of src/formats/hashes/murmur64a.ts.
import { DATA_AT, HASHES_AT } from '../layout';

const M: u64 = 0xc6a4a7935bd1e995;

function xorShift(word: u64): u64 {
  return word ^ (word >> 47);
}

function murmur64a(length: u32, seed: u64): u64 {
  let state = seed ^ (u64(length) * M);
  let at: u32 = 0;
  for (; at + 8 <= length; at += 8) state = (state ^ (xorShift(load<u64>(at, DATA_AT) * M) * M)) * M;
  if (at < length) {
    // The scratch memory has room to read past the key; the mask drops those bytes.
    const kept = (u64(1) << u64((length - at) << 3)) - 1;
    state = (state ^ (load<u64>(at, DATA_AT) & kept)) * M;
  }
  return xorShift(xorShift(state) * M);
}

/** Writes both hashes to HASHES_AT. */
export function hash(length: u32): void {
  const first = murmur64a(length, M);
  store<u64>(HASHES_AT, first);
  store<u64>(HASHES_AT + 8, murmur64a(length, first));
}
