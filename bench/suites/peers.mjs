// Each kind beside its counterpart in another package.
import { raceOperations, rowsOf, SINGLE } from '../support/operations.mjs';
import { percent, printTable } from '../support/report.mjs';

/** The kind, the other package's filter, and the shape of key. */
const COUNTERPARTS = [
  ['BloomFilter', 'bloom-filters', 'id'],
  ['CountingBloomFilter', 'bloom-filters counting', 'id'],
  ['ScalableBloomFilter', 'bloom-filters scalable', 'id'],
  ['CuckooFilter', 'bloom-filters cuckoo', 'id'],
  ['BinaryFuseFilter', 'bloom-filters xor', 'id'],
  ['BinaryFuseFilter', 'binary-fuse-filter', 'uint64'],
];

export async function run(settings) {
  const { keys } = settings;
  const kinds = COUNTERPARTS.flatMap(([name, peer, shape]) =>
    rowsOf({ name, shape, keys }, { name: peer }, SINGLE, `beside ${peer}`),
  );
  const results = await raceOperations(
    "Counterparts. A static filter's add is its build",
    kinds,
    settings,
    'speed',
  );
  const lossy = results.filter(
    ({ timer, baselineFacts }) => timer === 'mightContain' && baselineFacts.lost > 0,
  );
  printTable('Keys that a counterpart lost, filled to its capacity', lossy, {
    Filter: ({ baseline }) => baseline.name,
    Lost: ({ baselineFacts }) => percent(baselineFacts.lost / baselineFacts.n),
  });
  return results;
}
