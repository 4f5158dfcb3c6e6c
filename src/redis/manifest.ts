import { FilterError, FilterLostError, IncompatibleFiltersError } from '../core/errors.js';
import { type Hashing, hashingLike } from '../core/hashing/hashing.js';
import type { FilterOptions, KeyType } from '../core/types.js';

/** Ids and tokens have 48 bits, which every client and Lua hold exactly. */
export const ID_RANGE = 2 ** 48;

/** How a filter hashes its keys. A rebuild keeps it, since the adds of other processes arrive as hashes. */
export interface Identity {
  readonly seed: number;
  readonly hasher: string;
  readonly hasherCheck: number;
  readonly keyType?: KeyType | undefined;
}

/** The identity of a filter that hashes as `hashing` does. */
export function identityOf(hashing: Hashing): Identity {
  return { seed: hashing.seed, hasher: hashing.name, hasherCheck: hashing.check(), keyType: hashing.keyType };
}

/** Whether two filters give every key the same hash. */
export function hashAlike(a: Identity, b: Identity): boolean {
  return (
    a.seed === b.seed && a.hasher === b.hasher && a.hasherCheck === b.hasherCheck && a.keyType === b.keyType
  );
}

/** A random even number that is not zero, and has room above it for a shard's states. */
export function randomId(): number {
  const [random] = crypto.getRandomValues(new BigUint64Array(1));
  return 2 * Number(random % BigInt(ID_RANGE / 2 - 4)) + 2;
}

/** An error whose `what` continues a sentence that starts with the filter's name. */
export function failure(
  name: string,
  what: string,
  Kind: new (message: string) => FilterError = FilterError,
): FilterError {
  return new Kind(`Filter ${JSON.stringify(name)} ${what}`);
}

/** The same, for a filter that has lost data. */
export function lost(name: string, what: string): FilterError {
  return failure(name, what, FilterLostError);
}

/** The error for work on a filter whose name has gone to another, or to none. */
export function replacedError(name: string): FilterError {
  return lost(name, 'was destroyed, flushed, evicted or replaced meanwhile. Open or create it again');
}

/** Rethrows any error but `FilterLostError`. */
export function ignoreLoss(error: unknown): void {
  if (!(error instanceof FilterLostError)) throw error;
}

/** Throws unless a stored filter has every one of the `wanted` parameters. */
export function checkCompatible(name: string, stored: Identity, wanted: object): void {
  for (const [trait, value] of Object.entries(wanted)) {
    const theirs = stored[trait as keyof Identity];
    if (theirs === value) continue;
    const difference =
      trait === 'hasherCheck'
        ? `hasher ${stored.hasher}, not another function of that name`
        : `${trait} ${theirs}, not ${value}`;
    const remedy = 'Pass the same in the options, use another name, or destroy it first';
    throw failure(name, `was made with ${difference}. ${remedy}`, IncompatibleFiltersError);
  }
}

/**
 * The hashing of a stored filter. Throws unless it has the `wanted` parameters, and any seed, key type and hasher that
 * the options give. So a filter of an earlier release keeps its own hash and key type, whatever the defaults are now.
 */
export function hashingOfStored(
  name: string,
  stored: Identity,
  options: FilterOptions,
  wanted: object = {},
): Hashing {
  const hashing = hashingLike(
    { hasherName: stored.hasher, seed: stored.seed, keyType: stored.keyType },
    options.hasher,
  );
  const { seed = stored.seed, keyType = stored.keyType } = options;
  checkCompatible(name, stored, { ...wanted, ...identityOf(hashing), seed, keyType });
  return hashing;
}

/** What went wrong and what to do about it, for the error of a shard or member that lacks keys. */
export function lossAdvice(key: string, mends: string, policy?: string): string {
  const under =
    policy === 'noeviction' ? 'an earlier maxmemory-policy' : `maxmemory-policy ${policy}. Set noeviction`;
  const cause = policy
    ? `the server has evicted keys under ${under}`
    : 'Redis restarted, failed over, replaced a primary, evicted it or went back to older data';
  return `may have lost keys from ${JSON.stringify(key)}: ${cause}. Call ${mends} to mend it, or acceptLoss() to go on without them`;
}

/** The option that keeps a source that is empty by mistake from wiping a filter. */
export interface MinKeysOption {
  /** If the source gives fewer keys, the call rejects and the old filter stays. Default 1, or 0 if that is empty. */
  minKeys?: number;
}

/** Throws if a source has given too few keys. */
export function checkKeyCount(name: string, count: number, minKeys: number): void {
  if (count < minKeys)
    throw failure(
      name,
      `is left as it was: its source gave ${count} keys, and minKeys is ${minKeys}. Lower minKeys if that is right`,
    );
}
