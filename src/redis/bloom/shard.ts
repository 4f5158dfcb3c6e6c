// One shard on the server. Every command on it returns a report of its stamp and trailer, read atomically with its
// bits, and each report is compared with the latest one that was known when the command was sent.
import { type Connection, checkReply, SCRIPT_KEY_AT } from '../client/connection.js';
import type { Touch } from '../client/replicas.js';
import { type CachedScript, runScript, scriptCommand } from '../client/script.js';
import { uploadKey } from '../key-names.js';
import { lossAdvice, lost, randomId } from '../manifest.js';
import type { ServerWatch } from '../servers/watch.js';
import type { Operation, Report, Shard, Written } from '../sharded/table.js';
import type { Manifest } from './catalog.js';
import {
  ALL_STATES,
  HEADER_BYTES,
  REFILLING,
  REMOVE,
  REPORT_LENGTH,
  type ShardScripts,
} from './shard-scripts.js';

/** A point in a shard's history. Within an epoch, which each refill starts, nothing is ever undone. */
interface HighWater {
  readonly epoch: number;
  /** The writes that have changed the shard in this epoch. */
  readonly count: number;
}

/**
 * When writes wait for replicas, a failover may undo what they have not acknowledged, and that is no loss.
 * So the role decides how much of a report is remembered. An acknowledged report is remembered whole. Any other is
 * ignored unless the shard is refilling. A bystander then remembers only the epoch, and a refiller its own writes too.
 */
type Role = 'acknowledged' | 'refiller' | 'bystander';

/** What a shard answered, with its states. */
export interface BloomReport extends Report {
  readonly states: number;
}

/** What the shards of one filter have in common. */
export interface ShardContext {
  readonly connection: Connection;
  readonly name: string;
  readonly manifest: Manifest;
  readonly scripts: ShardScripts;
  readonly read: CachedScript;
  readonly add: CachedScript;
  readonly watch: ServerWatch;
  onRollback(): Promise<unknown>;
}

/** Deletes the shard at `key` if its stamp is 0, or from `first` to `last`. */
export function removeStamped(
  connection: Connection,
  key: string,
  first: number,
  last = first + ALL_STATES,
): Promise<unknown> {
  return runScript(connection, REMOVE, key, first, last);
}

/** One shard of one filter. Its calls throw `FilterLostError` if it is gone, another filter's, or rolled back. */
export class BloomShard implements Shard<BloomReport> {
  readonly key: string;
  readonly #context: ShardContext;
  #latest: HighWater = { epoch: 0, count: 0 };

  constructor(context: ShardContext, key: string) {
    this.#context = context;
    this.key = key;
  }

  probe(operation: Operation, offsets: string[]): Promise<BloomReport> {
    return this.#probe(offsets, operation === 'refill' ? 'refiller' : 'bystander', operation !== 'read');
  }

