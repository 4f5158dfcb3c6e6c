import { checkInteger, checkOptions } from '../core/arguments.js';
import { checkRequest } from '../core/limits.js';
import { allKinds } from './any-filter.js';
import { type Kind, planBlueprint } from './common/descriptor.js';
import type { QuotientOptions } from './quotient/quotient-filter.js';

/** What one kind of filter would take for a request, and what it can do. */
export interface FilterComparison {
  /** As in a filter's `kind`, such as `'bloom'`. */
  kind: string;
  /** The name of the class to import. */
  className: string;
  /** The table that the class allocates, with its other options left out. A ribbon's keys move its size a little. */
  byteLength: number;
  /** That size over the capacity. */
  bitsPerKey: number;
  /** Takes keys after it is made. */
  canAdd: boolean;
  /** Has `delete`. */
  canDelete: boolean;
  /** Can go past its first capacity and keep its error rate. */
  canGrow: boolean;
  /** Has `union`. */
  canMerge: boolean;
  /** Forgets keys after a time. */
  canExpire: boolean;
  /** Has the `shared` option, for threads. */
  canShare: boolean;
}

function describe(kind: Kind, capacity: number, errorRate: number, maxCapacity: number): FilterComparison {
  // An expiring filter needs a ttl, on which its size does not depend.
  const options = { seed: 0, ttl: 1, maxCapacity };
  const byteLength = kind.byteLength(planBlueprint(kind, capacity, errorRate, options));
  const { abilities } = kind;
  return {
    kind: kind.name,
    className: kind.className,
    byteLength,
    bitsPerKey: (8 * byteLength) / capacity,
    canAdd: abilities.includes('add'),
    canDelete: abilities.includes('delete'),
    canGrow: abilities.includes('grow'),
    canMerge: abilities.includes('merge'),
    canExpire: abilities.includes('expire'),
    canShare: !!kind.runtimeOptions?.includes('shared'),
  };
}

/**
 * The size and abilities of each kind of filter for `capacity` keys at `errorRate`, without allocating any.
 * A kind that cannot meet the request is left out. If none can, it throws the `RangeError` that says why.
 * `maxCapacity` is the option of `QuotientFilter`, which takes more bits a key if it has room to grow.
 */
export function compareFilters(
  capacity: number,
  errorRate: number,
  options: Pick<QuotientOptions, 'maxCapacity'> = {},
): FilterComparison[] {
  checkRequest(capacity, errorRate);
  checkOptions(options, ['maxCapacity']);
  const { maxCapacity = capacity } = options;
  checkInteger('maxCapacity', maxCapacity, capacity);
  const refusals: unknown[] = [];
  const rows = allKinds().flatMap((kind) => {
    try {
      return describe(kind, capacity, errorRate, maxCapacity);
    } catch (refusal) {
      if (!(refusal instanceof RangeError)) throw refusal;
      refusals.push(refusal);
      return [];
    }
  });
  if (rows.length === 0) throw refusals[0];
  return rows;
}
