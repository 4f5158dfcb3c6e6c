// What the commands that print some of their records share.
import { isatty } from 'node:tty';
import type { ByteSlices } from '../hashing/byte-slices.js';
import { NO_MATCH, SUCCESS } from './command.js';
import { formatCount } from './format.js';
import type { Batch } from './input/batch.js';
import { SliceList } from './input/slice-list.js';
import { complain, STDERR, STDOUT, write } from './io.js';

/** Gives 1 or 0 for each key of a batch. */
export type Answerer = (batch: Batch) => Uint8Array | Promise<Uint8Array>;

/** Prints something else than the records. False if the reader has gone. */
export type Printer = (batch: Batch, answers: Uint8Array) => boolean;

/** Batches, and the number of records that were left out of them for having no key. */
export type Batches = (Iterable<Batch> | AsyncIterable<Batch>) & { readonly skipped: number };

/** Which records are selected, and what becomes of them. */
export interface Rule {
  /** Those whose answer is 0, in place of those whose answer is 1. */
  readonly invert?: boolean;
  /** Only their number is printed. */
  readonly count?: boolean;
  /** Records with no key are not selected, as they otherwise are. */
  readonly dropsKeyless?: boolean;
  readonly printer?: Printer;
}

/** Prints slices in one write. They are first moved together, a run at a time, which spoils their buffer. */
function printSlices({ bytes, bounds, length: count }: ByteSlices): boolean {
  let length = 0;
  for (let index = 0; index < count; ) {
    const start = bounds[2 * index++];
    while (index < count && bounds[2 * index] === bounds[2 * index - 1]) index++;
    bytes.copyWithin(length, start, bounds[2 * index - 1]);
    length += bounds[2 * index - 1] - start;
  }
  return write(STDOUT, bytes.subarray(0, length));
}

/** Prints or counts the records of an input that have one answer. */
export class Selection<Source extends Batches = Batches> {
  readonly input: Source;
  readonly #rule: Rule;
  readonly #chosen = new SliceList();
  #read = 0;
  #selected = 0;
  #isCutShort = false;

  constructor(input: Source, rule: Rule) {
    this.input = input;
    this.#rule = rule;
  }

  /** That of grep. */
  get exitCode(): number {
    return this.#selected > 0 ? SUCCESS : NO_MATCH;
  }

  /** Reads the input, and prints as it goes. False if the reader of the output has gone. */
  async print(answer: Answerer): Promise<boolean> {
    const { count, printer } = this.#rule;
    for await (const batch of this.input as Batches) {
      const answers = await answer(batch);
      const chosen = this.#choose(batch, answers);
      this.#read += batch.records.length + batch.keyless.length;
      this.#selected += chosen.length;
      if (count) continue;
      this.#isCutShort = !(
        printer?.(batch, answers) ??
        (write(STDOUT, batch.preamble ?? '') && printSlices(chosen))
      );
      if (this.#isCutShort) return false;
    }
    return !count || write(STDOUT, `${this.#selected}\n`);
  }

  /** Tells a person at a terminal what became of the records, if all were read. */
  summarize(): void {
    if (this.#isCutShort || !isatty(STDERR)) return;
    const { count, printer, invert } = this.#rule;
    const read = this.#read + this.input.skipped;
    const kept = printer && !invert ? this.#read : this.#selected;
    const records = `${formatCount(read)} ${read === 1 ? 'record' : 'records'}`;
    complain(
      `${records} read, ${formatCount(kept)} ${count ? 'counted' : 'printed'}, ${formatCount(read - kept)} dropped`,
    );
  }

  /** The selected records, in their order. */
  #choose({ records, keyless }: Batch, answers: Uint8Array): ByteSlices {
    const chosen = this.#chosen;
    const { bounds } = records;
    const wanted = this.#rule.invert ? 0 : 1;
    const keylessEnd = this.#rule.dropsKeyless ? 0 : 2 * keyless.length;
    let next = 0;
    for (let index = 0; index < records.length; index++) {
      if (answers[index] !== wanted) continue;
      for (; next < keylessEnd && keyless.bounds[next] < bounds[2 * index]; next += 2) {
        chosen.push(keyless.bounds[next], keyless.bounds[next + 1]);
      }
      chosen.push(bounds[2 * index], bounds[2 * index + 1]);
    }
    for (; next < keylessEnd; next += 2) chosen.push(keyless.bounds[next], keyless.bounds[next + 1]);
    return chosen.take(records.bytes);
  }
}