  /** Each touch adds the keys again, in case of a failover. Its check resolves to true if the states changed. */
  touchesOf(operation: Operation, writes: Written<BloomReport>[]): Touch[] {
    const { scripts, manifest } = this.#context;
    const seen = this.#seen();
    // A repair waits once, at its end.
    return (operation === 'refill' ? [] : writes).map(({ report, offsets }) => {
      return {
        key: this.key,
        command: this.#command(scripts.addAgain, seen, [manifest.k]).concat(offsets()),
        check: async (reply) => (await this.#judge(reply, seen, 'acknowledged')) !== report.states,
      };
    });
  }

  async countBits(): Promise<number[]> {
    const { connection, manifest } = this.#context;
    const last = HEADER_BYTES + manifest.cells / 8 - 1;
    const count = await connection(['bitcount', this.key, `${HEADER_BYTES}`, `${last}`]);
    const { loss } = await this.inspect();
    if (loss) throw loss;
    return [Number(count)];
  }

  inspect(): Promise<BloomReport> {
    return this.probe('read', []);
  }

  /** Marks the shard as in need of repair, unless it is already. */
  markLost(): Promise<unknown> {
    return this.#send(this.#context.scripts.mark, this.#seen(), randomId(), 'always');
  }

  /** Marks the shard as in need of repair, unless a refill has begun since `time`. Resolves to whether this call did. */
  async markIfOlder(time: number): Promise<boolean> {
    const reply = await this.#send(this.#context.scripts.mark, { epoch: time, count: 0 }, randomId());
    return isDone(reply);
  }

  /** The write with which to wait until replicas have the shard. It fails unless the states in `mask` are as `wanted`. */
  touch(mask: number, wanted: number): Touch {
    const seen = this.#seen();
    const check = async (reply: unknown): Promise<void> => {
      if (((await this.#judge(reply, seen, 'acknowledged')) & mask) === wanted) return;
      throw this.#lost((key) => `lost a write to shard ${key} before replicas had it. Try again`);
    };
    return { key: this.key, command: this.#command(this.#context.scripts.touch, seen), check };
  }

  /**
   * Allocates the shard if it is gone, to expire at `deadline` (0 for never). The token names one refill, and is
   * shared by all who take part in it. A whole shard's token is 0. If the shard is another filter's, this gives its
   * stamp.
   */
  async beginRefill(deadline: number): Promise<{ token: number } | { foreignStamp: number }> {
    const seen = this.#seen();
    const reply = await this.#send(this.#context.scripts.beginRefill, seen, randomId(), deadline);
    checkReply(reply, REPORT_LENGTH + 1);
    if (this.#statesIn(reply) === undefined) return { foreignStamp: Number(reply[0]) };
    await this.#judge(reply, seen);
    return { token: Number(reply[REPORT_LENGTH]) };
  }

  /** Declares the shard whole. Throws if the refill that `token` names has been overtaken by another loss. */
  endRefill(token: number): Promise<void> {
    return this.#runOnWhole(this.#context.scripts.endRefill, token);
  }

  /** Sets `COPYING` and `CLOSING` as in `states`, unless they were set for a successor later than `generation`. */
  announce(generation: number, states: number): Promise<unknown> {
    return this.#run(this.#context.scripts.announce, [generation, states]);
  }

  /** Sets `CLOSING`. False if the shard has not been `COPYING` for `generation` ever since that was announced. */
  async close(generation: number): Promise<boolean> {
    return (await this.#run(this.#context.scripts.close, [generation])).done;
  }

  /** Sets the bits that were uploaded for this shard. False if the upload does not have all its `parts`. */
  async merge(parts: number): Promise<boolean> {
    const { manifest, scripts } = this.#context;
    return (await this.#run(scripts.merge, [parts], [this.key, uploadKey(this.key, manifest.id)])).done;
  }

  /** Runs a command on the shard. Throws afterwards if it is refilling. */
  run(...command: (string | number)[]): Promise<void> {
    return this.#runOnWhole(this.#context.scripts.run, ...command);
  }

  /** The least that the shard must have reached. One that has not been refilled since a loss is behind. */
  #seen(): HighWater {
    const { lostAt } = this.#context.watch;
    return this.#latest.epoch < lostAt ? { epoch: lostAt, count: 0 } : this.#latest;
  }

  async #probe(offsets: string[], role: Role, writes: boolean): Promise<BloomReport> {
    const { watch, read, add, manifest } = this.#context;
    let seen = this.#latest;
    const reply = await watch.run(
      writes ? add : read,
      this.key,
      () => {
        seen = this.#seen();
        return (writes ? this.#arguments(seen) : []).concat([`${manifest.k}`], offsets);
      },
      writes,
    );
    const states = await this.#judge(reply, seen, role);
    checkReply(reply, REPORT_LENGTH + offsets.length / manifest.k);
    return this.#report(states, reply.slice(REPORT_LENGTH).map(Number));
  }

  #report(states: number, found: number[] = []): BloomReport {
    return states & REFILLING ? { states, found, loss: this.#lacking() } : { states, found };
  }

  #arguments({ epoch, count }: HighWater): string[] {
    return [`${this.#context.manifest.id}`, `${epoch}`, `${count}`];
  }

  #command(script: string, seen: HighWater, args: (string | number)[] = [], keys = [this.key]): string[] {
    return scriptCommand(script, keys, [...this.#arguments(seen), ...args]);
  }

  #send(script: string, seen: HighWater, ...args: (string | number)[]): Promise<unknown> {
    return this.#context.connection(this.#command(script, seen, args), SCRIPT_KEY_AT);
  }

  async #run(
    script: string,
    args: (string | number)[],
    keys?: string[],
  ): Promise<{ states: number; done: boolean }> {
    const seen = this.#seen();
    const reply = await this.#context.connection(this.#command(script, seen, args, keys), SCRIPT_KEY_AT);
    return { states: await this.#judge(reply, seen), done: isDone(reply) };
  }

  async #runOnWhole(script: string, ...args: (string | number)[]): Promise<void> {
    const { loss } = this.#report((await this.#run(script, args)).states);
    if (loss) throw loss;
  }

  #statesIn(report: unknown): number | undefined {
    checkReply(Array.isArray(report) && report.slice(0, REPORT_LENGTH), REPORT_LENGTH);
    const states = Number((report as unknown[])[0]) - this.#context.manifest.id;
    return states >= 0 && states <= ALL_STATES ? states : undefined;
  }

  /**
   * Checks a report and returns its states. Replies overtake each other, so it is compared with `seen`, the latest
   * report known when its command was sent.
   */
  #judge(report: unknown, seen: HighWater, role: Role = 'refiller'): number | Promise<never> {
    const states = this.#statesIn(report);
    const [stamp, epoch, count] = report as unknown[];
    if (states === undefined) throw this.#missing(Number(stamp));
    const now = { epoch: Number(epoch), count: Number(count) };
    if (isBefore(now, seen)) return this.#rolledBack(seen, now);
    if (!this.#context.watch.replicas || role === 'acknowledged') this.#remember(now);
    else if (states & REFILLING) this.#remember(role === 'refiller' ? now : { ...now, count: 0 });
    return states;
  }

  #remember(seen: HighWater): void {
    if (isBefore(this.#latest, seen)) this.#latest = seen;
  }

  /** The server checks again before it marks the shard, since the report may have come from a stale copy. */
  async #rolledBack(seen: HighWater, now: HighWater): Promise<never> {
    const { scripts, watch, onRollback } = this.#context;
    try {
      const reply = await this.#send(scripts.mark, seen, randomId());
      // A loss in the ledger reaches the other shards by itself.
      if (isDone(reply) && now.epoch >= watch.lostAt) await onRollback();
    } catch {
      // A user who may only read cannot tell the others, but goes on seeing the loss itself.
    }
    throw this.#lacking();
  }

  #lacking(): Error {
    return lost(this.#context.name, lossAdvice(this.key, 'repair(keys) or publish'));
  }

  #missing(stamp: number): Error {
    return this.#lost((key) =>
      stamp === 0
        ? `has lost shard ${key}: it was evicted, expired, deleted or flushed. Call repair(keys) to mend it, or acceptLoss() to go on without it. If the whole filter expired, call create`
        : `has other data in shard ${key}. If the filter was made anew, open it again with open or create; else call repair(keys)`,
    );
  }

  #lost(describe: (key: string) => string): Error {
    return lost(this.#context.name, describe(JSON.stringify(this.key)));
  }
}

function isDone(reply: unknown): boolean {
  return Number((reply as unknown[])[REPORT_LENGTH]) === 1;
}

function isBefore(a: HighWater, b: HighWater): boolean {
  return a.epoch < b.epoch || (a.epoch === b.epoch && a.count < b.count);
}
