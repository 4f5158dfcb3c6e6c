// Keys can be compared only if they were made in the same way. This module notices keys that were not.
import { warn } from '../io.js';

/** Remembers the columns and hex length of a command's first keys. In `match`, the list and the records share one. */
export class KeyShape {
  #first: { names: string; fileName: string } | undefined;
  #hexLength = 0;
  #hasWarnedOfHex = false;

  /**
   * Throws if a file's columns differ from the first file's. A whole-row key has its parts in the order of the header.
   */
  checkColumns(names: string, fileName: string): void {
    this.#first ??= { names, fileName };
    if (this.#first.names !== names) {
      throw new Error(
        `${fileName} has other columns than ${this.#first.fileName}, or has them in another order, so their whole rows cannot be compared. Name each column of the key with --column`,
      );
    }
  }

  /** Warns once if a hex key differs in length from the first, as when digests are of two kinds or zeros were lost. */
  checkHexLength(digits: number, index: number, placeOf: (index: number) => string): void {
    this.#hexLength ||= digits;
    if (digits === this.#hexLength || this.#hasWarnedOfHex) return;
    this.#hasWarnedOfHex = true;
    warn(
      `${placeOf(index)}: a --hex key of ${digits} digits, where the first has ${this.#hexLength}. Digests of different lengths never match each other`,
    );
  }
}
