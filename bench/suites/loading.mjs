// What the package costs before its first answer: time to start, and bytes in a bundle.
import { fileURLToPath } from 'node:url';
import { gzipSync } from 'node:zlib';
import { isolate, median } from '../support/isolate.mjs';
import { figure, printTable, ratio } from '../support/report.mjs';

const ROOT = fileURLToPath(new URL('../..', import.meta.url));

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
  'UpdatingFilter and matchesDomain': ["export { matchesDomain, UpdatingFilter } from 'might-contain';"],
  bloomfilter: ["export { BloomFilter } from 'bloomfilter';"],
};

const PEER = { loader: 'import', entry: 'bloomfilter' };

export async function prepare({ loader, entry, project }) {
  const loaders = project
    ? (await import(`${project}loaders.mjs`)).default
    : { import: (name) => import(name) };
  const start = performance.now();
  const { BloomFilter } = await loaders[loader](entry);
  const isPeer = entry === PEER.entry;
  const filter = isPeer ? BloomFilter.withTargetError(1000, 0.01) : new BloomFilter(1000, 0.01);
  filter.add('key');
  if (!(isPeer ? filter.test('key') : filter.mightContain('key'))) throw new Error('A key was lost');
  return { facts: { ms: performance.now() - start } };
}

/** A process starts only once, so each pass needs a new one. */
async function raceStart(task, baselineTask, passes) {
  const pairs = [];
  while (pairs.length < passes) {
    const baseline = await isolate(import.meta.url, baselineTask);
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
  const stdin = { contents, resolveDir: ROOT };
  const settings = { bundle: true, minify: true, format: 'esm', write: false, logLevel: 'error' };
  const { outputFiles } = await build({ stdin, conditions, ...settings });
  return gzipSync(outputFiles[0].contents, { level: 9 }).length;
}

async function measureStarts({ rounds, against, isPicked }) {
  // Not at the top, where Node's own modules that it imports would be ready for the processes whose start is timed.
  const { withProject } = await import('../support/folders.mjs');
  const starts = [];
  // This build is installed as the other is, so that finding the package costs both the same.
  await withProject(ROOT, async (project) => {
    for (const task of STARTS) {
      const name = `${task.loader} ${task.entry}`;
      const baseline = against ? { ...task, project: against } : PEER;
      if (isPicked(name))
        starts.push({ name, ...(await raceStart({ ...task, project }, baseline, 3 * rounds)) });
    }
  });
  printTable(
    `From loading to the first answer, beside ${against ? 'the other build' : "bloomfilter's import"}`,
    starts,
    {
      Row: (row) => row.name,
      ms: (row) => figure(row.ms),
      "Baseline's": (row) => figure(row.baselineMs),
      'Multiple of its time': (row) => ratio(row.ratio, 1),
    },
  );
  return starts;
}

async function measureBundles({ isPicked }) {
  const bundles = [];
  for (const name of Object.keys(BUNDLES).filter(isPicked)) {
    bundles.push({ name, bytes: await bundleBytes(...BUNDLES[name]) });
  }
  printTable('A browser bundle, minified and gzipped', bundles, {
    Row: (row) => row.name,
    KB: (row) => (row.bytes / 1024).toFixed(2),
  });
  return bundles;
}

export async function run(settings) {
  const starts = await measureStarts(settings);
  return settings.against ? starts : [...starts, ...(await measureBundles(settings))];
}
