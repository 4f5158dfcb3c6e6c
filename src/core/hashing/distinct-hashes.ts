import { sortDistinct } from './sort-distinct.js';

/** Hashes are dealt into piles by their top bits, so that only one pile at a time needs room to be sorted. */
const PILE_BITS = 8;

/** A pile grows by blocks, which double up to this many entries. Their unused ends are then under 1 MB in all. */
const BLOCK_ENTRIES = 512;

/** Up to this many words stay in one pile, since making and sorting a pile costs as much as fifty entries. */
const UNDEALT_WORDS = 16384;

/**
 * A larger pile is handed over in its own blocks. A copy would double the peak, since the allocator does not reuse
 * their memory for it. A smaller one is copied, since its blocks are too short to be worth a call each.
 */
const RECYCLED_WORDS = 4096;

class Pile {
  /** The full blocks, and their words in all. */
  readonly full: Int32Array[] = [];
  fullWords = 0;
  /** The block that takes the next entry, and where. Its length is a multiple of every width. */
  open = new Int32Array(12);
  at = 0;
}

/**
 * Gathers hashes, and gives the distinct ones in ascending order. It drops repeats as it goes, so it holds at most
 * about two copies of each. An entry is `width` words: a hash, low word first, and at 3 a value too.
 */
export class DistinctHashes {
  readonly #width: 2 | 3;
  #piles = [new Pile()];
  /**
   * A pile of more words is rid of its repeats. The piles share this, so if there are none, the first to pass it
   * raises it, and the others are not sorted twice.
   */
  #limit = 2 * BLOCK_ENTRIES;
  #spare = new Int32Array(0);

  constructor(width: 2 | 3 = 2) {
    this.#width = width;
  }

  /** Takes a chunk of hashes. */
  readonly add = (hashes: Int32Array, count: number): void => {
    for (let at = 0; at < 2 * count; at += 2) this.push(hashes[at], hashes[at + 1], hashes[at + 1]);
  };

  /** Takes one entry. `last` is its last word: the value, or if there are none, `high` again. */
  push(low: number, high: number, last: number): void {
    const pile = this.#piles[(high >>> (32 - PILE_BITS)) & (this.#piles.length - 1)];
    const { open, at } = pile;
    open[at] = low;
    open[at + 1] = high;
    open[at + this.#width - 1] = last;
    pile.at = at + this.#width;
    if (pile.at === open.length) this.#extend(pile);
  }

  /**
   * Hands over the entries, in parts, so that no array is near the largest that an engine allows. Entries with one
   * hash and different values all stay.
   */
  sorted(): Int32Array[] {
    return this.#piles.flatMap((pile) => {
      const blocks = [...pile.full, pile.open];
      const words = this.#takeSorted(pile);
      return words.length > RECYCLED_WORDS ? refilled(blocks, words) : words.slice();
    });
  }

  #extend(pile: Pile): void {
    const width = this.#width;
    const words = pile.fullWords + pile.at;
    if (this.#piles.length === 1 && words > UNDEALT_WORDS) {
      const all = this.#takeSorted(pile).slice();
      this.#piles = Array.from({ length: 1 << PILE_BITS }, () => new Pile());
      for (let at = 0; at < all.length; at += width) this.push(all[at], all[at + 1], all[at + width - 1]);
      return;
    }
    const sorts = this.#piles.length > 1 && words > this.#limit;
    const full = sorts ? this.#takeSorted(pile).slice() : pile.open;
    if (sorts) this.#limit = Math.max(this.#limit, 2 * full.length);
    pile.full.push(full);
    pile.fullWords += full.length;
    pile.open = new Int32Array(Math.min(width * BLOCK_ENTRIES, pile.fullWords));
    pile.at = 0;
  }

  /** Empties a pile. The result is valid until the next call. */
  #takeSorted(pile: Pile): Int32Array {
    const length = pile.fullWords + pile.at;
    if (this.#spare.length < 2 * length) this.#spare = new Int32Array(3 * length);
    const words = this.#spare.subarray(0, length);
    joinHashes([...pile.full.splice(0), pile.open.subarray(0, pile.at)], words);
    pile.fullWords = pile.at = 0;
    return sortDistinct(words, this.#width, this.#spare.subarray(length));
  }
}

/** Writes `words` over some blocks, and gives the parts of them that it took. */
function refilled(blocks: Int32Array[], words: Int32Array): Int32Array[] {
  let at = 0;
  return blocks.flatMap((block) => {
    const part = words.subarray(at, at + block.length);
    at += part.length;
    block.set(part);
    return part.length > 0 ? block.subarray(0, part.length) : [];
  });
}

/** The number of entries in some parts. */
export function countHashes(parts: readonly Int32Array[], width = 2): number {
  return parts.reduce((count, part) => count + part.length / width, 0);
}

/** Parts of hashes as one array, which is `words` if that is given. */
export function joinHashes(
  parts: readonly Int32Array[],
  words: Int32Array = new Int32Array(countHashes(parts, 1)),
): Int32Array {
  let at = 0;
  for (const part of parts) {
    words.set(part, at);
    at += part.length;
  }
  return words;
}
