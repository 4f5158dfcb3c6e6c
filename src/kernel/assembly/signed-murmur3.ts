// Cassandra's MurmurHash3 x64 128 of the key at DATA_AT. The twin of src/formats/hashes/signed-murmur3.ts.
import { DATA_AT, HASHES_AT } from '../layout';

const C1: u64 = 0x87c37b91114253d5;
const C2: u64 = 0x4cf5ad432745937f;

function mixFirst(word: u64): u64 {
  return rotl<u64>(word * C1, 31) * C2;
}

function mixSecond(word: u64): u64 {
  return rotl<u64>(word * C2, 33) * C1;
}

/** Up to 8 bytes, each extended to 64 bits with its sign. */
function readSigned(start: u32, end: u32): u64 {
  let word: u64 = 0;
  for (let at = start; at < min<u32>(end, start + 8); at++) {
    word ^= u64(i64(load<i8>(at, DATA_AT))) << u64((at - start) << 3);
  }
  return word;
}

function finalMix(word: u64): u64 {
  const first = (word ^ (word >> 33)) * 0xff51afd7ed558ccd;
  const second = (first ^ (first >> 33)) * 0xc4ceb9fe1a85ec53;
  return second ^ (second >> 33);
}

/** Writes `h1` and `h2` to HASHES_AT. */
export function hash(length: u32): void {
  let h1: u64 = 0;
  let h2: u64 = 0;
  let at: u32 = 0;
  for (; at + 16 <= length; at += 16) {
    h1 = (rotl<u64>(h1 ^ mixFirst(load<u64>(at, DATA_AT)), 27) + h2) * 5 + 0x52dce729;
    h2 = (rotl<u64>(h2 ^ mixSecond(load<u64>(at, DATA_AT + 8)), 31) + h1) * 5 + 0x38495ab5;
  }
  h1 ^= mixFirst(readSigned(at, length)) ^ u64(length);
  h2 ^= mixSecond(readSigned(at + 8, length)) ^ u64(length);
  h1 += h2;
  h2 = finalMix(h2 + h1);
  h1 = finalMix(h1) + h2;
  store<u64>(HASHES_AT, h1);
  store<u64>(HASHES_AT + 8, h2 + h1);
}
