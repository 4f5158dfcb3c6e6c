import type { Clock } from './clock.js';

/** When work that is started unasked may next be. After each failure in a row, it is left for twice as long. */
export class Backoff {
  readonly #clock: Clock;
  readonly #first: number;
  readonly #longest: number;
  #delay: number;
  #dueAt = Number.NEGATIVE_INFINITY;

  /** In milliseconds. The defaults are for work that reads a whole store. */
  constructor(clock: Clock, first = 500, longest = 30000) {
    this.#clock = clock;
    this.#first = first;
    this.#longest = longest;
    this.#delay = first;
  }

  /** Whether the work may start now. If so, it may not start again until it has succeeded or failed. */
  begin(): boolean {
    if (this.#clock.monotonic() < this.#dueAt) return false;
    this.#dueAt = Number.POSITIVE_INFINITY;
    return true;
  }

  succeeded(): void {
    this.#delay = this.#first;
    this.#dueAt = Number.NEGATIVE_INFINITY;
  }

  /** A failure that does not `count` was no fault of the store's, and makes no later wait longer. */
  failed(count = true): void {
    this.#dueAt = this.#clock.monotonic() + this.#delay;
    if (count) this.#delay = Math.min(2 * this.#delay, this.#longest);
  }
}
