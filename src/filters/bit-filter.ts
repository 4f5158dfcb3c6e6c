// What BloomFilter and BlockedBloomFilter share: one bit table, which can be merged and used from many threads.
import { wrongType } from '../arguments.js';
import type { Header } from '../codec/header.js';
import type { FilterOptions, OpenOptions, SaturationOptions } from '../filter.js';
import { type BitTable, COUNT_BYTES, wordsOf } from '../tables/bit-table.js';
import { frameOf, MutableFilter, mergeableParts, PARTS } from './base.js';
import type { Blueprint, Kind, Parts, RuntimeOptions } from './kind.js';
import { storedKind, wrapStored } from './open.js';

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

/** A kind whose structure is one bit table, which can be put on memory that threads share. */
export interface BitKind<Table extends BitTable, Filter> extends Kind<Table, Filter> {
  create(blueprint: Blueprint, options: RuntimeOptions, buffer?: SharedArrayBuffer): Table;
}

/** Opens a handle from `share()` on the same memory. */
export function attachFilter<Table extends BitTable, Filter>(
  kind: BitKind<Table, Filter>,
  handle: SharedFilterHandle,
  options: OpenOptions & SaturationOptions = {},
): Filter {
  const header = handle?.header;
  if (!header || !(handle.buffer instanceof SharedArrayBuffer))
    throw wrongType('handle', 'from share()', handle);
  storedKind([kind], header, handle.buffer.byteLength - COUNT_BYTES);
  return wrapStored(kind, kind.create(header, options, handle.buffer), header, options);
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
    const parts = this[PARTS]() as Parts<BitTable>;
    const { sharedCount } = parts.structure;
    if (!sharedCount) throw new TypeError('share() needs a filter made with { shared: true }');
    return { header: frameOf(parts).header, buffer: sharedCount.buffer as SharedArrayBuffer };
  }

  #merge(other: this, onlyCommon: boolean): this {
    const parts = this[PARTS]() as Parts<BitTable>;
    const { structure } = mergeableParts(parts, other, (side) => side.parameters().join(' x '));
    const theirs = wordsOf(structure.bytes);
    const merged = parts.copy((table) => {
      const words = wordsOf(table);
      for (let at = 0; at < words.length; at++) {
        words[at] = onlyCommon ? words[at] & theirs[at] : words[at] | theirs[at];
      }
    });
    return parts.kind.wrap(merged) as this;
  }
}
