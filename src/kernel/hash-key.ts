import { checkFunction, checkInteger, wrongType } from '../arguments.js';
import { viewOf } from '../bytes.js';
import type { FilterOptions, Hasher, Key } from '../filter.js';
import { longKeyBytes, NOT_WRITTEN } from '../hashing/key-buffer.js';
import { xxh64 } from '../hashing/xxh64.js';
import { ends, hashes, hashKernel, keyBuffer, prepareScratch } from './scratch.js';

/** How a filter hashes its keys. */
export interface Hashing {
  /** Undefined for the built-in XXH64. */
  readonly hasher: Hasher | undefined;
  readonly seed: number;
}

/** Checks the hashing options, and readies the scratch memory that `hashKey` and `hashKeys` write to. */
export function createHashing({ hasher, seed = 0 }: FilterOptions): Hashing {
  checkInteger('seed', seed, 0);
  if (hasher !== undefined) {
    checkFunction('hasher.hash', hasher?.hash);
    if (typeof hasher.name !== 'string' || !/^[ -~]{1,16}$/.test(hasher.name)) {
      throw new TypeError(`hasher.name must be 1 to 16 ASCII characters, got ${hasher.name}`);
    }
  }
  prepareScratch();
  return { hasher, seed };
}

/** The name under which a hash function is stored. */
export function hasherName({ hasher }: Hashing): string {
  return hasher?.name ?? 'xxh64';
}

/** The low word of a fixed key's hash, which tells apart two functions that go by one name. */
export function hasherCheck(hashing: Hashing): number {
  hashKey('might-contain', hashing);
  return hashes[0] >>> 0;
}

/** Hashes the first `count` keys in `keyBuffer`, whose ends are in `ends`, with XXH64. */
export function hashWritten(count: number, seed: number): void {
  if (hashKernel) {
    hashKernel.keys(count, seed);
    return;
  }
  for (let index = 0, start = 0; index < count; start = ends[index++]) {
    xxh64(keyBuffer.view, start, ends[index], seed, hashes, 2 * index);
  }
}

/** The slow route: a user's hasher, or a key too long for the kernel. */
function hashBytes(bytes: Uint8Array, { hasher, seed }: Hashing): void {
  if (!hasher) {
    xxh64(viewOf(bytes), 0, bytes.length, seed, hashes, 0);
    return;
  }
  const hash = hasher.hash(bytes, seed);
  if (typeof hash !== 'bigint') throw wrongType(`The result of hasher ${hasher.name}`, 'a bigint', hash);
  hashes[0] = Number(BigInt.asIntN(32, hash));
  hashes[1] = Number(BigInt.asIntN(32, hash >> 32n));
}

/** Hashes one key into `hashes[0]` and `hashes[1]`. */
export function hashKey(key: Key, hashing: Hashing): void {
  const end = keyBuffer.write(key, 0);
  if (end !== NOT_WRITTEN && hashing.hasher === undefined) {
    ends[0] = end;
    hashWritten(1, hashing.seed);
  } else {
    hashBytes(end === NOT_WRITTEN ? longKeyBytes(key) : keyBuffer.bytes.subarray(0, end), hashing);
  }
}
