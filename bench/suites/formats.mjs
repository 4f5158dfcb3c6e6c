// Lookups in the filters of other systems, beside BloomFilter and BlockedBloomFilter.
import { compare } from '../support/isolate.mjs';
import { OPERATIONS_URL } from '../support/operations.mjs';
import { figure, percent, printTable, ratio } from '../support/report.mjs';

const WITH_NUMBERS = [
  'BloomFilter',
  'BlockedBloomFilter',
  'ParquetFilter',
  'GuavaFilter',
  'CassandraFilter',
  'HBaseFilter',
];
const ALL = [...WITH_NUMBERS, 'LevelDbFilter', 'RocksDbFilter', 'RedisBloomDump'];

export async function run({ keys, rounds }) {
  const all = [];
  for (const shape of ['id', 'URL', 'int64']) {
    const names = shape === 'int64' ? WITH_NUMBERS : ALL;
    const results = await compare(
      OPERATIONS_URL,
      names.map((name) => ({ name, shape, keys, operations: ['lookup'] })),
      rounds,
    );
    const own = (row) => results[row.name === 'ParquetFilter' ? 1 : 0];
    printTable(
      `${shape} keys: ns a lookup, and time over BloomFilter's (Parquet: BlockedBloomFilter's)`,
      results,
      {
        Filter: (row) => row.name,
        Single: (row) => figure(row.lookup),
        'Single ratio': (row) => ratio(row.lookup, own(row).lookup),
        Batch: (row) => figure(row.lookupBatch),
        'Batch ratio': (row) => ratio(row.lookupBatch, own(row).lookupBatch),
        Rate: (row) => percent(row.rate),
        'Bits a key': (row) => figure(row.bits),
      },
    );
    all.push(...results);
  }
  return all;
}
