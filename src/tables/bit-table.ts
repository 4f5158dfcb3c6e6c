import type { Measurements } from '../filter.js';
import { popcount, WORD_RANGE } from '../hashing/arithmetic.js';
import { answers } from '../kernel/scratch.js';

/** A shared table is followed by its count of set bits, as two 32-bit words. */
export const COUNT_BYTES = 8;

/** Whether a new table goes in memory that threads share; or the memory of a table that they share already. */
export type Sharing = boolean | SharedArrayBuffer;

function allocateShared(byteLength: number): SharedArrayBuffer {
  if (typeof SharedArrayBuffer === 'undefined') {
    throw new TypeError('shared needs SharedArrayBuffer: make the page cross-origin isolated');
  }
  return new SharedArrayBuffer(byteLength + COUNT_BYTES);
}

/** A table, whose length is a multiple of 4, as words. Their byte order is the processor's. */
export function wordsOf(bytes: Uint8Array): Int32Array {
  return new Int32Array(bytes.buffer, bytes.byteOffset, bytes.length / 4);
}

/** Bits that keys set and look up, with a running count of those set. Subclasses say which bits a hash has. */
export abstract class BitTable {
  readonly bytes: Uint8Array;
  /** Low and high word of the count, if other threads may write to the table. */
  readonly sharedCount: Uint32Array | undefined;
  readonly #saturationBits: number;
  #ownCount = 0;

  /** With more than `saturationBits` set, the table is past its capacity. */
  constructor(byteLength: number, saturationBits: number, sharing?: Sharing) {
    const buffer = sharing === true ? allocateShared(byteLength) : sharing;
    this.bytes = buffer ? new Uint8Array(buffer, 0, byteLength) : this.allocate(byteLength);
    this.sharedCount = buffer ? new Uint32Array(buffer, byteLength) : undefined;
    this.#saturationBits = saturationBits;
  }

  abstract parameters(): number[];
  abstract measure(): Measurements;
  /** Whether all the bits of the hash at `hashes[slot]` are set. */
  abstract has(slot: number): boolean;
  /** Sets the bits of the hash at `hashes[slot]`. True if any was clear. */
  abstract insert(slot: number): boolean;

  get setBits(): number {
    const count = this.sharedCount;
    return count ? (Atomics.load(count, 1) | 0) * WORD_RANGE + Atomics.load(count, 0) : this.#ownCount;
  }

  tables(): Uint8Array[] {
    return [this.bytes];
  }

  isSaturated(): boolean {
    return this.setBits > this.#saturationBits;
  }

  /** `has` for the current chunk, into `answers`. */
  hasMany(count: number): void {
    for (let index = 0; index < count; index++) answers[index] = +this.has(2 * index);
  }

  /** `insert` for the current chunk. */
  insertMany(count: number): void {
    for (let index = 0; index < count; index++) this.insert(2 * index);
  }

  /** Counts the bits of a new table whose bytes were filled in from outside. Any bits are consistent. */
  restore(): boolean {
    const words = wordsOf(this.bytes);
    let total = 0;
    for (let at = 0; at < words.length; at++) total += popcount(words[at]);
    this.tally(total);
    return true;
  }

  clear(): void {
    if (!this.sharedCount) {
      this.bytes.fill(0);
      this.#ownCount = 0;
      return;
    }
    // Taking away exactly what was cleared keeps the count right while other threads add.
    const words = wordsOf(this.bytes);
    let total = 0;
    for (let at = 0; at < words.length; at++) total += popcount(words[at] && Atomics.exchange(words, at, 0));
    this.tally(-total);
  }

  /** The bytes of a table that is not shared. */
  protected allocate(byteLength: number): Uint8Array {
    return new Uint8Array(byteLength);
  }

  /** Sets bit `bit` (0 to 7) of byte `at` of this table's `bytes`. Returns 1 if this call was the one that set it. */
  protected setBit(bytes: Uint8Array, at: number, bit: number): number {
    let before = bytes[at];
    if (this.sharedCount === undefined) bytes[at] = before | (1 << bit);
    else if ((before & (1 << bit)) === 0) before = Atomics.or(bytes, at, 1 << bit);
    return (~before >> bit) & 1;
  }

  /** Records a change in the number of set bits. True if there was one. */
  protected tally(change: number): boolean {
    const count = this.sharedCount;
    if (count === undefined) {
      this.#ownCount += change;
    } else if (change !== 0) {
      const wraps = Math.floor((Atomics.add(count, 0, change) + change) / WORD_RANGE);
      if (wraps !== 0) Atomics.add(count, 1, wraps);
    }
    return change !== 0;
  }
}
