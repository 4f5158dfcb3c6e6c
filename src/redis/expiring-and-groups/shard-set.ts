// The strings that share one manifest: an expiring filter's shards, or a group's members.

import { mapBounded } from '../../core/async/promises.js';
import { type Touch, undoneError } from '../client/replicas.js';
import { CachedScript, runScript } from '../client/script.js';
import { shardKeys } from '../key-names.js';
import { lost, replacedError } from '../manifest.js';
import { tableBytes } from '../sharded/probes.js';
import type { Opened, WindowedManifest } from './codec.js';
import {
  EXPIRING_SCRIPT,
  MEMBER_SCRIPT,
  REMOVE_IF_STAMPED,
  Status,
  stringBytes,
  unsafePolicies,
} from './scripts.js';
import { type Sighting, Sightings } from './sightings.js';

/** Where a shard or a member is. */
export interface Place {
  readonly key: string;
  /** The fraction of a tick by which a shard's windows turn early. */
  readonly phase: number;
}

/**
 * What the script can do. All check the header first, which is all that `inspect` does. `reclaim` marks a doubted
 * string as lost. It also puts a lost string in the place of another filter's, if that string's `since` is no later
 * than the time given.
 */
export type Step = 'read' | 'add' | 'count' | 'inspect' | 'reclaim' | 'touch' | 'vouch' | 'condemn' | 'clear';

/** How a step ended. */
export interface StepResult {
  readonly status: number;
  /** Undefined if the key is not there. */
  readonly seen?: Sighting;
  /** For each key 1 if its bits were all set before, the counts, or a foreign stamp. Empty if the key is not there. */
  readonly values: number[];
}

/** Placed round a cluster as a `RedisBloomFilter`'s are. Their windows turn one after another, to spread the erasing. */
export function expiringPlaces(name: string, count: number): Place[] {
  return shardKeys(name, count, '', 'expiring').map((key, index) => ({ key, phase: index / count }));
}

function resultOf(reply: unknown): StepResult {
  const [status, since, writes, server, deadline, ...values] = Array.isArray(reply) ? reply.map(Number) : [];
  if (status === Status.foreign) return { status, values: [since] };
  if (status > 0 && since === undefined) return { status, values };
  if (!(deadline >= 0)) {
    throw new TypeError("The client must resolve to the server's reply, here an array of integers");
  }
  return { status, seen: { since, writes, server, deadline }, values };
}

/** Runs the script on those strings, and remembers what it has seen of them. */
export class ShardSet {
  readonly opened: Opened;
  /** The length of each string. */
  readonly bytesEach: number;
  readonly #script: CachedScript;
  readonly #shape: string[];
  #sightings = new Sightings();
  /** The loss that a group had accepted when those began. */
  #accepted: number | undefined;
  /** A read of the manifest that has not been sent yet, and so can speak for all that happened before now. */
  #nextConfirmation: Promise<boolean> | undefined;
  #lastConfirmation: Promise<unknown> = Promise.resolve();
  /** The id of another filter that has been found in this one's place, and looked at. */
  #stranger: number | undefined;

  constructor(opened: Opened) {
    const { manifest, store, kind } = opened;
    this.opened = opened;
    this.#script = new CachedScript(store.connection, kind === 'group' ? MEMBER_SCRIPT : EXPIRING_SCRIPT);
    const bytes = tableBytes(manifest);
    this.bytesEach = stringBytes(kind, bytes);
    this.#shape = [manifest.id, bytes, manifest.k, manifest.ttl ?? 0].map(String);
    if (kind === 'group') store.watch.unsafePolicies = unsafePolicies(manifest.ttl);
    store.watch.markShards ??= () => this.markDoubted();
  }

