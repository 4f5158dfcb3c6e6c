// The benchmarks of docs/reference/benchmarks.md, on the built package.
import { mkdirSync, writeFileSync } from 'node:fs';
import { cpus } from 'node:os';
import { parseArgs } from 'node:util';
import { backend } from 'might-contain';
import { isBuiltPackage, withProject } from './support/folders.mjs';
import { isolate } from './support/isolate.mjs';
import { ROUNDS } from './support/race.mjs';
import { count } from './support/report.mjs';

const SIZES = { keys: 1_000_000, rounds: ROUNDS };
const QUICK_SIZES = { keys: 10_000, rounds: 1 };

/** Roughly the `minutes` that each takes, whether it takes `--against`, and where its sizes differ from those. */
const SUITES = {
  headline: { minutes: 3, against: true },
  hosts: { minutes: 2, against: true, keys: 100_000 },
  floor: { minutes: 0.5, keys: 100_000 },
  integers: { minutes: 0.5 },
  kinds: { minutes: 2, against: true },
  chromium: { minutes: 2, against: true },
  formats: { minutes: 2, against: true },
  peers: { minutes: 1 },
  conditions: { minutes: 2 },
  scale: { minutes: 4 },
  threads: { minutes: 0.5 },
  ribbon: { minutes: 2 },
  updating: { minutes: 5 },
  paged: { minutes: 2, keys: 200_000_000 },
  sources: { minutes: 1, keys: 2_000_000, rounds: 5 },
  cli: { minutes: 5, against: true, keys: 10_000_000, rounds: 3 },
  postgres: { minutes: 3, rounds: 7 },
  redis: { minutes: 1, against: true, rounds: 5, roundsAgainst: 21 },
  'expiring-and-groups': { minutes: 0.5, keys: 100_000, rounds: 3 },
  replicated: { minutes: 1 },
  loading: { minutes: 0.5, against: true },
  footprint: { minutes: 0.5 },
  accuracy: { minutes: 5 },
  curves: { minutes: 2 },
};
const NAMES = Object.keys(SUITES);

function describeSuite(name) {
  const { minutes, against, keys } = SUITES[name];
  const notes = [
    minutes < 1 ? 'under a minute' : `about ${minutes} min`,
    keys && `${count(keys)} keys`,
    against && 'takes --against',
  ];
  return `  ${name.padEnd(22)}${notes.filter(Boolean).join('; ')}`;
}

const USAGE = `npm run bench -- [<suite>... | all] [options]

Suites, with their times on two cores. The default is the first.

${NAMES.map(describeSuite).join('\n')}

  --rows <regexp>       Only the rows whose names match, such as 'mightContain, UUID'
  --against <folder>    Another checkout or installed copy of this package, built, as the baseline
  --keys <n>            The suite's size: ${count(SIZES.keys)} keys, or as above
  --rounds <n>          Pairs of passes: ${ROUNDS} in most suites
  --quick               Tiny sizes, to check that a suite runs. Its figures mean nothing
  --save                Write bench/results/node<major>/<suite>.json, or <suite>-against.json

  --error-rate <p>      In paged: the filter's errorRate (0.01)
  --memory-limit <MiB>  In paged: the build's memoryLimit (256)
  --full                In redis: the cluster holds the filter for 10 billion keys, in 13 GB of memory

In the temporary directory, which TMPDIR sets, cli needs 4 GB and paged 12 bytes a key.`;

function refuse(problem) {
  console.error(`${problem}\n\n${USAGE}`);
  process.exit(2);
}

function parseCommand() {
  const options = {
    rows: { type: 'string' },
    against: { type: 'string' },
    keys: { type: 'string' },
    rounds: { type: 'string' },
    quick: { type: 'boolean' },
    save: { type: 'boolean' },
    'error-rate': { type: 'string', default: '0.01' },
    'memory-limit': { type: 'string' },
    full: { type: 'boolean' },
    help: { type: 'boolean' },
  };
  try {
    return parseArgs({ allowPositionals: true, options });
  } catch (error) {
    refuse(error.message);
  }
}

