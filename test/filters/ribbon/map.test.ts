import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { inspect } from 'node:util';
import fc from 'fast-check';
import {
  compareFilters,
  describeFilter,
  filterFromBytes,
  IncompatibleFiltersError,
  RibbonFilter,
  RibbonMap,
} from 'might-contain';
import { loadFilter, saveFilter } from 'might-contain/node';
import { describe, expect, test } from 'vitest';
import { check, distinctKeys, range, strangers, users } from '../../support/keys.js';
import { temporaryDirectory } from '../../support/temporary-directory.js';
import { BUILDS } from './builds.js';
import { colliding } from './hashers.js';

const valueOfIndex = (index, bits) => (bits ? Math.imul(index + 1, 0x9e3779b1) >>> (32 - bits) : 0);
const pairsOf = (keys, bits) => keys.map((key, index) => [key, valueOfIndex(index, bits)]);
const wrong = (map, pairs) => pairs.filter(([key, value]) => map.get(key) !== value);

describe.each(BUILDS)('$backend', ({ library }) => {
  test('gives the value of every key, of any type and width, also once stored', () => {
    check(
      fc.property(distinctKeys(150), fc.nat(32), fc.maxSafeNat(), (keys, bits, seed) => {
        const pairs = pairsOf(keys, bits);
        const map = library.RibbonMap.from(pairs, { seed });
        const copies = [
          library.RibbonMap.fromBytes(map.toBytes()),
          library.RibbonMap.fromJSON(JSON.stringify(map)),
        ];
        for (const each of [map, ...copies]) {
          expect(wrong(each, pairs)).toEqual([]);
          expect([...each.getMany(keys)]).toEqual(pairs.map(([, value]) => value));
          expect([each.size, each.bits, each.equals(map)]).toEqual([keys.length, keys.length && bits, true]);
        }
      }),
    );
  });

  test.each([
    [3000, 8],
    [3000, 9],
    [150_000, 8],
    [40_000, 32],
  ])('answers batches as single keys, for %i keys of %i bits', (count, bits) => {
    const map = library.RibbonMap.from(pairsOf(users(count), bits).values());
    const asked = users(5001, count - 2500);
    const singly = Uint32Array.from(asked, (key) => map.get(key));
    expect([...singly.subarray(0, 2500)]).toEqual(
      range(2500, (index) => valueOfIndex(index, bits), count - 2500),
    );
    expect(singly.every((value) => value < 2 ** bits)).toBe(true);
    expect(map.getMany(asked)).toEqual(singly);
    expect(map.getMany(new Set(asked))).toEqual(singly);
  });
});

test('a million 8-bit values are stored within 1% of a million bytes', () => {
  const keys = Int32Array.from({ length: 1_000_000 }, (_, index) => index);
  function* pairs() {
    for (const key of keys) yield [key, valueOfIndex(key, 8)];
  }
  const map = RibbonMap.from(pairs());
  expect(map.toBytes().length).toBeLessThanOrEqual(1_010_000);
  expect(map.getMany(keys).every((value, key) => value === valueOfIndex(key, 8))).toBe(true);
});

test('it builds at every small size, and across the edge of a bucket', () => {
  for (const count of [...range(70, Number), ...range(50, Number, 1000)]) {
    const pairs = pairsOf(users(count, count), 3);
    expect(wrong(RibbonMap.from(pairs), pairs)).toEqual([]);
  }
});

test('the same entries give the same bytes in any order, with repeats, from any iterable', () => {
  const pairs = pairsOf(users(5000), 12);
  const shuffled = range(15_000, (index) => pairs[(index * 1237) % pairs.length]);
  const map = RibbonMap.from(pairs);
  for (const entries of [shuffled, shuffled.values(), new Map(shuffled)]) {
    expect(RibbonMap.from(entries).equals(map)).toBe(true);
  }
  expect(RibbonMap.from(pairs.slice(1)).equals(map)).toBe(false);
  expect(RibbonMap.from(range(200_000, () => ['one', 7])).size).toBe(1);
});

test('takes entries from a generator that refills one pair and one buffer, between other keys', () => {
  const bytesOf = (index) => new Uint8Array(Uint32Array.of(index).buffer);
  const pairs = range(5000, (index) => [index % 700 < 300 ? bytesOf(index) : `${index}`, index]);
  function* refilled() {
    const [pair, buffer] = [[], new Uint8Array(4)];
    for (const [key, value] of pairs) {
      if (typeof key !== 'string') buffer.set(key);
      yield Object.assign(pair, [typeof key === 'string' ? key : buffer, value]);
    }
  }
  expect(RibbonMap.from(refilled()).equals(RibbonMap.from(pairs))).toBe(true);
});

