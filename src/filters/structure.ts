import type { FilterStats } from '../filter.js';
import { answers } from '../kernel/scratch.js';

/** The figures of `FilterStats` that depend on what a filter holds. */
export type Measurements = Pick<FilterStats, 'count' | 'fillRatio' | 'estimatedErrorRate'>;

/**
 * A filter's algorithm, which sees only hashes: a `slot` is the place of one in the scratch `hashes`.
 * Keys, batches, options and storage are handled once, around it.
 */
export abstract class Structure {
  /** What must be stored beside the tables to make this structure again. */
  abstract parameters(): number[];
  /** The live tables, in stored order. */
  abstract tables(): Uint8Array[];
  abstract has(slot: number): boolean;
  abstract measure(): Measurements;
  /** Whether the structure is past its capacity, in constant time. */
  abstract isSaturated(): boolean;

  /** Rebuilds what is not stored, once the tables are filled in. False if they are inconsistent. */
  restore(): boolean {
    return true;
  }

  /** `has` for the current chunk, into `answers`. */
  hasMany(count: number): void {
    for (let index = 0; index < count; index++) answers[index] = +this.has(2 * index);
  }
}

/** A structure that takes new hashes. */
export abstract class MutableStructure extends Structure {
  /** Adds a hash, or throws and changes nothing. True if it was definitely absent. */
  abstract insert(slot: number): boolean;
  abstract clear(): void;

  /** `insert` for the current chunk. */
  insertMany(count: number): void {
    for (let index = 0; index < count; index++) this.insert(2 * index);
  }
}
