import { multiplyHigh, scramble } from '../hashing/arithmetic.js';
import { allocateTable } from '../kernel/probe-kernel.js';
import { type FuseShape, fuseSlots } from '../sizing/binary-fuse.js';
import { PACKED_PADDING_BYTES, PackedArray, packedBytes } from './packed-array.js';

/** The length of a binary fuse table. */
export function fuseTableBytes(shape: FuseShape): number {
  return packedBytes(fuseSlots(shape), shape.bits) + PACKED_PADDING_BYTES;
}

/** Where a hash lies in a binary fuse table: one slot in each of three segments in a row. */
export class FuseLayout implements FuseShape {
  readonly segmentLength: number;
  readonly segmentCount: number;
  readonly bits: number;
  /** Chooses among placements of the same hashes. With 0, the first slot rises with the hash. */
  readonly salt: number;
  /** The slots of the hash last given to `locate`. */
  first = 0;
  second = 0;
  third = 0;

  constructor({ segmentLength, segmentCount, bits }: FuseShape, salt: number) {
    this.segmentLength = segmentLength | 0;
    this.segmentCount = segmentCount | 0;
    this.bits = bits | 0;
    this.salt = salt | 0;
  }

  locate(low: number, high: number): void {
    const { segmentLength } = this;
    const salted = (high + Math.imul(low, this.salt)) | 0;
    const mixed = scramble(low ^ salted);
    const first = multiplyHigh(salted, segmentLength * this.segmentCount);
    this.first = first;
    this.second = (first + segmentLength) ^ (mixed >>> (Math.clz32(segmentLength) + 1));
    this.third = (first + 2 * segmentLength) ^ (mixed & (segmentLength - 1));
  }
}

/** Values such that the three at a key's slots XOR to its fingerprint, the low bits of its hash. */
export class FuseTable {
  readonly layout: FuseLayout;
  readonly bytes: Uint8Array;
  private readonly values: PackedArray;

  constructor(layout: FuseLayout) {
    this.layout = layout;
    this.bytes = allocateTable(fuseTableBytes(layout));
    this.values = new PackedArray(this.bytes, layout.bits);
  }

  /** The XOR of a hash's fingerprint and its three values: 0 for a key in the table. */
  mismatch(low: number, high: number): number {
    const { layout, values } = this;
    layout.locate(low, high);
    return (
      (low & values.mask) ^ values.get(layout.first) ^ values.get(layout.second) ^ values.get(layout.third)
    );
  }

  /** Makes a hash match by setting `slot`, one of its three that is still zero. */
  assign(slot: number, low: number, high: number): void {
    this.values.set(slot, this.mismatch(low, high));
  }
}
