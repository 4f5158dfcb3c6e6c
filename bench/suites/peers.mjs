// The two Bloom filters beside the other npm libraries and Set.
import { compare } from '../support/isolate.mjs';
import { OPERATIONS_URL } from '../support/operations.mjs';
import { figure, percent, printTable, ratio } from '../support/report.mjs';

const NAMES = ['BloomFilter', 'BlockedBloomFilter', 'bloomfilter', 'bloom-filters', 'Set'];

/** A row for the single calls of a result, and one for its batches if it has any. */
function byMode(result) {
  const { name, addBatch: add, hitBatch: hit, missBatch: miss, lookupBatch: lookup } = result;
  return lookup ? [result, { ...result, name: `${name}, batch`, add, hit, miss, lookup }] : [result];
}

export async function run({ keys, rounds }) {
  const all = [];
  for (const shape of ['id', 'UUID', 'URL']) {
    const operations = ['add', 'hit', 'miss', 'lookup'];
    const results = await compare(
      OPERATIONS_URL,
      NAMES.map((name) => ({ name, shape, keys, operations })),
      rounds,
    );
    const peer = results.find(({ name }) => name === 'bloomfilter');
    const rows = results.flatMap(byMode);
    printTable(`${shape} keys: ns a key, and speed-up over bloomfilter`, rows, {
      Filter: (row) => row.name,
      Add: (row) => figure(row.add),
      Hit: (row) => figure(row.hit),
      Miss: (row) => figure(row.miss),
      'Half hits': (row) => figure(row.lookup),
      'Add speed-up': (row) => ratio(peer.add, row.add),
      'Lookup speed-up': (row) => ratio(peer.lookup, row.lookup),
      Rate: (row) => percent(row.rate),
      'Bits a key': (row) => figure(row.bits),
    });
    for (const { name, n, add, hit, miss, lookup, rate, bits } of rows)
      all.push({ name, shape, n, add, hit, miss, lookup, rate, bits });
  }
  return all;
}
