import { DECIMAL_BINARY, SHORT_KEY_BYTES, SHORT_TEXT_LENGTH } from '#host';
import { checkFunction, checkInteger, wrongType } from '../arguments.js';
import { viewOf } from '../bytes.js';
import { IncompatibleFiltersError } from '../errors.js';
import type { ByteSlices } from '../keys/byte-slices.js';
import { createKeyWriter } from '../keys/key-writer.js';
import { type KeyArray, longKeyBytes, numberAsText, show } from '../keys/keys.js';
import {
  EXPECTED_KEYS,
  SPELLINGS,
  type Spell,
  spellAsIs,
  UNSPELLABLE,
  UnspellableKeyError,
} from '../keys/spelling.js';
import { withTextEncoder, writeUtf8 } from '../keys/text-copier.js';
import { CHECK_KEY, type Header, KEY_TYPES, XXH64_NAME } from '../stored/header.js';
import type { FilterOptions, Hasher, Key, KeyType, OpenOptions } from '../types.js';
import { bindKernel } from '../wasm/webassembly.js';
import { type Algorithm, type HashKernel, MURMUR, XXH64, xxh64Hasher } from './algorithms.js';
import { BatchHashing, type ChunkHasher } from './batch-hashing.js';
import { murmur, murmurText } from './murmur.js';
import { type Scratch, threadScratch } from './scratch.js';
import { FEW_KEYS, writeEach, writeIntegers, writeJoined } from './write-chunk.js';

/** The names in `FilterOptions`. */
export const HASHING_OPTIONS: readonly string[] = ['seed', 'hasher', 'keyType'];

/** Where short text that is not ASCII is written. V8 compiles this view into the loops as a constant. */
const WIDE_TEXT = /* @__PURE__ */ new DataView(/* @__PURE__ */ new ArrayBuffer(3 * SHORT_TEXT_LENGTH));

/** How one filter turns keys into 64-bit hashes. It throws for a key that its key type cannot spell. */
export class Hashing extends BatchHashing {
  /** The name under which the hash function is stored. */
  readonly name: string;
  readonly seed: number;
  /** Undefined for a hash that is built in. */
  override readonly hasher: Hasher | undefined;
  /** Undefined if the filter was stored without one. */
  readonly keyType: KeyType | undefined;
  /** The same for lookups. It hashes a key that has no spelling as it is, so that it is as absent as any other. */
  readonly lookups: Hashing;
  readonly #scratch: Scratch = threadScratch();
  readonly #algorithm: Algorithm;
  readonly #algorithmSeed: number;
  readonly #spell: Spell;
  /** Whether the spelling of text and of bytes is their own bytes. */
  readonly #keepsText: boolean;
  /** The longest text that is hashed straight from the string. */
  readonly #shortText: number;
  /** That length, or -1 after text that was not ASCII. The next is then unlikely to be, and trying takes time. */
  #asciiText: number;
  /** The most bytes of a single key that are hashed faster in TypeScript. */
  readonly #shortBytes: number;
  /** Undefined until a call needs it, and false if the host refused. */
  #kernel: HashKernel | false | undefined;

  /** Checks the hashing options. An `'untyped'` hashing is that of a filter which was stored without a key type. */
  constructor({ hasher, seed = 0, keyType = 'string' }: FilterOptions, variant?: 'untyped' | 'lookups') {
    super(2);
    checkInteger('seed', seed, 0);
    if (hasher !== undefined) {
      checkFunction('hasher.hash', hasher?.hash);
      if (typeof hasher.name !== 'string' || !/^[ -~]{1,16}$/.test(hasher.name)) {
        throw new TypeError(`hasher.name must be 1 to 16 ASCII characters, got ${hasher.name}`);
      }
    }
    if (!KEY_TYPES.includes(keyType)) {
      throw new TypeError(`keyType must be one of ${KEY_TYPES.slice(1).join(', ')}, got ${keyType}`);
    }
    const algorithm = hasher === xxh64Hasher ? XXH64 : MURMUR;
    const spell = variant === 'untyped' ? spellAsIs : SPELLINGS[keyType];
    this.name = (hasher ?? algorithm).name;
    this.seed = seed;
    this.hasher = algorithm === XXH64 ? undefined : hasher;
    this.keyType = variant === 'untyped' ? undefined : keyType;
    this.#algorithm = algorithm;
    this.#algorithmSeed = algorithm.seedOf(seed);
    this.#spell = variant === 'lookups' ? orAsIs(spell) : spell;
    this.#keepsText = keyType === 'string';
    this.#shortText = this.#keepsText && !hasher ? SHORT_TEXT_LENGTH : -1;
    this.#asciiText = this.#shortText;
    this.#shortBytes = hasher ? -1 : SHORT_KEY_BYTES;
    this.lookups =
      variant || !EXPECTED_KEYS[keyType] ? this : new Hashing({ hasher, seed, keyType }, 'lookups');
  }

