// The read path of a log-structured merge tree. It has no write-ahead log and no compaction.
import { join } from 'node:path';
import { SortedTable } from './sorted-table.mjs';

const MEMTABLE_ENTRIES = 10_000;
const TOMBSTONE = null;

export class LsmStore {
  /** Newest first. */
  tables = [];
  #memtable = new Map();
  #directory;

  constructor(directory) {
    this.#directory = directory;
  }

  /** Await each write before the next. */
  async put(key, value) {
    this.#memtable.set(key, value);
    if (this.#memtable.size < MEMTABLE_ENTRIES) return;
    const path = join(this.#directory, `table-${this.tables.length}`);
    this.tables.unshift(await SortedTable.write(path, this.#memtable));
    this.#memtable = new Map();
  }

  delete(key) {
    return this.put(key, TOMBSTONE);
  }

  get(key, { useFilters = true } = {}) {
    let value = this.#memtable.get(key);
    for (const table of this.tables) {
      if (value !== undefined) break;
      if (!useFilters || table.filter.mightContain(key)) value = table.read(key);
    }
    return value === TOMBSTONE ? undefined : value;
  }

  close() {
    for (const table of this.tables) table.close();
  }
}
