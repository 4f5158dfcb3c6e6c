// What BloomFilter and BlockedBloomFilter share: one bit table, which can be merged and used from many threads.
import { wrongType } from '../arguments.js';
import type { Header } from '../codec/header.js';
import { IncompatibleFiltersError } from '../errors.js';
import type { FilterOptions, OpenOptions, SaturationOptions } from '../filter.js';
import { allocateShared, type BitTable, sharedTable, wordsOf } from '../tables/bit-table.js';
import { frameOf, MutableFilter, mergeableParts, PARTS } from './base.js';
import { type Blueprint, type Kind, Parts, type RuntimeOptions } from './kind.js';
import { storedHashing } from './open.js';
import { MutableStructure } from './structure.js';

/** The options of `BloomFilter` and `BlockedBloomFilter`. */
export interface BloomOptions extends FilterOptions, SaturationOptions {
  /** Keeps the table in shared memory and writes to it atomically, so that `share()` can hand it to other threads. */
  shared?: boolean;
}

/** What `share()` returns. Pass it through `postMessage` or `workerData` to `attach`; its fields are private. */
export interface SharedFilterHandle {
  /** @internal */
  readonly header: Header;
  /** The memory that the threads share. */
  readonly buffer: SharedArrayBuffer;
}

/** A structure that is one bit table. */
export abstract class BitStructure<Table extends BitTable = BitTable> extends MutableStructure {
  readonly table: Table;
  private readonly saturationBits: number;

  constructor(table: Table, saturationBits: number) {
    super();
    this.table = table;
    this.saturationBits = saturationBits;
  }

  tables(): Uint8Array[] {
    return [this.table.bytes];
  }

  has(slot: number): boolean {
    return this.table.has(slot);
  }

  insert(slot: number): boolean {
    return this.table.insert(slot);
  }

  override hasMany(count: number): void {
    this.table.hasMany(count);
  }

  override insertMany(count: number): void {
    this.table.insertMany(count);
  }

  isSaturated(): boolean {
    return this.table.setBits > this.saturationBits;
  }

  clear(): void {
    this.table.clear();
  }

  override restore(): boolean {
    this.table.recount();
    return true;
  }
}

/** A kind whose structure can be put on a table in shared memory. */
export interface BitKind<S extends BitStructure, Filter> extends Kind<S, Filter> {
  create(blueprint: Blueprint, options: RuntimeOptions, sharedBytes?: Uint8Array): S;
}

/** A new table in shared memory, if the options ask for one. */
export function sharedIfAsked({ shared }: RuntimeOptions, byteLength: number): Uint8Array | undefined {
  return shared ? allocateShared(byteLength) : undefined;
}

/** Opens a handle from `share()` on the same memory. */
export function attachFilter<S extends BitStructure, Filter>(
  kind: BitKind<S, Filter>,
  handle: SharedFilterHandle,
  options: OpenOptions & SaturationOptions = {},
): Filter {
  const header = handle?.header;
  if (!header || !(handle.buffer instanceof SharedArrayBuffer))
    throw wrongType('handle', 'from share()', handle);
  const bytes = sharedTable(handle.buffer);
  if (header.kind !== kind.name || kind.byteLength(header) !== bytes.length) {
    throw new IncompatibleFiltersError(
      `The handle is of a ${header.kind} filter, not of this ${kind.className}`,
    );
  }
  const hashing = storedHashing(kind, header, options);
  return kind.wrap(new Parts(kind, kind.create(header, options, bytes), header, hashing, options));
}

/** The methods of the filters that are one bit table. */
export abstract class BitFilter extends MutableFilter {
  /** A new filter with the keys of both, as if they had been added to one. Both need the same size, seed and hasher. */
  union(other: this): this {
    return this.#merge(other, false);
  }

  /**
   * A new filter that has every key that both have. It errs more often than one built from only those
   * keys, though no more than either filter. Both need the same size, seed and hasher.
   */
  intersection(other: this): this {
    return this.#merge(other, true);
  }

  /** A handle with which `attach` opens this same filter in another thread. Needs the `shared` option. */
  share(): SharedFilterHandle {
    const parts = this[PARTS]() as Parts<BitStructure>;
    const { shared, bytes } = parts.structure.table;
    if (!shared) throw new TypeError('Only a filter made with { shared: true } can be shared');
    return { header: frameOf(parts).header, buffer: bytes.buffer as SharedArrayBuffer };
  }

  #merge(other: this, onlyCommon: boolean): this {
    const parts = this[PARTS]() as Parts<BitStructure>;
    const { structure } = mergeableParts(parts, other, (side) => side.parameters().join(' x '));
    const theirs = wordsOf(structure.table.bytes);
    const merged = parts.copy((table) => {
      const words = wordsOf(table);
      for (let at = 0; at < words.length; at++) {
        words[at] = onlyCommon ? words[at] & theirs[at] : words[at] | theirs[at];
      }
    });
    return parts.kind.wrap(merged) as this;
  }
}
