import { checkFunction, checkNumber, isIntegerIn } from '../arguments.js';
import { bytesFromJSON } from '../codec/json.js';
import type { FilterOptions, Key, Measurements, OpenOptions, SaturationOptions } from '../filter.js';
import { popcount } from '../hashing/arithmetic.js';
import { hashKey } from '../kernel/hash-key.js';
import { bitTableBytes, estimateKeys, isBloomShape, planBloom } from '../sizing/bloom.js';
import { wordsOf } from '../tables/bit-table.js';
import { BloomTable } from '../tables/bloom-table.js';
import { lookUpInAny } from '../tables/look-up-in-any.js';
import { MutableFilter } from './base.js';
import { type Blueprint, type Kind, type Parts, partsFor } from './kind.js';
import { openFilter } from './open.js';
import type { MutableStructure } from './structure.js';

/** The option that gives an expiring filter its clock. */
export interface ClockOptions {
  /** The time in milliseconds. Default `Date.now`. It must not use any filter. A saved filter must be opened with a clock of the same origin. */
  now?: () => number;
}

/** The options of `ExpiringBloomFilter`. */
export interface ExpiringOptions extends FilterOptions, SaturationOptions, ClockOptions {
  /** A key is present for at least this many milliseconds, 1 or more, after its last `add`, and gone after 1.5 times as long. */
  ttl: number;
}

/** The tables that are alive at one time. */
const WINDOWS = 3;

const isTtl = (ttl: number): boolean => ttl >= 1 && ttl < Number.POSITIVE_INFINITY;

/** Looks `Date.now` up on each call, so that it follows a test's fake timers. */
const systemClock = (): number => Date.now();

/** Time is cut into ticks of half a `ttl`. */
function currentTick(now: () => number, ttl: number): number {
  const time = now();
  // The limit, 127,000 years, keeps ticks safe integers.
  checkNumber('The result of now()', time, Math.abs(time) <= 4e15, 'a time in milliseconds');
  return Math.floor((2 * time) / ttl);
}

/**
 * Each table takes the keys of two ticks in a row, so it holds one `ttl`'s worth: at most `capacity`,
 * however they bunch. The windows overlap by a tick. A key goes into the two that are open, and is looked
 * for in the two that have seen a whole tick, each of which errs at half the rate.
 */
class ExpiringStructure implements MutableStructure {
  /** Oldest first: closed, in its second tick, in its first. */
  private readonly windows: BloomTable[];
  private readonly ttl: number;
  private readonly now: () => number;
  /** The latest tick seen. It never goes back, so neither can a clock that does lose a key. */
  private tick: number;

  constructor({ capacity, parameters: [m, k, ttl, tick] }: Blueprint, now: () => number) {
    this.windows = Array.from({ length: WINDOWS }, () => new BloomTable({ m, k }, capacity));
    this.ttl = ttl;
    this.now = now;
    this.tick = tick;
  }

  /** Reads the clock and drops what has expired. */
  advance(): void {
    const tick = currentTick(this.now, this.ttl);
    if (tick <= this.tick) return;
    for (let expired = Math.min(WINDOWS, tick - this.tick); expired > 0; expired--) {
      const oldest = this.windows.shift() as BloomTable;
      oldest.clear();
      this.windows.push(oldest);
    }
    this.tick = tick;
  }

  parameters(): number[] {
    const [{ m, k }] = this.windows;
    return [m, k, this.ttl, this.tick];
  }

  tables(): Uint8Array[] {
    return this.windows.map(({ bytes }) => bytes);
  }

  has(slot: number): boolean {
    return this.windows[1].has(slot) || this.windows[0].has(slot);
  }

  hasMany(count: number): void {
    this.advance();
    lookUpInAny(this.windows.slice(0, 2), count);
  }

  insert(slot: number): boolean {
    const { windows } = this;
    windows[2].insert(slot);
    return windows[1].insert(slot) && !windows[0].has(slot);
  }

  insertMany(count: number): void {
    this.advance();
    this.windows[1].insertMany(count);
    this.windows[2].insertMany(count);
  }

