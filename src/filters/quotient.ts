import { checkInteger, isIntegerIn } from '../arguments.js';
import { bytesFromJSON } from '../codec/json.js';
import { FilterFullError } from '../errors.js';
import type {
  DeletableMembershipFilter,
  FilterOptions,
  Key,
  Keys,
  Measurements,
  OpenOptions,
  SaturationOptions,
} from '../filter.js';
import { carry, multiplyHigh } from '../hashing/arithmetic.js';
import { QUOTIENT_BINARY } from '../kernel/binaries.js';
import { hashKey } from '../kernel/hash-key.js';
import { UNANSWERED } from '../kernel/layout.js';
import { lookUpInKernel } from '../kernel/probe-kernel.js';
import { answers, hashes } from '../kernel/scratch.js';
import { MAX_FINGERPRINT_BITS, matchRate } from '../sizing/fingerprints.js';
import { checkTableSize, MAX_TABLE_BYTES } from '../sizing/limits.js';
import {
  BLOCK_SLOTS,
  MAX_SLOTS,
  planFinalQuotient,
  type QuotientShape,
  quotientBytes,
  slotLimit,
  startingQuotient,
} from '../sizing/quotient.js';
import { QuotientTable } from '../tables/quotient-table.js';
import { MutableFilter, mergeableParts } from './base.js';
import { type Blueprint, filterFromKeys, type Kind, type Parts, partsFor } from './kind.js';
import { openFilter } from './open.js';
import type { MutableStructure } from './structure.js';

/** The options of `QuotientFilter`. */
export interface QuotientOptions extends FilterOptions, SaturationOptions {
  /** The most keys that the filter may grow to hold, still at `errorRate`. Default: its capacity. */
  maxCapacity?: number;
}

/** A doubling moves the top bit of each remainder to its quotient. */
function doubled({ slots, bits }: QuotientShape, times: number): QuotientShape {
  return { slots: slots * 2 ** times, bits: bits - times };
}

/**
 * A hash, read as a fraction, is multiplied by the number of slots. The whole part is the quotient, and the
 * first bits after the point are the remainder. That holds for any number of slots, and across doublings.
 */
class QuotientStructure implements MutableStructure {
  /** The table after its last doubling. */
  readonly finalShape: QuotientShape;
  private readonly capacity: number;
  private readonly maxCapacity: number;
  private table: QuotientTable;
  /** The remainder that goes with the last result of `split`. */
  private remainder = 0;

  constructor({ capacity, parameters: [slots, bits, doublingsLeft, maxCapacity] }: Blueprint) {
    this.finalShape = doubled({ slots, bits }, doublingsLeft);
    this.capacity = capacity;
    this.maxCapacity = maxCapacity;
    this.table = new QuotientTable({ slots, bits });
  }

  parameters(): number[] {
    const { slots, bits } = this.table;
    return [slots, bits, bits - this.finalShape.bits, this.maxCapacity];
  }

  tables(): Uint8Array[] {
    return [this.table.bytes];
  }

  has(slot: number): boolean {
    const { kernel, slots, bits } = this.table;
    const answer =
      kernel === undefined ? UNANSWERED : kernel.has(hashes[slot], hashes[slot + 1], slots, bits);
    return answer === UNANSWERED ? this.table.has(this.split(slot), this.remainder) : answer === 1;
  }

  insert(slot: number): boolean {
    if (this.table.count >= slotLimit(this.table.slots)) this.growFor(this.table.count + 1, 0);
    return this.table.insert(this.split(slot), this.remainder);
  }

  remove(slot: number): boolean {
    return this.table.remove(this.split(slot), this.remainder);
  }

  /** Adds everything in a structure of the same final shape. */
  absorb({ table }: QuotientStructure): void {
    this.growFor(this.table.count + table.count, table.slots);
    table.copyInto(this.table);
  }

  hasMany(count: number): void {
    const { bytes, slots, bits } = this.table;
    if (lookUpInKernel(QUOTIENT_BINARY, bytes, count, [slots, bits])) return;
    for (let index = 0; index < count; index++) answers[index] = +this.has(2 * index);
  }

  insertMany(count: number): void {
    for (let index = 0; index < count; index++) this.insert(2 * index);
  }

  measure(): Measurements {
    const { count, slots, bits } = this.table;
    return { count, fillRatio: count / slots, estimatedErrorRate: matchRate(count, slots * 2 ** bits) };
  }

  isSaturated(): boolean {
    return this.table.count > this.maxCapacity;
  }

  clear(): void {
    this.table = new QuotientTable(startingQuotient(this.finalShape, this.capacity));
  }

  restore(): boolean {
    return this.table.restore() && this.table.count <= slotLimit(this.table.slots);
  }

  /** Returns the quotient of the hash at `hashes[slot]`, and leaves its remainder in `remainder`. */
  private split(slot: number): number {
    const { slots, bits } = this.table;
    const high = hashes[slot + 1];
    const fromHigh = Math.imul(high, slots);
    const fromLow = multiplyHigh(hashes[slot], slots);
    this.remainder = ((fromHigh + fromLow) >>> (32 - bits)) | 0;
    return multiplyHigh(high, slots) + carry(fromHigh, fromLow);
  }

