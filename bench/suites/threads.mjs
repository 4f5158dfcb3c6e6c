// One thread and two on a shared filter, each with its share of the same keys.
import { once } from 'node:events';
import { isMainThread, parentPort, Worker, workerData } from 'node:worker_threads';
import * as library from 'might-contain';
import { compare } from '../support/isolate.mjs';
import { range, SHAPES } from '../support/keys.mjs';
import { figure, printTable, ratio } from '../support/report.mjs';
import { countHits } from '../support/timing.mjs';

if (!isMainThread) {
  const { name, handle, start, share } = workerData;
  const filter = library[name].attach(handle);
  const keys = SHAPES.id(range(share, start));
  parentPort.on('message', (method) => {
    const answers = filter[method](keys);
    if (answers && countHits(answers) < keys.length) throw new Error('A key was lost');
    parentPort.postMessage('done');
  });
}

export function prepare({ name, keys, threads }) {
  const filter = new library[name](keys, 0.01, { shared: true });
  const share = Math.floor(keys / threads);
  const workers = Array.from({ length: threads }, (_, index) => {
    const data = { name, handle: filter.share(), start: index * share, share };
    return new Worker(new URL(import.meta.url), { workerData: data, execArgv: [] });
  });
  async function time(method) {
    const start = performance.now();
    for (const worker of workers) worker.postMessage(method);
    await Promise.all(workers.map((worker) => once(worker, 'message')));
    return ((performance.now() - start) * 1e6) / keys;
  }
  function add() {
    filter.clear();
    return time('addAll');
  }
  return { timers: { add, lookup: () => time('mightContainMany') } };
}

export async function run({ keys, rounds }) {
  const tasks = ['BloomFilter', 'BlockedBloomFilter'].flatMap((name) =>
    [1, 2].map((threads) => ({ name, keys, threads })),
  );
  const rows = await compare(import.meta.url, tasks, rounds);
  const alone = (row) => rows.find(({ name }) => name === row.name);
  printTable('A shared filter, id keys in batches: elapsed ns a key', rows, {
    Filter: (row) => row.name,
    Threads: (row) => row.threads,
    Add: (row) => figure(row.add),
    'Add speed-up': (row) => ratio(alone(row).add, row.add),
    Hit: (row) => figure(row.lookup),
    'Hit speed-up': (row) => ratio(alone(row).lookup, row.lookup),
  });
  return rows;
}
