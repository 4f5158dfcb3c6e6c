import { isIntegerIn } from '../arguments.js';
import { bytesFromJSON } from '../codec/json.js';
import type { FilterOptions, Key, Keys, Measurements, OpenOptions } from '../filter.js';
import { popcount } from '../hashing/arithmetic.js';
import { sortInPiles } from '../hashing/pile-sort.js';
import { FUSE_BINARY } from '../kernel/binaries.js';
import { distinctHashes } from '../kernel/distinct-hashes.js';
import { hashKey } from '../kernel/hash-key.js';
import { type KeyProbe, lookUpInKernel, ownKernel } from '../kernel/probe-kernel.js';
import { answers, hashes } from '../kernel/scratch.js';
import { fuseSlots, MAX_SEGMENT_LENGTH, MIN_SEGMENT_LENGTH, planFuse } from '../sizing/binary-fuse.js';
import { MAX_FINGERPRINT_BITS } from '../sizing/fingerprints.js';
import { checkRequest, checkTableSize } from '../sizing/limits.js';
import { buildFuseTable } from '../tables/fuse-builder.js';
import { FuseLayout, FuseTable, fuseTableBytes } from '../tables/fuse-table.js';
import { BaseFilter } from './base.js';
import { checkCommonOptions, DEFAULT_ERROR_RATE, type Kind, Parts } from './kind.js';
import { openFilter } from './open.js';
import type { Structure } from './structure.js';

/** Slot numbers are 32-bit integers. */
const MAX_SLOTS = 2147483647;

class FuseStructure implements Structure {
  private readonly table: FuseTable;
  private readonly count: number;
  private readonly kernel: { has: KeyProbe } | undefined;

  constructor(table: FuseTable, count: number) {
    this.table = table;
    this.count = count;
    this.kernel = ownKernel(FUSE_BINARY, table.bytes);
  }

  parameters(): number[] {
    const { segmentLength, segmentCount, bits, salt } = this.table.layout;
    return [segmentLength, segmentCount, bits, salt >>> 0];
  }

  tables(): Uint8Array[] {
    return [this.table.bytes];
  }

  has(slot: number): boolean {
    // The zeros of an empty table would match one fingerprint.
    if (this.count === 0) return false;
    const { kernel, table } = this;
    if (kernel === undefined) return table.mismatch(hashes[slot], hashes[slot + 1]) === 0;
    const { segmentLength, segmentCount, bits, salt } = table.layout;
    return kernel.has(hashes[slot], hashes[slot + 1], segmentLength, segmentCount, bits, salt) === 1;
  }

  hasMany(count: number): void {
    if (this.count > 0 && lookUpInKernel(FUSE_BINARY, this.table.bytes, count, this.parameters())) return;
    for (let index = 0; index < count; index++) answers[index] = +this.has(2 * index);
  }

  restore(): boolean {
    return true;
  }

  measure(): Measurements {
    const { count } = this;
    const { layout } = this.table;
    return {
      count,
      fillRatio: count / fuseSlots(layout),
      estimatedErrorRate: count > 0 ? 2 ** -layout.bits : 0,
    };
  }

  isSaturated(): boolean {
    return false;
  }
}

/** @internal */
export const binaryFuseKind: Kind<FuseStructure, BinaryFuseFilter> = {
  name: 'binary-fuse',
  className: 'BinaryFuseFilter',
  accepts: [],
  plan(capacity, errorRate) {
    const { segmentLength, segmentCount, bits } = planFuse(capacity, errorRate);
    return [segmentLength, segmentCount, bits, 0];
  },
  byteLength({ parameters: [segmentLength, segmentCount, bits, salt, ...rest] }) {
    const shape = { segmentLength, segmentCount, bits };
    const valid =
      isIntegerIn(segmentLength, MIN_SEGMENT_LENGTH, MAX_SEGMENT_LENGTH) &&
      popcount(segmentLength) === 1 &&
      isIntegerIn(segmentCount, 1) &&
      fuseSlots(shape) <= MAX_SLOTS &&
      isIntegerIn(bits, 1, MAX_FINGERPRINT_BITS) &&
      salt === salt >>> 0;
    return valid && !rest.length ? fuseTableBytes(shape) : Number.NaN;
  },
  create: ({ capacity, parameters: [segmentLength, segmentCount, bits, salt] }) =>
    new FuseStructure(new FuseTable(new FuseLayout({ segmentLength, segmentCount, bits }, salt)), capacity),
  wrap: (parts) => new BinaryFuseFilter(parts as never),
};

/**
 * The smallest filter, for a set that is known in advance: 7.9 bits a key at 1%, and three reads a lookup.
 * It takes no keys after it is built.
 */
export class BinaryFuseFilter extends BaseFilter {
  readonly #parts: Parts<FuseStructure>;

  /** There is no public constructor: use `BinaryFuseFilter.from(keys)`. */
  constructor(useFromInstead: never) {
    const parts: unknown = useFromInstead;
    if (!(parts instanceof Parts)) {
      throw new TypeError(
        'A binary fuse filter is built from all its keys at once: use BinaryFuseFilter.from(keys)',
      );
    }
    super(parts);
    this.#parts = parts;
  }

  /**
   * A filter of the distinct keys of `keys`, which are read once and not changed. Its rate is the largest
   * power of two at or under `errorRate` (default 0.01), from 1/2 down to 2^-32.
   */
  static from(
    keys: Keys,
    errorRate: number = DEFAULT_ERROR_RATE,
    options: FilterOptions = {},
  ): BinaryFuseFilter {
    // Before the keys are read, which a generator allows only once.
    checkRequest(1, errorRate);
    planFuse(1, errorRate);
    const hashing = checkCommonOptions(binaryFuseKind, options);
    const words = distinctHashes(keys, hashing, sortInPiles);
    const capacity = words.length / 2;
    const shape = planFuse(capacity, errorRate);
    checkTableSize(fuseTableBytes(shape));
    const structure = new FuseStructure(buildFuseTable(words, shape), capacity);
    return binaryFuseKind.wrap(new Parts(binaryFuseKind, structure, { capacity, errorRate }, hashing, {}));
  }

  /** Opens the result of `toBytes`. */
  static fromBytes(bytes: Uint8Array, options?: OpenOptions): BinaryFuseFilter {
    return openFilter([binaryFuseKind], bytes, options);
  }

  /** Opens the result of `toJSON`, or its JSON text. */
  static fromJSON(json: object | string, options?: OpenOptions): BinaryFuseFilter {
    return openFilter([binaryFuseKind], bytesFromJSON(json), options);
  }

  mightContain(key: Key): boolean {
    hashKey(key, this.#parts);
    return this.#parts.structure.has(0);
  }
}
