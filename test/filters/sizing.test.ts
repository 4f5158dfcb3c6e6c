import { describe, expect, test } from 'vitest';
import {
  BlockedBloomFilter,
  BloomFilter,
  compareFilters,
  falsePositiveRate,
  optimalK,
  optimalM,
  QuotientFilter,
  RibbonFilter,
} from '../../src/index.js';
import { range } from '../support/keys.js';
import { KINDS } from '../support/kinds.js';
import { mostHits } from '../support/statistics.mjs';

const bitsPerKey = (kind, n, p) => compareFilters(n, p).find((row) => row.kind === kind).bitsPerKey;

test('the textbook formulas', () => {
  expect(optimalM(50_000, 0.05)).toBe(311_762);
  expect(optimalK(311_762, 50_000)).toBe(4);
  expect(optimalK(1, 1000)).toBe(1);
  expect(falsePositiveRate(optimalM(1e6, 0.01), 7, 1e6)).toBeCloseTo(0.01004, 5);
  expect(falsePositiveRate(8e6, 6, 1e6)).toBeCloseTo(0.0216, 4);
  expect(falsePositiveRate(100, 3, 0)).toBe(0);
});

test('the textbook formulas refuse what is not a size or a rate', () => {
  for (const n of [0, -1, Number.NaN, 1e18]) expect(() => optimalM(n, 0.01)).toThrow(RangeError);
  for (const p of [0, 1, 7, Number.NaN]) expect(() => optimalM(10, p)).toThrow(RangeError);
  expect(() => optimalK(0, 1)).toThrow(RangeError);
  expect(() => falsePositiveRate(10, 0, 1)).toThrow(RangeError);
});

test('BloomFilter is under its rate by the textbook formula, after rounding', () => {
  for (const n of [1, 7, 100, 5000, 1e6]) {
    for (const p of [0.9, 0.5, 0.3, 0.05, 0.01, 1e-6, 1e-11]) {
      const { m, k } = new BloomFilter(n, p);
      expect(falsePositiveRate(m, k, n)).toBeLessThanOrEqual(p);
    }
  }
});

test.each([
  ['bloom', 0.01, 10_000, 9.7],
  ['blocked-bloom', 0.01, 10_000, 10.7],
  ['counting-bloom', 0.01, 100_000, 39],
  ['cuckoo', 0.001, 100_000, 14],
  ['binary-fuse', 1 / 256, 1_000_000, 9.1],
  ['binary-fuse', 0.01, 1_000_000, 8],
  ['expiring-bloom', 0.01, 100_000, 33.3],
])('%s at %d takes, from %i keys up, at most %d bits a key', (kind, p, from, limit) => {
  const sizes = [...range(100, Number, from), ...range(60, (step) => Math.round(from * 1.1 ** step))];
  expect(Math.max(...sizes.map((n) => bitsPerKey(kind, n, p)))).toBeLessThanOrEqual(limit);
});

// Without a margin, half of all sets would be over. Three standard deviations leave 0.14% of a normal
// distribution. Two leave 2.3%, but the blocked rate is skewed, so it is held to Cantelli's 1 / (1 + 2^2).
test.each([
  [BloomFilter, 0.00135],
  [BlockedBloomFilter, 0.2],
])('few sets of keys take a %o over its rate', (Filter, share) => {
  // Enough that rounding up to a whole block is no margin.
  const keys = Int32Array.from(range(20_000, Number));
  const over = range(1000, (seed) => {
    const filter = new Filter(keys.length, 0.01, { seed });
    filter.addAll(keys);
    return filter.stats().estimatedErrorRate;
  }).filter((rate) => rate > 0.01);
  expect(over.length).toBeLessThanOrEqual(mostHits(1000, share));
});

test('BlockedBloomFilter.from meets its rate on every table that it builds, and enlarges only those that miss it', () => {
  const planned = new BlockedBloomFilter(100, 1e-4);
  let enlarged = 0;
  for (let set = 0; set < 300; set++) {
    const keys = range(100, (index) => `t${set}:${index}`);
    const built = BlockedBloomFilter.from(keys, 1e-4);
    planned.clear();
    planned.addAll(keys);
    expect(built.stats().estimatedErrorRate).toBeLessThanOrEqual(1e-4);
    expect(built.mightContainMany(keys).every(Boolean)).toBe(true);
    expect(built.equals(planned)).toBe(planned.stats().estimatedErrorRate <= 1e-4);
    enlarged += +!built.equals(planned);
  }
  expect(enlarged).toBeGreaterThan(0);
});

