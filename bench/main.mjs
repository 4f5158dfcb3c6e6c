// The benchmarks of docs/reference/benchmarks.md, on the built package.
import { mkdirSync, writeFileSync } from 'node:fs';
import { cpus } from 'node:os';
import { parseArgs } from 'node:util';
import { backend } from 'might-contain';
import { load } from './support/contenders.mjs';
import { ROUNDS } from './support/race.mjs';

const SUITES = [
  'headline',
  'integers',
  'kinds',
  'chromium',
  'formats',
  'peers',
  'conditions',
  'scale',
  'threads',
  'loading',
  'footprint',
  'accuracy',
  'curves',
];
const AGAINST_A_BUILD = ['headline', 'kinds', 'chromium', 'formats'];

const USAGE = `npm run bench -- [<suite>... | all] [options]

Suites: ${SUITES.join(', ')}. The default is the first.

  --rows <regexp>    Only the rows whose names match, such as 'mightContain, UUID'
  --against <dist>   Another build of this package as the baseline, in ${AGAINST_A_BUILD.join(', ')}
  --keys <n>         Keys in a filter (1000000)
  --rounds <n>       Pairs of passes (${ROUNDS})
  --quick            Tiny sizes, to check that a suite runs. Its figures mean nothing
  --save             Write bench/results/node<major>/<suite>.json, or <suite>-against.json`;

function refuse(problem) {
  console.error(`${problem}\n\n${USAGE}`);
  process.exit(2);
}

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    rows: { type: 'string' },
    against: { type: 'string' },
    keys: { type: 'string' },
    rounds: { type: 'string' },
    quick: { type: 'boolean' },
    save: { type: 'boolean' },
    help: { type: 'boolean' },
  },
});
if (values.help) {
  console.log(USAGE);
  process.exit();
}

const { against, quick, save } = values;
const sizes = {
  keys: Number(values.keys ?? (quick ? 10_000 : 1_000_000)),
  rounds: Number(values.rounds ?? (quick ? 1 : ROUNDS)),
};
for (const [name, value] of Object.entries(sizes)) {
  if (!(Number.isInteger(value) && value > 0)) refuse(`--${name} must be a positive integer`);
}
if (save && (quick || values.rows))
  refuse('--save replaces a whole suite, so it cannot go with --quick or --rows');

const offered = against ? AGAINST_A_BUILD : SUITES;
const chosen = positionals[0] === 'all' ? offered : positionals.length > 0 ? positionals : [SUITES[0]];
const unknown = chosen.find((suite) => !offered.includes(suite));
if (unknown) refuse(`There is no suite ${unknown}${against ? ' that takes --against' : ''}`);
if (against) await load('index', against);

const machine = `Node.js ${process.versions.node}, ${cpus().length} cores of ${cpus()[0]?.model}`;

function saveResults(suite, rows) {
  const folder = new URL(`results/node${Number.parseInt(process.versions.node, 10)}/`, import.meta.url);
  function stored(key, value) {
    // The other build's path means nothing on another machine.
    if (key === 'dist') return undefined;
    return typeof value === 'number' && value % 1 ? Number(value.toPrecision(4)) : value;
  }
  const head = JSON.stringify({ machine, backend: backend(), ...sizes }).slice(0, -1);
  const lines = rows.map((row) => JSON.stringify(row, stored)).join(',\n');
  mkdirSync(folder, { recursive: true });
  writeFileSync(
    new URL(`${suite}${against ? '-against' : ''}.json`, folder),
    `${head},"rows":[\n${lines}\n]}\n`,
  );
}

const pattern = new RegExp(values.rows ?? '');
const settings = { ...sizes, quick, against, isPicked: (name) => pattern.test(name) };
console.log(`${machine}, backend ${backend()}`);
let measured = 0;
for (const suite of chosen) {
  const rows = await (await import(`./suites/${suite}.mjs`)).run(settings);
  measured += rows.length;
  if (save && rows.length > 0) saveResults(suite, rows);
}
if (measured === 0 && values.rows) refuse(`No row matches ${values.rows}`);
