// What the library costs beyond its tables: start-up time, memory for each filter, memory while streaming.
import { createRequire } from 'node:module';
import { isolate, median } from '../support/isolate.mjs';
import { FAMILIES, generate, range } from '../support/keys.mjs';
import { figure, printTable } from '../support/report.mjs';

const SMALL_FILTERS = 100_000;
const STREAMED_KEYS = 10_000_000;

function liveBytes() {
  // One collection leaves some garbage behind, which would hide a small rise.
  globalThis.gc();
  globalThis.gc();
  const { heapUsed, arrayBuffers } = process.memoryUsage();
  return heapUsed + arrayBuffers;
}

async function firstAnswer(load) {
  const start = performance.now();
  const { BloomFilter } = await load('might-contain');
  const filter = new BloomFilter(1000);
  filter.add('key');
  if (!filter.mightContain('key')) throw new Error('A key was lost');
  return performance.now() - start;
}

async function smallFilters(className) {
  const Filter = (await import('might-contain'))[className];
  new Filter(100).add('key');
  const before = liveBytes();
  const filters = Array.from({ length: SMALL_FILTERS }, () => new Filter(100));
  for (const filter of filters) filter.addAll(range(100));
  return (liveBytes() - before) / filters.length - filters[0].byteLength;
}

async function streaming() {
  const { BloomFilter } = await import('might-contain');
  const filter = new BloomFilter(STREAMED_KEYS);
  const before = liveBytes();
  let most = 0;
  const sampled = (id) => {
    if (id % 1e6 === 999_999) most = Math.max(most, liveBytes() - before);
    return FAMILIES.ids(id);
  };
  filter.addAll(generate(sampled, STREAMED_KEYS));
  return most / 1000;
}

const MEASURES = {
  'From import to the first answer, ms': () => firstAnswer((name) => import(name)),
  'From require to the first answer, ms': () => firstAnswer(createRequire(import.meta.url)),
  'Each of 100,000 BloomFilters, beyond its table, bytes': () => smallFilters('BloomFilter'),
  'Each of 100,000 BlockedBloomFilters, beyond its table, bytes': () => smallFilters('BlockedBloomFilter'),
  'Held while addAll reads 10 million keys from a generator, kB': streaming,
};

export async function prepare({ name }) {
  return { facts: { value: await MEASURES[name]() } };
}

export async function run({ rounds }) {
  const rows = [];
  for (const name of Object.keys(MEASURES)) {
    const values = [];
    // A process starts only once, so each pass needs a new one.
    for (let pass = 0; pass < (name.endsWith('ms') ? 3 * rounds : 1); pass++) {
      values.push((await isolate(import.meta.url, { name })).value);
    }
    rows.push({ name, value: median(values) });
  }
  printTable('Footprint', rows, { Measure: (row) => row.name, Value: (row) => figure(row.value) });
  return rows;
}