  /** Doubles until there is room for `count` keys in at least `minSlots` slots, or throws and changes nothing. */
  private growFor(count: number, minSlots: number): void {
    if (count > slotLimit(this.finalShape.slots)) {
      throw new FilterFullError(
        `The quotient filter is full: ${count} keys do not fit its maxCapacity of ${this.maxCapacity}. Delete keys, or rebuild it with a larger maxCapacity`,
      );
    }
    let shape: QuotientShape = this.table;
    while (count > slotLimit(shape.slots) || shape.slots < minSlots) shape = doubled(shape, 1);
    if (shape === this.table) return;
    const larger = new QuotientTable(shape);
    this.table.copyInto(larger);
    this.table = larger;
  }
}

/** @internal */
export const quotientKind: Kind<QuotientStructure, QuotientFilter, QuotientOptions> = {
  name: 'quotient',
  className: 'QuotientFilter',
  accepts: ['onSaturated'],
  plan(capacity, errorRate, { maxCapacity = capacity }) {
    checkInteger('maxCapacity', maxCapacity, capacity);
    const final = planFinalQuotient(capacity, maxCapacity, errorRate);
    checkTableSize(quotientBytes(final));
    if (final.slots > MAX_SLOTS) {
      throw new RangeError(
        `${maxCapacity} keys are over a quotient filter's limit of 2^30 slots. Use CuckooFilter`,
      );
    }
    const { slots, bits } = startingQuotient(final, capacity);
    return [slots, bits, bits - final.bits, maxCapacity];
  },
  byteLength({ parameters: [slots, bits, doublingsLeft, maxCapacity, ...rest] }) {
    const final = doubled({ slots, bits }, doublingsLeft);
    const valid =
      isIntegerIn(slots / BLOCK_SLOTS, 1) &&
      isIntegerIn(bits, 1, MAX_FINGERPRINT_BITS) &&
      isIntegerIn(doublingsLeft, 0, bits - 1) &&
      isIntegerIn(maxCapacity, 1) &&
      final.slots <= MAX_SLOTS &&
      quotientBytes(final) <= MAX_TABLE_BYTES;
    return valid && !rest.length ? quotientBytes({ slots, bits }) : Number.NaN;
  },
  create: (blueprint) => new QuotientStructure(blueprint),
  wrap: (parts) => new QuotientFilter(parts),
};

/**
 * A filter that deletes, merges, and doubles without its keys up to `maxCapacity`. It is a multiset with
 * no limit on the copies of a key: each `add` takes a slot and needs its own `delete`.
 */
export class QuotientFilter extends MutableFilter implements DeletableMembershipFilter {
  readonly #parts: Parts<QuotientStructure>;

  /** An empty filter with room for `capacity` keys, that errs on at most `errorRate` (default 0.01) up to `maxCapacity`. */
  constructor(capacity: number, errorRate?: number, options?: QuotientOptions);
  /** @internal */
  constructor(parts: Parts<QuotientStructure>);
  constructor(capacity: number | Parts<QuotientStructure>, errorRate?: number, options?: QuotientOptions) {
    const parts = partsFor(quotientKind, capacity, errorRate, options);
    super(parts);
    this.#parts = parts;
  }

  /** A filter sized for the distinct keys of `keys`, and holding each once. */
  static from(keys: Keys, errorRate?: number, options?: QuotientOptions): QuotientFilter {
    return filterFromKeys(quotientKind, keys, errorRate, options);
  }

  /** Opens the result of `toBytes`. */
  static fromBytes(bytes: Uint8Array, options?: OpenOptions & SaturationOptions): QuotientFilter {
    return openFilter([quotientKind], bytes, options);
  }

  /** Opens the result of `toJSON`, or its JSON text. */
  static fromJSON(json: object | string, options?: OpenOptions & SaturationOptions): QuotientFilter {
    return openFilter([quotientKind], bytesFromJSON(json), options);
  }

  mightContain(key: Key): boolean {
    hashKey(key, this.#parts);
    return this.#parts.structure.has(0);
  }

  /**
   * Adds a copy of a key, and returns true if it was definitely absent before. Throws `FilterFullError`,
   * and changes nothing, if the table is full and may not double again.
   */
  add(key: Key): boolean {
    hashKey(key, this.#parts);
    const absent = this.#parts.structure.insert(0);
    this.watchSaturation();
    return absent;
  }

  /**
   * Removes one copy of a key. Returns false, and changes nothing, if the key is definitely absent.
   * Deleting a key that was never added is unsafe: if it is a false positive, another key is lost.
   */
  delete(key: Key): boolean {
    hashKey(key, this.#parts);
    return this.#parts.structure.remove(0);
  }

  /**
   * A new filter with every copy of every key of both, which need the same `maxCapacity`, `errorRate`,
   * seed and hasher. Throws `FilterFullError` if together they are too many.
   */
  union(other: QuotientFilter): QuotientFilter {
    const theirs = mergeableParts(
      this.#parts,
      other,
      ({ finalShape }) => `${finalShape.slots} x ${finalShape.bits}`,
    );
    const merged = this.#parts.copy();
    merged.structure.absorb(theirs.structure);
    return quotientKind.wrap(merged);
  }
}
