import { checkFunction, checkInteger } from '../arguments.js';
import { IncompatibleFiltersError } from '../errors.js';
import type { FilterOptions, Hasher, Key } from '../filter.js';
import { BatchHashing, type ChunkHasher } from './batch-hashing.js';
import type { ByteSlices } from './byte-slices.js';
import { hashIntegers, hashListed, writeJoined } from './hash-chunk.js';
import { hashWith } from './hash-one.js';
import { BUILT_IN_HASHER, CHECK_KEY } from './identity.js';
import { type KeyPage, numberAsText } from './keys.js';
import { type Scratch, threadScratch } from './scratch.js';

/** The other systems' key types. One options object may serve their filters and ours, which ignore them. */
const FOREIGN_KEY_TYPES = ['int32', 'int64', 'double'];

/** How one filter turns keys into 64-bit hashes. */
export class Hashing extends BatchHashing {
  readonly seed: number;
  /** Undefined for the built-in XXH64. */
  override readonly hasher: Hasher | undefined;
  readonly keyType: 'string' | undefined;
  readonly #scratch: Scratch = threadScratch();

  /** Checks the hashing options. */
  constructor({ hasher, seed = 0, keyType }: FilterOptions) {
    super(2);
    checkInteger('seed', seed, 0);
    if (hasher !== undefined) {
      checkFunction('hasher.hash', hasher?.hash);
      if (typeof hasher.name !== 'string' || !/^[ -~]{1,16}$/.test(hasher.name)) {
        throw new TypeError(`hasher.name must be 1 to 16 ASCII characters, got ${hasher.name}`);
      }
    }
    if (keyType && keyType !== 'string' && !FOREIGN_KEY_TYPES.includes(keyType)) {
      throw new TypeError(`keyType must be 'string', got ${keyType}`);
    }
    this.seed = seed;
    this.hasher = hasher;
    this.keyType = keyType === 'string' ? keyType : undefined;
  }

  /** The name under which the hash function is stored. */
  get name(): string {
    return this.hasher?.name ?? BUILT_IN_HASHER;
  }

  /** What is stored beside the name. */
  check(): number {
    return this.hash(CHECK_KEY)[0] >>> 0;
  }

  hash(key: Key): Int32Array {
    const typed = this.keyType ? numberAsText(key) : key;
    const { hasher, seed } = this;
    return hasher === undefined
      ? this.#scratch.hashOne(typed, seed)
      : hashWith(hasher, typed, seed, this.#scratch);
  }

  /** Strings are read where they are, which saves a twentieth of the time. */
  protected override hashInPlace(keys: KeyPage, start: number, end: number, spare: Int32Array): number {
    const count = Array.isArray(keys) ? writeJoined(this.#scratch, keys, start, end, spare) : 0;
    this.#scratch.kernel.ranges(count, 0, this.seed);
    return count;
  }

  protected hashChunk(chunk: KeyPage): ChunkHasher {
    const scratch = this.#scratch;
    const { seed } = this;
    let keys = chunk as Key[] & Partial<Pick<ByteSlices, 'hashInto'>>;
    if (this.keyType && !keys.hashInto) keys = Array.from(keys, numberAsText);
    return (start) =>
      keys.hashInto?.(scratch, start, seed) ??
      (hashIntegers(scratch, keys, seed) || hashListed(scratch, keys, start, seed));
  }
}

/** Throws unless `hashing` uses the function that a stored filter was made with. */
export function checkSameHasher(hashing: Hashing, storedName: string, storedCheck: number): void {
  if (hashing.name !== storedName || hashing.check() !== storedCheck) {
    throw new IncompatibleFiltersError(
      `The filter was made with hasher ${storedName}. Use the same hasher option and secret`,
    );
  }
}
