// Keys can be compared only if they are made alike. This notices those that are not.
import { warn } from '../io.js';

/** What the first keys of a command were like. The list and the records of `match` share one. */
export class KeyShape {
  #first: { names: string; fileName: string } | undefined;
  #hexLength = 0;
  #hasWarnedOfHex = false;

  /** For a key that is a whole row, whose parts are in the order of the header. */
  checkColumns(names: string, fileName: string): void {
    this.#first ??= { names, fileName };
    if (this.#first.names !== names) {
      throw new Error(
        `${fileName} has other columns than ${this.#first.fileName}, or has them in another order, so their whole rows cannot be compared. Name each column of the key with --column`,
      );
    }
  }

  /** Lengths differ for digests of two kinds, or where zeros were lost. */
  checkHexLength(digits: number, index: number, placeOf: (index: number) => string): void {
    this.#hexLength ||= digits;
    if (digits === this.#hexLength || this.#hasWarnedOfHex) return;
    this.#hasWarnedOfHex = true;
    warn(
      `${placeOf(index)}: a --hex key of ${digits} digits, where the first has ${this.#hexLength}. Digests of different lengths never match each other`,
    );
  }
}
