import { closeSync, openSync, readFileSync, readSync, type Stats, statSync } from 'node:fs';
import { CorruptFilterError, IncompatibleFiltersError } from '../core/errors.js';
import { optionsForHasher } from '../core/hashers/by-name.js';
import { DEFAULT_ERROR_RATE } from '../core/limits.js';
import { describeFilter, type FilterDescription } from '../core/stored/describe.js';
import { MAX_HEADER_BYTES } from '../core/stored/header.js';
import type { Hasher, ReadonlyMembershipFilter } from '../core/types.js';
import { loadFilter, saveFilter } from '../files/save-and-load.js';
import { type AnyFilter, allKinds, filterFromBytes } from '../filters/any-filter.js';
import type { Ability, Kind } from '../filters/common/descriptor.js';
import type { Structure } from '../filters/common/structure.js';
import { compareFilters } from '../filters/compare.js';
import type { Options } from './command.js';

/** A filter, with its path and the description stored in its file. */
export interface FilterFile {
  readonly path: string;
  readonly filter: ReadonlyMembershipFilter;
  readonly description: FilterDescription;
}

/** Throws if `path` is missing or is a directory. */
export function checkNotDirectory(path: string): Stats {
  const stats = statSync(path);
  if (stats.isDirectory()) throw new Error(`${path} is a directory. Give the file of a filter`);
  return stats;
}

/** Reads enough of the start of a file to hold any header. */
export function startOf(path: string): Buffer {
  const descriptor = openSync(path, 'r');
  try {
    const bytes = Buffer.allocUnsafe(MAX_HEADER_BYTES);
    return bytes.subarray(0, readSync(descriptor, bytes));
  } finally {
    closeSync(descriptor);
  }
}

/** Whether a file that starts with these bytes is a paged one. */
export function isPaged(start: Buffer): boolean {
  return start.toString('latin1', 0, 4) === 'MCPF';
}

/** Whether a file that starts with these bytes is a filter of this package. */
export function isOurs(start: Buffer): boolean {
  return start.toString('latin1', 0, 4) === 'MCFL' || isPaged(start);
}

/**
 * Calls `open` with the built-in hasher called `name`, which comes from the file's header. Throws for a custom hasher.
 */
export async function withHasher<Opened>(
  path: string,
  name: string,
  open: (options: { hasher?: Hasher }) => Opened | Promise<Opened>,
): Promise<Opened> {
  const options = optionsForHasher(name);
  if (!options) {
    throw new Error(
      `${path} was made with a custom hasher, ${name}. Open it in code, with the hasher option`,
    );
  }
  try {
    return await open(options);
  } catch (error) {
    throw error instanceof IncompatibleFiltersError ? new Error(`${path}: ${error.message}`) : error;
  }
}

/** Loads a filter file. Its hasher must be one of this package's, and must need no secret. */
export async function openFilterFile(path: string): Promise<FilterFile> {
  // A pipe can be read only once.
  const isFile = checkNotDirectory(path).isFile();
  const bytes = isFile ? startOf(path) : readFileSync(path);
  if (isPaged(bytes)) {
    const limit = isFile
      ? 'cannot be changed. Build it again from all the keys'
      : 'cannot be read from a pipe';
    throw new Error(`${path} is a paged filter, which ${limit}`);
  }
  if (bytes.toString('latin1', 0, 4) === 'MCDS')
    throw new Error(`${path} is a state of dedupe. To give it more keys, run dedupe with it`);
  try {
    const description = describeFilter(bytes);
    const filter = await withHasher(path, description.hasher, (options) =>
      isFile ? loadFilter(path, options) : filterFromBytes(bytes, options),
    );
    return { path, filter, description };
  } catch (error) {
    if (!(error instanceof CorruptFilterError) || error.message.startsWith(`${path}: `)) throw error;
    const advice = isOurs(bytes) ? '' : ". If it is another system's, pass --format";
    throw new Error(`${path}: ${error.message}${advice}`);
  }
}

/** Replaces a file atomically. */
export async function saveFilterFile(
  path: string,
  filter: ReadonlyMembershipFilter,
  metadata: unknown,
): Promise<FilterFile> {
  await saveFilter(path, filter, { metadata });
  return { path, filter, description: describeFilter(startOf(path)) };
}

/** The value of `-o`. */
export function outputPath(command: string, { output }: Options): string {
  if (!output || output === '-') throw new Error(`${command} needs a file to write to: add -o <file>`);
  return output;
}

/**
 * The kinds that can be built from a list. That leaves out an expiring kind, which would forget the list, and any kind
 * that `compareFilters` cannot size, which needs more than keys.
 */
export function buildableKinds(): Map<string, Kind<Structure, AnyFilter>> {
  const sized = compareFilters(1, DEFAULT_ERROR_RATE).filter(({ canExpire }) => !canExpire);
  const kinds = allKinds().filter(({ name }) => sized.some(({ kind }) => kind === name));
  return new Map(kinds.map((kind) => [kind.name, kind]));
}

/** Whether the kind of a filter has an ability. */
export function can(filter: { readonly kind: string }, ability: Ability): boolean {
  return allKinds().some(({ name, abilities }) => name === filter.kind && abilities.includes(ability));
}
