import { expect, test } from 'vitest';
import { RocksDbFilter } from '../../src/formats/index.js';
import { CorruptFilterError, FilterFullError } from '../../src/index.js';

const withTrailer = (trailer, tableBytes = 64) => Uint8Array.of(...new Uint8Array(tableBytes), ...trailer);

test.each([[[]], [[0xff, 0, 6, 0, 0]]])('%j holds no key and takes none', (stored) => {
  const filter = RocksDbFilter.fromBytes(Uint8Array.from(stored));
  expect(filter.mightContain('a')).toBe(false);
  expect(() => filter.add('a')).toThrow(FilterFullError);
  expect([...filter.toBytes()]).toEqual(stored);
});

test.each([
  [[0, 0, 6, 0, 0], 64],
  [[0xfd, 0, 6, 0, 0], 64],
  [[0xff, 1, 6, 0, 0], 64],
  [[0xff, 0, 0, 0, 0], 64],
  [[0xff, 0, 31, 0, 0], 64],
  [[0xff, 0, 6, 1, 0], 64],
  [[0xff, 0, 6, 0, 1], 64],
  [[0, 0, 0, 0, 0], 1],
])('the reserved trailer %j passes every key, and is kept', (trailer, tableBytes) => {
  const bytes = withTrailer(trailer, tableBytes);
  const filter = RocksDbFilter.fromBytes(bytes);
  expect([filter.mightContain('a'), filter.add('a'), filter.hashCount]).toEqual([true, false, 0]);
  expect(filter.toBytes()).toEqual(bytes);
});

test.each([
  [[0xfe, 0, 2, 0, 0], 112, /Ribbon filter, which is not supported/],
  [[6, 1, 0, 0, 0], 64, /legacy Bloom filter, which is not supported/],
])('refuses %j by name', (trailer, tableBytes, message) => {
  const open = () => RocksDbFilter.fromBytes(withTrailer(trailer, tableBytes));
  expect(open).toThrow(CorruptFilterError);
  expect(open).toThrow(message);
});

test("sizing follows RocksDB's table and its bounds", () => {
  const counts = [0.5, 2.08, 2.081, 25.501, 25.502, 50, 50.001, 1000].map(
    (bits) => RocksDbFilter.create(512, bits).hashCount,
  );
  expect(counts).toEqual([1, 1, 2, 12, 11, 23, 24, 24]);
  expect([0.5, 1000].map((bits) => RocksDbFilter.create(1024, bits).byteLength)).toEqual([128, 12800]);
  expect(RocksDbFilter.create(0).toBytes()).toHaveLength(0);
  expect(() => RocksDbFilter.create(100, 0.01)).toThrow(/bitsPerKey must be 0.5 or more/);
  expect(() => RocksDbFilter.create(100, 10, { optimizeFiltersForMemory: 1 })).toThrow(TypeError);
  expect(() => RocksDbFilter.create(1e12)).toThrow(/2 GiB/);
});
