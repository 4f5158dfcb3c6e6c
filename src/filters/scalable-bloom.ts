import { checkFraction, checkNumber, isIntegerIn } from '../arguments.js';
import { totalBytes } from '../bytes.js';
import { bytesFromJSON } from '../codec/json.js';
import { FilterFullError } from '../errors.js';
import type { FilterOptions, Key, Keys, Measurements, OpenOptions } from '../filter.js';
import { hashKey } from '../kernel/hash-key.js';
import { type BloomShape, bitTableBytes, isBloomShape, planBloom } from '../sizing/bloom.js';
import { checkTableSize } from '../sizing/limits.js';
import { BloomTable } from '../tables/bloom-table.js';
import { lookUpInAny } from '../tables/look-up-in-any.js';
import { MutableFilter } from './base.js';
import { type Blueprint, filterFromKeys, type Kind, type Parts, partsFor } from './kind.js';
import { openFilter } from './open.js';
import type { MutableStructure } from './structure.js';

/** The options of `ScalableBloomFilter`. */
export interface ScalableOptions extends FilterOptions {
  /** How many times larger each stage's capacity is than the last, from 1.1 to 1000. Default 2. */
  growth?: number;
  /** Each stage's error rate as a share of the last one's, between 0 and 1. Default 0.9, the smallest at ten stages. */
  tightening?: number;
}

interface Stage {
  readonly table: BloomTable;
  readonly capacity: number;
  /** The set bits at which the stage has used up its share of the error rate. */
  readonly bitBudget: number;
  count: number;
}

/** Each stage is stored as `m`, `k`, its capacity and its count. */
const STAGE_PARAMETERS = 4;

/** Slower growth would make the chain, which every lookup walks, hundreds of stages long. */
const isGrowth = (growth: number): boolean => growth >= 1.1 && growth <= 1000;

/** The rates of all the stages that there could ever be add up to `errorRate`. */
function stageRate(errorRate: number, tightening: number, stage: number): number {
  return errorRate * (1 - tightening) * tightening ** stage;
}

function storedStages([, , ...numbers]: readonly number[]): number[][] {
  return Array.from({ length: Math.ceil(numbers.length / STAGE_PARAMETERS) }, (_, stage) =>
    numbers.slice(STAGE_PARAMETERS * stage, STAGE_PARAMETERS * (stage + 1)),
  );
}

class ScalableStructure implements MutableStructure {
  private readonly errorRate: number;
  private readonly growth: number;
  private readonly tightening: number;
  private readonly stages: Stage[] = [];

  constructor({ errorRate, parameters }: Blueprint) {
    this.errorRate = errorRate;
    [this.growth, this.tightening] = parameters;
    for (const [m, k, capacity, count] of storedStages(parameters)) this.append({ m, k }, capacity, count);
  }

  parameters(): number[] {
    const stages = this.stages.flatMap(({ table, capacity, count }) => [table.m, table.k, capacity, count]);
    return [this.growth, this.tightening, ...stages];
  }

  tables(): Uint8Array[] {
    return this.stages.map(({ table }) => table.bytes);
  }

  has(slot: number): boolean {
    const { stages } = this;
    // Newest first, as it holds the most keys.
    for (let stage = stages.length - 1; stage >= 0; stage--) {
      if (stages[stage].table.has(slot)) return true;
    }
    return false;
  }

  hasMany(count: number): void {
    lookUpInAny(
      this.stages.map(({ table }) => table),
      count,
    );
  }

  insert(slot: number): boolean {
    if (this.has(slot)) return false;
    let last = this.stages[this.stages.length - 1];
    if (last.count >= last.capacity || last.table.setBits >= last.bitBudget) last = this.grow(last);
    last.count++;
    return last.table.insert(slot);
  }

  insertMany(count: number): void {
    for (let index = 0; index < count; index++) this.insert(2 * index);
  }

  measure(): Measurements {
    let count = 0;
    let setBits = 0;
    let bits = 0;
    let rate = 0;
    for (const stage of this.stages) {
      count += stage.count;
      setBits += stage.table.setBits;
      bits += stage.table.m;
      rate += (1 - rate) * stage.table.measure().estimatedErrorRate;
    }
    return { count, fillRatio: setBits / bits, estimatedErrorRate: rate };
  }

  isSaturated(): boolean {
    return false;
  }

