// A table in shards on the server: which shard a key goes to, when an answer counts, and what a loss does to the rest.
// What a shard stores, and how it notices a loss, is each layout's own.

import { checkNotAborted } from '../../core/async/abort.js';
import { mapBounded } from '../../core/async/promises.js';
import { FilterError, FilterLostError } from '../../core/errors.js';
import type { FilterStats } from '../../core/types.js';
import type { Connection } from '../client/connection.js';
import { groupBy, type Replicas, type Touch } from '../client/replicas.js';
import { ignoreLoss } from '../manifest.js';
import { offsetsOf, shardOf } from './probes.js';
import type { ShardedManifest } from './shape.js';
import { statsOf } from './stats.js';

/** What a command does with its keys' bits. A refill is a write by a client that will declare the shard whole. */
export type Operation = 'read' | 'write' | 'refill';

/** What a shard answered. */
export interface Report {
  /** For each key, 1 if all its bits were set before the command. */
  readonly found: readonly number[] | Uint8Array;
  /** Set if the shard took the command, but lacks keys. The answers then do not count. */
  readonly loss?: Error | undefined;
}

/** A write that a shard has answered. */
export interface Written<R> {
  readonly report: R;
  offsets(): string[];
}

/** One Redis string. Its calls throw `FilterLostError` if it cannot take them. */
export interface Shard<R extends Report = Report> {
  /** Reads or sets, in one atomic command, the bits at `offsets`: `k` for each key. */
  probe(operation: Operation, offsets: string[]): Promise<R>;
  /** The commands with which to wait until replicas have these writes. */
  touchesOf(operation: Operation, writes: Written<R>[]): Touch[];
  /** The set bits in the first segment of each table that a check reads, newest first. */
  countBits(): Promise<number[]>;
  /** Looks at the shard, so that a rollback is noticed. */
  inspect(): Promise<unknown>;
  /** Marks the shard as lost, after another was found to have rolled back. */
  markLost(): Promise<unknown>;
}

/** Hears how each command of a batch ends. `picked` holds the numbers of the keys that it carried. */
export interface CommandListener {
  /** `answers` has a place for every key of the batch. */
  answered(picked: number[], answers: Uint8Array): void;
  failed(picked: number[], error: unknown): void;
}

/** Hashes on their way to a table. Keys are known by their numbers. */
export interface HashBatch {
  readonly operation: Operation;
  readonly hashes: Int32Array;
  /** All ones at first. A read stores whether each key was found, and a write clears those that were not new. */
  readonly answers: Uint8Array;
  /** Whether the caller is told which of its adds were new. */
  readonly claims?: boolean;
  /** Without one, the first failure stops the batch and rejects. */
  readonly listener?: CommandListener | undefined;
  readonly signal?: AbortSignal | undefined;
  /** The keys to send. By default, all. */
  readonly picks?: readonly number[];
}

/** How the command for some keys ended. With an `error` and a `report`, the shard took it but has a loss. */
export interface Outcome<R extends Report> {
  readonly shard: Shard<R>;
  readonly picked: number[];
  readonly report?: R;
  readonly error?: unknown;
}

/** A second look at commands, for a table that another may replace. It includes the wait for replicas. */
export interface Review<R extends Report> {
  /** Whether the answers in a report count only after `confirm`. */
  doubts(report: R): boolean;
  /** True if the commands must be sent again, to another table. */
  confirm(outcomes: Outcome<R>[]): Promise<boolean>;
}

/** What a stored layout says of its table. */
export interface TableSetting {
  readonly manifest: ShardedManifest;
  readonly replicas: Replicas | undefined;
  readonly breaks: Connection['breaks'];
  /** The length of a shard's string. */
  readonly bytesEach: number;
  /** The offset of the table's first bit in a command. */
  readonly firstBit: number;
  /** The server runs one command at a time, so a longer one delays every other client. */
  readonly commandProbes: number;
}

/** The numbers of the keys that some commands carried. */
export function keysOf(outcomes: readonly Outcome<Report>[]): number[] {
  return outcomes.flatMap(({ picked }) => picked);
}

function repeated(): Error {
  return new FilterError(
    'A connection broke during the add, and the client may have sent it twice. Its keys are in the filter, but whether they were new is not known',
  );
}

/** All the shards of one filter. */
export class ShardedTable<R extends Report, S extends Shard<R>> {
  readonly shards: readonly S[];
  readonly byteLength: number;
  readonly #setting: TableSetting;
  /** The marking of the shards after a rollback, while that is under way. */
  #marking: Promise<unknown> | undefined;

