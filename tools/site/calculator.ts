// What the calculator says of a request.
import * as library from 'might-contain';
import {
  compareFilters,
  type FilterComparison,
  FilterFullError,
  type MembershipFilter,
  optimalM,
} from 'might-contain';
import { parseCount, parseRate } from '../../src/cli/values.js';
import { MAX_TABLE_BYTES } from '../../src/core/limits.js';

/** What a user can ask of a filter, by its name in the URL. */
export const NEEDS = {
  delete: 'Delete keys',
  grow: 'Grow past that',
  forget: 'Forget after a time',
  fixed: 'All keys are known at the start',
};

/** The form as it was typed. */
export interface Request {
  keys: string;
  rate: string;
  needs: (keyof typeof NEEDS)[];
}

/** The kinds in the order in which they are recommended, each with its reason. */
const REASONS: Record<string, string> = {
  ribbon: 'It is the smallest, and takes no keys once it is built.',
  bloom: 'It is simple and fast, and never refuses a key.',
  'blocked-bloom': 'It has the fastest batches, and never refuses a key.',
  cuckoo: 'It is the fastest kind that deletes. If keys repeat, use CountingBloomFilter.',
  'scalable-bloom':
    'It grows as keys come, for as long as it can keep its rate. That size is before any growth.',
  quotient: 'It deletes, and can grow to a maxCapacity. That size is before any growth.',
  'counting-bloom': 'It deletes, and never refuses a key.',
  'expiring-bloom': 'Its capacity is the number of distinct keys in any one ttl.',
  'binary-fuse': 'It is small, and takes no keys once it is built.',
};

/** A kind as the code would make it, and whether it does all that is needed. */
export interface Row extends FilterComparison {
  readonly fits: boolean;
  /** The multiple of its capacity that the code lets a quotient filter grow to. */
  readonly growth?: number;
}

/** The kinds for a request, smallest first. */
export interface Advice {
  readonly capacity: number;
  readonly errorRate: number;
  readonly rows: Row[];
  /** Undefined if no kind fits. */
  readonly chosen: Row | undefined;
  readonly reason: string;
}

/** The code offers the first of these that a quotient filter can reach. */
const GROWTHS = [8, 4, 2];

/** A quotient filter grows only if it is given room at the start, which makes it larger than its row says. */
function withRoomToGrow(row: FilterComparison, capacity: number, errorRate: number): Omit<Row, 'fits'> {
  for (const growth of GROWTHS) {
    const rows = compareFilters(capacity, errorRate, { maxCapacity: growth * capacity });
    const roomy = rows.find(({ kind }) => kind === row.kind);
    if (roomy) return { ...roomy, growth };
  }
  return { ...row, canGrow: false };
}

function kindsFor(capacity: number, errorRate: number): FilterComparison[] {
  try {
    return compareFilters(capacity, errorRate);
  } catch (refusal) {
    if (optimalM(capacity, errorRate) / 8 <= MAX_TABLE_BYTES) throw refusal;
    throw new RangeError(
      'That is over the 2 GiB that a filter in memory can take. Use a paged file, or Redis',
    );
  }
}

/** Throws for a request that cannot be read, or that no kind can hold. */
export function advise({ keys, rate, needs }: Request): Advice {
  // A comma between groups of three digits can only mark thousands in a whole number.
  const capacity = parseCount(
    'The number of keys',
    keys.trim().replace(/(?<=\d)[, ](?=\d{3}(?:[, ]\d|$))/g, ''),
  );
  const errorRate = parseRate('The error rate', rate.trim());
  const fits = ({ canAdd, canDelete, canGrow, canExpire }: FilterComparison): boolean =>
    (canAdd || needs.includes('fixed')) &&
    (canDelete || !needs.includes('delete')) &&
    (canGrow || !needs.includes('grow')) &&
    canExpire === needs.includes('forget');
  const rows = kindsFor(capacity, errorRate)
    .map((row) =>
      row.kind === 'quotient' && needs.includes('grow') ? withRoomToGrow(row, capacity, errorRate) : row,
    )
    .map((row) => ({ ...row, fits: fits(row) }));
  const [chosen] = Object.keys(REASONS).flatMap((kind) =>
    rows.filter((row) => row.fits && row.kind === kind),
  );
  const isPossible = compareFilters(1000, 0.01).some(fits);
  const whyNone = isPossible
    ? 'No kind that does all that can meet this request. Ask for fewer keys, or a higher rate.'
    : 'No kind that forgets can also delete or grow.';
  const reason = chosen ? REASONS[chosen.kind] : whyNone;
  return { capacity, errorRate, rows: rows.sort((a, b) => a.byteLength - b.byteLength), chosen, reason };
}

function optionsOf({ kind, growth }: Row, capacity: number): Record<string, number> | undefined {
  if (kind === 'expiring-bloom') return { ttl: 3600000 };
  return growth ? { maxCapacity: growth * capacity } : undefined;
}

const literal = (count: number): string => count.toLocaleString('en-US').replaceAll(',', '_');

/** A program that uses a kind. */
export function codeFor(row: Row, { capacity, errorRate }: Advice): string {
  const { className, canAdd } = row;
  const options = Object.entries(optionsOf(row, capacity) ?? {}).map(
    ([name, value]) => `, {\n  ${name}: ${literal(value)},\n}`,
  );
  const making = canAdd
    ? `const filter = new ${className}(${literal(capacity)}, ${errorRate}${options.join('')});\nfilter.add('alice');`
    : `const filter = ${className}.from(['alice', 'bob'], ${errorRate}); // Give it all the keys`;
  return `import { ${className} } from 'might-contain';\n\n${making}\nfilter.mightContain('alice'); // true\n`;
}

/** The most that the plot overfills a filter, as a multiple of its capacity. */
export const MOST_LOAD = 4;

/** A filter of this many keys stands in for a larger one. Their rates at a load hardly differ. */
const MODEL_KEYS = 10000;
const LOAD_STEP = 0.125;

/** The rate of a real filter as it fills, from half of its capacity until `MOST_LOAD` or until it refuses a key. */
export function overfill(row: Row, { capacity, errorRate }: Advice): [load: number, rate: number][] {
  const Filter = Reflect.get(library, row.className) as new (...args: unknown[]) => MembershipFilter;
  const keys = Math.min(capacity, MODEL_KEYS);
  const filter = new Filter(keys, errorRate, optionsOf(row, keys));
  const points: [number, number][] = [];
  try {
    for (let load = 0.5, added = 0; load <= MOST_LOAD; load += LOAD_STEP) {
      while (added < load * keys) filter.add(added++);
      points.push([load, filter.stats().estimatedErrorRate]);
    }
  } catch (error) {
    if (!(error instanceof FilterFullError)) throw error;
  }
  return points;
}

/** The request in a URL's query. */
export function requestIn(query: string): Request {
  const given = new URLSearchParams(query);
  const needs = (Object.keys(NEEDS) as Request['needs']).filter(
    (need) => !/^(false|0|no)$/i.test(given.get(need) ?? 'no'),
  );
  return { keys: given.get('keys') ?? '1M', rate: given.get('rate') ?? '1%', needs };
}

/** The query for a request. */
export function queryOf({ keys, rate, needs }: Request): string {
  return [`?${new URLSearchParams({ keys, rate })}`, ...needs].join('&');
}
