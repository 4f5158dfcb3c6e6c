// Hashes keys that have values. A filter can let two keys share a hash; a map cannot, if their values differ.

import { DistinctHashes } from '../../core/hashing/distinct-hashes.js';
import { type Hashing, hashingLike } from '../../core/hashing/hashing.js';
import { show } from '../../core/keys/keys.js';
import type { Key } from '../../core/types.js';

/** A sound hash fails one seed with a chance of n²/2^65, so one that fails this many ignores its seed. */
const MAX_SEEDS = 8;

/** Distinct hashes with values, in parts and in ascending order: a hash's low and high words, then its value. */
export type Entries = readonly Int32Array[];

/** The words of one of those. */
export const ENTRY_WORDS = 3;

/** A hash that was given two values. */
interface Conflict {
  readonly low: number;
  readonly high: number;
  readonly values: readonly [number, number];
}

/** Keys that each have a value under 2^32. */
export interface KeyedValues {
  /** Whether `hashInto` and `pairs` may be called again, with the same result. */
  readonly repeatable: boolean;
  hashInto(entries: DistinctHashes, hashing: Hashing): void;
  pairs(): Iterable<readonly [Key, number]>;
  /** What is wrong with a key that has both of these values, as in "The key 'a' …". */
  describe(values: Conflict['values']): string;
}

/** Visits the entries in order. */
export function forEachEntry(
  entries: Entries,
  visit: (low: number, high: number, value: number) => void,
): void {
  for (const part of entries) {
    for (let at = 0; at < part.length; at += ENTRY_WORDS) visit(part[at], part[at + 1], part[at + 2]);
  }
}

function findConflict(entries: Entries): Conflict | undefined {
  // The entry before, which may be in the part before.
  let before: Int32Array = new Int32Array(0);
  let from = 0;
  for (const part of entries) {
    for (let at = 0; at < part.length; at += ENTRY_WORDS) {
      if (before.length > 0 && part[at] === before[from] && part[at + 1] === before[from + 1])
        return { low: part[at], high: part[at + 1], values: [before[from + 2] >>> 0, part[at + 2] >>> 0] };
      before = part;
      from = at;
    }
  }
  return undefined;
}

/** Whether an iterable is an array, a `Set`, a `Map` or their like. Others may give their items only once. */
export function isCollection(iterable: Iterable<unknown>): boolean {
  const { length, size } = iterable as { length?: unknown; size?: unknown };
  return typeof (length ?? size) === 'number' && !('next' in iterable);
}

/** For each of a conflict's values, a key that has it and the hash. */
function findKeys(source: KeyedValues, hashing: Hashing, { low, high, values }: Conflict): Key[] {
  const found = new Map<number, Key>();
  for (const [key, value] of source.pairs()) {
    const hash = hashing.hash(key);
    if (hash[0] !== low || hash[1] !== high || !values.includes(value)) continue;
    if (found.set(value, key).size === 2) break;
  }
  return [...found.values()];
}

function shareHash(hashing: Hashing, keys: Key[]): boolean {
  const [one, other] = keys.map((key) => hashing.hash(key).subarray(0, 2).join());
  return one === other;
}

function refusal(problem: string, keys: Key[]): RangeError {
  if (keys.length < 2) {
    return new RangeError(
      `A key ${problem}, or two keys have one hash. Pass an array to name it, or another seed`,
    );
  }
  const [one, other] = keys.map(show);
  const alias = one === other ? '' : ` (no seed tells it from ${other})`;
  return new RangeError(`The key ${one} ${problem}${alias}`);
}

/**
 * The distinct entries of `source`, under the first seed from that of `wanted` on at which no hash has two values.
 * Throws a `RangeError` if a key has two.
 */
export function collect(source: KeyedValues, wanted: Hashing): { entries: Entries; hashing: Hashing } {
  let hashing = wanted;
  for (let seeds = 1; ; ) {
    const distinct = new DistinctHashes(ENTRY_WORDS);
    source.hashInto(distinct, hashing);
    const entries = distinct.sorted();
    const conflict = findConflict(entries);
    if (!conflict) return { entries, hashing };
    const keys = source.repeatable ? findKeys(source, hashing, conflict) : [];
    // Only the two keys are hashed to pass over a seed, so a key that has two values is refused at once.
    do {
      if (keys.length < 2 || seeds++ === MAX_SEEDS) throw refusal(source.describe(conflict.values), keys);
      hashing = hashingLike(
        { ...wanted, hasherName: wanted.name, seed: (hashing.seed + 1) % 2 ** 53 },
        wanted.hasher,
      );
    } while (shareHash(hashing, keys));
  }
}
