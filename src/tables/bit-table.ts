import { popcount, WORD_RANGE } from '../hashing/arithmetic.js';

/** A shared table is followed by its count of set bits, as two 32-bit words. */
const COUNT_BYTES = 8;

/** The table inside a buffer from `allocateShared`. */
export function sharedTable(buffer: SharedArrayBuffer): Uint8Array {
  return new Uint8Array(buffer, 0, buffer.byteLength - COUNT_BYTES);
}

/** A zeroed table that several threads can write to. */
export function allocateShared(byteLength: number): Uint8Array {
  if (typeof SharedArrayBuffer === 'undefined') {
    throw new TypeError(
      'shared needs SharedArrayBuffer, which a browser gives only to cross-origin isolated pages',
    );
  }
  return sharedTable(new SharedArrayBuffer(byteLength + COUNT_BYTES));
}

/** A table, whose length is a multiple of 4, as words. Their byte order is the processor's. */
export function wordsOf(bytes: Uint8Array): Int32Array {
  return new Int32Array(bytes.buffer, bytes.byteOffset, bytes.length / 4);
}

/** Bits that keys set and look up, with a running count of those set. Subclasses say which bits a hash has. */
export abstract class BitTable {
  readonly bytes: Uint8Array;
  /** Low and high word of the count, if other threads may write to the table. */
  protected readonly sharedCount: Uint32Array | undefined;
  private ownCount = 0;

  constructor(bytes: Uint8Array, shared: boolean) {
    this.bytes = bytes;
    this.sharedCount = shared ? new Uint32Array(bytes.buffer, bytes.length, 2) : undefined;
  }

  /** Whether all the bits of the hash at `hashes[slot]` are set. */
  abstract has(slot: number): boolean;
  /** Sets the bits of the hash at `hashes[slot]`. True if any was clear. */
  abstract insert(slot: number): boolean;
  /** `has` for the current chunk, into `answers`. */
  abstract hasMany(count: number): void;
  /** `insert` for the current chunk. */
  abstract insertMany(count: number): void;

  get shared(): boolean {
    return this.sharedCount !== undefined;
  }

  get setBits(): number {
    const count = this.sharedCount;
    return count ? (Atomics.load(count, 1) | 0) * WORD_RANGE + Atomics.load(count, 0) : this.ownCount;
  }

  /** Counts the bits of a new table whose bytes were filled in from outside. */
  recount(): void {
    const words = wordsOf(this.bytes);
    let total = 0;
    for (let at = 0; at < words.length; at++) total += popcount(words[at]);
    this.count(total);
  }

  clear(): void {
    if (!this.sharedCount) {
      this.bytes.fill(0);
      this.ownCount = 0;
      return;
    }
    // Taking away exactly what was cleared keeps the count right while other threads add.
    const words = wordsOf(this.bytes);
    let cleared = 0;
    for (let at = 0; at < words.length; at++) {
      if (words[at] !== 0) cleared += popcount(Atomics.exchange(words, at, 0));
    }
    this.count(-cleared);
  }

  /** Sets bit `bit` (0 to 7) of byte `at`. Returns 1 if this call was the one that set it. */
  protected set(at: number, bit: number): number {
    const { bytes } = this;
    let before = bytes[at];
    if (this.sharedCount === undefined) bytes[at] = before | (1 << bit);
    else if ((before & (1 << bit)) === 0) before = Atomics.or(bytes, at, 1 << bit);
    return (~before >> bit) & 1;
  }

  /** Records a change in the number of set bits. True if there was one. */
  protected count(change: number): boolean {
    const count = this.sharedCount;
    if (count === undefined) {
      this.ownCount += change;
    } else if (change !== 0) {
      const wraps = Math.floor((Atomics.add(count, 0, change) + change) / WORD_RANGE);
      if (wraps !== 0) Atomics.add(count, 1, wraps);
    }
    return change !== 0;
  }
}
