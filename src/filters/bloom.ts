import { checkInteger } from '../arguments.js';
import { bytesFromJSON } from '../codec/json.js';
import type { Key, Keys, OpenOptions, SaturationOptions } from '../filter.js';
import { hashKey } from '../kernel/hash-key.js';
import { bitTableBytes, bloomRate, isBloomShape, MAX_PROBES, planBloom } from '../sizing/bloom.js';
import { BloomTable } from '../tables/bloom-table.js';
import {
  attachFilter,
  BitFilter,
  type BitKind,
  type BloomOptions,
  type SharedFilterHandle,
} from './bit-filter.js';
import { filterFromKeys, type Parts, partsFor } from './kind.js';
import { openFilter } from './open.js';

/** @internal */
export const bloomKind: BitKind<BloomTable, BloomFilter> = {
  name: 'bloom',
  className: 'BloomFilter',
  accepts: ['shared', 'onSaturated'],
  plan(capacity, errorRate) {
    const { m, k } = planBloom(capacity, errorRate);
    return [m, k];
  },
  byteLength: ({ parameters: [m, k, ...rest] }) =>
    isBloomShape(m, k) && !rest.length ? bitTableBytes(m) : Number.NaN,
  create: ({ capacity, parameters: [m, k] }, { shared }, buffer) =>
    new BloomTable({ m, k }, capacity, buffer ?? !!shared),
  wrap: (parts) => new BloomFilter(parts),
};

/**
 * The classic Bloom filter, and the one to start with: about 9.6 bits a key at 1%.
 *
 * @example
 * const seen = new BloomFilter(1_000_000, 0.01);
 * seen.add('alice');
 * seen.mightContain('alice'); // true
 */
export class BloomFilter extends BitFilter {
  readonly #parts: Parts<BloomTable>;
  readonly #table: BloomTable;

  /** An empty filter that errs on at most `errorRate` (default 0.01) of absent keys while it holds up to `capacity`. */
  constructor(capacity: number, errorRate?: number, options?: BloomOptions);
  /** @internal */
  constructor(parts: Parts<BloomTable>);
  constructor(capacity: number | Parts<BloomTable>, errorRate?: number, options?: BloomOptions) {
    const parts = partsFor(bloomKind, capacity, errorRate, options);
    super(parts);
    this.#parts = parts;
    this.#table = parts.structure;
  }

  /** An empty filter of `m` bits and `k` probes. Its capacity is the number of keys that sets half the bits. */
  static withSize(m: number, k: number, options?: BloomOptions): BloomFilter {
    checkInteger('m', m, 1);
    checkInteger('k', k, 1, MAX_PROBES);
    const capacity = Math.max(1, Math.floor((m / k) * Math.LN2));
    const errorRate = Math.min(1 - Number.EPSILON, bloomRate({ m, k }, capacity));
    return bloomKind.wrap(partsFor({ ...bloomKind, plan: () => [m, k] }, capacity, errorRate, options));
  }

  /** A filter sized for the distinct keys of `keys`, and holding them. */
  static from(keys: Keys, errorRate?: number, options?: BloomOptions): BloomFilter {
    return filterFromKeys(bloomKind, keys, errorRate, options);
  }

  /** Opens the result of `toBytes`. */
  static fromBytes(bytes: Uint8Array, options?: Omit<BloomOptions, 'seed'>): BloomFilter {
    return openFilter([bloomKind], bytes, options);
  }

  /** Opens the result of `toJSON`, or its JSON text. */
  static fromJSON(json: object | string, options?: Omit<BloomOptions, 'seed'>): BloomFilter {
    return openFilter([bloomKind], bytesFromJSON(json), options);
  }

  /** Opens, without copying, a filter that another thread gave out with `share()`. */
  static attach(handle: SharedFilterHandle, options?: OpenOptions & SaturationOptions): BloomFilter {
    return attachFilter(bloomKind, handle, options);
  }

  /** The number of bits. */
  get m(): number {
    return this.#table.m;
  }

  /** The number of bits that a key sets. */
  get k(): number {
    return this.#table.k;
  }

  mightContain(key: Key): boolean {
    hashKey(key, this.#parts);
    return this.#table.has(0);
  }

  add(key: Key): boolean {
    hashKey(key, this.#parts);
    const absent = this.#table.insert(0);
    this.watchSaturation();
    return absent;
  }
}
