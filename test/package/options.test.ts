import { join } from 'node:path';
import {
  BloomFilter,
  compareFilters,
  filterFromBytes,
  guard,
  guardMany,
  guardSync,
  QuotientFilter,
  RebuildingFilter,
  RibbonMap,
} from 'might-contain';
import * as formats from 'might-contain/formats';
import { BloomFilter as LiteFilter } from 'might-contain/lite';
import { loadFilter, saveFilter } from 'might-contain/node';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { temporaryDirectory } from '../support/temporary-directory.js';

afterEach(() => {
  vi.restoreAllMocks();
  vi.useRealTimers();
});

const filter = BloomFilter.from(['alice'], 1e-9);
const rebuilding = (options) =>
  new RebuildingFilter({ create: () => new BloomFilter(10), source: () => [], ...options });

test.each([
  ['new', (options) => new QuotientFilter(10, 0.01, options)],
  ['withSize', (options) => BloomFilter.withSize(64, 1, options)],
  ['from', (options) => BloomFilter.from([], 0.01, options)],
  ['fromAsync', (options) => BloomFilter.fromAsync([], 0.01, options)],
  ['fromBytes', (options) => BloomFilter.fromBytes(filter.toBytes(), options)],
  ['fromJSON', (options) => BloomFilter.fromJSON(filter.toJSON(), options)],
  ['attach', (options) => BloomFilter.attach(new BloomFilter(1, 0.01, { shared: true }).share(), options)],
  ['compareFilters', (options) => compareFilters(10, 0.01, options)],
  ['filterFromBytes', (options) => filterFromBytes(filter.toBytes(), options)],
  ['toBytes', (options) => filter.toBytes(options)],
  ["a map's toBytes", (options) => RibbonMap.from([]).toBytes(options)],
  ['lite', (options) => new LiteFilter(10, 0.01, options)],
  ['saveFilter', (options) => saveFilter(join(temporaryDirectory(), 'file'), filter, options)],
  ['loadFilter', (options) => loadFilter('package.json', options)],
  ['guard', (options) => guard(filter, String, options)],
  ['guardSync', (options) => guardSync(filter, String, options)],
  ['guardMany', (options) => guardMany(filter, String, options)],
  ['RebuildingFilter', (options) => rebuilding(options)],
  ['rebuild', (options) => rebuilding({}).rebuild(options)],
  ['CassandraFilter', (options) => formats.CassandraFilter.create(10, 0.01, { layout: '4.x', ...options })],
  ...['Guava', 'HBase', 'Parquet'].map((name) => [
    name,
    (options) => formats[`${name}Filter`].create(1000, 0.01, options),
  ]),
  ['RocksDbFilter', (options) => formats.RocksDbFilter.create(10, 10, options)],
  ['RedisBloomDump', (options) => formats.RedisBloomDump.create(10, 0.01, options)],
])('%s refuses an unknown option, by name', async (_, call) => {
  await expect(async () => call({ ignoreCase: true })).rejects.toMatchObject({
    name: 'TypeError',
    message: expect.stringContaining('Unknown option ignoreCase'),
  });
});

test("one kind refuses another's options, and filterFromBytes takes the clock whatever the kind", () => {
  expect(() => new BloomFilter(10, 0.01, { ttl: 5 })).toThrow(/Unknown option ttl/);
  expect(() => BloomFilter.fromBytes(filter.toBytes(), { now: Date.now })).toThrow(/Unknown option now/);
  expect(filterFromBytes(filter.toBytes(), { now: Date.now }).equals(filter)).toBe(true);
});

test('the ways to open and build a filter work apart from their class', async () => {
  const { from, fromAsync, fromBytes, fromJSON } = BloomFilter;
  const copies = [
    from(['alice'], 1e-9),
    await fromAsync(['alice'], 1e-9),
    fromBytes(filter.toBytes()),
    fromJSON(filter.toJSON()),
  ];
  expect(copies.map((copy) => copy.equals(filter))).toEqual([true, true, true, true]);
});

describe('absent', () => {
  const options = { absent: () => [] };

  test('makes a new result for each skipped call', async () => {
    const rowsOf = guard(filter, async (id) => [id], options);
    const [found, one, other] = await Promise.all(['alice', 'bob', 'carol'].map((id) => rowsOf(id)));
    expect([found, one, other, one === other]).toEqual([['alice'], [], [], false]);
    expect(['alice', 'bob'].map(guardSync(filter, (id) => [id], options))).toEqual([['alice'], []]);
  });

  test('fills the places that guardMany skips, also when it skips all', async () => {
    const rowsOf = guardMany(filter, (ids) => ids.map((id) => [id]), options);
    expect([await rowsOf(['bob', 'alice']), await rowsOf(['bob'])]).toEqual([[[], ['alice']], [[]]]);
  });

  test('must be a function', () => {
    expect(() => guard(filter, String, { absent: [] })).toThrow(/absent must be a function/);
  });
});

test.each(['close', Symbol.asyncDispose])('%s ends the timer of a RebuildingFilter', async (end) => {
  vi.useFakeTimers();
  const timed = rebuilding({ interval: 1000 });
  expect(vi.getTimerCount()).toBe(1);
  await timed[end]();
  expect(vi.getTimerCount()).toBe(0);
});
