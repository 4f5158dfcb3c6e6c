import { checkFunction, checkInteger } from '../arguments.js';
import type { OwnBytes } from '../bytes.js';
import { IncompatibleFiltersError } from '../errors.js';
import type { FilterOptions, Hasher, Key, Keys } from '../filter.js';
import { CHUNK_KEYS } from '../kernel/layout.js';
import type { ByteSlices } from './byte-slices.js';
import { hashIntegers, hashListed, writeJoined } from './hash-chunk.js';
import { hashWith } from './hash-one.js';
import { BUILT_IN_HASHER, CHECK_KEY } from './identity.js';
import { checkKeys, cutPage, isPage, type KeyPage, numberAsText } from './keys.js';
import { type Scratch, threadScratch } from './scratch.js';

/** Takes the hashes of `count` keys, low word first: key `i` is at `2 * i`. They are valid until it returns. */
export type ChunkVisitor = (hashes: Int32Array, count: number) => void;

/** Like `ChunkVisitor`, and writes an answer for each key. */
export type ChunkAnswerer = (hashes: Int32Array, count: number, answers: Uint8Array) => void;

/** The other systems' key types. One options object may serve their filters and ours, which ignore them. */
const FOREIGN_KEY_TYPES = ['int32', 'int64', 'double'];

/** How one filter turns keys into 64-bit hashes. */
export class Hashing {
  readonly seed: number;
  /** Undefined for the built-in XXH64. */
  readonly hasher: Hasher | undefined;
  readonly keyType: 'string' | undefined;
  readonly #scratch: Scratch = threadScratch();

  /** Checks the hashing options. */
  constructor({ hasher, seed = 0, keyType }: FilterOptions) {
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

  /** One key's hash, low word first. It is valid until the next key is hashed, so read it at once. */
  hash(key: Key): Int32Array {
    const typed = this.keyType ? numberAsText(key) : key;
    const { hasher, seed } = this;
    return hasher === undefined
      ? this.#scratch.hashOne(typed, seed)
      : hashWith(hasher, typed, seed, this.#scratch);
  }

  /** Hashes `keys` in order, and calls `visit` for each chunk. If a key is bad, those before it are still visited. */
  hashAll(keys: Keys, visit: ChunkVisitor): void {
    checkKeys(keys);
    const whole = isPage(keys) && !this.hasher;
    // This call's own, so that `visit` and an iterator may use any filter.
    const hashes = new Int32Array(2 * Math.min(CHUNK_KEYS, whole ? keys.length : CHUNK_KEYS));
    if (whole) this.#hashPage(keys, keys.length, hashes, visit);
    else this.#hashIterated(keys, hashes, visit);
  }

  /** One answer for each key, in order. */
  answerAll(keys: Keys, answer: ChunkAnswerer): OwnBytes {
    let all = new Uint8Array(isPage(keys) ? keys.length : 0);
    let length = 0;
    this.hashAll(keys, (hashes, count) => {
      if (length + count > all.length) {
        const earlier = all;
        all = new Uint8Array(2 * length + count);
        all.set(earlier);
      }
      answer(hashes, count, all.subarray(length));
      length += count;
    });
    return length < all.length ? all.slice(0, length) : all;
  }

  #hashPage(keys: KeyPage, length: number, hashes: Int32Array, visit: ChunkVisitor): void {
    const scratch = this.#scratch;
    const { seed } = this;
    const emit = (count: number): number => {
      hashes.set(scratch.words.subarray(0, 2 * count));
      visit(hashes, count);
      return count;
    };
    for (let from = 0; from < length; ) {
      const end = Math.min(length, from + CHUNK_KEYS);
      // Strings are read where they are, which saves a twentieth of the time.
      const joined = Array.isArray(keys) ? writeJoined(scratch, keys, from, end, hashes) : 0;
      if (joined > 0) {
        scratch.kernel.ranges(joined, 0, seed);
        from += emit(joined);
        continue;
      }
      let chunk = cutPage(keys, from, end) as Key[] & Partial<Pick<ByteSlices, 'hashInto'>>;
      if (this.keyType && !chunk.hashInto) chunk = Array.from(chunk, numberAsText);
      for (let start = 0; start < chunk.length; ) {
        let count =
          chunk.hashInto?.(scratch, start, seed) ??
          (hashIntegers(scratch, chunk, seed) || hashListed(scratch, chunk, start, seed));
        if (count === 0) {
          // The key is long, or is not a key.
          this.hash(chunk.at(start) as Key);
          count = 1;
        }
        start += emit(count);
      }
      from = end;
    }
  }

  /**
   * Strings and numbers wait until there is a chunk of them. Bytes are hashed as they arrive, since an
   * iterator may refill one buffer, and so is every key of a user's hasher.
   */
  #hashIterated(keys: Keys, hashes: Int32Array, visit: ChunkVisitor): void {
    const waiting: Key[] = [];
    let count = 0;
    let hashed = false;
    const flush = (): void => {
      const length = count;
      count = 0;
      if (!hashed) this.#hashPage(waiting, length, hashes, visit);
      else if (length > 0) visit(hashes, length);
    };
    try {
      for (const key of keys) {
        if ((typeof key === 'object' || this.hasher !== undefined) !== hashed) {
          flush();
          hashed = !hashed;
        }
        if (hashed) {
          const hash = this.hash(key);
          hashes[2 * count] = hash[0];
          hashes[2 * count + 1] = hash[1];
        } else {
          waiting[count] = key;
        }
        if (++count === CHUNK_KEYS) flush();
      }
    } finally {
      // If the iterator throws, the keys that it gave before are still taken.
      flush();
    }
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
