import { isBytes, wrongType } from '../arguments.js';
import { viewOf } from '../bytes.js';
import type { Key } from '../filter.js';
import { WORD_RANGE } from './arithmetic.js';

/** The longest key, 64 MiB. */
export const MAX_KEY_BYTES = 67108864;

/** What `write` returns for a value that is not a key, or for which there is no room. */
export const NOT_WRITTEN = -1;

/** Up to this length a loop copies faster than `encodeInto`. They cross at 17 on Node 20, and 28 on Node 24. */
const LOOP_LENGTH = 20;

/** Memory that keys are written to, as the bytes that get hashed. The encoding is part of the stored format. */
export interface KeyBuffer {
  readonly bytes: Uint8Array;
  readonly view: DataView;
  /** Writes a key at `start` and returns where it ends, or `NOT_WRITTEN`. */
  write(key: Key, start: number): number;
}

/** A closure rather than a class, because V8 then compiles the arrays into the loops as constants. */
export function createKeyBuffer(bytes: Uint8Array): KeyBuffer {
  const view = viewOf(bytes);
  const encoder = new TextEncoder();

  const writeText = (text: string, start: number): number => {
    const { length } = text;
    if (length <= LOOP_LENGTH) {
      let allCodes = 0;
      for (let index = 0; index < length; index++) {
        const code = text.charCodeAt(index);
        bytes[start + index] = code;
        allCodes |= code;
      }
      if (allCodes < 0x80) return start + length;
    }
    const { read, written } = encoder.encodeInto(text, start ? bytes.subarray(start) : bytes);
    return read < length ? NOT_WRITTEN : start + written;
  };

  const writeNumber = (value: number, start: number): number => {
    if (Number.isInteger(value) && value >= -(2 ** 63) && value < 2 ** 64) {
      view.setInt32(start, value, true);
      view.setInt32(start + 4, Math.floor(value / WORD_RANGE), true);
    } else if (Number.isNaN(value)) {
      // Engines may keep any of the many NaN bit patterns.
      view.setInt32(start, 0, true);
      view.setInt32(start + 4, 0x7ff80000, true);
    } else {
      view.setFloat64(start, value, true);
    }
    return start + 8;
  };

  const writeBigInt = (value: bigint, start: number): number => {
    if (value < -0x8000000000000000n || value > 0xffffffffffffffffn) return writeText(`${value}`, start);
    view.setBigUint64(start, value, true);
    return start + 8;
  };

  const writeBytes = (key: Uint8Array, start: number): number => {
    const { length } = key;
    if (start + length > bytes.length) return NOT_WRITTEN;
    bytes.set(key, start);
    return start + length;
  };

  const write = (key: Key, start: number): number => {
    // From here on there is room for a number, or for text that the loop copies.
    if (start + LOOP_LENGTH > bytes.length) return NOT_WRITTEN;
    if (typeof key === 'string') return writeText(key, start);
    if (typeof key === 'number') return writeNumber(key, start);
    if (typeof key === 'bigint') return writeBigInt(key, start);
    return isBytes(key) ? writeBytes(key, start) : NOT_WRITTEN;
  };

  return { bytes, view, write };
}

/** The bytes of a key that a `KeyBuffer` did not take. Throws if it is not a key, or is over the limit. */
export function longKeyBytes(key: Key): Uint8Array {
  let value = typeof key === 'bigint' ? `${key}` : key;
  if (typeof value !== 'string' && !isBytes(value)) {
    throw wrongType('A key', 'a string, number, bigint or Uint8Array', key);
  }
  if (typeof value === 'string' && value.length <= MAX_KEY_BYTES) value = new TextEncoder().encode(value);
  if (value.length <= MAX_KEY_BYTES) return value as Uint8Array;
  throw new RangeError(`A key of length ${value.length} is over the limit of 64 MiB. Use a digest of it`);
}