  /** What is stored beside the name. */
  check(): number {
    return this.hashAsIs(CHECK_KEY)[0] >>> 0;
  }

  hash(key: Key): Int32Array {
    const { words } = this.#scratch;
    if (
      typeof key === 'string' &&
      key.length <= this.#asciiText &&
      murmurText(key, this.#algorithmSeed, words)
    ) {
      return words;
    }
    return this.#hashOther(key);
  }

  /** `hash` for a value that is no key, and so is not spelled. */
  hashAsIs(value: Key): Int32Array {
    return this.#hashSpelled(value, spellAsIs);
  }

  /** Strings are read where they are, which saves a twentieth of the time. */
  protected override hashStrings(keys: KeyArray, start: number, end: number, spare: Int32Array): number {
    if (!this.#keepsText || !Array.isArray(keys)) return 0;
    return (
      (this.#kernel === false && this.#hashShortTexts(keys, start, end, spare)) ||
      this.#hashWritten(writeJoined(this.#scratch, keys, start, end, spare))
    );
  }

  /** Without a kernel, nothing is gained by copying text before it is hashed. */
  #hashShortTexts(keys: Key[], start: number, end: number, spare: Int32Array): number {
    const { words } = this.#scratch;
    let count = 0;
    for (; start + count < end; count++) {
      const key = keys[start + count];
      if (typeof key !== 'string' || key.length > this.#shortText) break;
      if (!murmurText(key, this.#algorithmSeed, words)) break;
      spare[2 * count] = words[0];
      spare[2 * count + 1] = words[1];
    }
    if (count < FEW_KEYS) return 0;
    words.set(spare);
    return count;
  }

  protected hasherOf(keys: Key[] & Partial<Pick<ByteSlices, 'writeTo'>>): ChunkHasher {
    const scratch = this.#scratch;
    return (start) =>
      keys.writeTo
        ? this.#hashWritten(keys.writeTo(scratch, start), scratch.words[0])
        : this.#hashIntegers(keys, start) ||
          this.#hashWritten(
            (this.#keepsText && writeJoined(scratch, keys, start)) ||
              writeEach(scratch, keys, start, this.#spell),
          );
  }

  /** Apart from `hash`, whose size decides what V8 inlines beside it. */
  #hashOther(key: Key): Int32Array {
    const isShort = typeof key === 'string' && key.length <= this.#shortText;
    const end = isShort ? writeUtf8(key, 0, WIDE_TEXT, 0) : -1;
    if (!isShort || end < 0) return this.#hashSpelled(key, this.#spell);
    const { words } = this.#scratch;
    this.#asciiText = end > key.length ? -1 : this.#shortText;
    murmur(WIDE_TEXT, 0, end, this.#algorithmSeed, words, 0);
    return words;
  }

  #bind(): HashKernel | false {
    this.#kernel ??= bindKernel<HashKernel>(this.#algorithm.binary, this.#scratch.memory) ?? false;
    return this.#kernel;
  }

  #hashSpelled(key: Key, spell: Spell): Int32Array {
    const { writer, words } = this.#scratch;
    const end = spell(writer, key, 0);
    // A user's hasher gets a copy of the bytes, so it may use a filter itself.
    if (end < 0 || this.hasher)
      return this.#hashBytes(end < 0 ? this.#spellApart(key, spell) : writer.bytes.slice(0, end));
    const kernel = end > this.#shortBytes && this.#bind();
    if (kernel) kernel.one(end, this.#algorithmSeed);
    else this.#algorithm.plain(writer.view, 0, end, this.#algorithmSeed, words, 0);
    return words;
  }

  /** The spelling of a key that the scratch memory did not take. Throws if it is no key, or has none. */
  #spellApart(key: Key, spell: Spell): Uint8Array {
    const given = longKeyBytes(numberAsText(key));
    if (this.#keepsText) return given;
    const bytes = new Uint8Array(2 * given.length + 8192);
    const end = spell(createKeyWriter(bytes, withTextEncoder(bytes)), key, 0);
    if (end >= 0) return bytes.subarray(0, end);
    const keyType = this.keyType as KeyType;
    throw new UnspellableKeyError(
      `A key of keyType '${keyType}' must be ${EXPECTED_KEYS[keyType]}, got ${show(key)}`,
    );
  }

  #hashBytes(bytes: Uint8Array): Int32Array {
    const { hasher } = this;
    const { words } = this.#scratch;
    if (hasher) {
      const hash = hasher.hash(bytes, this.seed);
      if (typeof hash !== 'bigint') throw wrongType(`The result of hasher ${hasher.name}`, 'a bigint', hash);
      words[0] = Number(BigInt.asIntN(32, hash));
      words[1] = Number(BigInt.asIntN(32, hash >> 32n));
    } else {
      this.#algorithm.plain(viewOf(bytes), 0, bytes.length, this.#algorithmSeed, words, 0);
    }
    return words;
  }

  /** Replaces the bounds of `count` keys, counted from `origin`, with their hashes. Returns `count`. */
  #hashWritten(count: number, origin = 0): number {
    const { writer, words } = this.#scratch;
    const seed = this.#algorithmSeed;
    const kernel = count < FEW_KEYS ? this.#kernel : this.#bind();
    if (kernel) {
      kernel.ranges(count, origin, seed);
    } else {
      for (let at = 0; at < 2 * count; at += 2) {
        this.#algorithm.plain(writer.view, words[at] - origin, words[at + 1] - origin, seed, words, at);
      }
    }
    return count;
  }

  /** Hashes leading integers with no call for each, if the kernels run. */
  #hashIntegers(keys: Key[], start: number): number {
    const { keyType = 'integer' } = this;
    const kernel = keyType !== 'hex' && keyType !== 'domain' && keys.length >= FEW_KEYS && this.#bind();
    const count = kernel ? writeIntegers(this.#scratch, keys, start) : 0;
    if (!kernel || !count) return 0;
    if (keyType === 'integer') {
      kernel.words(count, this.#algorithmSeed);
      return count;
    }
    const decimal = bindKernel<{ writeDecimals(count: number, isSigned: boolean): void }>(
      DECIMAL_BINARY,
      this.#scratch.memory,
    );
    decimal?.writeDecimals(count, !(keys instanceof BigUint64Array));
    return decimal ? this.#hashWritten(count) : 0;
  }
}

function orAsIs(spell: Spell): Spell {
  return (writer, key, at) => {
    const end = spell(writer, key, at);
    return end === UNSPELLABLE ? writer.write(key, at) : end;
  };
}

/** What is stored of a hashing. */
export type StoredHashing = Pick<Header, 'hasherName' | 'seed' | 'keyType'>;

/** The hashing that was stored, if its hash is built in or is `hasher`. */
export function hashingLike({ hasherName, seed, keyType }: StoredHashing, hasher?: Hasher): Hashing {
  const builtIn = hasherName === XXH64_NAME ? xxh64Hasher : undefined;
  return new Hashing(
    { hasher: hasher === undefined ? builtIn : hasher, seed, keyType },
    keyType ? undefined : 'untyped',
  );
}

/** The hashing of a stored filter. Throws unless the options agree with it. */
export function storedHashing(
  stored: StoredHashing & Pick<Header, 'hasherCheck'>,
  { hasher, keyType }: OpenOptions,
): Hashing {
  const hashing = hashingLike(stored, hasher);
  if (hashing.name !== stored.hasherName || hashing.check() !== stored.hasherCheck) {
    throw new IncompatibleFiltersError(
      `The filter was made with hasher ${stored.hasherName}. Use the same hasher option and secret`,
    );
  }
  if (keyType !== undefined && keyType !== stored.keyType) {
    throw new IncompatibleFiltersError(
      `The filter was made with keyType ${stored.keyType ?? 'none'}, not ${keyType}`,
    );
  }
  return hashing;
}
