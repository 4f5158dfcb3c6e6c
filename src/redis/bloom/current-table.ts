// The table that has a name at each moment. Shards say when a publish is under way or has replaced them, so the
// manifest is read only then.

import { mapBounded } from '../../core/async/promises.js';
import { FilterLostError } from '../../core/errors.js';
import type { Hashing } from '../../core/hashing/hashing.js';
import type { FilterStats } from '../../core/types.js';
import type { Touch } from '../client/replicas.js';
import { hashAlike, ignoreLoss, replacedError } from '../manifest.js';
import type { ServerWatch } from '../servers/watch.js';
import type { Backend, Refill } from '../sharded/key-methods.js';
import { type HashBatch, keysOf, type Outcome } from '../sharded/table.js';
import { type FetchedCatalog, type Manifest, originOf } from './catalog.js';
import { tidy } from './leftovers.js';
import type { Lifecycle, Opened } from './lifecycle.js';
import type { BloomReport } from './shard.js';
import { CLOSING, COPYING } from './shard-scripts.js';
import type { StampedTable } from './table.js';

/** How often a process that only reads looks whether a publisher that it knows of has died. */
const WATCH_MILLISECONDS = 10_000;

type Outcomes = Outcome<BloomReport>[];

/** A filter's table, which changes when another is published over it. */
export class CurrentTable implements Backend {
  readonly lifecycle: Lifecycle;
  readonly hashing: Hashing;
  readonly watch: ServerWatch;
  /** The table as last known. */
  table: StampedTable;
  /** The server's time when this object first saw `table` under the name. */
  #foundAt: number;
  /** The id of a filter that was made anew with this name, and has been found sound. */
  #stranger: number | undefined;
  /** Kept, so that what this object saw of its shards still counts once the draft becomes the table. */
  #draft: StampedTable | undefined;
  /** The latest table that the replicas are known to have in the manifest. */
  #acknowledged: StampedTable | undefined;
  #watchedAt = Number.NEGATIVE_INFINITY;
  #tidying = false;

  constructor(lifecycle: Lifecycle, { table, hashing, foundAt }: Opened) {
    this.lifecycle = lifecycle;
    this.hashing = hashing;
    this.watch = lifecycle.store.watch;
    this.watch.markShards = () => this.table.audit();
    this.table = table;
    this.#foundAt = foundAt;
  }

