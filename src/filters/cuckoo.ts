import { isIntegerIn } from '../arguments.js';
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
import { CUCKOO_BINARY } from '../kernel/binaries.js';
import { hashKey } from '../kernel/hash-key.js';
import { allocateTable, type KeyProbe, lookUpInKernel, ownKernel } from '../kernel/probe-kernel.js';
import { answers, hashes } from '../kernel/scratch.js';
import { BUCKET_SLOTS, cuckooSpace, MIN_CUCKOO_BITS, planCuckoo } from '../sizing/cuckoo.js';
import { MAX_FINGERPRINT_BITS, matchRate } from '../sizing/fingerprints.js';
import { CuckooStash, STASH_BYTES } from '../tables/cuckoo-stash.js';
import { bucketBytes, CuckooTable, EMPTY, NOT_FOUND } from '../tables/cuckoo-table.js';
import { MutableFilter } from './base.js';
import { type Blueprint, filterFromKeys, type Kind, type Parts, partsFor } from './kind.js';
import { openFilter } from './open.js';
import type { MutableStructure } from './structure.js';

/** A key has two buckets, and so room for this many copies. */
const MAX_COPIES = 2 * BUCKET_SLOTS;

class CuckooStructure implements MutableStructure {
  private readonly capacity: number;
  private readonly bytes: Uint8Array;
  private readonly table: CuckooTable;
  private readonly stash: CuckooStash;
  /** It does not look in the stash, which is nearly always empty. */
  private readonly kernel: { has: KeyProbe } | undefined;
  private count = 0;

  constructor({ capacity, parameters: [buckets, bits] }: Blueprint) {
    this.capacity = capacity;
    this.bytes = allocateTable(bucketBytes({ buckets, bits }) + STASH_BYTES);
    // The stash comes last, where it is also the packed array's padding.
    this.table = new CuckooTable({ buckets, bits }, this.bytes);
    this.stash = new CuckooStash(this.bytes.subarray(-STASH_BYTES));
    this.kernel = ownKernel(CUCKOO_BINARY, this.bytes);
  }

  parameters(): number[] {
    return [this.table.buckets, this.table.bits];
  }

  tables(): Uint8Array[] {
    return [this.bytes];
  }

  has(slot: number): boolean {
    const { table, kernel } = this;
    if (kernel !== undefined && this.stash.length === 0) {
      return kernel.has(hashes[slot], hashes[slot + 1], table.buckets, table.bits) === 1;
    }
    return this.copies(table.firstBucket(hashes[slot + 1]), table.fingerprint(hashes[slot])) > 0;
  }

  insert(slot: number): boolean {
    const { table } = this;
    const bucket = table.firstBucket(hashes[slot + 1]);
    const fingerprint = table.fingerprint(hashes[slot]);
    const copies = this.copies(bucket, fingerprint);
    if (copies >= MAX_COPIES) {
      throw new FilterFullError(
        `Too many copies of one key: a cuckoo filter holds ${MAX_COPIES}. Check mightContain before adding a repeat, or use QuotientFilter`,
      );
    }
    if (!table.place(bucket, fingerprint) && !this.stash.push(bucket, fingerprint)) {
      throw new FilterFullError(
        `The cuckoo filter is full: it holds ${this.count} keys, with a capacity of ${this.capacity}. Delete keys, or rebuild it larger`,
      );
    }
    this.count++;
    return copies === 0;
  }

  remove(slot: number): boolean {
    const { table, stash } = this;
    const bucket = table.firstBucket(hashes[slot + 1]);
    const fingerprint = table.fingerprint(hashes[slot]);
    const other = table.otherBucket(bucket, fingerprint);
    let found = table.find(bucket, fingerprint);
    if (found === NOT_FOUND) found = table.find(other, fingerprint);
    if (found !== NOT_FOUND) table.slots.set(found, EMPTY);
    else if (!stash.remove(bucket, other, fingerprint)) return false;
    this.count--;
    stash.drainInto(table);
    return true;
  }

  hasMany(count: number): void {
    if (this.stash.length === 0 && lookUpInKernel(CUCKOO_BINARY, this.bytes, count, this.parameters()))
      return;
    for (let index = 0; index < count; index++) answers[index] = +this.has(2 * index);
  }