describe('a key with two values', () => {
  const others = pairsOf(users(3000), 4);

  test.each([
    ['a', 'a', /^The key "a" has two values, 1 and 4294967295$/],
    [42, 42n, /^The key 42 has two values/],
    [
      Uint8Array.of(97),
      'a',
      /^The key \[97\] has two values, 1 and 4294967295 \(no seed tells it from "a"\)$/,
    ],
    ['x'.repeat(5000), 'x'.repeat(5000), /^The key "x{80}…" has two values/],
  ])('is refused and named: %#', (one, other, message) => {
    const build = () => RibbonMap.from([[one, 1], ...others, [other, 2 ** 32 - 1]]);
    expect(build).toThrow(RangeError);
    expect(build).toThrow(message);
  });

  test('is found wherever it falls among the sorted hashes', () => {
    const hasher = {
      name: 'in order',
      hash: (bytes) => BigInt(`${Buffer.from(bytes)}`.replace(/\D/g, '')) << 44n,
    };
    const pairs = range(3000, (key) => [key, 0]);
    for (const key of range(20, Number))
      expect(() => RibbonMap.from([...pairs, [key, 1]].values(), { hasher })).toThrow(/two values, 0 and 1/);
  });

  test('is refused from an iterator, which cannot be read again for its name', () => {
    const build = () => RibbonMap.from([['a', 1], ...others, ['a', 2]].values());
    expect(build).toThrow(RangeError);
    expect(build).toThrow(/two values, 1 and 2.*Pass an array/);
  });

  test('may be a number and its text', () => {
    const entries = new Map([
      [7, 1],
      ['7', 2],
    ]);
    expect(() => RibbonMap.from(entries)).toThrow(/two values/);
  });
});

describe('two keys with one hash', () => {
  const pairs = range(2000, (index) => [`user:${index}`, index]);
  const twins = [
    ['user:5', 'user:1500'],
    ['user:6', 'user:7'],
  ];

  test.each([
    ['one seed', 0, (seed) => seed === 0, 1],
    ['several seeds, by turns', 10, (seed, pair) => seed < 14 && seed % 2 === pair, 14],
    ['the last seed', 2 ** 53 - 1, (seed) => seed > 0, 0],
  ])('under %s get their own values, under the next seed that parts them', (_, seed, when, taken) => {
    const hasher = colliding(twins, when);
    const bytes = RibbonMap.from(pairs, { hasher, seed }).toBytes();
    expect(describeFilter(bytes).seed).toBe(taken);
    expect(wrong(RibbonMap.fromBytes(bytes, { hasher }), pairs)).toEqual([]);
    expect(RibbonMap.from(pairs.toReversed(), { hasher, seed }).toBytes()).toEqual(bytes);
  });

  test.each([
    ['always', () => true],
    ['by turns', (seed, pair) => seed % 2 === pair],
  ])('under every seed, %s, end in an error that names both', (_, when) => {
    expect(() => RibbonMap.from(pairs, { hasher: colliding(twins, when) })).toThrow(/"user:\d+".*"user:\d+"/);
  });

  test('need no other seed if they have one value', () => {
    const entries = twins[0].map((key) => [key, 3]);
    expect(wrong(RibbonMap.from(entries, { hasher: colliding(twins, () => true) }), entries)).toEqual([]);
  });
});

test.each([
  [[['a', -1]], RangeError, /value must be an integer from 0 to 4294967295, got -1/],
  [[['a', 2 ** 32]], RangeError, /got 4294967296/],
  [[['a', 0.5]], RangeError, /got 0.5/],
  [[['a', Number.NaN]], RangeError, /got NaN/],
  [[['a', '1']], TypeError, /value must be a number, got string/],
  [[['a', 1n]], TypeError, /got bigint/],
  [[['a']], TypeError, /got undefined/],
  [[[{}, 1]], TypeError, /key must be.*got Object/],
  [['a1'], TypeError, /\[key, value\] pair, got string/],
  [{ a: 1 }, TypeError, /Object\.entries/],
  [null, TypeError, /got null/],
])('refuses the entries %o', (entries, type, message) => {
  expect(() => RibbonMap.from(entries)).toThrow(type);
  expect(() => RibbonMap.from(entries)).toThrow(message);
});

test('keeps its key type and metadata, and refuses unknown options', () => {
  const map = RibbonMap.from([[42, 5]], { keyType: 'string' });
  const bytes = map.toBytes({ metadata: { labels: ['spam'] } });
  const opened = RibbonMap.fromBytes(bytes.buffer);
  expect([opened.keyType, opened.get('42'), opened.get(42n)]).toEqual(['string', 5, 5]);
  expect(describeFilter(bytes)).toMatchObject({
    kind: 'ribbon-map',
    capacity: 1,
    metadata: { labels: ['spam'] },
  });
  expect(inspect(map)).toBe(`RibbonMap { size: 1, bits: 3, byteLength: ${map.byteLength} }`);
  expect(() => RibbonMap.from([], { bits: 8 })).toThrow(/Unknown option bits/);
  expect(() => new RibbonMap([])).toThrow(/RibbonMap\.from/);
});

test('is not loaded as a filter from a file that is read in parts', async () => {
  const path = join(temporaryDirectory(), 'map.bin');
  writeFileSync(path, RibbonMap.from(pairsOf(range(270_000, Number), 32)).toBytes());
  await expect(loadFilter(path)).rejects.toThrow(/RibbonMap\.fromBytes/);
});

test('is never taken for a filter', async () => {
  const map = RibbonMap.from(pairsOf(strangers(10), 2));
  expect(() => filterFromBytes(map.toBytes())).toThrow(IncompatibleFiltersError);
  expect(() => filterFromBytes(map.toBytes())).toThrow(/RibbonMap\.fromBytes/);
  expect(() => RibbonMap.fromBytes(RibbonFilter.from([]).toBytes())).toThrow(/kind ribbon, not ribbon-map/);
  await expect(saveFilter(join(temporaryDirectory(), 'map.bin'), map)).rejects.toThrow(TypeError);
  const compared = compareFilters(1000, 0.01).map(({ kind }) => kind);
  expect(compared.filter((kind) => /ribbon|exact/.test(kind))).toEqual(['ribbon']);
});
