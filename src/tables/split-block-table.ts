import { multiplyHigh, popcount } from '../hashing/arithmetic.js';
import { SPLIT_BLOCK_BINARY } from '../kernel/binaries.js';
import { ProbeKernel } from '../kernel/probe-kernel.js';
import { answers, hashes } from '../kernel/scratch.js';
import { BLOCK_BYTES, BLOCK_PROBES } from '../sizing/split-block.js';
import { BitTable, wordsOf } from './bit-table.js';

const kernel = /* @__PURE__ */ new ProbeKernel(SPLIT_BLOCK_BINARY);

/** From the Parquet specification. */
const SALTS = /* @__PURE__ */ new Int32Array([
  0x47b6137b, 0x44974d91, 0x8824ad5b, 0xa2b7289d, 0x705495c7, 0x2df1424b, 0x9efc4947, 0x5c6bfb31,
]);

/** Parquet's split-block layout: a hash's high word picks a block, and its low word one bit in each word there. */
export class SplitBlockTable extends BitTable {
  readonly blocks: number;

  constructor(blocks: number, sharedBytes?: Uint8Array) {
    super(sharedBytes ?? kernel.allocate(blocks * BLOCK_BYTES), sharedBytes !== undefined);
    this.blocks = blocks | 0;
  }

  has(slot: number): boolean {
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
    const low = hashes[slot];
    const block = multiplyHigh(hashes[slot + 1], this.blocks) * BLOCK_BYTES;
    let fresh = 0;
    for (let word = 0; word < BLOCK_PROBES; word++) {
      const bit = Math.imul(low, SALTS[word]) >>> 27;
      fresh += this.set(block + 4 * word + (bit >> 3), bit & 7);
    }
    return this.count(fresh);
  }

  hasMany(count: number): void {
    if (kernel.lookUp(this.bytes, count, this.blocks)) return;
    for (let index = 0; index < count; index++) answers[index] = +this.has(2 * index);
  }

  insertMany(count: number): void {
    // The kernel's writes are not atomic.
    const fresh = this.shared ? undefined : kernel.insert(this.bytes, count, this.blocks);
    if (fresh !== undefined) this.count(fresh);
    else for (let index = 0; index < count; index++) this.insert(2 * index);
  }

  /** The chance that a random hash finds all its bits set. It reads the whole table. */
  falsePositiveRate(): number {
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
