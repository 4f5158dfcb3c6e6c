import fc from 'fast-check';
import * as library from 'might-contain';
import { BloomFilter, compositeKey, describeFilter, IncompatibleFiltersError } from 'might-contain';
import { murmur3 } from 'might-contain/hashers';
import { describe, expect, test } from 'vitest';
import { check, range, referenceSpelling } from '../support/keys.js';
import { asReleased, KINDS, MUTABLE_KINDS, sameBytes } from '../support/kinds.js';
import { SPELLED_KEYS, spelledKeys } from '../support/spellings.js';
import { hits, mostHits } from '../support/statistics.mjs';

const KEY_TYPES = Object.keys(SPELLED_KEYS);
const ids = range(3000, Number, 1);

describe.each(KINDS)('$className', ({ holding, open }) => {
  test.each(KEY_TYPES)('finds every spelling of a key of type %s, by every route', (keyType) => {
    const property = (groups, turn, hasher) => {
      const added = groups.map((spellings) => spellings[turn % spellings.length]);
      const filter = holding(added, 1e-6, { keyType, hasher });
      const asked = groups.flat();
      for (const copy of [filter, open(filter.toBytes(), { hasher }), filter.clone?.() ?? filter]) {
        expect([copy.keyType, hits(copy, asked), hits(copy, asked.values())]).toEqual([
          keyType,
          asked.length,
          asked.length,
        ]);
        expect(asked.filter((key) => !copy.mightContain(key))).toEqual([]);
      }
      // The same table as that of the bytes which the specification gives.
      const spelled = groups.map(([first]) => referenceSpelling(first, keyType));
      const [one, other] = [filter, holding(spelled, 1e-6, { hasher })].map((each) =>
        each.toBytes().subarray(-4 - each.byteLength, -4),
      );
      expect(Buffer.compare(one, other)).toBe(0);
    };
    check(
      fc.property(spelledKeys(keyType), fc.nat(), fc.constantFrom(undefined, undefined, murmur3), property),
      15,
    );
  });

  test.each(['string', 'caseless', 'integer'])('finds ids in any array, with keyType %s', (keyType) => {
    const filter = holding(ids.map(String), 0.01, { keyType });
    const typed = [Int32Array, Uint32Array, Uint16Array, Float64Array].map((Type) => Type.from(ids));
    for (const keys of [ids, ...typed, BigInt64Array.from(ids, BigInt)])
      expect(hits(filter, keys)).toBe(3000);
  });

  test("has keyType 'string' by default, and opens as no other", () => {
    const bytes = holding(ids).toBytes();
    expect([describeFilter(bytes).keyType, hits(open(bytes), ids.map(String))]).toEqual(['string', 3000]);
    expect(() => open(bytes, { keyType: 'integer' })).toThrow(IncompatibleFiltersError);
    expect(() => open(bytes, { keyType: 'hex' })).toThrow('with keyType string, not hex');
    for (const keyType of ['String', 'int64', null])
      expect(() => holding(ids, 0.01, { keyType })).toThrow(/keyType must be one of/);
  });

  test.each([0, 1, 2, 3, 4, 5])('keeps its rate on short keys with the seed %i', (seed) => {
    const short = (count, from) =>
      range(count, (index) => index.toString(36).padStart(Math.max(3, seed), '0'), from);
    const filter = holding(short(5000, 0), 0.01, { seed });
    expect(hits(filter, short(40_000, 5000))).toBeLessThanOrEqual(mostHits(40_000, 0.01));
  });
});