  /** A shard calls `onRollback`, and awaits it, once it has marked itself as rolled back. */
  constructor(setting: TableSetting, makeShards: (onRollback: () => Promise<unknown>) => S[]) {
    this.#setting = setting;
    this.shards = makeShards(() => this.#spreadLoss());
    this.byteLength = this.shards.length * setting.bytesEach;
  }

  /** Sends a batch, and tells its listener of each key once its answer counts. Resolves to those that `review` sends back. */
  async send(batch: HashBatch, review?: Review<R>): Promise<number[]> {
    const { listener, answers } = batch;
    const waits = batch.operation !== 'read' && this.#setting.replicas !== undefined;
    const tell = (picked: number[], error: unknown): void => {
      if (!error) listener?.answered(picked, answers);
      else if (listener) listener.failed(picked, error);
      else throw error;
    };
    const held: Outcome<R>[] = [];
    await this.probe(batch, (outcome) => {
      const { picked, report, error } = outcome;
      // A loss is held too: a successor may explain it, and a lost shard should still get every add.
      if (error ? error instanceof FilterLostError : waits || review?.doubts(report as R)) held.push(outcome);
      else tell(picked, error);
    });
    if (held.length === 0) return [];
    let failure: unknown;
    try {
      if (await review?.confirm(held)) return keysOf(held);
      const taken = held.filter(({ error }) => !error);
      if (!review) await this.#acknowledge(batch, taken);
    } catch (error) {
      failure = error;
    }
    for (const { picked, error } of held) tell(picked, error ?? failure);
    return [];
  }

  /** Writes those keys that land in the `lost` shards. */
  async refill(batch: HashBatch, lost: { has(shard: S): boolean }): Promise<void> {
    const written: Outcome<R>[] = [];
    const settle = (outcome: Outcome<R>): void => {
      if (!outcome.report) throw outcome.error;
      written.push(outcome);
    };
    await this.probe(batch, settle, lost);
    await this.#acknowledge(batch, written);
  }

  /** Sends a batch, and calls `settle` as each command ends. Rejects only if `settle` throws, or on an abort. */
  async probe(
    { operation, hashes, answers, picks, signal, claims }: HashBatch,
    settle: (outcome: Outcome<R>) => void,
    only?: { has(shard: S): boolean },
  ): Promise<void> {
    const { manifest, commandProbes, breaks } = this.#setting;
    const commandKeys = Math.ceil(commandProbes / manifest.k);
    const groups = groupBy(
      picks ?? answers.keys(),
      (key) => this.shards[shardOf(hashes[2 * key + 1], manifest)],
    );
    await mapBounded([...groups], async ([shard, group]) => {
      if (only && !only.has(shard)) return;
      // One command at a time for each shard, so that the first copy of a key is the new one on any client.
      for (let start = 0; start < group.length; start += commandKeys) {
        checkNotAborted(signal);
        const picked = group.slice(start, start + commandKeys);
        let report: R;
        try {
          const breaksBefore = breaks.count;
          report = await shard.probe(operation, this.#offsets(hashes, picked));
          if (claims && breaks.count !== breaksBefore && report.found.includes(1)) throw repeated();
        } catch (error) {
          // The rest would fail too, and on a dead connection each would be slow to.
          return settle({ shard, picked: group.slice(start), error });
        }
        const { found, loss } = report;
        for (let at = 0; at < picked.length && !loss; at++) {
          if (operation === 'read') answers[picked[at]] = found[at];
          else if (found[at]) answers[picked[at]] = 0;
        }
        settle({ shard, picked, report, error: loss });
      }
    });
  }

  /** The commands with which to wait until replicas have what some commands wrote. */
  touchesOf({ operation, hashes }: HashBatch, outcomes: Outcome<R>[]): Touch[] {
    const writtenBy = ({ report, picked }: Outcome<R>): Written<R> => ({
      report: report as R,
      offsets: () => this.#offsets(hashes, picked),
    });
    return [...groupBy(outcomes, ({ shard }) => shard)].flatMap(([shard, own]) =>
      shard.touchesOf(operation, own.map(writtenBy)),
    );
  }

  /** Looks at every shard, so that any rollback that this object can see is marked on the server. */
  async audit(): Promise<void> {
    await mapBounded(this.shards, (shard) => shard.inspect().catch(ignoreLoss));
    await this.#marking;
  }

  /** Throws if any shard is lost. */
  async stats(): Promise<FilterStats> {
    const counts = await mapBounded(this.shards, (shard) => shard.countBits()).catch(async (error) => {
      // The first loss stopped the count, and must not hide a rollback in a later shard.
      if (error instanceof FilterLostError) await this.audit();
      throw error;
    });
    return { ...statsOf(this.#setting.manifest, counts), byteLength: this.byteLength };
  }

  #offsets(hashes: Int32Array, picked: number[]): string[] {
    return offsetsOf(hashes, picked, this.#setting.manifest, this.#setting.firstBit);
  }

  async #acknowledge(batch: HashBatch, outcomes: Outcome<R>[]): Promise<void> {
    if (batch.operation !== 'read')
      await this.#setting.replicas?.acknowledge(this.touchesOf(batch, outcomes));
  }

  /** A rollback of one shard also hits others, and the clients that could notice it there may be gone. */
  async #spreadLoss(): Promise<unknown> {
    if (this.shards.length === 1) return;
    // A primary that cannot be reached must not keep the mark from the others.
    this.#marking ??= mapBounded(this.shards, (shard) => shard.markLost().catch(() => {})).finally(() => {
      this.#marking = undefined;
    });
    return this.#marking;
  }
}
