import { checkInteger } from '../arguments.js';
import { checkTableSize } from '../sizing/limits.js';
import { remainder, visitBit } from './bits.js';
import { checkInput, checkStoredSize } from './checks.js';
import { FlatFilter, probeEmpty } from './foreign-filter.js';
import { levelDbHash } from './hashes/murmur32.js';
import { KeyEncoder } from './key-encoder.js';

const SYSTEM = 'LevelDB';

/** LevelDB reserves higher counts for other encodings, and lets every key pass such a filter. */
const MAX_HASH_COUNT = 30;

const MIN_BITS = 64;

/** The bits are followed by one byte, the hash count. */
function wrap(bytes: Uint8Array): LevelDbFilter {
  const stored = bytes.length < 2 ? 0 : bytes[bytes.length - 1];
  const image = { bytes, bits: bytes.subarray(0, -1), hashCount: stored > MAX_HASH_COUNT ? 0 : stored };
  return new LevelDbFilter(new KeyEncoder({ system: SYSTEM }), image);
}

/** One filter of LevelDB's `leveldb.BuiltinBloomFilter2` policy. Keys are strings and bytes. */
export class LevelDbFilter extends FlatFilter {
  /** An empty filter of the size that `NewBloomFilterPolicy(bitsPerKey)` gives `capacity` keys, repeats included. */
  static create(capacity: number, bitsPerKey = 10): LevelDbFilter {
    checkInteger('capacity', capacity, 0);
    checkInteger('bitsPerKey', bitsPerKey, 0);
    const tableBytes = Math.ceil(Math.max(MIN_BITS, capacity * bitsPerKey) / 8);
    checkTableSize(tableBytes);
    const bytes = new Uint8Array(tableBytes + 1);
    // 0.69 is LevelDB's ln 2.
    bytes[tableBytes] = Math.min(MAX_HASH_COUNT, Math.max(1, Math.floor(bitsPerKey * 0.69)));
    return wrap(bytes);
  }

  /**
   * Opens a copy of one filter from a table's filter block. As in LevelDB, one of under 2 bytes holds no
   * key, and one with a reserved hash count passes every key; `hashCount` is 0 for both.
   */
  static fromBytes(bytes: Uint8Array): LevelDbFilter {
    checkInput(SYSTEM, bytes);
    checkStoredSize(SYSTEM, bytes.length - 1);
    return wrap(new Uint8Array(bytes));
  }

  get kind(): 'leveldb' {
    return 'leveldb';
  }

  /** @internal */
  protected probe(key: DataView, length: number, insert: boolean): boolean {
    const { bits, hashCount } = this.image;
    const modulus = 8 * bits.length;
    if (modulus === 0) return probeEmpty(SYSTEM, insert);
    let hash = levelDbHash(key, length);
    const step = (hash << 15) | (hash >>> 17);
    let absent = 0;
    for (let probe = 0; probe < hashCount && (insert || !absent); probe++) {
      absent |= visitBit(bits, remainder(hash >>> 0, modulus), insert);
      hash = (hash + step) | 0;
    }
    return absent !== 0;
  }
}
