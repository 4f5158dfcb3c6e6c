// Races the adds and lookups of two contenders in Node.
import { contenderOf, holding, kindsOf, load } from './contenders.mjs';
import { passesOf } from './passes.mjs';
import { race } from './race.mjs';
import { figure, percent, printRaces } from './report.mjs';
import { range, SHAPES } from './shapes.mjs';

export const OPERATIONS = ['add', 'addAll', 'mightContain', 'mightContainMany'];
export const SINGLE = ['add', 'mightContain'];

/** Columns that show what a speed was bought with. */
export const ACCURACY_COLUMNS = {
  Rate: ({ facts }) => percent(facts.rate),
  'Bits a key': ({ facts }) => figure(facts.bits),
};

/** Makes V8 see every kind of filter with every type of key, as in a program that uses them all. */
async function useEverything(dist) {
  const library = await load('index', dist);
  for (const makeKeys of Object.values(SHAPES)) {
    const keys = makeKeys(range(10_000));
    for (const className of kindsOf(library)) {
      const filter = holding(library, className, keys);
      filter.clear?.();
      for (const key of keys) filter.add?.(key);
      for (const key of keys) filter.mightContain(key);
      filter.mightContainMany(keys);
    }
  }
}

export async function prepare(task) {
  if (task.mixed) await useEverything(task.dist);
  return passesOf(await contenderOf(task), task);
}

/**
 * A row for each of `timers`, named like `BloomFilter.add, UUID, note`. The baseline has the subject's keys.
 * For what a task may hold, see `contenderOf` and `passesOf`.
 */
export function rowsOf(subject, baseline, timers, note) {
  const { shape, keys, present, passKeys, prefix } = subject;
  return timers.map((timer) => ({
    name: [`${subject.name}.${timer}`, shape, ...(note ? [note] : [])].join(', '),
    timer,
    subject,
    baseline: { shape, keys, present, passKeys, prefix, ...baseline },
  }));
}

/** The rows, each with its own subject in the build `dist` as its baseline, if there is such a build. */
export function rowsAgainst(rows, dist) {
  return dist ? rows.map((row) => ({ ...row, baseline: { ...row.subject, dist } })) : rows;
}

/** Races the rows and prints them. */
export async function raceOperations(title, rows, settings, as = 'time') {
  const { against } = settings;
  const results = await race(import.meta.url, rowsAgainst(rows, against), settings);
  printRaces(against ? `Beside the same in ${against}` : title, results, {
    as: against ? 'speed' : as,
    columns: ACCURACY_COLUMNS,
  });
  return results;
}
