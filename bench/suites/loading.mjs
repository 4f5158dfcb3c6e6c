// What the package costs before its first answer: time to start, and bytes in a bundle.
import { createRequire } from 'node:module';
import { fileURLToPath } from 'node:url';
import { gzipSync } from 'node:zlib';
import { isolate, median } from '../support/isolate.mjs';
import { figure, printTable, ratio } from '../support/report.mjs';

const LOADERS = { import: (name) => import(name), require: createRequire(import.meta.url) };

const STARTS = [
  { loader: 'import', entry: 'might-contain' },
  { loader: 'require', entry: 'might-contain' },
  { loader: 'import', entry: 'might-contain/lite' },
];

const opening = (name) =>
  `import { ${name} } from 'might-contain'; export const open = (bytes) => ${name}.fromBytes(bytes);`;

const BUNDLES = {
  BloomFilter: ["export { BloomFilter } from 'might-contain';"],
  'BloomFilter, without WebAssembly': ["export { BloomFilter } from 'might-contain';", 'edge-light'],
  'BloomFilter of might-contain/lite': ["export { BloomFilter } from 'might-contain/lite';"],
  'Opening a RibbonFilter': [opening('RibbonFilter')],
  'Opening a RibbonMap': [opening('RibbonMap')],
  'Opening an ExactFilter': [opening('ExactFilter')],
  bloomfilter: ["export { BloomFilter } from 'bloomfilter';"],
};

export async function prepare({ loader, entry }) {
  const start = performance.now();
  const { BloomFilter } = await LOADERS[loader](entry);
  const isPeer = entry === 'bloomfilter';
  const filter = isPeer ? BloomFilter.withTargetError(1000, 0.01) : new BloomFilter(1000, 0.01);
  filter.add('key');
  if (!(isPeer ? filter.test('key') : filter.mightContain('key'))) throw new Error('A key was lost');
  return { facts: { ms: performance.now() - start } };
}

/** A process starts only once, so each pass needs a new one. */
async function raceStart(task, passes) {
  const pairs = [];
  while (pairs.length < passes) {
    const baseline = await isolate(import.meta.url, { loader: 'import', entry: 'bloomfilter' });
    pairs.push([(await isolate(import.meta.url, task)).ms, baseline.ms]);
  }
  return {
    ms: median(pairs.map(([own]) => own)),
    baselineMs: median(pairs.map(([, baseline]) => baseline)),
    ratio: median(pairs.map(([own, baseline]) => own / baseline)),
  };
}

async function bundleBytes(contents, ...conditions) {
  // Not at the top, where it would load into the processes whose start is timed.
  const { build } = await import('esbuild');
  const stdin = { contents, resolveDir: fileURLToPath(new URL('../..', import.meta.url)) };
  const settings = { bundle: true, minify: true, format: 'esm', write: false, logLevel: 'error' };
  const { outputFiles } = await build({ stdin, conditions, ...settings });
  return gzipSync(outputFiles[0].contents, { level: 9 }).length;
}

export async function run({ rounds, isPicked }) {
  const starts = [];
  for (const task of STARTS) {
    const name = `${task.loader} ${task.entry}`;
    if (isPicked(name)) starts.push({ name, ...(await raceStart(task, 3 * rounds)) });
  }
  printTable("From loading to the first answer, beside bloomfilter's import", starts, {
    Row: (row) => row.name,
    ms: (row) => figure(row.ms),
    "Baseline's": (row) => figure(row.baselineMs),
    'Multiple of its time': (row) => ratio(row.ratio, 1),
  });

  const bundles = [];
  for (const name of Object.keys(BUNDLES).filter(isPicked)) {
    bundles.push({ name, bytes: await bundleBytes(...BUNDLES[name]) });
  }
  printTable('A browser bundle, minified and gzipped', bundles, {
    Row: (row) => row.name,
    KB: (row) => (row.bytes / 1024).toFixed(2),
  });
  return [...starts, ...bundles];
}
