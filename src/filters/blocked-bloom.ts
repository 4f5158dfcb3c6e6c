import { isIntegerIn } from '../arguments.js';
import { bytesFromJSON } from '../codec/json.js';
import type { Key, Keys, OpenOptions, SaturationOptions } from '../filter.js';
import { hashKey } from '../kernel/hash-key.js';
import { BLOCK_BYTES, planSplitBlock } from '../sizing/split-block.js';
import { SplitBlockTable } from '../tables/split-block-table.js';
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
export const blockedBloomKind: BitKind<SplitBlockTable, BlockedBloomFilter> = {
  name: 'blocked-bloom',
  className: 'BlockedBloomFilter',
  accepts: ['shared', 'onSaturated'],
  plan: (capacity, errorRate) => [planSplitBlock(capacity, errorRate)],
  byteLength: ({ parameters: [blocks, ...rest] }) =>
    isIntegerIn(blocks, 1) && !rest.length ? blocks * BLOCK_BYTES : Number.NaN,
  create: ({ capacity, parameters: [blocks] }, { shared }, buffer) =>
    new SplitBlockTable(blocks, capacity, buffer ?? !!shared),
  wrap: (parts) => new BlockedBloomFilter(parts),
};

/**
 * A Bloom filter that keeps all the bits of a key in one 32-byte block, so a lookup costs one cache miss.
 * It is the fastest filter in batches, for about 10.5 bits a key at 1%; below 0.1% it grows quickly.
 */
export class BlockedBloomFilter extends BitFilter {
  readonly #parts: Parts<SplitBlockTable>;
  readonly #table: SplitBlockTable;

  /** An empty filter that errs on at most `errorRate` (default 0.01) of absent keys while it holds up to `capacity`. */
  constructor(capacity: number, errorRate?: number, options?: BloomOptions);
  /** @internal */
  constructor(parts: Parts<SplitBlockTable>);
  constructor(capacity: number | Parts<SplitBlockTable>, errorRate?: number, options?: BloomOptions) {
    const parts = partsFor(blockedBloomKind, capacity, errorRate, options);
    super(parts);
    this.#parts = parts;
    this.#table = parts.structure;
  }

  /** A filter sized for the distinct keys of `keys`, and holding them. */
  static from(keys: Keys, errorRate?: number, options?: BloomOptions): BlockedBloomFilter {
    return filterFromKeys(blockedBloomKind, keys, errorRate, options);
  }

  /** Opens the result of `toBytes`. */
  static fromBytes(bytes: Uint8Array, options?: Omit<BloomOptions, 'seed'>): BlockedBloomFilter {
    return openFilter([blockedBloomKind], bytes, options);
  }

  /** Opens the result of `toJSON`, or its JSON text. */
  static fromJSON(json: object | string, options?: Omit<BloomOptions, 'seed'>): BlockedBloomFilter {
    return openFilter([blockedBloomKind], bytesFromJSON(json), options);
  }

  /** Opens, without copying, a filter that another thread gave out with `share()`. */
  static attach(handle: SharedFilterHandle, options?: OpenOptions & SaturationOptions): BlockedBloomFilter {
    return attachFilter(blockedBloomKind, handle, options);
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
