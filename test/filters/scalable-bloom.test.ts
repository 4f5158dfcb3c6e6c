import { BloomFilter, FilterFullError, ScalableBloomFilter } from 'might-contain';
import { expect, test } from 'vitest';
import { strangers, users } from '../support/keys.js';
import { sameBytes } from '../support/kinds.js';
import { hits, mostHits } from '../support/statistics.mjs';

test.each([
  [8, 0.01, {}],
  [1, 0.1, { growth: 1.1 }],
  [8, 0.01, { growth: 4, tightening: 0.5 }],
  [5000, 0.5, { tightening: 0.01 }],
])('from %i keys it grows to 10,000 and stays under %d, with %o', (capacity, rate, options) => {
  const filter = new ScalableBloomFilter(capacity, rate, options);
  filter.addAll(users(10_000));
  expect(hits(filter, users(10_000))).toBe(10_000);
  expect(hits(filter, strangers(100_000))).toBeLessThanOrEqual(mostHits(100_000, rate));
  expect(filter.stats().estimatedErrorRate).toBeLessThanOrEqual(rate);
  expect(filter.stats()).toMatchObject({ capacity, saturated: false });
});

test('repeats cause no growth', () => {
  const filter = new ScalableBloomFilter(8);
  const { byteLength } = filter;
  filter.addAll(Array(10_000).fill('a'));
  expect(filter.stats()).toMatchObject({ byteLength, count: 1 });
});

test.each([0.1, 0.01, 1e-4])(
  'grown 1,000-fold at %d, it is within 2.5 times a right-sized filter',
  (rate) => {
    const filter = new ScalableBloomFilter(100, rate);
    // Ten full stages hold 102,300 keys.
    for (let key = 0; filter.stats().count < 102_000; key += 100) filter.addAll(users(100, key));
    expect(filter.byteLength).toBeLessThanOrEqual(2.5 * new BloomFilter(102_000, rate).byteLength);
  },
);

test('a saved filter goes on growing as the original does', () => {
  const filter = new ScalableBloomFilter(10, 0.01, { growth: 3, tightening: 0.7 });
  filter.addAll(users(100));
  const opened = ScalableBloomFilter.fromBytes(filter.toBytes());
  for (const each of [filter, opened]) each.addAll(users(3000));
  expect(sameBytes(opened, filter)).toBe(true);
});

test('when no further stage can meet the rate, it refuses and keeps its keys', () => {
  const filter = new ScalableBloomFilter(10, 0.01, { tightening: 1e-9 });
  expect(() => filter.addAll(users(1000))).toThrow(FilterFullError);
  expect(hits(filter, users(30))).toBe(30);
});

test.each([{ growth: 1 }, { growth: Number.NaN }, { tightening: 1 }, { tightening: 0 }])(
  'refuses %o',
  (options) => {
    expect(() => new ScalableBloomFilter(10, 0.01, options)).toThrow(RangeError);
  },
);
