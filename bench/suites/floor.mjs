// How fast a single call could be in this stored format: only its hash and its probes, beside the bloomfilter package.
import { BlockedBloomFilter, BloomFilter } from 'might-contain';
import { murmurSeed, murmurText } from '../../dist/modules/core/hashing/murmur.js';
import { writeUtf8 } from '../../dist/modules/core/keys/text-copier.js';
import { SplitBlockTable } from '../../dist/modules/filters/blocked-bloom/table.js';
import { BloomTable } from '../../dist/modules/filters/bloom/table.js';
import { contenderOf } from '../support/contenders.mjs';
import { rowsOf, SINGLE } from '../support/operations.mjs';
import { passesOf, RATE } from '../support/passes.mjs';
import { race } from '../support/race.mjs';
import { printRaces } from '../support/report.mjs';

const seed = murmurSeed(0);
const words = new Int32Array(2);
const view = new DataView(new ArrayBuffer(1024));

const hashed = (key) => murmurText(key, seed, words);

/** No hash at all: it writes the UTF-8 that any hash must read, and spreads the last digits over the table. */
function encoded(key) {
  const end = writeUtf8(key, 0, view, 0);
  words[0] = Math.imul(view.getInt32(end - 4, true), 0x9e3779b1) ^ view.getUint16(end - 6);
  words[1] = Math.imul(words[0], 0x85ebca6b);
}

const classic = (n) => new BloomTable(new BloomFilter(n, RATE), n);
const blocked = (n) => new SplitBlockTable(new BlockedBloomFilter(n, RATE).byteLength / 32, n);

const FLOORS = {
  'Hash and probes': { create: classic, hash: hashed, shapes: ['id', 'UUID'] },
  'Hash and blocked probes': { create: blocked, hash: hashed, shapes: ['id', 'UUID'] },
  'UTF-8 and probes': { create: classic, hash: encoded, shapes: ['non-ASCII'] },
};

function bareContender({ create, hash }) {
  return {
    create: (n) => {
      const table = create(n);
      return { table, buckets: table.bytes };
    },
    add({ table }, key) {
      hash(key);
      table.insert(words, 0);
    },
    has({ table }, key) {
      hash(key);
      return table.has(words, 0);
    },
  };
}

export const prepare = async (task) =>
  passesOf(task.name in FLOORS ? bareContender(FLOORS[task.name]) : await contenderOf(task), task);

export async function run(settings) {
  const rows = Object.entries(FLOORS).flatMap(([name, { shapes }]) =>
    shapes.flatMap((shape) => rowsOf({ name, shape, keys: settings.keys }, { name: 'bloomfilter' }, SINGLE)),
  );
  const results = await race(import.meta.url, rows, settings);
  printRaces('With no filter round them, beside bloomfilter', results, { as: 'speed' });
  return results;
}
