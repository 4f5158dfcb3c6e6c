import type { Measurements } from '../filter.js';
import { multiplyHigh, popcount } from '../hashing/arithmetic.js';
import { SPLIT_BLOCK_BINARY } from '../kernel/binaries.js';
import {
  allocateTable,
  insertInKernel,
  type KeyProbe,
  lookUpInKernel,
  ownKernel,
} from '../kernel/probe-kernel.js';
import { hashes } from '../kernel/scratch.js';
import { estimateKeys } from '../sizing/bloom.js';
import { BLOCK_BYTES, BLOCK_PROBES, splitBlockSaturationPoint } from '../sizing/split-block.js';
import { BitTable, type Sharing, wordsOf } from './bit-table.js';

/** From the Parquet specification. */
const SALTS = /* @__PURE__ */ new Int32Array([
  0x47b6137b, 0x44974d91, 0x8824ad5b, 0xa2b7289d, 0x705495c7, 0x2df1424b, 0x9efc4947, 0x5c6bfb31,
]);

/** Parquet's split-block layout: a hash's high word picks a block, and its low word one bit in each word there. */
export class SplitBlockTable extends BitTable {
  readonly blocks: number;
  readonly #kernel = ownKernel<{ has: KeyProbe; add: KeyProbe }>(SPLIT_BLOCK_BINARY, this.bytes);

  constructor(blocks: number, capacity: number, sharing?: Sharing) {
    super(blocks * BLOCK_BYTES, splitBlockSaturationPoint(blocks, capacity), sharing);
    this.blocks = blocks | 0;
  }

  parameters(): number[] {
    return [this.blocks];
  }

  measure(): Measurements {
    const { setBits } = this;
    const bits = 8 * this.bytes.length;
    const count = estimateKeys(bits, BLOCK_PROBES, setBits);
    return { count, fillRatio: setBits / bits, estimatedErrorRate: this.falsePositiveRate() };
  }

  has(slot: number): boolean {
    const kernel = this.#kernel;
    if (kernel !== undefined) return kernel.has(hashes[slot], hashes[slot + 1], this.blocks) === 1;
    const { bytes } = this;
    const low = hashes[slot];
    const block = multiplyHigh(hashes[slot + 1], this.blocks) * BLOCK_BYTES;
    for (let word = 0; word < BLOCK_PROBES; word++) {
      const bit = Math.imul(low, SALTS[word]) >>> 27;
      if ((bytes[block + 4 * word + (bit >> 3)] & (1 << (bit & 7))) === 0) return false;
    }
    return true;
  }

  insert(slot: number): boolean {
    const kernel = this.#kernel;
    if (kernel !== undefined) return this.tally(kernel.add(hashes[slot], hashes[slot + 1], this.blocks));
    const { bytes } = this;
    const low = hashes[slot];
    const block = multiplyHigh(hashes[slot + 1], this.blocks) * BLOCK_BYTES;
    let fresh = 0;
    for (let word = 0; word < BLOCK_PROBES; word++) {
      const bit = Math.imul(low, SALTS[word]) >>> 27;
      fresh += this.setBit(bytes, block + 4 * word + (bit >> 3), bit & 7);
    }
    return this.tally(fresh);
  }

  override hasMany(count: number): void {
    if (!lookUpInKernel(SPLIT_BLOCK_BINARY, this.bytes, count, [this.blocks])) super.hasMany(count);
  }

  override insertMany(count: number): void {
    const fresh = insertInKernel(SPLIT_BLOCK_BINARY, this.bytes, count, [this.blocks]);
    if (fresh === undefined) super.insertMany(count);
    else this.tally(fresh);
  }

  protected override allocate(byteLength: number): Uint8Array {
    return allocateTable(byteLength);
  }

  /** The chance that a random hash finds all its bits set. It reads the whole table. */
  private falsePositiveRate(): number {
    const words = wordsOf(this.bytes);
    let total = 0;
    for (let block = 0; block < words.length; block += BLOCK_PROBES) {
      let masks = 1;
      for (let word = 0; word < BLOCK_PROBES; word++) masks *= popcount(words[block + word]) / 32;
      total += masks;
    }
    return total / this.blocks;
  }
}