test('a blocked filter is not sized as a classic one', () => {
  expect(bitsPerKey('blocked-bloom', 1e6, 0.01)).toBeGreaterThan(10.5);
});

test.each([100_000, 131_073, 777_777])(
  'a quotient filter of %i keys takes r + 2.125 bits a slot at 95% load',
  (n) => {
    const filter = new QuotientFilter(n, 0.01);
    filter.add('a');
    const slots = Math.round(1 / filter.stats().fillRatio);
    expect((8 * filter.byteLength) / slots).toBe(7 + 2.125);
    expect(n / slots).toBeGreaterThan(0.949);
  },
);

/**
 * How far a ribbon's bytes may be from their expectation. Its start rows are its keys, plus the 0.1 to 0.3% that
 * stay empty, less the 0 to 63 equations that run past the end: so within 32 + 0.2% of the keys of what is expected.
 * The edge of the narrow blocks moves by as much again, and by a binomial count of keys, taken at six deviations.
 */
function ribbonTolerance(n: number, p: number): number {
  const rows = 32 + 0.002 * n;
  const blocks = Math.ceil(rows / 64);
  const narrowBlocks = Math.ceil((rows + (6 * Math.sqrt(n)) / 2) / 64);
  return 8 * (blocks * Math.ceil(-Math.log2(p)) + narrowBlocks);
}

describe('compareFilters', () => {
  test('gives a quotient filter its room to grow, and leaves it out if there is none', () => {
    const rows = (maxCapacity) => compareFilters(10_000, 0.01, { maxCapacity });
    const isQuotient = ({ kind }) => kind === 'quotient';
    expect(rows(80_000).find(isQuotient).byteLength).toBe(
      new QuotientFilter(10_000, 0.01, { maxCapacity: 80_000 }).byteLength,
    );
    expect(rows(1e12)).toEqual(compareFilters(10_000, 0.01).filter((row) => !isQuotient(row)));
    expect(() => rows(9999)).toThrow(/maxCapacity/);
  });

  test.each([
    [1, 0.5],
    [1000, 0.01],
    [11_500, 1e-6],
  ])('gives what each class allocates and can do, for %i keys at %d', (n, p) => {
    const rows = compareFilters(n, p);
    const expected = KINDS.map(({ name, className, holding }, at) => {
      const filter = holding(range(n, Number), p);
      const { byteLength } = rows[at];
      expect(Math.abs(byteLength - filter.byteLength), name).toBeLessThanOrEqual(
        name === 'ribbon' ? ribbonTolerance(n, p) : 0,
      );
      return {
        kind: name,
        className,
        byteLength,
        bitsPerKey: (8 * byteLength) / n,
        canAdd: 'add' in filter,
        canDelete: 'delete' in filter,
        canMerge: 'union' in filter,
        canShare: 'share' in filter,
        canGrow: ['scalable-bloom', 'quotient'].includes(name),
        canExpire: name === 'expiring-bloom',
      };
    });
    expect(rows).toEqual(expected);
  });

  test.each([
    [97, 0.01],
    [1055, 0.3],
    [11_500, 1e-6],
  ])("is near a ribbon's size under any seed, for %i keys at %d", (n, p) => {
    const keys = range(n, Number);
    const { byteLength } = compareFilters(n, p).find((row) => row.kind === 'ribbon');
    const errors = range(20, (seed) =>
      Math.abs(RibbonFilter.from(keys, p, { seed }).byteLength - byteLength),
    );
    expect(Math.max(...errors)).toBeLessThanOrEqual(ribbonTolerance(n, p));
  });

  test("a ribbon's lowest rate is 2^-32, or 100 times the chance of sharing a hash with a key", () => {
    const hasRibbon = (n, p) => compareFilters(n, p).some((row) => row.kind === 'ribbon');
    expect([hasRibbon(1, 2 ** -32), hasRibbon(1, 2 ** -33)]).toEqual([true, false]);
    expect([hasRibbon(42e6, 2 ** -32), hasRibbon(43e6, 2 ** -32)]).toEqual([true, false]);
  });

  test('leaves out the kinds that cannot meet a request, and throws if none can', () => {
    expect(compareFilters(1000, 1e-12).map((row) => row.kind)).toEqual([
      'bloom',
      'counting-bloom',
      'scalable-bloom',
      'expiring-bloom',
    ]);
    expect(() => compareFilters(1e11, 0.01)).toThrow(/RedisBloomFilter/);
    expect(() => compareFilters(0, 0.01)).toThrow(RangeError);
  });
});
