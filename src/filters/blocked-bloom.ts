import { isIntegerIn } from '../arguments.js';
import { bytesFromJSON } from '../codec/json.js';
import type { Key, Keys, OpenOptions, SaturationOptions } from '../filter.js';
import { hashKey } from '../kernel/hash-key.js';
import { estimateKeys, saturationPoint } from '../sizing/bloom.js';
import { BLOCK_BYTES, BLOCK_PROBES, planSplitBlock, splitBlockFill } from '../sizing/split-block.js';
import { SplitBlockTable } from '../tables/split-block-table.js';
import {
  attachFilter,
  BitFilter,
  type BitKind,
  BitStructure,
  type BloomOptions,
  type SharedFilterHandle,
  sharedIfAsked,
} from './bit-filter.js';
import { filterFromKeys, type Parts, partsFor } from './kind.js';
import { openFilter } from './open.js';
import type { Measurements } from './structure.js';

class BlockedStructure extends BitStructure<SplitBlockTable> {
  parameters(): number[] {
    return [this.table.blocks];
  }

  measure(): Measurements {
    const { bytes, setBits } = this.table;
    const bits = 8 * bytes.length;
    return {
      count: estimateKeys(bits, BLOCK_PROBES, setBits),
      fillRatio: setBits / bits,
      estimatedErrorRate: this.table.falsePositiveRate(),
    };
  }
}

/** @internal */
export const blockedBloomKind: BitKind<BlockedStructure, BlockedBloomFilter> = {
  name: 'blocked-bloom',
  className: 'BlockedBloomFilter',
  accepts: ['shared', 'onSaturated'],
  plan: (capacity, errorRate) => [planSplitBlock(capacity, errorRate)],
  byteLength: ({ parameters: [blocks, ...rest] }) =>
    isIntegerIn(blocks, 1) && !rest.length ? blocks * BLOCK_BYTES : Number.NaN,
  create({ capacity, parameters: [blocks] }, options, sharedBytes) {
    const byteLength = blocks * BLOCK_BYTES;
    const table = new SplitBlockTable(blocks, sharedBytes ?? sharedIfAsked(options, byteLength));
    const fill = splitBlockFill(blocks, capacity);
    return new BlockedStructure(table, saturationPoint(fill, BLOCK_PROBES * capacity, 8 * byteLength));
  },
  wrap: (parts) => new BlockedBloomFilter(parts),
};

/**
 * A Bloom filter that keeps all the bits of a key in one 32-byte block, so a lookup costs one cache miss.
 * It is the fastest filter in batches, for about 10.5 bits a key at 1%; below 0.1% it grows quickly.
 */
export class BlockedBloomFilter extends BitFilter {
  readonly #parts: Parts<BlockedStructure>;
  readonly #table: SplitBlockTable;

  /** An empty filter that errs on at most `errorRate` (default 0.01) of absent keys while it holds up to `capacity`. */
  constructor(capacity: number, errorRate?: number, options?: BloomOptions);
  /** @internal */
  constructor(parts: Parts<BlockedStructure>);
  constructor(capacity: number | Parts<BlockedStructure>, errorRate?: number, options?: BloomOptions) {
    const parts = partsFor(blockedBloomKind, capacity, errorRate, options);
    super(parts);
    this.#parts = parts;
    this.#table = parts.structure.table;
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
