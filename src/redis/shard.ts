// One shard on the server. The stamp at its start is read in the same command as its bits, and is the
// filter's id if the shard is whole, the id plus 1 while it is being refilled, and 0 if it is gone.
import type { FilterLostError } from '../errors.js';
import { type Connection, runScript } from './connection.js';
import { bitOffset, HEADER_BYTES, shardBytes } from './layout.js';
import { lost, type Manifest, randomId } from './manifest.js';

const READ_HEADER = `
local stamp, token = unpack(redis.call('bitfield_ro', KEYS[1], 'get', 'u48', 0, 'get', 'u48', 64))`;

/**
 * Allocates a shard that is gone, stamped as refilling, and returns the header. It is made at its full
 * length in one step, because a string that grows takes up to twice the memory.
 */
const BEGIN_REFILL = `${READ_HEADER}
if stamp ~= 0 then return { stamp, token } end
if redis.call('exists', KEYS[1]) == 1 then redis.call('unlink', KEYS[1]) end
redis.call('bitfield', KEYS[1], 'set', 'u48', 0, ARGV[1], 'set', 'u48', 64, ARGV[2], 'set', 'u1', ARGV[3], 0)
if ARGV[4] ~= '0' then redis.call('pexpireat', KEYS[1], ARGV[4]) end
return { ARGV[1], ARGV[2] }`;

/** Stamps a shard as whole if it still has the token `ARGV[2]`, and returns whether it is whole. */
const END_REFILL = `${READ_HEADER}
if stamp == tonumber(ARGV[1]) then return 1 end
if stamp ~= ARGV[1] + 1 or token ~= tonumber(ARGV[2]) then return 0 end
redis.call('bitfield', KEYS[1], 'set', 'u48', 0, ARGV[1], 'set', 'u48', 64, 0)
return 1`;

/** Runs a command on a shard whose stamp is 0, `ARGV[1]` or one more, and returns the stamp. */
const IF_STAMPED = `${READ_HEADER}
if stamp == 0 or stamp - stamp % 2 == tonumber(ARGV[1]) then redis.call(ARGV[2], KEYS[1], unpack(ARGV, 3)) end
return stamp`;

/** What a command does with its keys' bits. A refill is a write that accepts a shard that is not yet whole. */
export type Operation = 'read' | 'write' | 'refill';

/** Throws unless a reply is a list of `length` values, as a faulty `send` function's may not be. */
function checkReply(reply: unknown, length: number): asserts reply is unknown[] {
  if (!Array.isArray(reply) || reply.length !== length) {
    throw new TypeError(`The client must resolve to the server's reply, here an array of ${length} integers`);
  }
}

/** The stamp of the shard at `key`. */
export async function readStamp(connection: Connection, key: string): Promise<number> {
  const reply = await connection(['bitfield_ro', key, 'get', 'u48', '0']);
  checkReply(reply, 1);
  return Number(reply[0]);
}

/** One shard of one filter. */
export class Shard {
  readonly #connection: Connection;
  readonly #name: string;
  readonly #key: string;
  readonly #manifest: Manifest;
  /** Set once the shard is seen to be gone or another filter's. A write then looks first, so as to leave no trace. */
  #suspect = false;

  constructor(connection: Connection, name: string, key: string, manifest: Manifest) {
    this.#connection = connection;
    this.#name = name;
    this.#key = key;
    this.#manifest = manifest;
  }