describe.each(MUTABLE_KINDS)('$className', ({ create, deletes, merges }) => {
  test('takes a number and its text for one key', () => {
    const filter = create(100, 1e-6);
    expect([filter.add(1), filter.add('1'), ...filter.addMany(['2', 2n, 1])]).toEqual([true, false, 1, 0, 0]);
    if (deletes)
      expect([filter.delete(2), filter.delete('2'), filter.mightContain(2n)]).toEqual([true, true, false]);
  });

  test.each([
    ['hex', 'ab', ['abc', 'zz', '', '0x', 12]],
    [
      'domain',
      'a.example',
      ['', 'a b', 'https://a.example', 'a.example/path', 'a.example:80', 'bob@a.example', 7],
    ],
    [
      'integer',
      1,
      ['', '1.5', '1e3', 'one', '0x1', 1.5, 2 ** 53, 2n ** 64n, `${2n ** 64n}`, `-${2n ** 63n + 1n}`],
    ],
  ])('refuses to add what is not %s, and calls it absent', (keyType, good, bad) => {
    const filter = create(100, 1e-6, { keyType });
    filter.add(good);
    for (const key of bad) {
      expect(() => filter.add(key)).toThrow(`keyType '${keyType}' must be`);
      expect(() => filter.addAll([...Array(20).fill(key)])).toThrow(TypeError);
      expect([filter.mightContain(key), ...filter.mightContainMany([key, good])]).toEqual([false, 0, 1]);
      if (deletes) expect(() => filter.delete(key)).toThrow(TypeError);
    }
    expect(() => filter.mightContain(null)).toThrow(TypeError);
  });

  test.runIf(merges)('does not merge with a filter of another key type', () => {
    expect(() => create(100).union(create(100, 0.01, { keyType: 'caseless' }))).toThrow(/keyType caseless/);
  });
});

test("each part of a composite key is lowered by 'caseless', and its length is not", () => {
  const filter = new BloomFilter(10, 1e-9, { keyType: 'caseless' });
  filter.add(compositeKey('İPEK', 'X'.repeat(65), 'ΝΙΚΟΣ'));
  const asked = [65, 97].map((length) => compositeKey('İpek'.toLowerCase(), 'x'.repeat(length), 'νικος'));
  expect([...filter.mightContainMany(asked)]).toEqual([1, 0]);
});

test("signed and unsigned ids are one key under 'integer'", () => {
  const signed = BigInt64Array.of(-5n, -(2n ** 62n));
  const filter = BloomFilter.from(signed, 1e-9, { keyType: 'integer' });
  expect([...filter.mightContainMany(new BigUint64Array(signed.buffer))]).toEqual([1, 1]);
});

test('a thread that attaches gets the key type', () => {
  const filter = new BloomFilter(100, 1e-6, { keyType: 'caseless', shared: true });
  BloomFilter.attach(structuredClone(filter.share())).add('ANN');
  expect(filter.mightContain('Ann')).toBe(true);
});

test.each(['BloomFilter', 'BlockedBloomFilter', 'CountingBloomFilter', 'CuckooFilter', 'QuotientFilter'])(
  '%s.from leaves room for its capacity',
  async (className) => {
    const Class = library[className];
    const empty = new Class(10_000, 0.01);
    empty.addAll(['a', 'b']);
    for (const build of [Class.from, Class.fromAsync])
      expect(sameBytes(await build.call(Class, ['a', 'b'], 0.01, { capacity: 10_000 }), empty)).toBe(true);
    expect(Class.from(ids, 0.01, { capacity: 10 }).stats().capacity).toBe(3000);
  },
);

describe('a filter of an earlier release', () => {
  const released = (keys) => BloomFilter.fromBytes(asReleased(keys));

  test('keeps its hash and its rule, in its copies too, and merges with its own sort', () => {
    const filter = released([1, 'a']).union(released([2]));
    filter.add(3);
    for (const copy of [filter, filter.clone(), BloomFilter.fromBytes(filter.toBytes())]) {
      expect([copy.keyType, ...copy.mightContainMany([1, 2, 3, 'a', '1'])]).toEqual([
        undefined,
        1,
        1,
        1,
        1,
        0,
      ]);
    }
  });

  test('does not merge with a new one, and the error names the way out', () => {
    const [old, fresh] = [released([1]), new BloomFilter(1000, 1e-9)];
    for (const merge of [() => old.union(fresh), () => fresh.union(old)])
      expect(merge).toThrow(/build it again from its keys/);
  });
});