  insertMany(count: number): void {
    for (let index = 0; index < count; index++) this.insert(2 * index);
  }

  measure(): Measurements {
    const { count, table } = this;
    const fillRatio = (count - this.stash.length) / (BUCKET_SLOTS * table.buckets);
    return { count, fillRatio, estimatedErrorRate: matchRate(count, cuckooSpace(table)) };
  }

  isSaturated(): boolean {
    return this.count > this.capacity;
  }

  clear(): void {
    this.bytes.fill(0);
    this.stash.length = 0;
    this.count = 0;
  }

  restore(): boolean {
    const { table, stash } = this;
    const valid = stash.restore(table);
    let count = stash.length;
    for (let bucket = 0; bucket < table.buckets; bucket++)
      count += BUCKET_SLOTS - table.copiesIn(bucket, EMPTY);
    this.count = count;
    return valid;
  }

  private copies(bucket: number, fingerprint: number): number {
    const { table, stash } = this;
    const other = table.otherBucket(bucket, fingerprint);
    const inBuckets = table.copiesIn(bucket, fingerprint) + table.copiesIn(other, fingerprint);
    return stash.length === 0 ? inBuckets : inBuckets + stash.copies(bucket, other, fingerprint);
  }
}

/** @internal */
export const cuckooKind: Kind<CuckooStructure, CuckooFilter> = {
  name: 'cuckoo',
  className: 'CuckooFilter',
  accepts: ['onSaturated'],
  plan(capacity, errorRate) {
    const { buckets, bits } = planCuckoo(capacity, errorRate);
    return [buckets, bits];
  },
  byteLength: ({ parameters: [buckets, bits, ...rest] }) =>
    isIntegerIn(buckets / 2, 1) && isIntegerIn(bits, MIN_CUCKOO_BITS, MAX_FINGERPRINT_BITS) && !rest.length
      ? bucketBytes({ buckets, bits }) + STASH_BYTES
      : Number.NaN,
  create: (blueprint) => new CuckooStructure(blueprint),
  wrap: (parts) => new CuckooFilter(parts),
};

/**
 * A filter that deletes, in about the memory of a Bloom filter: 13.9 bits a key at 0.1%. It is a multiset
 * of up to 8 copies of a key: each `add` takes a slot and needs its own `delete`.
 */
export class CuckooFilter extends MutableFilter implements DeletableMembershipFilter {
  readonly #parts: Parts<CuckooStructure>;

  /** An empty filter with room for `capacity` distinct keys, at which it errs on at most `errorRate` (default 0.01). */
  constructor(capacity: number, errorRate?: number, options?: FilterOptions & SaturationOptions);
  /** @internal */
  constructor(parts: Parts<CuckooStructure>);
  constructor(capacity: number | Parts<CuckooStructure>, errorRate?: number, options?: FilterOptions) {
    const parts = partsFor(cuckooKind, capacity, errorRate, options);
    super(parts);
    this.#parts = parts;
  }

  /** A filter sized for the distinct keys of `keys`, and holding each once. */
  static from(keys: Keys, errorRate?: number, options?: FilterOptions & SaturationOptions): CuckooFilter {
    return filterFromKeys(cuckooKind, keys, errorRate, options);
  }

  /** Opens the result of `toBytes`. */
  static fromBytes(bytes: Uint8Array, options?: OpenOptions & SaturationOptions): CuckooFilter {
    return openFilter([cuckooKind], bytes, options);
  }

  /** Opens the result of `toJSON`, or its JSON text. */
  static fromJSON(json: object | string, options?: OpenOptions & SaturationOptions): CuckooFilter {
    return openFilter([cuckooKind], bytesFromJSON(json), options);
  }

  mightContain(key: Key): boolean {
    hashKey(key, this.#parts);
    return this.#parts.structure.has(0);
  }

  /**
   * Adds a copy of a key, and returns true if it was definitely absent before. Throws `FilterFullError`,
   * and changes nothing, if the table is full or has 8 copies of the key.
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
}
