// Lookups in the filters of other systems, beside BloomFilter and BlockedBloomFilter in the same run.
//   npm run bench:formats [-- --keys 100000 --rounds 5]
// Each contender runs in a process of its own, so that none changes how V8 compiles another.
import { execFileSync } from 'node:child_process';
import { cpus } from 'node:os';
import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';
import { BlockedBloomFilter, BloomFilter, backend } from 'might-contain';
import * as formats from 'might-contain/formats';

const RATE = 0.01;

/** Each is sized for about 1% by its own rule. `against` names the filter that its time is divided by. */
const CONTENDERS = {
  BloomFilter: { create: (count) => new BloomFilter(count, RATE) },
  BlockedBloomFilter: { create: (count) => new BlockedBloomFilter(count, RATE) },
  ParquetFilter: {
    against: 'BlockedBloomFilter',
    // The writers' powers of two would give it a larger table than the filter it is compared with.
    create: (count, options) =>
      formats.ParquetFilter.withSize(new BlockedBloomFilter(count, RATE).byteLength, options),
  },
  GuavaFilter: {
    against: 'BloomFilter',
    // It takes microseconds a key, so it is timed on a sample to keep the run short.
    timedShare: 0.1,
    create: (count, options) => formats.GuavaFilter.create(count, RATE, options),
  },
  CassandraFilter: {
    against: 'BloomFilter',
    create: (count, options) => formats.CassandraFilter.create(count, RATE, { layout: '4.x', ...options }),
  },
  HBaseFilter: {
    against: 'BloomFilter',
    create: (count, options) => formats.HBaseFilter.create(Math.ceil(1.2 * count), RATE, options),
  },
  LevelDbFilter: {
    against: 'BloomFilter',
    bytesOnly: true,
    create: (count) => formats.LevelDbFilter.create(count),
  },
  RocksDbFilter: {
    against: 'BloomFilter',
    bytesOnly: true,
    create: (count) => formats.RocksDbFilter.create(count),
  },
  RedisBloomDump: {
    against: 'BloomFilter',
    bytesOnly: true,
    create: (count) => formats.RedisBloomDump.create(count, RATE, { nonScaling: true }),
  },
};

/** Joined strings are ropes until first read; those from a parser are flat, like a program's real keys. */
const flatStrings = (ids, make) => JSON.parse(JSON.stringify(ids.map(make)));

const SHAPES = {
  '11-character id': { make: (ids) => flatStrings(ids, (id) => `u:${`${id}`.padStart(9, '0')}`) },
  '100-character URL': {
    make: (ids) => flatStrings(ids, (id) => `https://example.com/articles/${id}/`.padEnd(100, 'section-')),
  },
  int64: { keyType: 'int64', make: (ids) => BigInt64Array.from(ids, BigInt) },
};

/** A fixed scramble, so that the branch predictor cannot learn which lookups hit. */
function isMember(index) {
  const mixed = Math.imul(index ^ (index >>> 7), 0x9e3779b1);
  return Math.imul(mixed ^ (mixed >>> 15), 0x85ebca77) < 0;
}

function lookUpEach(filter, keys) {
  let found = 0;
  for (let index = 0; index < keys.length; index++) if (filter.mightContain(keys[index])) found++;
  return found;
}

/** The median nanoseconds a key over `rounds` runs, after one to warm up. */
function time(rounds, keyCount, run) {
  run();
  const times = Array.from({ length: rounds }, () => {
    const start = performance.now();
    run();
    return ((performance.now() - start) * 1e6) / keyCount;
  });
  return times.sort((a, b) => a - b)[rounds >> 1];
}

function measure({ create, timedShare = 1 }, { make, keyType }, count, rounds) {
  const ids = Array.from({ length: count }, (_, index) => index);
  const filter = create(count, { keyType });
  filter.addAll(make(ids));
  const asked = ids.slice(0, Math.ceil(count * timedShare)).map((id) => (isMember(id) ? id : count + id));
  const keys = make(asked);
  const answers = filter.mightContainMany(keys);
  if (asked.some((id, index) => id < count && !answers[index])) throw new Error('A false negative');
  const found = answers.reduce((sum, answer) => sum + answer, 0);
  const members = asked.filter((id) => id < count).length;
  const single = time(rounds, keys.length, () => {
    if (lookUpEach(filter, keys) !== found) throw new Error('Single and batch lookups disagree');
  });
  const batch = time(rounds, keys.length, () => filter.mightContainMany(keys));
  return {
    single,
    batch,
    rate: (found - members) / (keys.length - members),
    bits: (8 * filter.byteLength) / count,
  };
}

function report(shape, { keys, rounds }) {
  console.log(`\n${shape}\n`);
  console.log('| Filter | Single, ns | Ratio | Batch, ns | Ratio | Against | False positives | Bits a key |');
  console.log('|---|--:|--:|--:|--:|---|--:|--:|');
  const results = {};
  for (const [name, { against, bytesOnly }] of Object.entries(CONTENDERS)) {
    if (bytesOnly && SHAPES[shape].keyType) continue;
    const args = ['--keys', keys, '--rounds', rounds, '--contender', name, '--shape', shape];
    const result = JSON.parse(execFileSync(process.execPath, [fileURLToPath(import.meta.url), ...args]));
    results[name] = result;
    const times = ['single', 'batch'].flatMap((mode) => [
      result[mode].toFixed(0),
      against ? (result[mode] / results[against][mode]).toFixed(2) : '',
    ]);
    const cells = [
      name,
      ...times,
      against ?? '',
      `${(100 * result.rate).toFixed(2)}%`,
      result.bits.toFixed(1),
    ];
    console.log(`| ${cells.join(' | ')} |`);
  }
}

const { values } = parseArgs({
  options: {
    keys: { type: 'string', default: '200000' },
    rounds: { type: 'string', default: '7' },
    contender: { type: 'string' },
    shape: { type: 'string' },
  },
});
const [count, rounds] = [values.keys, values.rounds].map(Number);
if (![count, rounds].every((value) => Number.isInteger(value) && value > 0)) {
  throw new RangeError(
    `--keys and --rounds must be positive integers, got ${values.keys} and ${values.rounds}`,
  );
}

if (values.contender) {
  console.log(JSON.stringify(measure(CONTENDERS[values.contender], SHAPES[values.shape], count, rounds)));
} else {
  console.log(`${count} keys at about 1%; half of the lookups hit; median of ${rounds} rounds`);
  console.log(`Node.js ${process.versions.node}, ${backend()}, ${cpus()[0]?.model}`);
  for (const shape of Object.keys(SHAPES)) report(shape, values);
}
