import { CountingBloomFilter } from 'might-contain';
import { expect, test } from 'vitest';
import { strangers, users } from '../support/keys.js';
import { sameBytes } from '../support/kinds.js';

test('deleting keys that it calls absent changes nothing', () => {
  const filter = CountingBloomFilter.from(users(1000));
  const before = filter.clone();
  const absent = strangers(200).filter((key) => !filter.mightContain(key));
  expect(absent.length).toBeGreaterThan(100);
  expect(absent.some((key) => filter.delete(key))).toBe(false);
  expect(sameBytes(filter, before)).toBe(true);
});

test('a key added 300 times and deleted 299 is present, and its counters never move again', () => {
  const filter = new CountingBloomFilter(100);
  for (let copy = 0; copy < 300; copy++) filter.add('a');
  for (let copy = 0; copy < 299; copy++) filter.delete('a');
  expect([filter.mightContain('a'), filter.count('a'), filter.stats().count]).toEqual([true, 15, 1]);
  filter.delete('a');
  filter.delete('a');
  expect([filter.count('a'), filter.stats().count]).toEqual([15, 0]);
});

test('count is an upper bound below saturation, and usually exact', () => {
  const filter = new CountingBloomFilter(1000);
  const copies = (index) => 1 + (index % 4);
  const keys = users(1000);
  filter.addAll(keys.flatMap((key, index) => Array(copies(index)).fill(key)));
  const excess = keys.map((key, index) => filter.count(key) - copies(index));
  expect(Math.min(...excess)).toBe(0);
  expect(excess.filter(Boolean).length).toBeLessThan(40);
});

test('deleting every key leaves it empty, in a table of several segments', () => {
  const filter = new CountingBloomFilter(500_000);
  filter.addAll(users(20_000));
  for (const key of users(20_000)) filter.delete(key);
  expect(sameBytes(filter, new CountingBloomFilter(500_000))).toBe(true);
  expect(filter.stats().fillRatio).toBe(0);
});
