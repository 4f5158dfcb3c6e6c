import { viewOf } from '../bytes.js';

/** The bytes that must follow the last value, since values are read a whole word at a time. */
export const PACKED_PADDING_BYTES = 8;

/** The bytes that hold `length` values of `width` bits, without the padding. */
export function packedBytes(length: number, width: number): number {
  return Math.ceil((length * width) / 8);
}

/**
 * Values of 1 to 32 bits, end to end from the lowest bit of the first byte. A value of 32 bits is given
 * and returned as a signed integer.
 */
export class PackedArray {
  readonly width: number;
  /** A value with every bit set. */
  readonly mask: number;
  private readonly view: DataView;

  constructor(bytes: Uint8Array, width: number) {
    this.width = width | 0;
    this.mask = (-1 >>> (32 - width)) | 0;
    this.view = viewOf(bytes);
  }

  get(index: number): number {
    const { view, width } = this;
    // Eight values fill whole bytes, which keeps the arithmetic within 32 bits in a 2 GiB table.
    const bit = (index & 7) * width;
    const at = (index >>> 3) * width + (bit >> 3);
    const shift = bit & 7;
    const value = view.getInt32(at, true) >>> shift;
    return (width > 25 && shift > 0 ? value | (view.getUint8(at + 4) << (32 - shift)) : value) & this.mask;
  }

  set(index: number, value: number): void {
    const { view, width, mask } = this;
    const bit = (index & 7) * width;
    const at = (index >>> 3) * width + (bit >> 3);
    const shift = bit & 7;
    view.setInt32(at, (view.getInt32(at, true) & ~(mask << shift)) | (value << shift), true);
    if (width > 25 && shift > 0) {
      const spill = 32 - shift;
      view.setUint8(at + 4, (view.getUint8(at + 4) & ~(mask >>> spill)) | (value >>> spill));
    }
  }
}
