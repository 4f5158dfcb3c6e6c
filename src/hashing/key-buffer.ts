import { isBytes, wrongType } from '../arguments.js';
import type { Key } from '../filter.js';
import { WORD_RANGE } from './arithmetic.js';

/** The longest key, 64 MiB. */
export const MAX_KEY_BYTES = 67108864;

/** What `write` returns for a value that is not a key, or for which there is no room. */
export const NOT_WRITTEN = -1;

/** Up to this many characters, a loop copies text faster than a call to `encodeInto`. */
const LOOP_CHARACTERS = 24;

/** Up to this many bytes, a loop copies faster than a call to `set`. */
const LOOP_BYTES = 16;

/** Memory that keys are written to, as the bytes that get hashed. The encoding is part of the stored format. */
export class KeyBuffer {
  readonly bytes: Uint8Array;
  readonly view: DataView;
  private readonly encoder = new TextEncoder();

  constructor(bytes: Uint8Array) {
    this.bytes = bytes;
    this.view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  }

  /** Writes a key at `start` and returns where it ends, or `NOT_WRITTEN`. */
  write(key: Key, start: number): number {
    if (typeof key === 'string') return this.writeText(key, start);
    if (typeof key === 'number') return this.writeNumber(key, start);
    if (typeof key === 'bigint') return this.writeBigInt(key, start);
    return isBytes(key) ? this.writeBytes(key, start) : NOT_WRITTEN;
  }

  private writeText(text: string, start: number): number {
    const { bytes } = this;
    const { length } = text;
    if (start + length > bytes.length) return NOT_WRITTEN;
    if (length <= LOOP_CHARACTERS) {
      let allCodes = 0;
      for (let index = 0; index < length; index++) {
        const code = text.charCodeAt(index);
        bytes[start + index] = code;
        allCodes |= code;
      }
      if (allCodes < 0x80) return start + length;
    }
    return this.encodeText(text, start);
  }

  /** Writes text as UTF-8 at `start` and returns where it ends, or `NOT_WRITTEN`. */
  encodeText(text: string, start: number): number {
    const { read, written } = this.encoder.encodeInto(text, start ? this.bytes.subarray(start) : this.bytes);
    return read < text.length ? NOT_WRITTEN : start + written;
  }

  private writeNumber(value: number, start: number): number {
    const { view } = this;
    if (start + 8 > this.bytes.length) return NOT_WRITTEN;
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
  }

  private writeBigInt(value: bigint, start: number): number {
    if (value < -0x8000000000000000n || value > 0xffffffffffffffffn) return this.writeText(`${value}`, start);
    if (start + 8 > this.bytes.length) return NOT_WRITTEN;
    this.view.setBigUint64(start, value, true);
    return start + 8;
  }

  private writeBytes(key: Uint8Array, start: number): number {
    const { bytes } = this;
    const { length } = key;
    if (start + length > bytes.length) return NOT_WRITTEN;
    if (length > LOOP_BYTES) bytes.set(key, start);
    else for (let index = 0; index < length; index++) bytes[start + index] = key[index];
    return start + length;
  }
}

/** The bytes of a key that a `KeyBuffer` did not take. Throws if it is not a key, or is over the limit. */
export function longKeyBytes(key: Key): Uint8Array {
  const value = typeof key === 'bigint' ? `${key}` : key;
  if (typeof value !== 'string' && !isBytes(value)) {
    throw wrongType('A key', 'a string, number, bigint or Uint8Array', key);
  }
  if (value.length <= MAX_KEY_BYTES) {
    if (typeof value !== 'string') return value;
    const buffer = new KeyBuffer(new Uint8Array(Math.min(3 * value.length, MAX_KEY_BYTES)));
    const end = buffer.encodeText(value, 0);
    if (end !== NOT_WRITTEN) return buffer.bytes.subarray(0, end);
  }
  throw new RangeError(
    `A key of length ${value.length} is over the limit of 64 MiB. Use a digest of it instead`,
  );
}
