// Batch lookups of 64-bit integers in BlockedBloomFilter, beside the same table and keys in C with AVX2.
import { execFileSync, spawnSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { BlockedBloomFilter } from 'might-contain';
import { loadFilter, saveFilter } from 'might-contain/node';
import { compare } from '../support/isolate.mjs';
import { addIntegers, halfPresent, SHAPES } from '../support/keys.mjs';
import { count, figure, printTable, ratio } from '../support/report.mjs';
import { countHits, timerOf } from '../support/timing.mjs';

/** Enough that the blocks they touch in a large table do not stay in the cache from pass to pass. */
const LOOKUPS = 4_000_000;

export async function prepare({ filterFile, tableFile, keysFile, program }) {
  if (program) {
    const once = () => JSON.parse(execFileSync(program, [tableFile, keysFile]));
    return { facts: { hits: once().hits }, timers: { time: () => once().time } };
  }
  const filter = await loadFilter(filterFile);
  const keys = new BigUint64Array(new Uint8Array(readFileSync(keysFile)).buffer);
  const pass = () => filter.mightContainMany(keys);
  return { facts: { hits: countHits(pass()) }, timers: { time: timerOf(keys.length, pass) } };
}

async function race(directory, program, n, rounds) {
  const [filterFile, tableFile, keysFile] = ['filter', 'table', 'keys'].map((name) => join(directory, name));
  const filter = addIntegers(new BlockedBloomFilter(n), n);
  await saveFilter(filterFile, filter);
  writeFileSync(tableFile, filter.toBytes().subarray(-4 - filter.byteLength, -4));
  writeFileSync(keysFile, SHAPES.uint64(halfPresent(LOOKUPS, n)));
  const baseline = program ? [{ program, tableFile, keysFile }] : [];
  const [own, native] = await compare(import.meta.url, [{ filterFile, keysFile }, ...baseline], rounds);
  if (native && native.hits !== own.hits) throw new Error('The C baseline gives other answers');
  return { n, byteLength: filter.byteLength, own: own.time, native: native?.time };
}

function compileBaseline(directory) {
  const source = fileURLToPath(new URL('../support/split-block.c', import.meta.url));
  const program = join(directory, 'split-block');
  if (spawnSync('cc', ['-O3', '-mavx2', source, '-o', program]).status === 0) return program;
  console.log('\nSkipping the C baseline, which needs a compiler named cc that targets AVX2');
}

export async function run({ keys, rounds }) {
  const directory = mkdtempSync(join(tmpdir(), 'might-contain-bench-'));
  try {
    const program = compileBaseline(directory);
    const rows = [];
    for (const n of [keys / 10, keys, 100 * keys].map(Math.ceil))
      rows.push(await race(directory, program, n, rounds));
    printTable('BlockedBloomFilter, batch lookups from a BigUint64Array: ns a key', rows, {
      Keys: (row) => count(row.n),
      'Table, MB': (row) => figure(row.byteLength / 1e6),
      'might-contain': (row) => figure(row.own),
      'C with AVX2': (row) => figure(row.native),
      'Time over C': (row) => ratio(row.own, row.native),
    });
    return rows;
  } finally {
    rmSync(directory, { recursive: true });
  }
}
