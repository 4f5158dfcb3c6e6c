import fc from 'fast-check';
import { expect, onTestFinished, test, vi } from 'vitest';
import { countHashes, DistinctHashes, joinHashes } from '../../../src/core/hashing/distinct-hashes.js';
import * as sorting from '../../../src/core/hashing/sort-distinct.js';
import { check, range } from '../../support/keys.js';

function sorted(hashes) {
  const distinct = new DistinctHashes();
  for (let at = 0; at < hashes.length; at += 100) {
    const chunk = BigUint64Array.from(hashes.slice(at, at + 100));
    distinct.add(new Int32Array(chunk.buffer), chunk.length);
  }
  return distinct.sorted();
}

function expectDistinctAndAscending(parts, hashes) {
  const expected = BigUint64Array.from(new Set(hashes)).sort();
  expect(countHashes(parts)).toBe(expected.length);
  expect(Buffer.from(joinHashes(parts).slice().buffer).equals(Buffer.from(expected.buffer))).toBe(true);
}

test('any hashes come out distinct and ascending, however they bunch', () => {
  const hash = fc.oneof(fc.bigInt(0n, 2n ** 64n - 1n), fc.bigInt(0n, 20n), fc.bigInt(0n, 2n ** 33n));
  check(
    fc.property(fc.array(hash, { maxLength: 600, size: 'max' }), (hashes) =>
      expectDistinctAndAscending(sorted(hashes), hashes),
    ),
  );
});

const spread = (index) => BigInt.asUintN(64, BigInt(index) * 0x9e3779b97f4a7c15n);

/** The entries that `work` sorts, counting each as often as it is sorted. */
function entriesSorted(work) {
  let entries = 0;
  const { sortDistinct } = sorting;
  const spy = vi.spyOn(sorting, 'sortDistinct').mockImplementation((words, width, spare) => {
    entries += words.length / width;
    return sortDistinct(words, width, spare);
  });
  onTestFinished(() => spy.mockRestore());
  work();
  return entries;
}

test.each([
  ['even hashes', spread],
  ['hashes of one pile', (index) => BigInt(index) << 30n],
])('dropping repeats on the way loses none of %s, and sorts each a few times', (_, hashOf) => {
  const distinct = range(70_000, hashOf);
  // Some come once, early or late, and the rest many times.
  const repeated = range(500_000, (index) => distinct[10_000 + (index % 50_000)]);
  const all = [...distinct.slice(0, 10_000), ...repeated, ...distinct.slice(60_000)];
  const entries = entriesSorted(() => expectDistinctAndAscending(sorted(all), distinct));
  // A pile is sorted only when at least half of it is new, and once more at the end and before it is dealt.
  expect(entries).toBeGreaterThan(all.length);
  expect(entries).toBeLessThanOrEqual(2 * all.length + distinct.length + 8704);
});

test('hashes that do not repeat are sorted once, but for the first 8,704 and those of a few piles', () => {
  expect(entriesSorted(() => sorted(range(300_000, spread)))).toBeLessThan(1.02 * 300_000 + 8704);
});

test('entries keep their values through the sorts on the way, and both values of one hash', () => {
  const list = range(3000, (index) => [~index, index << 8, index]);
  const distinct = new DistinctHashes(3);
  distinct.push(9, -9, 2);
  distinct.push(9, -9, 1);
  for (let index = 0; index < 20_000; index++) distinct.push(...list[(index * 7) % list.length]);
  expect([...joinHashes(distinct.sorted())]).toEqual([...list.flat(), 9, -9, 2, 9, -9, 1]);
});

test('many hashes come out in small arrays, so that the largest typed array is no limit', () => {
  const hashes = range(50_000, (index) => spread(index % 40_000));
  const parts = sorted(hashes);
  expect(Math.max(...parts.map(({ buffer }) => buffer.byteLength))).toBeLessThanOrEqual(8 * 1024);
  expectDistinctAndAscending(parts, hashes);
});

test.each([2, 3])('large piles of width %i are handed over in their blocks, without the repeats', (width) => {
  const distinct = new DistinctHashes(width);
  const entryOf = (index) => [index, index << 8, index].slice(0, width);
  // All fall in two piles.
  const list = range(20_000, (index) => entryOf(5 * index));
  for (let index = 0; index < 50_000; index++) {
    const entry = list[(index * 7) % list.length];
    distinct.push(entry[0], entry[1], entry.at(-1));
  }
  const parts = distinct.sorted();
  expect(parts.filter(({ length }) => length > 0).length).toBeGreaterThan(2);
  expect(parts.filter(({ length }) => length % width)).toEqual([]);
  expect([...joinHashes(parts)]).toEqual(list.flat());
});
