// The record of a filter's parameters: one string of JSON. Part of the stored layout.
import { isIntegerIn } from '../arguments.js';
import { CorruptFilterError, FilterLostError, IncompatibleFiltersError } from '../errors.js';
import { isBloomShape, segmentCount } from '../sizing/bloom.js';
import { type Connection, runScript } from './connection.js';
import { manifestKey } from './key-names.js';
import { type Layout, MAX_SHARDS } from './layout.js';

const FORMAT = 'might-contain/redis-bloom';
const VERSION = 1;

/** Ids and tokens have 48 bits, which every client and Lua hold exactly. */
const ID_RANGE = 2 ** 48;

/** With `MAX_SHARDS`, the most that `probeSegment` picks from exactly. */
const MAX_SEGMENTS = 128;

/** What a filter was asked for. */
export interface Request {
  readonly capacity: number;
  readonly errorRate: number;
  readonly seed: number;
  readonly hasher: string;
  readonly hasherCheck: number;
}

/** Everything about a filter but its bits. */
export interface Manifest extends Request, Layout {
  /** Random and even. It tells this filter's shards from those of another that had the same name. */
  readonly id: number;
  /** False until every shard has been allocated. After that, a missing shard is a lost one. */
  readonly ready: boolean;
}

/** Runs a command on the manifest if its id is `ARGV[1]`, and returns whether it did. */
const IF_SAME_FILTER = `
local text = redis.call('get', KEYS[1])
if not text or cjson.decode(text).id ~= tonumber(ARGV[1]) then return 0 end
redis.call(ARGV[2], KEYS[1], unpack(ARGV, 3))
return 1`;

/** Returns the server's time and the key's time to live, in milliseconds. */
const READ_CLOCK = `
local time = redis.call('time')
return { time[1] * 1000 + math.floor(time[2] / 1000), redis.call('pttl', KEYS[1]) }`;

/** A random even number that is not zero. */
export function randomId(): number {
  const [random] = crypto.getRandomValues(new BigUint64Array(1));
  return 2 * Number(random % BigInt(ID_RANGE / 2 - 1)) + 2;
}

/** The error for a filter that has lost data. `what` continues a sentence that starts with its name. */
export function lost(name: string, what: string): FilterLostError {
  return new FilterLostError(`Filter ${JSON.stringify(name)} ${what}`);
}

/** Throws unless a stored filter has every one of the `wanted` parameters. */
export function checkCompatible(name: string, stored: Request, wanted: Partial<Request>): void {
  for (const [trait, value] of Object.entries(wanted)) {
    const theirs = stored[trait as keyof Request];
    if (theirs === value) continue;
    const difference =
      trait === 'hasherCheck'
        ? `hasher ${stored.hasher}, not another function of that name`
        : `${trait} ${theirs}, not ${value}`;
    throw new IncompatibleFiltersError(
      `Filter ${JSON.stringify(name)} was made with ${difference}. Pass the same in the options, use another name, or destroy it first`,
    );
  }
}

function isValid(manifest: Manifest): boolean {
  const { id, shards, segments, cells, errorRate } = manifest;
  return (
    isIntegerIn(id, 2, ID_RANGE - 2) &&
    id % 2 === 0 &&
    typeof manifest.ready === 'boolean' &&
    isIntegerIn(manifest.capacity, 1) &&
    typeof errorRate === 'number' &&
    errorRate > 0 &&
    errorRate < 1 &&
    isIntegerIn(manifest.seed, 0) &&
    typeof manifest.hasher === 'string' &&
    isIntegerIn(manifest.hasherCheck, 0) &&
    isIntegerIn(shards, 1, MAX_SHARDS) &&
    isIntegerIn(segments, 1, MAX_SEGMENTS) &&
    isBloomShape(cells, manifest.k) &&
    cells % 8 === 0 &&
    segmentCount(cells) === 1
  );
}

function encode(manifest: Manifest): string {
  return JSON.stringify({ format: FORMAT, version: VERSION, ...manifest });
}

function decode(key: string, text: string): Manifest {
  const corrupt = (cause: string): CorruptFilterError =>
    new CorruptFilterError(`Cannot open the filter: key ${JSON.stringify(key)} ${cause}`);
  const wayOut = 'Use another name, or clear this one with RedisBloomFilter.destroy';
  let stored: Manifest & { format?: unknown; version?: unknown };
  try {
    stored = JSON.parse(text);
  } catch {
    throw corrupt(`is not JSON. ${wayOut}`);
  }
  if (stored?.format !== FORMAT) throw corrupt(`is not a might-contain manifest. ${wayOut}`);
  if (stored.version !== VERSION)
    throw corrupt(`has format version ${stored.version}. Upgrade might-contain`);
  if (!isValid(stored)) throw corrupt(`is damaged. ${wayOut}`);
  return stored;
}

/** The manifest of the filter with one name, on the server. */
export class ManifestStore {
  readonly key: string;
  readonly #connection: Connection;

  constructor(connection: Connection, name: string) {
    this.key = manifestKey(name);
    this.#connection = connection;
  }

  /** Undefined if there is none. */
  async read(): Promise<Manifest | undefined> {
    const text = await this.#connection(['get', this.key]);
    return text === null ? undefined : decode(this.key, String(text));
  }

  /** Stores a manifest, unless there is one. */
  async offer(manifest: Manifest): Promise<void> {
    await this.#connection(['set', this.key, encode(manifest), 'nx']);
  }

  /** Records that every shard has been allocated. */
  markReady(manifest: Manifest): Promise<boolean> {
    return this.runIfSame(manifest, 'set', encode({ ...manifest, ready: true }), 'keepttl');
  }

  /** Runs a command on the manifest unless it is gone or is another filter's, and says whether it did. */
  async runIfSame({ id }: Manifest, ...command: (string | number)[]): Promise<boolean> {
    return Number(await runScript(this.#connection, IF_SAME_FILTER, this.key, id, ...command)) === 1;
  }

  /** The server's time, and when the manifest expires (0 for never), in milliseconds since 1970. */
  async clock(): Promise<{ now: number; deadline: number }> {
    const [now, ttl] = ((await runScript(this.#connection, READ_CLOCK, this.key)) as unknown[]).map(Number);
    return { now, deadline: ttl < 0 ? 0 : now + ttl };
  }
}
