import type { Measurements } from '../filter.js';

/**
 * A filter's algorithm, which sees only hashes: those of the current chunk, in the scratch `hashes`.
 * Keys, batches, options and storage are handled once, around it. Each structure has its own loops over a
 * chunk, because a shared loop could not inline the probes of more than a few kinds.
 */
export interface Structure {
  /** What must be stored beside the tables to make this structure again. */
  parameters(): number[];
  /** The live tables, in stored order. */
  tables(): Uint8Array[];
  /** Looks the current chunk up, into `answers`. */
  hasMany(count: number): void;
  measure(): Measurements;
  /** Whether the structure is past its capacity, in constant time. */
  isSaturated(): boolean;
  /** Rebuilds what is not stored, once the tables are filled in. False if they are inconsistent. */
  restore(): boolean;
}

/** A structure that takes new hashes. */
export interface MutableStructure extends Structure {
  /** Adds the current chunk. If it throws, the hashes before the one that failed stay added. */
  insertMany(count: number): void;
  clear(): void;
}
