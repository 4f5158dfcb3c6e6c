// Puts half of an English word list in a store on disk, and looks up words that are mostly from the other half.
import { mkdtemp, readFile, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { BloomFilter, backend, guard } from 'might-contain';
import wordListPath from 'word-list';
import { createDiskStore } from './disk-store.mjs';

const ERROR_RATE = 0.01;
const LOOKUPS = 100_000;
const ONE_PRESENT_IN = 20;

const count = (number) => number.toLocaleString('en-US');
const percent = (share) => `${(100 * share).toFixed(2)}%`;
const row = (name, ...cells) =>
  console.log(name.padEnd(16) + cells.map((cell) => cell.padStart(12)).join(''));

const words = (await readFile(wordListPath, 'utf8')).split('\n');
const stored = words.filter((_, index) => index % 2 === 0);
const absent = words.filter((_, index) => index % 2 === 1);
const queries = Array.from(
  { length: LOOKUPS },
  (_, index) => (index % ONE_PRESENT_IN ? absent : stored)[index],
);

async function measure(name, store, lookUp) {
  store.reads = 0;
  let found = 0;
  const start = performance.now();
  for (const word of queries) if ((await lookUp(word)) !== undefined) found++;
  row(name, count(found), count(store.reads), `${count(Math.round(performance.now() - start))} ms`);
}

const directory = await mkdtemp(join(tmpdir(), 'might-contain-demo-'));
try {
  const store = await createDiskStore(
    join(directory, 'words.db'),
    stored.map((word, index) => [word, index]),
  );

  const filter = BloomFilter.from(stored, ERROR_RATE);
  const guardedGet = guard(filter, store.get);

  console.log(
    `${count(stored.length)} words on disk; ${count(LOOKUPS)} lookups, ${percent(1 - 1 / ONE_PRESENT_IN)} of them for absent words\n`,
  );
  row('', 'found', 'disk reads', 'time');
  await measure('without filter', store, store.get);
  await measure('with filter', store, guardedGet);
  await store.close();

  const { skipped, falsePositives } = guardedGet.stats();
  const rate = falsePositives / (falsePositives + skipped);
  const samplingError = 1.96 * Math.sqrt((rate * (1 - rate)) / (falsePositives + skipped));
  console.log(`
False positives: ${percent(rate)} measured (± ${percent(samplingError)} at 95% confidence), target ${percent(ERROR_RATE)}
Filter size:     ${((8 * filter.byteLength) / stored.length).toFixed(2)} bits a key, ${count(filter.byteLength)} bytes
Backend:         ${backend()}`);
} finally {
  await rm(directory, { recursive: true });
}
