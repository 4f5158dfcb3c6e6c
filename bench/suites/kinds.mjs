// Every kind beside BloomFilter, and beside its counterpart in another library.
import { OWN_KINDS } from '../support/contenders.mjs';
import { compare } from '../support/isolate.mjs';
import { OPERATIONS_URL } from '../support/operations.mjs';
import { figure, percent, printTable, ratio } from '../support/report.mjs';

/** bloom-filters has no blocked, quotient or expiring filter, so those stand beside its nearest. */
const COUNTERPARTS = {
  BloomFilter: 'bloom-filters',
  BlockedBloomFilter: 'bloom-filters',
  CountingBloomFilter: 'bloom-filters counting',
  ScalableBloomFilter: 'bloom-filters scalable',
  CuckooFilter: 'bloom-filters cuckoo',
  QuotientFilter: 'bloom-filters cuckoo',
  BinaryFuseFilter: 'bloom-filters xor',
  ExpiringBloomFilter: 'bloom-filters',
};

const COLUMNS = {
  Filter: (row) => row.name,
  Add: (row) => figure(row.add),
  'Batch add or build': (row) => figure(row.addBatch),
  Lookup: (row) => figure(row.lookup),
  'Batch lookup': (row) => figure(row.lookupBatch),
  Rate: (row) => percent(row.rate),
  'Bits a key': (row) => figure(row.bits),
  'Keys lost': (row) => percent(row.lost / row.n),
};

export async function run({ keys, rounds }) {
  const measure = (names, shape) =>
    compare(
      OPERATIONS_URL,
      names.map((name) => ({ name, shape, keys, operations: ['add', 'lookup'] })),
      rounds,
    );

  const results = await measure([...Object.keys(OWN_KINDS), ...new Set(Object.values(COUNTERPARTS))], 'id');
  const named = (wanted) => results.find(({ name }) => name === wanted);
  const addTime = (row) => row.add ?? row.addBatch;
  printTable('id keys: ns a key', results, COLUMNS);
  printTable('The same, as ratios', Object.keys(OWN_KINDS).map(named), {
    Filter: (row) => row.name,
    "Lookup time over BloomFilter's": (row) => ratio(row.lookup, named('BloomFilter').lookup),
    'In batches': (row) => ratio(row.lookupBatch, named('BloomFilter').lookupBatch),
    Counterpart: (row) => COUNTERPARTS[row.name],
    'Add speed-up': (row) => ratio(addTime(named(COUNTERPARTS[row.name])), addTime(row)),
    'Lookup speed-up': (row) => ratio(named(COUNTERPARTS[row.name]).lookup, row.lookup),
  });

  const fuse = await measure(['BinaryFuseFilter', 'binary-fuse-filter'], 'uint64');
  printTable('Keys in a BigUint64Array: ns a key', fuse, COLUMNS);
  return [...results, ...fuse];
}
