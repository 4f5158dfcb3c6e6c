// Warnings for a query whose answers are right, but are likely not what was wanted.
import type { Key, Keys } from '../filter.js';
import type { KeyType } from '../formats/index.js';
import type { Options } from './command.js';
import { formatCount, formatPercent } from './format.js';
import type { Batch } from './input/batch.js';
import { textAt } from './input/slice-list.js';
import { warn } from './io.js';

/** Any filter that can be queried. */
export interface Queryable {
  readonly kind?: string;
  mightContainMany(keys: Keys): Uint8Array | Promise<Uint8Array>;
  stats?(): { estimatedErrorRate: number };
}

const HEX = /^(?:0x)?((?:[\da-f]{2}){1,64})$/i;

/** Absent keys are tried the other way until there have been so many, which takes about a tenth of a second. */
const MOST_RETRIES = 100000;

/** Another system's filter does not know its rate, so that is measured with this many keys. */
const RATE_TRIALS = 10000;

/** Held-back records are mentioned from this many expected on. */
const NOTABLE_LOSS = 0.1;

function countOnes(answers: Uint8Array): number {
  let total = 0;
  for (let index = 0; index < answers.length; index++) total += answers[index];
  return total;
}

/** Whether so many matches are four standard deviations over what false positives would give. */
function isBeyondChance(matches: number, trials: number, rate: number): boolean {
  return matches > trials * rate + 4 * Math.sqrt(trials * rate);
}

/** Watches the answers of a query. */
export class Doubts {
  readonly #filter: Queryable;
  readonly #numberType: KeyType | undefined;
  readonly #options: Options;
  #rate: number | undefined;
  #present = 0;
  #absent = 0;
  /** The absent keys that are hex, and those of them that match if read the other way. */
  #retried = 0;
  #foundOtherwise = 0;

  constructor(filter: Queryable, numberType: KeyType | undefined, options: Options) {
    this.#filter = filter;
    this.#numberType = numberType;
    this.#options = options;
  }

  /** A filter does not record whether it was built with `--hex`, so absent keys are also tried the other way. */
  async see({ parts, widths }: Batch, answers: Uint8Array): Promise<void> {
    const isDue = this.#absent < MOST_RETRIES && !this.#numberType && widths.length === 0;
    const present = countOnes(answers);
    this.#present += present;
    this.#absent += answers.length - present;
    if (!isDue) return;
    const others: Key[] = [];
    for (let index = answers.indexOf(0); index >= 0; index = answers.indexOf(0, index + 1)) {
      // Most other text fails at once, with no string made.
      if (!HEX.test(String.fromCharCode(parts.bytes[parts.bounds[2 * index]], 48))) continue;
      const text = textAt(parts, index);
      const digits = HEX.exec(text)?.[1];
      if (digits) others.push(this.#options.hex ? text : Buffer.from(digits, 'hex'));
    }
    this.#retried += others.length;
    if (others.length > 0) this.#foundOtherwise += countOnes(await this.#filter.mightContainMany(others));
  }

  async report(): Promise<void> {
    const { hex, invert } = this.#options;
    // Of a key that it was not built for, an exact set may say anything.
    if (this.#filter.kind === 'exact') return;
    if (
      this.#foundOtherwise > 0 &&
      isBeyondChance(this.#foundOtherwise, this.#retried, await this.#errorRate())
    ) {
      const [as, built, remedy] = hex ? ['text', 'without', 'Leave out'] : ['bytes', 'with', 'Pass'];
      warn(
        `the filter has ${formatCount(this.#foundOtherwise)} of the absent keys as ${as}, so it may have been built ${built} --hex. ${remedy} --hex`,
      );
    }
    if (!invert || this.#present === 0) return;
    const rate = await this.#errorRate();
    // A full filter says "maybe" of everything, and any of that may be absent.
    const heldBack = rate < 1 ? Math.min(this.#present, (this.#absent * rate) / (1 - rate)) : this.#present;
    if (heldBack < NOTABLE_LOSS) return;
    const records = heldBack < 1.5 ? 'an absent record' : `about ${formatCount(heldBack)} absent records`;
    warn(
      `at its error rate of ${formatPercent(rate)}, the filter may have held back ${records}. To get them all, use match -v with the list itself`,
    );
  }

  async #errorRate(): Promise<number> {
    this.#rate ??= this.#filter.stats?.().estimatedErrorRate;
    if (this.#rate !== undefined) return this.#rate;
    const unlikely = (_: unknown, index: number): Key =>
      this.#numberType ? -1234567890 - index : `\0${index}`;
    const answers = await this.#filter.mightContainMany(Array.from({ length: RATE_TRIALS }, unlikely));
    this.#rate = countOnes(answers) / RATE_TRIALS;
    return this.#rate;
  }
}
