// The small cells of the grid; `npm run bench -- accuracy` has the large ones.

import { BlockedBloomFilter, BloomFilter } from 'might-contain';
import { fnv1a, murmur3 } from 'might-contain/hashers';
import { describe, expect, test } from 'vitest';
import { KEY_FAMILIES, range, strangers, users } from '../support/keys.js';
import { KINDS } from '../support/kinds.js';
import { fewestHits, hits, mostHits } from '../support/statistics.mjs';

const PROBES = 100_000;
const absent = Object.fromEntries(
  Object.entries(KEY_FAMILIES).map(([name, key]) => [name, range(PROBES, key, 20_000)]),
);
const absentIntegers = Int32Array.from({ length: 1_000_000 }, (_, index) => -1 - index);

describe.each(KINDS)('$className', ({ holding, name }) => {
  test.each([0.5, 0.1, 0.01, 0.001])('meets a rate of %d at capacity, on every family of keys', (rate) => {
    for (const [family, key] of Object.entries(KEY_FAMILIES)) {
      for (const count of [1000, 20_000]) {
        const filter = holding(range(count, key), rate);
        expect(hits(filter, absent[family]), `${count} ${family}`).toBeLessThanOrEqual(
          mostHits(PROBES, rate),
        );
      }
    }
  });

  test.each([1, 2, 3, 10, 30, 100])('meets its rate with %i keys', (count) => {
    for (const rate of [0.5, 0.1, 0.01, 1e-4, 1e-6, 1e-7]) {
      // Twenty filters, each with its own hash function and so its own luck.
      const probes = absentIntegers.subarray(0, Math.min(25_000, 200 / rate));
      const total = range(20, (seed) => hits(holding(users(count), rate, { seed }), probes)).reduce(
        (a, b) => a + b,
      );
      expect(total, `rate ${rate}`).toBeLessThanOrEqual(mostHits(20 * probes.length, rate));
    }
  });

  test('estimates the rate that is measured', () => {
    const filter = holding(users(20_000), name === 'scalable-bloom' ? 0.3 : 0.03);
    const { estimatedErrorRate, errorRate, count } = filter.stats();
    const measured = hits(filter, absentIntegers);
    expect(estimatedErrorRate).toBeLessThanOrEqual(errorRate);
    expect(measured).toBeLessThanOrEqual(mostHits(absentIntegers.length, estimatedErrorRate));
    expect(measured).toBeGreaterThanOrEqual(fewestHits(absentIntegers.length, estimatedErrorRate));
    // An estimate from the bits strays by about 0.3% here, and a scalable filter skips its false positives.
    expect(Math.abs(count / 20_000 - 1)).toBeLessThan(0.015);
  });
});

test.each([murmur3, fnv1a])('the $name hasher meets the rate', (hasher) => {
  for (const Class of [BloomFilter, BlockedBloomFilter]) {
    for (const family of ['ids', 'integers']) {
      const filter = Class.from(range(10_000, KEY_FAMILIES[family]), 0.01, { hasher });
      expect(hits(filter, absent[family].slice(0, 50_000))).toBeLessThanOrEqual(mostHits(50_000, 0.01));
    }
  }
});

test.each([BloomFilter, BlockedBloomFilter])(
  'an overfull %o says so, and its estimate stays true',
  (Class) => {
    const filter = new Class(1000, 0.01);
    filter.addAll(users(5000));
    const { estimatedErrorRate, saturated } = filter.stats();
    const measured = hits(filter, strangers(PROBES));
    expect(saturated).toBe(true);
    expect(estimatedErrorRate).toBeGreaterThan(0.75);
    expect(estimatedErrorRate).toBeLessThan(0.88);
    expect(measured).toBeLessThanOrEqual(mostHits(PROBES, estimatedErrorRate));
    expect(measured).toBeGreaterThanOrEqual(fewestHits(PROBES, estimatedErrorRate));
    expect(hits(filter, users(5000))).toBe(5000);
  },
);
