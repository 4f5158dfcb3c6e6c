// Runs each measurement in a process of its own, so that no contender changes how V8 compiles another.
// The module at `url` exports `prepare(task)`, which returns `facts` and `timers`: functions that each time one pass.
import { fork } from 'node:child_process';
import { fileURLToPath } from 'node:url';

const self = fileURLToPath(import.meta.url);

/** The middle value. */
export const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

function ask(child, message) {
  return new Promise((resolve, reject) => {
    const onExit = () => reject(new Error(`A benchmark process failed at ${JSON.stringify(message)}`));
    child.once('exit', onExit).once('message', (reply) => {
      child.off('exit', onExit);
      resolve(reply);
    });
    child.send(message);
  });
}

/**
 * Each task with its facts, and the fastest of `rounds` passes of each timer: a busy neighbour only
 * ever adds time. The processes take turns, pass by pass, so that a slow minute falls on all of them.
 */
export async function compare(url, tasks, rounds) {
  const children = tasks.map(() => fork(self, { execArgv: ['--expose-gc'] }));
  try {
    const ready = await Promise.all(children.map((child, index) => ask(child, { url, task: tasks[index] })));
    const passes = ready.map(({ timers }) => new Map(timers.map((timer) => [timer, []])));
    for (let round = 0; round < rounds; round++) {
      for (const timer of new Set(ready.flatMap(({ timers }) => timers))) {
        for (const [index, child] of children.entries()) {
          passes[index].get(timer)?.push(await ask(child, { timer }));
        }
      }
    }
    return tasks.map((task, index) => {
      const fastest = [...passes[index]].map(([timer, times]) => [timer, Math.min(...times)]);
      return { ...task, ...ready[index].facts, ...Object.fromEntries(fastest) };
    });
  } finally {
    for (const child of children) child.kill();
  }
}

/** `compare` for one task, with nothing else running while it is prepared. */
export const isolate = async (url, task, rounds = 0) => (await compare(url, [task], rounds))[0];

if (process.argv[1] === self) {
  let prepared;
  process.on('message', async ({ url, task, timer }) => {
    if (timer) return process.send(await prepared.timers[timer]());
    prepared = await (await import(url)).prepare(task);
    process.send({ facts: prepared.facts, timers: Object.keys(prepared.timers ?? {}) });
  });
}
