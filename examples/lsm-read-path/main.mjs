// Counts the disk reads of an LSM store with and without a filter on each table, and checks every answer.
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { LsmStore } from './lsm-store.mjs';

const WRITES = 85_000;
const USERS = 60_000;
const LOOKUPS = 10_000;

const count = (number) => number.toLocaleString('en-US');
const sum = (items, read) => items.reduce((total, item) => total + read(item), 0);

const directory = await mkdtemp(join(tmpdir(), 'might-contain-lsm-'));
const store = new LsmStore(directory);
try {
  // Only even ids are written. The prime stride spreads each table over all of them, and comes round again.
  const expected = new Map();
  for (let write = 0; write < WRITES; write++) {
    const key = `user:${2 * ((write * 7919) % USERS)}`;
    const value = write % 11 === 0 ? undefined : `version ${write}`;
    await (value === undefined ? store.delete(key) : store.put(key, value));
    expected.set(key, value);
  }
  const filterBytes = sum(store.tables, (table) => table.filter.byteLength);
  console.log(
    `${count(WRITES)} writes: a memtable and ${store.tables.length} tables, with ${count(filterBytes)} bytes of filters`,
  );

  let wrong = 0;
  for (const [name, parity] of Object.entries({ Absent: 1, Written: 0 })) {
    const [without, filtered] = [false, true].map((useFilters) => {
      for (const table of store.tables) table.reads = 0;
      for (let lookup = 0; lookup < LOOKUPS; lookup++) {
        const key = `user:${2 * lookup * (USERS / LOOKUPS) + parity}`;
        if (store.get(key, { useFilters }) !== expected.get(key)) wrong++;
      }
      return sum(store.tables, (table) => table.reads);
    });
    const avoided = (100 * (1 - filtered / without)).toFixed(2);
    console.log(
      `${name} keys: ${count(LOOKUPS)} lookups took ${count(without)} disk reads without filters and ${count(filtered)} with: ${avoided}% avoided`,
    );
  }
  console.log(`Wrong answers: ${wrong}`);
} finally {
  store.close();
  await rm(directory, { recursive: true });
}
