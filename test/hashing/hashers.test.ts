import fc from 'fast-check';
import { expect, test } from 'vitest';
import { fnv1a, murmur3 } from '../../src/hashing/hashers.js';
import { check } from '../support/keys.js';

test('murmur3 gives the first half of the published MurmurHash3 x64 128', () => {
  expect(murmur3.hash(Buffer.from('The quick brown fox jumps over the lazy dog'), 0)).toBe(
    0xe34bbc7bbc071b6cn,
  );
});

test('fnv1a is 64-bit FNV-1a followed by the MurmurHash3 finalizer', () => {
  const wrap = (value) => BigInt.asUintN(64, value);
  const plain = (bytes, seed) =>
    bytes.reduce(
      (hash, byte) => wrap((hash ^ BigInt(byte)) * 0x100000001b3n),
      0xcbf29ce484222325n ^ BigInt(seed),
    );
  expect(plain([...Buffer.from('foobar')], 0)).toBe(0x85944171f73967e8n);
  check(
    fc.property(fc.uint8Array(), fc.maxSafeNat(), (bytes, seed) => {
      const mixed = [0xff51afd7ed558ccdn, 0xc4ceb9fe1a85ec53n, 1n].reduce(
        (hash, by) => wrap((hash ^ (hash >> 33n)) * by),
        plain([...bytes], seed),
      );
      expect(fnv1a.hash(bytes, seed)).toBe(mixed);
    }),
    300,
  );
});
