// What the library costs beyond its tables: memory for each filter, memory while streaming.
import { isolate } from '../support/isolate.mjs';
import { FAMILIES, generate, range } from '../support/keys.mjs';
import { count, figure, printTable } from '../support/report.mjs';

function liveBytes() {
  // One collection leaves some garbage behind, which would hide a small rise.
  globalThis.gc();
  globalThis.gc();
  const { heapUsed, arrayBuffers } = process.memoryUsage();
  return heapUsed + arrayBuffers;
}

async function smallFilters(className, length) {
  const Filter = (await import('might-contain'))[className];
  new Filter(100).add('key');
  const before = liveBytes();
  const filters = Array.from({ length }, () => new Filter(100));
  for (const filter of filters) filter.addAll(range(100));
  return (liveBytes() - before) / filters.length - filters[0].byteLength;
}

async function streaming(length) {
  const { BloomFilter } = await import('might-contain');
  const filter = new BloomFilter(length);
  const before = liveBytes();
  let most = 0;
  const sampled = (id) => {
    if ((id + 1) % Math.ceil(length / 10) === 0) most = Math.max(most, liveBytes() - before);
    return FAMILIES.ids(id);
  };
  filter.addAll(generate(sampled, length));
  return most / 1000;
}

const measuresOf = (keys) => ({
  [`Each of ${count(keys / 10)} BloomFilters, beyond its table, bytes`]: () =>
    smallFilters('BloomFilter', keys / 10),
  [`Each of ${count(keys / 10)} BlockedBloomFilters, beyond its table, bytes`]: () =>
    smallFilters('BlockedBloomFilter', keys / 10),
  [`Held while addAll reads ${count(10 * keys)} keys from a generator, kB`]: () => streaming(10 * keys),
});

export async function prepare({ name, keys }) {
  return { facts: { value: await measuresOf(keys)[name]() } };
}

export async function run({ keys, isPicked }) {
  const rows = [];
  for (const name of Object.keys(measuresOf(keys)).filter(isPicked)) {
    rows.push({ name, value: (await isolate(import.meta.url, { name, keys })).value });
  }
  printTable('Footprint', rows, { Measure: (row) => row.name, Value: (row) => figure(row.value) });
  return rows;
}
