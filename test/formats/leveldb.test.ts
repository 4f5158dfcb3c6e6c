import { expect, test } from 'vitest';
import { LevelDbFilter } from '../../src/formats/index.js';
import { FilterFullError } from '../../src/index.js';

test.each([[[]], [[6]]])('%j holds no key and takes none', (stored) => {
  const filter = LevelDbFilter.fromBytes(Uint8Array.from(stored));
  expect(filter.mightContain('a')).toBe(false);
  expect(() => filter.add('a')).toThrow(FilterFullError);
  expect([...filter.toBytes()]).toEqual(stored);
});

test.each([0, 31, 255])('the hash count %i passes every key, and is kept', (hashCount) => {
  const filter = LevelDbFilter.fromBytes(Uint8Array.of(0, 0, hashCount));
  expect([filter.mightContain('a'), filter.add('a')]).toEqual([true, false]);
  expect([...filter.toBytes()]).toEqual([0, 0, hashCount]);
});

test('the hash count stays within 1 to 30', () => {
  expect([0, 1, 10, 44, 100].map((bits) => LevelDbFilter.create(0, bits).hashCount)).toEqual([
    1, 1, 6, 30, 30,
  ]);
  expect(LevelDbFilter.create(0, 100).mightContain('a')).toBe(false);
  expect(() => LevelDbFilter.create(100, 0.01)).toThrow(/bitsPerKey must be an integer/);
  expect(() => LevelDbFilter.create(1e12)).toThrow(/2 GiB/);
});
