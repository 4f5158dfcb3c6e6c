// An immutable run of sorted entries on disk: blocks of data, an index of the blocks, and a filter of the keys.
import { closeSync, openSync, readFileSync, readSync, writeFileSync } from 'node:fs';
import { BloomFilter } from 'might-contain';
import { loadFilter, saveFilter } from 'might-contain/node';

const BLOCK_ENTRIES = 32;
const ERROR_RATE = 0.01;

export class SortedTable {
  /** The number of blocks read from disk. */
  reads = 0;
  #descriptor;
  #index;

  constructor(path, filter) {
    this.filter = filter;
    this.#descriptor = openSync(`${path}.data`, 'r');
    this.#index = JSON.parse(readFileSync(`${path}.index`, 'utf8'));
  }

  /** Writes the entries of a Map, and opens the result. */
  static async write(path, entries) {
    const sorted = [...entries].sort(([left], [right]) => (left < right ? -1 : 1));
    const blocks = [];
    const index = [];
    for (let at = 0, start = 0; at < sorted.length; at += BLOCK_ENTRIES) {
      const block = Buffer.from(JSON.stringify(sorted.slice(at, at + BLOCK_ENTRIES)));
      blocks.push(block);
      index.push({ firstKey: sorted[at][0], start, length: block.length });
      start += block.length;
    }
    writeFileSync(`${path}.data`, Buffer.concat(blocks));
    writeFileSync(`${path}.index`, JSON.stringify(index));
    // Deleted keys go in too: a read that skipped their tombstone would find an older value.
    await saveFilter(`${path}.filter`, BloomFilter.from(entries.keys(), ERROR_RATE));
    return SortedTable.open(path);
  }

  static async open(path) {
    return new SortedTable(path, await loadFilter(`${path}.filter`));
  }

  /** The key's value, `null` for a tombstone, or `undefined`. It costs a disk read. */
  read(key) {
    let low = 0;
    for (let high = this.#index.length; high - low > 1; ) {
      const middle = (low + high) >> 1;
      if (this.#index[middle].firstKey <= key) low = middle;
      else high = middle;
    }
    const { start, length } = this.#index[low];
    const block = Buffer.allocUnsafe(length);
    readSync(this.#descriptor, block, 0, length, start);
    this.reads++;
    return JSON.parse(block.toString()).find((entry) => entry[0] === key)?.[1];
  }

  close() {
    closeSync(this.#descriptor);
  }
}
