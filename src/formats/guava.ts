import { checkFraction, checkInteger } from '../arguments.js';
import { viewOf } from '../bytes.js';
import { carry } from '../hashing/arithmetic.js';
import { checkTableSize } from '../sizing/limits.js';
import { remainder, remainder64, SWAPPED_WORDS, visitBit } from './bits.js';
import { checkChoice, checkInput, checkStatedSize, malformed, unsupported } from './checks.js';
import { FlatFilter } from './foreign-filter.js';
import { murmur3Digits } from './hashes/murmur3.js';
import { type Dialect, KeyEncoder, type KeyTypeOptions } from './key-encoder.js';

/** How Guava derives bit positions from the hash. */
export type GuavaStrategy = 'MURMUR128_MITZ_32' | 'MURMUR128_MITZ_64';

/** The options of `GuavaFilter.create`. */
export interface GuavaCreateOptions extends KeyTypeOptions {
  /** Default `'MURMUR128_MITZ_64'`, which Guava's own `create` always picks. */
  strategy?: GuavaStrategy;
  /** 1 to 255. By default it follows Guava 31.1; later source has `max(1, round(-log2(errorRate)))`. */
  hashCount?: number;
}

const SYSTEM = 'Guava';
const DIALECT: Dialect = { system: SYSTEM, numbers: 'little-endian', javaText: true };

/** In the order of their stored numbers. */
const STRATEGIES: readonly GuavaStrategy[] = ['MURMUR128_MITZ_32', 'MURMUR128_MITZ_64'];

/** The strategy, the hash count, and the number of 64-bit words as a big-endian int. */
const HEADER_BYTES = 6;

/** The 32-bit word in the eight lower-case hex digits at `start`. */
function parseWord(digits: string, start: number): number {
  let word = 0;
  for (let at = start; at < start + 8; at++) {
    const code = digits.charCodeAt(at);
    word = (word << 4) | ((code & 15) + 9 * (code >> 6));
  }
  return word;
}

function wrap(encoder: KeyEncoder, bytes: Uint8Array): GuavaFilter {
  return new GuavaFilter(encoder, { bytes, bits: bytes.subarray(HEADER_BYTES), hashCount: bytes[1] });
}

/** Guava's `BloomFilter`, as `writeTo` writes it and `readFrom` reads it. */
export class GuavaFilter extends FlatFilter {
  /** An empty filter of the size that Guava's `BloomFilter.create` gives. The default rate is Guava's, 0.03. */
  static create(capacity: number, errorRate = 0.03, options: GuavaCreateOptions = {}): GuavaFilter {
    checkInteger('capacity', capacity, 0);
    checkFraction('errorRate', errorRate);
    const encoder = new KeyEncoder(DIALECT, options);
    const keys = Math.max(1, capacity);
    const bitCount = Math.floor((-keys * Math.log(errorRate)) / (Math.LN2 * Math.LN2));
    const words = Math.max(1, Math.ceil(bitCount / 64));
    const {
      strategy = 'MURMUR128_MITZ_64',
      hashCount = Math.max(1, Math.round((bitCount / keys) * Math.LN2)),
    } = options;
    checkChoice('strategy', strategy, STRATEGIES);
    checkInteger(
      options.hashCount === undefined ? `The hashCount for errorRate ${errorRate}` : 'hashCount',
      hashCount,
      1,
      255,
    );
    checkTableSize(8 * words);
    const bytes = new Uint8Array(HEADER_BYTES + 8 * words);
    bytes[0] = STRATEGIES.indexOf(strategy);
    bytes[1] = hashCount;
    viewOf(bytes).setInt32(2, words);
    return wrap(encoder, bytes);
  }

  /** Opens a copy of what `BloomFilter.writeTo` wrote. `keyType` stands for the funnel, which it leaves out. */
  static fromBytes(bytes: Uint8Array, options?: KeyTypeOptions): GuavaFilter {
    const encoder = new KeyEncoder(DIALECT, options);
    checkInput(SYSTEM, bytes, HEADER_BYTES);
    if (bytes[0] === 0xac && bytes[1] === 0xed) {
      throw unsupported(SYSTEM, 'Java serialization', 'Write it with BloomFilter.writeTo');
    }
    if (bytes[0] >= STRATEGIES.length) throw malformed(SYSTEM, `strategy ${bytes[0]} is unknown`);
    if (bytes[1] === 0) throw malformed(SYSTEM, 'its hash count is 0');
    checkStatedSize(SYSTEM, 8 * viewOf(bytes).getInt32(2), bytes.length - HEADER_BYTES);
    return wrap(encoder, new Uint8Array(bytes));
  }

  get kind(): 'guava' {
    return 'guava';
  }

  /** How bit positions are derived from the hash. */
  get strategy(): GuavaStrategy {
    return STRATEGIES[this.image.bytes[0]];
  }

  /** @internal */
  protected probe(key: DataView, length: number, insert: boolean): boolean {
    const { bytes, bits, hashCount } = this.image;
    const modulus = 8 * bits.length;
    const digits = murmur3Digits(key, length);
    let high = parseWord(digits, 0);
    let low = parseWord(digits, 8);
    let absent = 0;
    if (bytes[0] === 0) {
      // MITZ_32 starts at the first step, and makes a negative sum positive by inverting it.
      for (let probe = 0; probe < hashCount && (insert || !absent); probe++) {
        low = (low + high) | 0;
        absent |= visitBit(bits, remainder(low < 0 ? ~low : low, modulus), insert, SWAPPED_WORDS);
      }
      return absent !== 0;
    }
    const stepHigh = parseWord(digits, 16);
    const stepLow = parseWord(digits, 24);
    for (let probe = 0; probe < hashCount && (insert || !absent); probe++) {
      absent |= visitBit(bits, remainder64(low, high & 0x7fffffff, modulus), insert, SWAPPED_WORDS);
      high = (high + stepHigh + carry(low, stepLow)) | 0;
      low = (low + stepLow) | 0;
    }
    return absent !== 0;
  }
}
