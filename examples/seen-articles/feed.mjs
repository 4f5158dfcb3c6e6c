// A feed that never shows a reader the same article twice. Each reader's history is one small filter in a
// file of fixed-size records, as it could be in a column of a database.
import { closeSync, openSync, readSync, writeSync } from 'node:fs';
import { BloomFilter } from 'might-contain';

/** Past this many articles a reader still sees no repeats, but misses more and more new ones. */
export const HISTORY = 100;
export const ERROR_RATE = 0.01;

export class Feed {
  #descriptor;
  #record = new BloomFilter(HISTORY, ERROR_RATE).toBytes();

  /** Starts a new file, with an empty history for readers 0 to `readers - 1`. */
  constructor(path, readers) {
    this.#descriptor = openSync(path, 'w+');
    // With one seed for all, readers of the same articles would all miss the same ones.
    for (let reader = 0; reader < readers; reader++) {
      this.#save(reader, new BloomFilter(HISTORY, ERROR_RATE, { seed: reader }));
    }
  }

  /** The first `size` of the ranked article ids that the reader has not been shown. */
  nextPage(reader, ranked, size) {
    const seen = this.history(reader);
    const page = [];
    for (const article of ranked) {
      // `add` is true only for a key that was definitely absent.
      if (seen.add(article) && page.push(article) === size) break;
    }
    this.#save(reader, seen);
    return page;
  }

  history(reader) {
    const record = this.#record;
    readSync(this.#descriptor, record, 0, record.length, reader * record.length);
    return BloomFilter.fromBytes(record);
  }

  close() {
    closeSync(this.#descriptor);
  }

  #save(reader, filter) {
    const record = filter.toBytes();
    writeSync(this.#descriptor, record, 0, record.length, reader * record.length);
  }
}
