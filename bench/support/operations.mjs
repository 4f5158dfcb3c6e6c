// Times the operations of one contender on one shape of key, in nanoseconds a key.
import { CONTENDERS, holding, OWN_KINDS } from './contenders.mjs';
import { halfPresent, range, SHAPES } from './keys.mjs';
import { countHits, timerOf } from './timing.mjs';

/** The most lookups in a pass. Short passes keep the contenders' turns close together. */
const PASS_KEYS = 200_000;

/** Makes V8 see every kind of filter with every type of key, as in a program that uses them all. */
async function useEverything() {
  const library = await import('might-contain');
  for (const makeKeys of Object.values(SHAPES)) {
    const keys = makeKeys(range(10_000));
    for (const className of Object.keys(OWN_KINDS)) {
      const filter = holding(library, className, keys);
      filter.clear?.();
      for (const key of keys) filter.add?.(key);
      for (const key of keys) filter.mightContain(key);
      filter.mightContainMany(keys);
    }
  }
}

function countEach(has, filter, keys) {
  let hits = 0;
  for (let index = 0; index < keys.length; index++) hits += +has(filter, keys[index]);
  return hits;
}

function addEach(add, filter, keys) {
  for (let index = 0; index < keys.length; index++) add(filter, keys[index]);
}

/**
 * `operations` are among `add`, `hit`, `miss` and `lookup` (half hits). Each gives a timer of its name,
 * and one of its name with `Batch` if the contender has batches.
 */
export async function prepare({ name, shape, keys: wanted, operations, mixed }) {
  if (mixed) await useEverything();
  const { create, build, add, has, batches, byteLength, maxKeys = wanted } = await CONTENDERS[name](shape);
  const n = Math.min(wanted, maxKeys);
  const keysOf = SHAPES[shape];
  const members = keysOf(range(n));
  const filter = build ? build(members) : create(n);
  if (!build) addEach(add, filter, members);

  const timers = {};
  if (operations.includes('add') && build) {
    timers.addBatch = timerOf(n, () => build(members));
  } else if (operations.includes('add')) {
    let target;
    const empty = () => {
      target = create(n);
    };
    timers.add = timerOf(n, () => addEach(add, target, members), empty);
    if (batches) timers.addBatch = timerOf(n, () => target.addAll(members), empty);
  }

  const length = Math.min(n, PASS_KEYS);
  const asked = { hit: range(length), miss: range(length, n), lookup: halfPresent(length, n) };
  for (const operation of operations.filter((candidate) => candidate in asked)) {
    const keys = keysOf(asked[operation]);
    const hits = countEach(has, filter, keys);
    timers[operation] = timerOf(length, () => {
      if (countEach(has, filter, keys) !== hits) throw new Error('The answers changed');
    });
    if (!batches) continue;
    if (countHits(filter.mightContainMany(keys)) !== hits)
      throw new Error('Single and batch lookups disagree');
    timers[`${operation}Batch`] = timerOf(length, () => filter.mightContainMany(keys));
  }

  const facts = {
    n,
    lost: n - countEach(has, filter, members),
    rate: countEach(has, filter, keysOf(asked.miss)) / length,
    bits: byteLength && (8 * byteLength(filter)) / n,
  };
  // So that the collector has finished moving the new keys before they are timed.
  globalThis.gc();
  return { facts, timers };
}

export const OPERATIONS_URL = import.meta.url;
