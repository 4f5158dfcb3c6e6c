import { checkFunction } from '../arguments.js';

/** What a guard has done so far. */
export interface GuardStats {
  /** Calls answered by the filter alone. */
  skipped: number;
  /** Calls handed on to the lookup. */
  passed: number;
  /** Calls handed on for which the lookup gave `undefined` or `null`. */
  falsePositives: number;
}

/** A lookup behind a filter. */
export interface Guarded<Arguments extends unknown[], Result> {
  (...args: Arguments): Result;
  /** A snapshot of the counters. */
  stats(): GuardStats;
}

/** The counters of one guard. */
class Tally {
  readonly #stats: GuardStats = { skipped: 0, passed: 0, falsePositives: 0 };

  constructor(filter: { mightContain: unknown }, lookup: unknown) {
    checkFunction('filter.mightContain', filter?.mightContain);
    checkFunction('lookup', lookup);
  }

  /** Counts the filter's answer, and says whether the lookup must run. */
  admit(maybe: boolean): boolean {
    if (maybe) this.#stats.passed++;
    else this.#stats.skipped++;
    return maybe;
  }

  /** Counts the lookup's result, and hands it on. */
  record<Result>(result: Result): Result {
    if (result === undefined || result === null) this.#stats.falsePositives++;
    return result;
  }

  readonly stats = (): GuardStats => ({ ...this.#stats });
}

/**
 * Puts a filter in front of an expensive lookup. The function returned resolves to `undefined`, without
 * calling `lookup`, for a key that is definitely absent. Further arguments, `this` and errors pass through.
 * The filter's `mightContain` may be async; if it fails, the call rejects.
 *
 * @example
 * const findUser = guard(filter, (id: string) => database.users.get(id));
 */
export function guard<K, Rest extends unknown[], Result>(
  filter: { mightContain(key: NoInfer<K>): boolean | PromiseLike<boolean> },
  lookup: (key: K, ...rest: Rest) => Result,
): Guarded<[key: K, ...rest: Rest], Promise<Awaited<Result> | undefined>> {
  const tally = new Tally(filter, lookup);
  async function guarded(this: unknown, key: K, ...rest: Rest): Promise<Awaited<Result> | undefined> {
    const maybe = filter.mightContain(key);
    // Awaiting only a promise saves a synchronous filter a turn of the microtask queue.
    if (!tally.admit(typeof maybe === 'boolean' ? maybe : await maybe)) return undefined;
    return tally.record(await lookup.call(this, key, ...rest));
  }
  return Object.assign(guarded, { stats: tally.stats });
}

/** `guard` for a synchronous filter and lookup: the function returned is synchronous too. */
export function guardSync<K, Rest extends unknown[], Result>(
  filter: { mightContain(key: NoInfer<K>): boolean },
  lookup: (key: K, ...rest: Rest) => Result,
): Guarded<[key: K, ...rest: Rest], Result | undefined> {
  const tally = new Tally(filter, lookup);
  function guarded(this: unknown, key: K, ...rest: Rest): Result | undefined {
    const maybe = filter.mightContain(key);
    if (typeof maybe === 'object')
      throw new TypeError("The filter's mightContain is async: use guard, not guardSync");
    return tally.admit(maybe) ? tally.record(lookup.call(this, key, ...rest)) : undefined;
  }
  return Object.assign(guarded, { stats: tally.stats });
}
