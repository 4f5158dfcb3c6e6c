// BloomFilter away from the best case: other types of key, a process that uses everything, no WebAssembly.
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
  const pairs = async (tasks, change) => {
    const results = await measure(tasks.flatMap((task) => [task, { ...task, ...change }]));
    return tasks.map((_, index) => ({ ...results[2 * index + 1], base: results[2 * index] }));
  };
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
  const mixed = await pairs(
    [
      ...['id', 'URL', 'number'].map((shape) => ({ shape })),
      ...others.map((name) => ({ name, shape: 'id' })),
    ],
    { mixed: true },
  );
  printTable(
    'Time in a process that has used every kind and type of key, over that in one that has not',
    mixed,
    columns,
  );

  const fallback = await pairs(
    ['id', 'UUID', 'URL'].map((shape) => ({ name: 'bloomfilter', shape })),
    { name: 'BloomFilter', nodeFlags: ['--conditions=edge-light'] },
  );
  printTable("Time without WebAssembly, over bloomfilter's", fallback, columns);
  return [...types, ...mixed, ...fallback];
}
