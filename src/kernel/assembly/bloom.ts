// Classic Bloom probes of the table at DATA_AT. The positions are those of hashing/probes.ts.
import { ANSWERS_AT, DATA_AT, ENDS_AT, HASHES_AT } from '../layout';

function reduce(word: u32, range: u32): u32 {
  return u32((u64(word) * u64(range)) >> 32);
}

function scramble(word: u32): u32 {
  const mixed = (word ^ (word >> 16)) * 0x21f0aaad;
  return (mixed ^ (mixed >> 15)) * 0x735a2d97;
}

/** Adds `count` hashes and returns the number of bits that were newly set. */
export function insert(count: u32, segments: u32, cells: u32, k: u32): u32 {
  let fresh: u32 = 0;
  for (let at: u32 = 0; at < count << 3; at += 8) {
    const high = load<u32>(at, HASHES_AT + 4);
    const segment = reduce(high, segments) * (cells >> 3);
    let word = load<u32>(at, HASHES_AT);
    for (let probe: u32 = 0; probe < k; probe++) {
      const cell = reduce(scramble(word), cells);
      const byteAt = segment + (cell >> 3);
      const before = u32(load<u8>(byteAt, DATA_AT));
      const after = before | (1 << (cell & 7));
      store<u8>(byteAt, after, DATA_AT);
      fresh += u32(before != after);
      word += high | 1;
    }
  }
  return fresh;
}

/**
 * Looks up `count` hashes, one probe of every key at a time, keeping a list of the keys still in doubt.
 * No branch depends on the table, so none is mispredicted and cache misses overlap.
 */
export function lookUp(count: u32, segments: u32, cells: u32, k: u32): void {
  for (let index: u32 = 0; index < count; index++) store<u32>(index << 2, index << 3, ENDS_AT);
  let listEnd = count << 2;
  for (let probe: u32 = 0; probe < k; probe++) {
    let keptEnd: u32 = 0;
    for (let listAt: u32 = 0; listAt < listEnd; listAt += 4) {
      const at = load<u32>(listAt, ENDS_AT);
      const high = load<u32>(at, HASHES_AT + 4);
      const cell = reduce(scramble(load<u32>(at, HASHES_AT) + probe * (high | 1)), cells);
      const byte = u32(load<u8>(reduce(high, segments) * (cells >> 3) + (cell >> 3), DATA_AT));
      store<u32>(keptEnd, at, ENDS_AT);
      keptEnd += ((byte >> (cell & 7)) & 1) << 2;
    }
    listEnd = keptEnd;
  }
  memory.fill(ANSWERS_AT, 0, count);
  for (let listAt: u32 = 0; listAt < listEnd; listAt += 4) {
    store<u8>(load<u32>(listAt, ENDS_AT) >> 3, 1, ANSWERS_AT);
  }
}