  measure(): Measurements {
    this.advance();
    const [closed, open] = this.windows;
    const { m, k } = open;
    const closedWords = wordsOf(closed.bytes);
    const openWords = wordsOf(open.bytes);
    const [older, newer] = [closed.measure(), open.measure()];
    let inBoth = 0;
    for (let at = 0; at < openWords.length; at++) inBoth += popcount(closedWords[at] & openWords[at]);
    return {
      count: estimateKeys(m, k, closed.setBits + open.setBits - inBoth),
      fillRatio: Math.max(older.fillRatio, newer.fillRatio),
      estimatedErrorRate: older.estimatedErrorRate + newer.estimatedErrorRate - (inBoth / m) ** k,
    };
  }

  isSaturated(): boolean {
    return this.windows[0].isSaturated() || this.windows[1].isSaturated();
  }

  clear(): void {
    for (const window of this.windows) window.clear();
    // With no key to lose, a clock that once ran far ahead can be followed again.
    this.tick = currentTick(this.now, this.ttl);
  }

  restore(): boolean {
    for (const window of this.windows) window.restore();
    return true;
  }
}

function clockOf({ now = systemClock }: ClockOptions): () => number {
  checkFunction('now', now);
  return now;
}

/** @internal */
export const expiringBloomKind: Kind<ExpiringStructure, ExpiringBloomFilter, ExpiringOptions> = {
  name: 'expiring-bloom',
  className: 'ExpiringBloomFilter',
  accepts: ['onSaturated'],
  plan(capacity, errorRate, options) {
    const { ttl } = options;
    checkNumber('ttl', ttl, isTtl(ttl), 'a finite number of milliseconds, 1 or more');
    const { m, k } = planBloom(capacity, errorRate / 2);
    return [m, k, ttl, currentTick(clockOf(options), ttl)];
  },
  byteLength: ({ parameters: [m, k, ttl, tick, ...rest] }) =>
    isBloomShape(m, k) && isTtl(ttl) && isIntegerIn(Math.abs(tick), 0) && !rest.length
      ? WINDOWS * bitTableBytes(m)
      : Number.NaN,
  create: (blueprint, options) => new ExpiringStructure(blueprint, clockOf(options)),
  wrap: (parts) => new ExpiringBloomFilter(parts),
};

/**
 * A Bloom filter that forgets, for deduplicating a stream. A key is present for at least `ttl` after its
 * last `add`, and gone by 1.5 `ttl`. It sets no timers, and takes about 33 bits a key at 1%.
 */
export class ExpiringBloomFilter extends MutableFilter {
  readonly #parts: Parts<ExpiringStructure>;

  /** An empty filter that errs on at most `errorRate` of absent keys while no `ttl` brings over `capacity` distinct keys. */
  constructor(capacity: number, errorRate: number | undefined, options: ExpiringOptions);
  /** @internal */
  constructor(parts: Parts<ExpiringStructure>);
  constructor(capacity: number | Parts<ExpiringStructure>, errorRate?: number, options?: ExpiringOptions) {
    const parts = partsFor(expiringBloomKind, capacity, errorRate, options);
    super(parts);
    this.#parts = parts;
  }

  /** Opens the result of `toBytes`. Keys expire when they would have, had the filter not been saved. */
  static fromBytes(
    bytes: Uint8Array,
    options?: OpenOptions & SaturationOptions & ClockOptions,
  ): ExpiringBloomFilter {
    return openFilter([expiringBloomKind], bytes, options);
  }

  /** Opens the result of `toJSON`, or its JSON text. */
  static fromJSON(
    json: object | string,
    options?: OpenOptions & SaturationOptions & ClockOptions,
  ): ExpiringBloomFilter {
    return openFilter([expiringBloomKind], bytesFromJSON(json), options);
  }

  mightContain(key: Key): boolean {
    const { structure } = this.#parts;
    structure.advance();
    hashKey(key, this.#parts);
    return structure.has(0);
  }

  /** Adds a key, or starts its `ttl` again. Returns true if it was definitely absent. */
  add(key: Key): boolean {
    const { structure } = this.#parts;
    structure.advance();
    hashKey(key, this.#parts);
    const absent = structure.insert(0);
    this.watchSaturation();
    return absent;
  }
}