const { values, positionals } = parseCommand();
if (values.help) {
  console.log(USAGE);
  process.exit();
}

function integerOption(name) {
  if (values[name] === undefined) return undefined;
  const value = Number(values[name]);
  return Number.isInteger(value) && value > 0 ? value : refuse(`--${name} must be a positive integer`);
}

const { against, quick, save, full, rows: pattern } = values;
const errorRate = Number(values['error-rate']);
if (!(errorRate > 0 && errorRate < 1)) refuse('--error-rate must be between 0 and 1');
const memoryLimit = 2 ** 20 * (integerOption('memory-limit') ?? 256);
const asked = { keys: integerOption('keys'), rounds: integerOption('rounds') };
if (save && (quick || pattern))
  refuse('--save replaces a whole suite, so it cannot go with --quick or --rows');
if (against && !isBuiltPackage(against))
  refuse(`--against needs a folder with package.json and dist: ${against}`);

const isAll = positionals[0] === 'all';
const offered = NAMES.filter((name) => !against || SUITES[name].against);
const chosen = isAll ? offered : positionals.length > 0 ? positionals : [NAMES[0]];
const unknown = chosen.find((suite) => !offered.includes(suite));
if (unknown) refuse(`There is no suite ${unknown}${against ? ' that takes --against' : ''}`);

function sizesOf(suite) {
  const { keys, rounds, roundsAgainst } = quick ? QUICK_SIZES : { ...SIZES, ...SUITES[suite] };
  return { keys: asked.keys ?? keys, rounds: asked.rounds ?? ((against && roundsAgainst) || rounds) };
}

const machine = `Node.js ${process.versions.node}, ${cpus().length} cores of ${cpus()[0]?.model}`;

/** The paths and addresses in tasks, which mean nothing on another machine. */
const LOCAL_FIELDS = ['project', 'execPath', 'url', 'folder', 'from'];

function saveResults(suite, rows) {
  const folder = new URL(`results/node${Number.parseInt(process.versions.node, 10)}/`, import.meta.url);
  function stored(key, value) {
    if (LOCAL_FIELDS.includes(key)) return undefined;
    return typeof value === 'number' && value % 1 ? Number(value.toPrecision(4)) : value;
  }
  const head = JSON.stringify({ machine, backend: backend(), ...sizesOf(suite) }).slice(0, -1);
  const lines = rows.map((row) => JSON.stringify(row, stored)).join(',\n');
  mkdirSync(folder, { recursive: true });
  writeFileSync(
    new URL(`${suite}${against ? '-against' : ''}.json`, folder),
    `${head},"rows":[\n${lines}\n]}\n`,
  );
}

/** Gives the number of rows measured. `project` holds the other build, if there is one. */
async function runSuites(project) {
  let measured = 0;
  for (const suite of chosen) {
    const start = performance.now();
    const settings = { ...sizesOf(suite), quick, full, errorRate, memoryLimit, against: project };
    const runner = new URL('support/suite.mjs', import.meta.url).href;
    const { rows, reason } = await isolate(runner, { suite, pattern, settings });
    if (reason) {
      console.log(`\nSkipping the ${suite} suite: ${reason}`);
      if (!isAll) process.exitCode = 1;
    } else if (rows.length > 0) {
      console.log(`\nRows of ${suite}: ${rows.length}, in ${count((performance.now() - start) / 1000)} s`);
      measured += rows.length;
      if (save) saveResults(suite, rows);
    }
  }
  return measured;
}

console.log(`${machine}, backend ${backend()}${against ? `. The other build is ${against}` : ''}`);
const measured = await (against ? withProject(against, runSuites) : runSuites());
if (measured === 0 && pattern) {
  console.error(`No row that can run here matches ${pattern}`);
  process.exitCode = 2;
}
