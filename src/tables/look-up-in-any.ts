import { CHUNK_KEYS } from '../kernel/layout.js';
import { answers } from '../kernel/scratch.js';
import type { BitTable } from './bit-table.js';

let foundSoFar: Uint8Array | undefined;

/** Looks the current chunk up in several tables, and writes to `answers` whether any has each key. */
export function lookUpInAny(tables: readonly BitTable[], count: number): void {
  foundSoFar ??= new Uint8Array(CHUNK_KEYS);
  const found = foundSoFar.fill(0, 0, count);
  for (const table of tables) {
    table.hasMany(count);
    for (let index = 0; index < count; index++) found[index] |= answers[index];
  }
  answers.set(found.subarray(0, count));
}
