// The benchmarks of docs/benchmarks.md, on the built package.
//   npm run bench [-- <suite>... | all] [--keys 1000000] [--rounds 15] [--save]
import { mkdirSync, writeFileSync } from 'node:fs';
import { cpus } from 'node:os';
import { parseArgs } from 'node:util';

const DEFAULT_SUITES = ['peers', 'kinds', 'integers'];
const SUITES = [
  ...DEFAULT_SUITES,
  'conditions',
  'formats',
  'scale',
  'threads',
  'footprint',
  'accuracy',
  'curves',
];

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    keys: { type: 'string', default: '1000000' },
    rounds: { type: 'string', default: '15' },
    save: { type: 'boolean' },
  },
});
const settings = { keys: Number(values.keys), rounds: Number(values.rounds) };
for (const [name, value] of Object.entries(settings)) {
  if (!(Number.isInteger(value) && value > 0)) throw new RangeError(`--${name} must be a positive integer`);
}
const chosen = positionals.length === 0 ? DEFAULT_SUITES : positionals[0] === 'all' ? SUITES : positionals;
const unknown = chosen.find((suite) => !SUITES.includes(suite));
if (unknown) throw new Error(`There is no suite ${unknown}. Use all, or any of ${SUITES.join(', ')}`);

const machine = `Node.js ${process.versions.node}, ${cpus().length} cores of ${cpus()[0]?.model}`;
console.log(machine);
for (const suite of chosen) {
  const { run } = await import(`./suites/${suite}.mjs`);
  const rows = await run(settings);
  if (!values.save) continue;
  const folder = new URL(`results/node${Number.parseInt(process.versions.node, 10)}/`, import.meta.url);
  const rounded = (_, value) =>
    typeof value === 'number' && value % 1 ? Number(value.toPrecision(4)) : value;
  const lines = rows.map((row) => JSON.stringify(row, rounded)).join(',\n');
  mkdirSync(folder, { recursive: true });
  writeFileSync(
    new URL(`${suite}.json`, folder),
    `{"machine":${JSON.stringify(machine)},"rows":[\n${lines}\n]}\n`,
  );
}
