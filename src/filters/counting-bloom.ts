import { isIntegerIn } from '../arguments.js';
import { bytesFromJSON } from '../codec/json.js';
import type {
  DeletableMembershipFilter,
  FilterOptions,
  Key,
  Keys,
  Measurements,
  OpenOptions,
  SaturationOptions,
} from '../filter.js';
import { hashKey } from '../kernel/hash-key.js';
import { answers } from '../kernel/scratch.js';
import { bloomSaturationPoint, isBloomShape, planBloom } from '../sizing/bloom.js';
import { CounterTable, counterTableBytes } from '../tables/counter-table.js';
import { MutableFilter } from './base.js';
import { type Blueprint, filterFromKeys, type Kind, type Parts, partsFor } from './kind.js';
import { openFilter } from './open.js';
import type { MutableStructure } from './structure.js';

class CountingStructure implements MutableStructure {
  readonly table: CounterTable;
  private readonly saturationCounters: number;
  /** Adds less deletes. */
  private copies: number;

  constructor({ capacity, parameters: [m, k, copies] }: Blueprint) {
    this.table = new CounterTable({ m, k });
    this.saturationCounters = bloomSaturationPoint(this.table, capacity);
    this.copies = copies;
  }

  parameters(): number[] {
    return [this.table.m, this.table.k, this.copies];
  }

  tables(): Uint8Array[] {
    return [this.table.bytes];
  }

  has(slot: number): boolean {
    return this.table.minimum(slot) > 0;
  }

  insert(slot: number): boolean {
    this.copies++;
    return this.table.step(slot, 1);
  }

  remove(slot: number): boolean {
    if (!this.has(slot)) return false;
    // A key whose counters all saturated can be deleted more often than it was added.
    if (this.copies > 0) this.copies--;
    this.table.step(slot, -1);
    return true;
  }

  hasMany(count: number): void {
    for (let index = 0; index < count; index++) answers[index] = +this.has(2 * index);
  }

  insertMany(count: number): void {
    for (let index = 0; index < count; index++) this.insert(2 * index);
  }

  measure(): Measurements {
    const { m, k, inUse } = this.table;
    return { count: this.copies, fillRatio: inUse / m, estimatedErrorRate: (inUse / m) ** k };
  }

  isSaturated(): boolean {
    return this.table.inUse > this.saturationCounters;
  }

  clear(): void {
    this.table.bytes.fill(0);
    this.table.inUse = 0;
    this.copies = 0;
  }

  restore(): boolean {
    this.table.recount();
    return true;
  }
}

/** @internal */
export const countingBloomKind: Kind<CountingStructure, CountingBloomFilter> = {
  name: 'counting-bloom',
  className: 'CountingBloomFilter',
  accepts: ['onSaturated'],
  plan(capacity, errorRate) {
    const { m, k } = planBloom(capacity, errorRate);
    return [m, k, 0];
  },
  byteLength: ({ parameters: [m, k, copies, ...rest] }) =>
    isBloomShape(m, k) && isIntegerIn(copies, 0) && !rest.length ? counterTableBytes(m) : Number.NaN,
  create: (blueprint) => new CountingStructure(blueprint),
  wrap: (parts) => new CountingBloomFilter(parts),
};

/**
 * A Bloom filter with 4-bit counters for bits, so that keys can be deleted and counted. It takes four
 * times the memory, and never refuses a key. It is a multiset: each `add` needs its own `delete`.
 */
export class CountingBloomFilter extends MutableFilter implements DeletableMembershipFilter {
  readonly #parts: Parts<CountingStructure>;

  /** An empty filter that errs on at most `errorRate` (default 0.01) of absent keys while it holds up to `capacity`. */
  constructor(capacity: number, errorRate?: number, options?: FilterOptions & SaturationOptions);
  /** @internal */
  constructor(parts: Parts<CountingStructure>);
  constructor(capacity: number | Parts<CountingStructure>, errorRate?: number, options?: FilterOptions) {
    const parts = partsFor(countingBloomKind, capacity, errorRate, options);
    super(parts);
    this.#parts = parts;
  }

  /** A filter sized for the distinct keys of `keys`, and holding each once. */
  static from(
    keys: Keys,
    errorRate?: number,
    options?: FilterOptions & SaturationOptions,
  ): CountingBloomFilter {
    return filterFromKeys(countingBloomKind, keys, errorRate, options);
  }

  /** Opens the result of `toBytes`. */
  static fromBytes(bytes: Uint8Array, options?: OpenOptions & SaturationOptions): CountingBloomFilter {
    return openFilter([countingBloomKind], bytes, options);
  }

  /** Opens the result of `toJSON`, or its JSON text. */
  static fromJSON(json: object | string, options?: OpenOptions & SaturationOptions): CountingBloomFilter {
    return openFilter([countingBloomKind], bytesFromJSON(json), options);
  }

  mightContain(key: Key): boolean {
    hashKey(key, this.#parts);
    return this.#parts.structure.has(0);
  }

  add(key: Key): boolean {
    hashKey(key, this.#parts);
    const absent = this.#parts.structure.insert(0);
    this.watchSaturation();
    return absent;
  }

  /**
   * Removes one copy of a key. Returns false, and changes nothing, if the key is definitely absent.
   * Deleting a key that was never added is unsafe: if it is a false positive, other keys are lost.
   */
  delete(key: Key): boolean {
    hashKey(key, this.#parts);
    return this.#parts.structure.remove(0);
  }

  /** An upper bound on the copies of a key, from 0 to 15. Counters stop at 15, which means any number. */
  count(key: Key): number {
    hashKey(key, this.#parts);
    return this.#parts.structure.table.minimum(0);
  }
}
