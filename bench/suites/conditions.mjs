// BloomFilter away from the best case: other types of key, a process that uses everything, other builds.
import { compare } from '../support/isolate.mjs';
import { OPERATIONS_URL } from '../support/operations.mjs';
import { figure, printTable, ratio } from '../support/report.mjs';

export async function run({ keys, rounds }) {
  const measure = (tasks) =>
    compare(
      OPERATIONS_URL,
      tasks.map((task) => ({ name: 'BloomFilter', keys, operations: ['add', 'lookup'], ...task })),
      rounds,
    );
  const columns = {
    Filter: (row) => row.name,
    Keys: (row) => row.shape,
    Add: (row) => ratio(row.add, row.base.add),
    Lookup: (row) => ratio(row.lookup, row.base.lookup),
    'Batch add': (row) => ratio(row.addBatch, row.base.addBatch ?? row.base.add),
    'Batch lookup': (row) => ratio(row.lookupBatch, row.base.lookupBatch ?? row.base.lookup),
  };

  const types = await measure(['id', 'non-ASCII', 'bytes', 'number', 'uint64'].map((shape) => ({ shape })));
  printTable('Types of key: ns a key', types, {
    Keys: (row) => row.shape,
    Add: (row) => figure(row.add),
    Lookup: (row) => figure(row.lookup),
    'Batch add': (row) => figure(row.addBatch),
    'Batch lookup': (row) => figure(row.lookupBatch),
  });

  const others = ['BlockedBloomFilter', 'CuckooFilter', 'QuotientFilter', 'BinaryFuseFilter'];
  const tasks = [
    ...['id', 'URL', 'number'].map((shape) => ({ shape })),
    ...others.map((name) => ({ name, shape: 'id' })),
  ];
  const pairs = await measure(tasks.flatMap((task) => [task, { ...task, mixed: true }]));
  const mixed = tasks.map((_, index) => ({ ...pairs[2 * index + 1], base: pairs[2 * index] }));
  printTable(
    'Time in a process that has used every kind and type of key, over that in one that has not',
    mixed,
    columns,
  );

  const builds = [];
  for (const shape of ['id', 'UUID', 'URL']) {
    const names = ['bloomfilter', 'BloomFilter, browser build', 'BloomFilter, no WebAssembly'];
    const [base, ...others] = await measure(names.map((name) => ({ name, shape })));
    builds.push(...others.map((row) => ({ ...row, base })));
  }
  printTable("Time of the other builds, over bloomfilter's", builds, columns);
  return [...types, ...mixed, ...builds];
}