  /**
   * Reads or sets, in one atomic command, the bits of the keys whose numbers are in `picked`. Then
   * `answers` holds for each 1 if a read found it, or if a write found it new.
   */
  async probe(
    operation: Operation,
    hashes: Int32Array,
    picked: number[],
    answers: Uint8Array,
  ): Promise<void> {
    const manifest = this.#manifest;
    const { id, k } = manifest;
    const writes = operation !== 'read';
    if (writes && this.#suspect) {
      const stamp = await readStamp(this.#connection, this.#key);
      if (!this.owns(stamp)) throw this.#loss(stamp);
      this.#suspect = false;
    }
    const command = [writes ? 'bitfield' : 'bitfield_ro', this.#key, 'get', 'u48', '0'];
    for (const index of picked) {
      for (let probe = 0; probe < k; probe++) {
        const offset = `${bitOffset(hashes[2 * index], hashes[2 * index + 1], probe, manifest)}`;
        if (writes) command.push('set', 'u1', offset, '1');
        else command.push('get', 'u1', offset);
      }
    }
    const reply = await this.#connection(command);
    checkReply(reply, 1 + k * picked.length);
    const stamp = Number(reply[0]);
    if (stamp !== id && !(operation === 'refill' && this.owns(stamp))) {
      const loss = this.#loss(stamp);
      // The write made a new string, which has no expiry. If this fails too, the loss is the error to report.
      if (writes && stamp === 0) await this.removeStamped(0).catch(() => {});
      throw loss;
    }
    let at = 1;
    for (const index of picked) {
      let allSet = 1;
      for (let probe = 0; probe < k; probe++) allSet &= Number(reply[at++]);
      answers[index] = writes ? 1 - allSet : allSet;
    }
  }

  /** The number of set bits in the first segment. */
  async countFirstSegment(): Promise<number> {
    const last = HEADER_BYTES + this.#manifest.cells / 8 - 1;
    const count = await this.#connection(['bitcount', this.#key, `${HEADER_BYTES}`, `${last}`]);
    this.checkWhole(await readStamp(this.#connection, this.#key));
    return Number(count);
  }

  /** Whether a stamp is this filter's, whole or refilling. */
  owns(stamp: number): boolean {
    return stamp - (stamp % 2) === this.#manifest.id;
  }

  /** Throws unless a stamp says that the shard is whole. */
  checkWhole(stamp: number): void {
    if (stamp !== this.#manifest.id) throw this.#loss(stamp);
  }

  /**
   * Allocates the shard if it is gone, to expire at `deadline` (0 for never), and returns its header. The
   * token names that one allocation, and is shared by all who refill it. A whole shard's is 0.
   */
  async beginRefill(deadline: number): Promise<{ stamp: number; token: number }> {
    const lastBit = 8 * shardBytes(this.#manifest) - 1;
    const reply = await this.#run(BEGIN_REFILL, this.#manifest.id + 1, randomId(), lastBit, deadline);
    checkReply(reply, 2);
    return { stamp: Number(reply[0]), token: Number(reply[1]) };
  }

  /** Declares the shard whole. Throws if it is no longer the allocation that `token` names. */
  async endRefill(token: number): Promise<void> {
    if (Number(await this.#run(END_REFILL, this.#manifest.id, token)) !== 1) throw this.#loss(0);
  }

  /** Runs a command on the shard unless it is another filter's, and returns its stamp. */
  async runIfOwned(...command: (string | number)[]): Promise<number> {
    return Number(await this.#run(IF_STAMPED, this.#manifest.id, ...command));
  }

  /** Deletes the shard if it is of the filter that `stamp` is of, or of none. */
  async removeStamped(stamp: number): Promise<void> {
    this.#suspect = true;
    await this.#run(IF_STAMPED, stamp - (stamp % 2), 'unlink');
  }

  #run(script: string, ...args: (string | number)[]): Promise<unknown> {
    return runScript(this.#connection, script, this.#key, ...args);
  }

  #loss(stamp: number): FilterLostError {
    const key = JSON.stringify(this.#key);
    if (this.owns(stamp)) {
      return lost(
        this.#name,
        `is refilling shard ${key}. Wait for repair(keys), or run it again if it failed`,
      );
    }
    this.#suspect = true;
    return lost(
      this.#name,
      stamp === 0
        ? `has lost shard ${key}: it was evicted, expired, deleted or flushed. Refill it with repair(keys)`
        : `has other data in shard ${key}. If the filter was created anew, open it again; else call repair(keys)`,
    );
  }
}
