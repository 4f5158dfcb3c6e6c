// A list that updates, beside a plain RibbonFilter of it: downloads over a week of hours, lookups, and a publish.
// Usage: node bench/updating.mjs [downloads] [lookups] [publishing]
import { cpSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { RibbonFilter, UpdatingFilter } from 'might-contain';
import { publishList } from 'might-contain/node';
import { isolate } from './support/isolate.mjs';
import { halfPresent, range } from './support/keys.mjs';
import { race } from './support/race.mjs';
import { count, figure, percent, printRaces, printTable, ratio } from './support/report.mjs';
import { countHits, timerOf } from './support/timing.mjs';

const SIZE = 1_000_000;
const ERROR_RATE = 1e-6;
/** This many keys are added each hour, and as many removed. */
const HOURLY = 500;
const HOURS = 168;

const domainOf = (number) => `host-${number}.example.com`;
const domainsAt = (hour, size = SIZE) => Array.from(range(size, HOURLY * hour), domainOf);

const publish = (folder, keys) =>
  publishList(join(folder, 'public'), keys, { state: join(folder, 'state'), errorRate: ERROR_RATE });

const open = (folder) =>
  UpdatingFilter.open('https://lists.example/index.json', {
    fetch: async (url) => new Response(readFileSync(join(folder, 'public', basename(url)))),
  });

/** On integers, since the keys' form changes no size. */
async function downloads(folder) {
  const keysAt = (hour) => range(SIZE, HOURLY * hour);
  const whole = RibbonFilter.from(keysAt(0), ERROR_RATE).toBytes().length;
  await publish(folder, keysAt(0));
  const client = await open(folder);
  const hours = [];
  for (let hour = 1; hour <= HOURS; hour++) {
    const before = client.stats().bytesRead;
    const { layers } = await publish(folder, keysAt(hour));
    await client.refresh();
    if (countHits(client.mightContainMany(keysAt(hour))) !== SIZE) throw new Error('A listed key is missing');
    const first = (await open(folder)).stats().bytesRead;
    hours.push({ layers, first, refresh: client.stats().bytesRead - before });
  }
  const refreshes = hours.map(({ refresh }) => refresh).sort((a, b) => a - b);
  const rows = [
    ['A RibbonFilter', whole],
    ['The mean refresh', refreshes.reduce((total, bytes) => total + bytes) / HOURS],
    ['The median refresh', refreshes[HOURS / 2]],
    ['The largest refresh', refreshes.at(-1)],
    ['The largest first download', Math.max(...hours.map(({ first }) => first))],
  ];
  const layers = hours.map((hour) => hour.layers);
  const title = `${HOURS} hours, with ${layers.filter((each) => each === 0).length} new bases and up to ${Math.max(...layers)} layers`;
  printTable(title, rows, {
    Download: ([name]) => name,
    Bytes: ([, bytes]) => count(bytes),
    'Of a RibbonFilter': ([, bytes]) => percent(bytes / whole),
  });
}

async function prepareLookups({ folder, hour }) {
  const filter = folder ? await open(folder) : RibbonFilter.from(domainsAt(hour), ERROR_RATE);
  const keys = Array.from(halfPresent(200_000, SIZE), (number) => domainOf(HOURLY * hour + number));
  function single() {
    let total = 0;
    for (const key of keys) total += +filter.mightContain(key);
    return total;
  }
  const batch = () => countHits(filter.mightContainMany(keys));
  if (single() !== batch()) throw new Error('A batch is answered differently');
  return { timers: { single: timerOf(keys.length, single), batch: timerOf(keys.length, batch) } };
}

/** Each step makes a layer, of about the sizes that hourly updates leave in mid-week. Three is the most. */
async function lookups(folder) {
  const results = [];
  for (const hour of [0, 64, 80, 84]) {
    const { layers } = await publish(folder, domainsAt(hour));
    const rows = ['single', 'batch'].map((timer) => ({
      name: `${layers} layers, ${timer}`,
      timer,
      subject: { measure: 'lookups', folder, hour },
      baseline: { measure: 'lookups', hour },
    }));
    results.push(...(await race(import.meta.url, rows)));
  }
  printRaces('Lookups, half of them listed, beside RibbonFilter', results);
}

/** `from` is a folder to publish over, `null` for none, or undefined to build a RibbonFilter. */
async function preparePublishing({ size, from, folder }) {
  const keys = domainsAt(1, size);
  async function once() {
    if (from !== undefined) rmSync(folder, { recursive: true, force: true });
    if (from) cpSync(from, folder, { recursive: true });
    globalThis.gc();
    const started = performance.now();
    await (from === undefined ? RibbonFilter.from(keys, ERROR_RATE) : publish(folder, keys));
    return (1e6 * (performance.now() - started)) / size;
  }
  globalThis.gc();
  const before = process.memoryUsage.rss();
  await once();
  return { facts: { peak: (1024 * process.resourceUsage().maxRSS - before) / size }, timers: { once } };
}

async function publishing(root) {
  const results = [];
  for (const size of [SIZE, 10 * SIZE]) {
    const [last, folder] = [join(root, `last-${size}`), join(root, 'next')];
    await isolate(import.meta.url, { measure: 'publishing', size, from: null, folder: last });
    await publish(last, domainsAt(2, size));
    const rows = Object.entries({ 'a base': null, 'an update': last }).map(([name, from]) => ({
      name: `${count(size)} keys, ${name}`,
      timer: 'once',
      subject: { measure: 'publishing', size, from, folder },
      baseline: { measure: 'publishing', size },
    }));
    results.push(...(await race(import.meta.url, rows, { rounds: size > SIZE ? 3 : 9 })));
  }
  printRaces('A publish, beside RibbonFilter.from', results, {
    columns: {
      'Peak bytes a key': ({ facts }) => figure(facts.peak),
      'Of its memory': ({ facts, baselineFacts }) => ratio(facts.peak, baselineFacts.peak),
    },
  });
}

export const prepare = (task) => (task.measure === 'lookups' ? prepareLookups : preparePublishing)(task);

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  const parts = { downloads, lookups, publishing };
  for (const name of process.argv.length > 2 ? process.argv.slice(2) : Object.keys(parts)) {
    const folder = mkdtempSync(join(tmpdir(), 'might-contain-bench-'));
    await parts[name](folder).finally(() => rmSync(folder, { recursive: true }));
  }
}