  async send(batch: HashBatch): Promise<void> {
    const { table } = this;
    const reads = batch.operation === 'read';
    const picks = await table.send(batch, {
      doubts: ({ states }) => states !== 0 && (states !== COPYING || !reads || this.#isWatchDue()),
      confirm: (outcomes) => this.#confirm(table, batch, outcomes),
    });
    if (picks.length > 0) await this.send({ ...batch, picks });
  }

  stats(): Promise<FilterStats> {
    return this.follow((table) => table.stats());
  }

  async repair(refill: Refill): Promise<number> {
    await this.#refresh();
    const { table } = this;
    return this.lifecycle.repair(table, (lost) => refill((batch) => table.refill(batch, lost)));
  }

  /** Runs `task` on the table, and again on its successor if it fails because there is one. */
  async follow<Result>(task: (table: StampedTable) => Promise<Result>): Promise<Result> {
    for (;;) {
      const { table } = this;
      try {
        return await task(table);
      } catch (error) {
        if (!(await this.#wasReplaced(table, error))) throw error;
      }
    }
  }

  /** Reads the manifest, and moves to the table that it names if that was published over this one, or has come back. */
  async #refresh(): Promise<FetchedCatalog> {
    const { table } = this;
    const foundAt = this.#foundAt;
    const reading = await this.lifecycle.store.read();
    const { current, now } = reading;
    const { manifest } = table;
    if (!current || current.id === manifest.id || current.id === this.#stranger) return reading;
    const [theirs, ours] = [current.generation ?? 0, manifest.generation ?? 0];
    const related = originOf(current) === originOf(manifest);
    const born = related ? ours : Math.max(ours, foundAt);
    if (theirs > born && hashAlike(current, manifest)) {
      // An earlier release publishes a manifest with no ledger.
      if (!reading.hasLedger) await this.watch.settle(false);
      // Replies overtake each other, so another call may have moved further already.
      if (theirs > (this.table.manifest.generation ?? 0)) this.#moveTo(this.#tableOf(current), now);
      return reading;
    }
    // A filter whose shards are older than this one has come back with a rollback, and lacks all that was added since.
    const other = this.lifecycle.tableOf(current);
    const marks = await mapBounded(other.shards, (shard) => shard.markIfOlder(born));
    await this.watch.warnSuccessor();
    if (this.watch.lostAt) await other.audit();
    const cameBack = related || (theirs > 0 && theirs <= born) || marks.includes(true);
    if (!cameBack || !hashAlike(current, manifest)) this.#stranger = current.id;
    else if (this.table === table) this.#moveTo(other, now);
    return reading;
  }

  #moveTo(table: StampedTable, now: number): void {
    this.table = table;
    this.#foundAt = now;
  }

  /** Does the remaining work before the commands' answers count. True if they must be resent to a successor. */
  async #confirm(table: StampedTable, batch: HashBatch, outcomes: Outcomes): Promise<boolean> {
    const writes = batch.operation === 'write';
    const announced = outcomes.filter(({ report }) => (report?.states ?? 0) & (COPYING | CLOSING));
    let copies: (() => Touch[]) | undefined;
    if (outcomes.some(({ report }) => report?.states !== 0)) {
      // The manifest is read after the commands. If it still names this table, it did so when they ran.
      const reading = await this.#refresh();
      if (this.table !== table) return true;
      if (announced.length > 0) {
        if (reading.current?.id !== table.manifest.id) throw replacedError(this.lifecycle.store.name);
        if (writes && reading.draft)
          copies = await this.#copy(reading.draft, { ...batch, picks: keysOf(announced), claims: false });
        if (reading.now > (reading.claimedUntil ?? 0)) await this.#tidy();
      }
    }
    if (writes && this.lifecycle.replicas) {
      const written = outcomes.filter(({ error }) => !error);
      await this.#acknowledge(table, batch, written, copies?.() ?? []);
    }
    return false;
  }

  async #acknowledge(
    table: StampedTable,
    batch: HashBatch,
    written: Outcomes,
    copies: Touch[],
  ): Promise<void> {
    const { replicas, store } = this.lifecycle;
    // In a cluster, a failover of the manifest's primary alone could undo the switch to this table.
    const switchMayBeUndone = table.manifest.generation && table !== this.#acknowledged;
    let unsure = true;
    try {
      const changes = await replicas?.acknowledge([
        ...table.touchesOf(batch, written),
        ...copies.map((touch) => ({
          ...touch,
          check: (reply: unknown) => touch.check(reply).then(() => false, ignoreLoss),
        })),
        ...(switchMayBeUndone ? [store.touch(table.manifest.id)] : []),
      ]);
      unsure = !!changes?.includes(true);
      this.#acknowledged = table;
    } catch (error) {
      if (!(await this.#wasReplaced(table, error))) throw error;
    }
    if (!unsure) return;
    // A publish has moved on, so write the keys again. Keep the first answers: no key would be new this time.
    await this.send({
      ...batch,
      answers: batch.answers.slice(),
      listener: undefined,
      claims: false,
      picks: keysOf(written),
    });
  }

  /**
   * Writes keys to the draft too, and gives the way to wait for that. A shard that is missing needs no copy: either
   * its publisher has yet to read the source, or the draft will never be used.
   */
  async #copy(manifest: Manifest, batch: HashBatch): Promise<() => Touch[]> {
    const draft = this.#tableOf(manifest);
    this.#draft = draft;
    const written: Outcomes = [];
    await draft.probe(batch, (outcome) =>
      outcome.report ? written.push(outcome) : ignoreLoss(outcome.error),
    );
    return () => draft.touchesOf(batch, written);
  }

  #tableOf(manifest: Manifest): StampedTable {
    const draft = this.#draft;
    this.#draft = undefined;
    const same = draft?.manifest.id === manifest.id && draft.manifest.generation === manifest.generation;
    return same ? draft : this.lifecycle.tableOf(manifest);
  }

  async #wasReplaced(table: StampedTable, error: unknown): Promise<boolean> {
    // If the manifest cannot be read either, the loss is the error to report.
    if (error instanceof FilterLostError) await this.#refresh().catch(() => {});
    return error instanceof FilterLostError && this.table !== table;
  }

  #isWatchDue(): boolean {
    const now = performance.now();
    if (now - this.#watchedAt < WATCH_MILLISECONDS) return false;
    this.#watchedAt = now;
    return true;
  }

  /** Ignores failure, since the answers are valid even if this user may not clean up. */
  async #tidy(): Promise<void> {
    if (this.#tidying) return;
    this.#tidying = true;
    await tidy(this.lifecycle.store).catch(() => {});
    this.#tidying = false;
  }
}
