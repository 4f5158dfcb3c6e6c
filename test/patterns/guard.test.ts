import { BloomFilter, guard, guardSync } from 'might-contain';
import { describe, expect, test, vi } from 'vitest';

describe.each([guard, guardSync])('%o', (wrap) => {
  const filter = BloomFilter.from(['zero', 'null', 'gone', 'broken'], 1e-6);

  test('skips definite misses, and counts what it does', async () => {
    const lookup = vi.fn((key) => ({ zero: 0, null: null })[key]);
    const guarded = wrap(filter, lookup);
    const before = guarded.stats();
    const results = await Promise.all(
      ['zero', 'null', 'gone', 'absent', 'missing'].map((key) => guarded(key)),
    );
    expect(results).toEqual([0, null, undefined, undefined, undefined]);
    expect(lookup.mock.calls).toEqual([['zero'], ['null'], ['gone']]);
    expect(guarded.stats()).toEqual({ skipped: 2, passed: 3, falsePositives: 2 });
    expect(before).toEqual({ skipped: 0, passed: 0, falsePositives: 0 });
  });

  test('passes on arguments, this and errors', async () => {
    const failure = new Error('disk');
    const store = {
      find: wrap(filter, function (key, ...rest) {
        if (key === 'broken') throw failure;
        return [this, ...rest];
      }),
    };
    expect(await store.find('zero', 1, 2)).toEqual([store, 1, 2]);
    await expect(async () => store.find('broken')).rejects.toBe(failure);
    expect(store.find.stats()).toEqual({ skipped: 0, passed: 2, falsePositives: 0 });
  });

  test('refuses what is not a filter or a function', () => {
    expect(() => wrap(new Set(), () => 1)).toThrow(/mightContain/);
    expect(() => wrap(filter)).toThrow(/lookup/);
  });
});

test('guard always returns a promise, and guardSync a value', async () => {
  const filter = BloomFilter.from(['a']);
  await expect(guard(filter, () => 1)('b')).resolves.toBeUndefined();
  await expect(guard(filter, () => 1)({})).rejects.toThrow(TypeError);
  expect(guardSync(filter, () => 1)('a')).toBe(1);
});

test('guard awaits an async filter, whose failure is never a miss; guardSync refuses one', async () => {
  const filter = {
    mightContain: async (key) => (key === 'down' ? Promise.reject(new Error('offline')) : key === 'a'),
  };
  const guarded = guard(filter, async (key) => key.toUpperCase());
  expect([await guarded('a'), await guarded('b')]).toEqual(['A', undefined]);
  await expect(guarded('down')).rejects.toThrow('offline');
  expect(guarded.stats()).toEqual({ skipped: 1, passed: 1, falsePositives: 0 });
  expect(() => guardSync(filter, () => 1)('b')).toThrow(/use guard/);
});