  /**
   * Runs one atomic step. A missing string is allocated if the step writes to it, or if it should exist. A string
   * that should have existed is then marked as lost, for every process to see.
   */
  async run(place: Place, step: Step, operands: string[] = []): Promise<StepResult> {
    const { kind, store } = this.opened;
    const { ledger } = store.watch;
    const result = await this.#send(place, step, operands, false);
    if (result.seen && result.status !== Status.doubted) return result;
    await this.confirm();
    // Another process may have accepted the loss.
    if (result.seen) return store.watch.lostAt ? result : { ...result, status: Status.whole };
    if (store.watch.ledger !== ledger) return this.run(place, step, operands);
    const mayBeMissing = kind === 'group' && step !== 'add' && step !== 'clear';
    if (result.status === Status.missing && mayBeMissing) return { status: Status.whole, values: [] };
    if (result.status === Status.doubted && mayBeMissing && step !== 'reclaim') return result;
    // The manifest was read after a foreign stamp, and is still ours, so no live filter owns that string.
    const stamp = step === 'reclaim' ? result.values.map(String) : [];
    const retried = await this.#send(place, step, operands.concat(stamp), true);
    // A `destroy` deletes the manifest first. So either it finds the new string, or this call finds no manifest.
    if (!(await this.#isCurrent())) {
      await this.remove(place.key);
      throw replacedError(store.name);
    }
    if (retried.seen) return retried;
    throw lost(
      store.name,
      `has other data in key ${JSON.stringify(place.key)}, such as an earlier filter's. Open the filter again, and call repair(keys)`,
    );
  }

  /** A write for replicas to acknowledge, after an add that left the string as `written`. `settle` hears how it ended. */
  touch(place: Place, written: Sighting, settle: (result: StepResult) => Promise<void>): Touch {
    const { touchGate } = this.opened.store.watch;
    const command = this.#script.command(place.key, [
      ...this.#arguments(place, written, 'touch', false),
      touchGate,
    ]);
    const check = async (reply: unknown): Promise<void> => {
      // Text means that another server has answered.
      const result = Array.isArray(reply) ? resultOf(reply) : undefined;
      if (result?.status === Status.missing) return;
      if (!result?.seen) throw undoneError();
      this.#sightings.note(place.key, result.seen);
      return settle(result);
    };
    return { key: place.key, command, check };
  }

  /** Throws unless the name is still this filter's. */
  async confirm(): Promise<void> {
    if (!(await this.#isCurrent())) throw replacedError(this.opened.store.name);
  }

  /** Marks the ledger's loss in the shards of `set`, or in those of its members that this object remembers. */
  markDoubted(set: ShardSet = this): Promise<unknown> {
    const { kind, store, manifest } = set.opened;
    const places =
      kind === 'group'
        ? this.#sightings.keys().map((key) => ({ key, phase: 0 }))
        : expiringPlaces(store.name, manifest.shards);
    return mapBounded(places, (place) => set.#send(place, 'reclaim', ['0'], false));
  }

  /** Deletes a string, unless it is another filter's. */
  async remove(key: string): Promise<void> {
    await runScript(this.opened.store.connection, REMOVE_IF_STAMPED, key, this.opened.manifest.id);
    this.#sightings.forget(key);
  }

  async #send(place: Place, step: Step, operands: string[], mayAllocate: boolean): Promise<StepResult> {
    const { watch } = this.opened.store;
    const argumentsOf = (): string[] => {
      // What was seen before an accepted loss would only show that loss again.
      if (watch.ledger.accepted !== this.#accepted)
        [this.#sightings, this.#accepted] = [new Sightings(), watch.ledger.accepted];
      return this.#arguments(place, this.#sightings.of(place.key), step, mayAllocate).concat(operands);
    };
    const result = resultOf(await watch.run(this.#script, place.key, argumentsOf, step === 'add'));
    // Where adds wait for replicas, a failover may drop any write that they have not acknowledged.
    if (result.seen)
      this.#sightings.note(place.key, watch.replicas ? { ...result.seen, writes: 0 } : result.seen);
    return result;
  }

  #arguments(place: Place, known: Sighting, step: Step, mayAllocate: boolean): string[] {
    const { lostAt, ledger } = this.opened.store.watch;
    // What was lost is due to be forgotten one ttl later.
    const doubtEnds = lostAt && (ledger.lostBy as number) + (this.opened.manifest.ttl ?? 2 ** 46);
    const numbers = [place.phase, known.since, known.writes, known.server, known.deadline, lostAt, doubtEnds];
    return [step, mayAllocate ? '1' : '0'].concat(this.#shape, numbers.map(String));
  }

  /** One read is in flight at a time, and all who ask meanwhile share the next. */
  #isCurrent(): Promise<boolean> {
    if (!this.#nextConfirmation) {
      this.#nextConfirmation = this.#lastConfirmation.then(async () => {
        this.#nextConfirmation = undefined;
        const { current } = await this.opened.store.read();
        if (current?.id === this.opened.manifest.id) return true;
        // If the other cannot be marked, this filter's loss is still the error to report.
        if (current && current.id !== this.#stranger) await this.#warn(current).catch(() => {});
        return false;
      });
      this.#lastConfirmation = this.#nextConfirmation.catch(() => {});
    }
    return this.#nextConfirmation;
  }

  /** Has the filter in this one's place marked, if this one went with its server. */
  async #warn(manifest: WindowedManifest): Promise<void> {
    const { watch } = this.opened.store;
    await watch.warnSuccessor();
    if (watch.lostAt) await this.markDoubted(new ShardSet({ ...this.opened, manifest }));
    this.#stranger = manifest.id;
  }
}