  clear(): void {
    this.stages.length = 1;
    this.stages[0].table.clear();
    this.stages[0].count = 0;
  }

  restore(): boolean {
    for (const { table } of this.stages) table.restore();
    return true;
  }

  private nextRate(): number {
    return stageRate(this.errorRate, this.tightening, this.stages.length);
  }

  private append(shape: BloomShape, capacity: number, count: number): Stage {
    const bitBudget = Math.ceil(shape.m * this.nextRate() ** (1 / shape.k));
    const stage = { table: new BloomTable(shape, capacity), capacity, bitBudget, count };
    this.stages.push(stage);
    return stage;
  }

  private grow(last: Stage): Stage {
    const capacity = Math.ceil(last.capacity * this.growth);
    try {
      const shape = planBloom(capacity, this.nextRate());
      checkTableSize(totalBytes(this.tables()) + bitTableBytes(shape.m));
      return this.append(shape, capacity, 0);
    } catch (cause) {
      const reason = (cause as Error).message;
      throw new FilterFullError(`The scalable filter cannot add stage ${this.stages.length + 1}. ${reason}`, {
        cause,
      });
    }
  }
}

/** @internal */
export const scalableBloomKind: Kind<ScalableStructure, ScalableBloomFilter, ScalableOptions> = {
  name: 'scalable-bloom',
  className: 'ScalableBloomFilter',
  accepts: [],
  plan(capacity, errorRate, { growth = 2, tightening = 0.9 }) {
    checkNumber('growth', growth, isGrowth(growth), 'from 1.1 to 1000');
    checkFraction('tightening', tightening);
    const { m, k } = planBloom(capacity, stageRate(errorRate, tightening, 0));
    return [growth, tightening, m, k, capacity, 0];
  },
  byteLength({ parameters }) {
    const [growth, tightening] = parameters;
    const stages = storedStages(parameters);
    const valid =
      isGrowth(growth) &&
      tightening > 0 &&
      tightening < 1 &&
      stages.length > 0 &&
      stages.every(
        ([m, k, capacity, count]) => isBloomShape(m, k) && isIntegerIn(capacity, 1) && isIntegerIn(count, 0),
      );
    return valid ? stages.reduce((total, [m]) => total + bitTableBytes(m), 0) : Number.NaN;
  },
  create: (blueprint) => new ScalableStructure(blueprint),
  wrap: (parts) => new ScalableBloomFilter(parts),
};

/**
 * A chain of Bloom filters for when the number of keys is not known. When a stage is full it adds a larger
 * and stricter one, so that the whole chain stays under `errorRate`. Repeated keys cause no growth.
 */
export class ScalableBloomFilter extends MutableFilter {
  readonly #parts: Parts<ScalableStructure>;

  /** An empty filter whose first stage holds `capacity` keys, and that errs on at most `errorRate` (default 0.01). */
  constructor(capacity: number, errorRate?: number, options?: ScalableOptions);
  /** @internal */
  constructor(parts: Parts<ScalableStructure>);
  constructor(capacity: number | Parts<ScalableStructure>, errorRate?: number, options?: ScalableOptions) {
    const parts = partsFor(scalableBloomKind, capacity, errorRate, options);
    super(parts);
    this.#parts = parts;
  }

  /** A filter whose first stage is sized for the distinct keys of `keys`, and holding them. */
  static from(keys: Keys, errorRate?: number, options?: ScalableOptions): ScalableBloomFilter {
    return filterFromKeys(scalableBloomKind, keys, errorRate, options);
  }

  /** Opens the result of `toBytes`. */
  static fromBytes(bytes: Uint8Array, options?: OpenOptions): ScalableBloomFilter {
    return openFilter([scalableBloomKind], bytes, options);
  }

  /** Opens the result of `toJSON`, or its JSON text. */
  static fromJSON(json: object | string, options?: OpenOptions): ScalableBloomFilter {
    return openFilter([scalableBloomKind], bytesFromJSON(json), options);
  }

  mightContain(key: Key): boolean {
    hashKey(key, this.#parts);
    return this.#parts.structure.has(0);
  }

  /** Adds a key, and returns true if it was definitely absent. Throws `FilterFullError` if the chain would pass 2 GiB. */
  add(key: Key): boolean {
    hashKey(key, this.#parts);
    return this.#parts.structure.insert(0);
  }
}
