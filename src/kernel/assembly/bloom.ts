// Classic Bloom probes of the table at DATA_AT. The positions are those of hashing/probes.ts.
import { ANSWERS_AT, DATA_AT, ENDS_AT, HASHES_AT } from '../layout';
import { multiplyHigh, scramble } from './arithmetic';

/** Sets the bits of one hash, and returns how many were clear. */
function setBits(low: u32, high: u32, segments: u32, cells: u32, k: u32): u32 {
  const segment = multiplyHigh(high, segments) * (cells >> 3);
  let fresh: u32 = 0;
  for (let left = k, word = low; left > 0; left--, word += high | 1) {
    const cell = multiplyHigh(scramble(word), cells);
    const byteAt = segment + (cell >> 3);
    const before = u32(load<u8>(byteAt, DATA_AT));
    const after = before | (1 << (cell & 7));
    store<u8>(byteAt, after, DATA_AT);
    fresh += u32(before != after);
  }
  return fresh;
}

/**
 * Makes one probe of every key at a time, keeping a list of the keys still in doubt. No branch depends on
 * the table, so none is mispredicted. The list is shortened in a loop of its own, because a load may wait
 * for an earlier store's address: were that to depend on the table, cache misses would not overlap.
 */
function lookUp(count: u32, segments: u32, cells: u32, k: u32): void {
  let listEnd = count << 2;
  for (let listAt: u32 = 0; listAt < listEnd; listAt += 4) store<u32>(listAt, listAt << 1, ENDS_AT);
  for (let probe: u32 = 0; probe < k; probe++) {
    for (let listAt: u32 = 0; listAt < listEnd; listAt += 4) {
      const at = load<u32>(listAt, ENDS_AT);
      const high = load<u32>(at, HASHES_AT + 4);
      const cell = multiplyHigh(scramble(load<u32>(at, HASHES_AT) + probe * (high | 1)), cells);
      const byte = u32(load<u8>(multiplyHigh(high, segments) * (cells >> 3) + (cell >> 3), DATA_AT));
      store<u8>(listAt >> 2, byte >> (cell & 7), ANSWERS_AT);
    }
    let keptEnd: u32 = 0;
    for (let listAt: u32 = 0; listAt < listEnd; listAt += 4) {
      const isSet = u32(load<u8>(listAt >> 2, ANSWERS_AT)) & 1;
      store<u32>(keptEnd, load<u32>(listAt, ENDS_AT), ENDS_AT);
      keptEnd += isSet << 2;
    }
    listEnd = keptEnd;
  }
  memory.fill(ANSWERS_AT, 0, count);
  for (let listAt: u32 = 0; listAt < listEnd; listAt += 4) {
    store<u8>(load<u32>(listAt, ENDS_AT) >> 3, 1, ANSWERS_AT);
  }
}

/** Adds or looks up `count` hashes, and returns the number of bits newly set. */
export function probe(count: u32, adding: u32, segments: u32, cells: u32, k: u32): u32 {
  let fresh: u32 = 0;
  if (adding) {
    for (let at: u32 = 0; at < count << 3; at += 8) {
      fresh += setBits(load<u32>(at, HASHES_AT), load<u32>(at, HASHES_AT + 4), segments, cells, k);
    }
  } else {
    lookUp(count, segments, cells, k);
  }
  return fresh;
}

/** Adds one hash, and returns the number of bits newly set. */
export function add(low: u32, high: u32, segments: u32, cells: u32, k: u32): u32 {
  return setBits(low, high, segments, cells, k);
}

/** Whether all the bits of one hash are set. */
export function has(low: u32, high: u32, segments: u32, cells: u32, k: u32): u32 {
  const segment = multiplyHigh(high, segments) * (cells >> 3);
  for (let left = k, word = low; left > 0; left--, word += high | 1) {
    const cell = multiplyHigh(scramble(word), cells);
    if (!((u32(load<u8>(segment + (cell >> 3), DATA_AT)) >> (cell & 7)) & 1)) return 0;
  }
  return 1;
}
