// The rule of all four classes: a filter says "absent" only on a server that its ledger lists. Any other is looked
// into first, and a restart or a failover is entered as a loss.
import { wrongType } from '../../core/arguments.js';
import { FilterError } from '../../core/errors.js';
import { isForbidden, says } from '../client/connection.js';
import { type ReplicaOptions, Replicas } from '../client/replicas.js';
import type { CachedScript } from '../client/script.js';
import { failure } from '../manifest.js';
import {
  afterSearch,
  areAmong,
  continues,
  type Entry,
  entryOf,
  gateOf,
  type Ledger,
  type Search,
  type Usage,
  usedIn,
  withLoss,
} from './ledger.js';
import { describePrimary, findListed, findPeers, type Home } from './search.js';
import { BLIND, Company, type Server } from './server.js';

/** A primary that stalled this long may have been replaced. On waking, it answers before it sees its replicas gone. */
const STALL_MILLISECONDS = 500;

/** A command is sent this many times while its server keeps changing. */
const ATTEMPTS = 5;

/** The options that say what a restart or a failover of Redis does to a filter. */
export interface FailoverOptions extends ReplicaOptions {
  /**
   * Says that the server loses no write that it has acknowledged. Otherwise a filter does not say "absent" after a
   * restart or a failover until it is mended. It is stored, and holds until a process gives another value. Default false.
   */
  trustFailover?: boolean;
}

/** The names in `FailoverOptions`. */
export const FAILOVER_OPTIONS: readonly string[] = ['trustFailover', 'replicas', 'replicaTimeout'];

/** A primary has lost every replica that it had. */
export class DesertedError extends FilterError {}

/** Is given a ledger that has just been read, and the server's time. */
export type LedgerChange = (ledger: Ledger, now: number) => Promise<Ledger>;

/** Where a ledger is stored. */
export interface LedgerStore extends Home {
  /** Stores what `change` makes of the ledger. False if there is no manifest to store it in. */
  updateLedger(change: LedgerChange): Promise<boolean>;
}

/** The filter that a ledger was read from. Those that were published over one another have one `id`. */
export interface Owner {
  readonly id: number | undefined;
  readonly isPublished: boolean;
}

/** One object's view of the ledger. */
export class ServerWatch {
  readonly replicas: Replicas | undefined;
  ledger: Ledger = { servers: [] };
  /** The start of the eviction policies under which the loss of a key would go unseen. */
  unsafePolicies: readonly string[] = [];
  /** Marks the shards with a loss that came with no new server, of which others would not read the ledger. */
  markShards: (() => Promise<unknown>) | undefined;
  readonly #store: LedgerStore;
  readonly #trustFailover: boolean | undefined;
  readonly #usage: Usage;
  #gate = '';
  /** The ledger as it was last read. This object's own is ahead of that if it could not be stored. */
  #stored: (Owner & { text: string; servers: readonly Entry[] }) | undefined;
  /** This object's filter, once another has been found under its name. */
  #replaced: (Owner & { servers: readonly Entry[] }) | undefined;
  /** For the name of each server that has turned a command away, the look into it that is under way. */
  readonly #admissions = new Map<string, Promise<void>>();
  /** When the last reply came to an add, and to a command that had stalled. */
  #wroteAt = Number.NEGATIVE_INFINITY;
  #stalledAt = Number.NEGATIVE_INFINITY;
  /** Whether this object knows of a loss that the ledger lacks. No server is accepted until it has been entered. */
  #hasStrayed = false;
  /** Whether the server has refused to store this object's ledger. */
  #isUnsaved = false;

  /** Checks the options. */
  constructor(store: LedgerStore, options: FailoverOptions) {
    const { trustFailover } = options;
    if (trustFailover !== undefined && typeof trustFailover !== 'boolean')
      throw wrongType('trustFailover', 'a boolean', trustFailover);
    this.replicas = Replicas.of(store.connection, options);
    this.#store = store;
    this.#trustFailover = trustFailover;
    this.#usage = { waitsForReplicas: !!this.replicas, usesEveryServer: store.kind === 'group' };
  }

  /** A shard or member that was last made or mended before this time may lack keys. 0 if there is no such loss. */
  get lostAt(): number {
    const { lostAt = 0, accepted } = this.ledger;
    return lostAt === accepted ? 0 : lostAt;
  }

  /** The last argument of a touch that starts with `GATE`. Any company will do, since `WAIT` counts the replicas. */
  get touchGate(): string {
    const servers = this.ledger.servers.map((entry) => ({ ...entry, followed: true }));
    return gateOf({ servers, trustFailover: true });
  }

  /** Takes in the ledger of a manifest that was read at the server's time `now`. */
  note(ledger: Ledger, owner: Owner, now: number): void {
    const text = JSON.stringify(ledger);
    const earlier = this.#stored;
    if (earlier?.id && owner.id && earlier.id !== owner.id && !owner.isPublished) this.#replaced ??= earlier;
    const { changedAt = 0 } = ledger;
    // It went on adding to the old primary after others had moved to the new one, and perhaps mended that.
    if (changedAt > (this.ledger.changedAt ?? 0) && performance.now() - this.#wroteAt < now - changedAt)
      this.#hasStrayed ||=
        usedIn(this.ledger.servers).length === 1 && !this.replicas && !ledger.trustFailover;
    if (text !== earlier?.text) this.#use(ledger);
    this.#stored = { ...owner, text, servers: usedIn(ledger.servers) };
  }

  /** Looks at the servers before anything is stored on them, and has `read` read the manifest. */
  async begin<Reading extends { current?: unknown }>(read: () => Promise<Reading>): Promise<Reading> {
    const host = await describePrimary(this.#store, this.#store.key);
    const first = { servers: [entryOf(host)], trustFailover: this.#trustFailover };
    this.#use(first);
    const reading = await read();
    this.#checkSight(host, this.#trustFailover ?? this.ledger.trustFailover);
    if (this.#stored) return reading;
    // A filter of an earlier release may have keys on any of them.
    const unused = (!reading.current && !this.#usage.usesEveryServer) || undefined;
    const peers = (await findPeers(this.#store, host)).map((peer) => ({ ...entryOf(peer), unused }));
    this.#use({ ...first, servers: [...first.servers, ...peers] });
    return reading;
  }

  /** Stores the option `trustFailover`, and the ledger of a filter that an earlier release has made or published. */
  async settle(hasLedger: boolean): Promise<void> {
    const trustFailover = this.#trustFailover ?? this.ledger.trustFailover;
    if (!hasLedger || trustFailover !== this.ledger.trustFailover)
      await this.#change(async (ledger) => ({ ...ledger, trustFailover }));
  }

  /** Runs a script that starts with `GATE`. Its arguments may depend on the ledger. */
  async run(script: CachedScript, key: string, argumentsOf: () => string[], isAdd = false): Promise<unknown> {
    for (let attempt = 1; attempt <= ATTEMPTS; attempt++) {
      // Nobody would notice the restart of a server that the stored ledger lacks.
      if (isAdd && this.#isUnsaved) await this.#save(async (ledger) => ledger);
      const [gate, { changedAt }, sentAt] = [this.#gate, this.ledger, performance.now()];
      const reply = await script.run(key, argumentsOf().concat([gate]));
      if (!Array.isArray(reply) && String(reply)[0] === '?') {
        if (gate === this.#gate) await this.#admitOnce(String(reply), key);
        continue;
      }
      const repliedAt = performance.now();
      if (isAdd && changedAt === this.ledger.changedAt) this.#wroteAt = repliedAt;
      if (repliedAt - sentAt > STALL_MILLISECONDS) this.#stalledAt = repliedAt;
      if (sentAt < this.#stalledAt && this.#mayBeReplaced()) await this.#admitOnce(key, key);
      if (changedAt === this.ledger.changedAt || this.ledger.trustFailover) return reply;
      // The reply may be from the server that was replaced. An add that ran twice would call no key new.
      if (isAdd) throw failure(this.#store.name, 'moved to another server during an add. Try again');
    }
    throw failure(
      this.#store.name,
      'reaches another server with each command. Give it a client of the primary',
    );
  }

  /** Enters any restart or failover that nobody has noticed yet. What is mended afterwards then stays whole. */
  review(): Promise<void> {
    return this.#change(async (ledger, now) => (await this.#search(ledger, now)).ledger);
  }

  /** Goes on with the servers as they are, even those that have lost their replicas. With `all`, forgives `lostAt`. */
  async accept(all = false): Promise<void> {
    await this.#store.updateLedger(async (earlier, now) => {
      const { ledger, found } = await this.#search(earlier, now);
      const servers = ledger.servers.map((entry) => {
        const server = found.find((each) => continues(each, entry));
        return server ? { ...entryOf(server), unused: entry.unused } : entry;
      });
      return { ...ledger, servers, accepted: all ? ledger.lostAt : ledger.accepted };
    });
  }

  /**
   * If this object's filter went with its server, and another was made in its place, enters that as a loss of the
   * other: whoever made it took an empty server for a first start.
   */
  async warnSuccessor(): Promise<void> {
    if (!this.#replaced) return;
    const { id, servers } = this.#replaced;
    if (!areAmong(servers, (await findListed(this.#store, servers)).found)) {
      await this.#change(async (ledger, now) =>
        ledger.predecessor === id ? ledger : { ...withLoss(ledger, now), predecessor: id },
      );
    }
    this.#replaced = undefined;
  }

  #mayBeReplaced(): boolean {
    return !this.ledger.trustFailover && usedIn(this.ledger.servers).some(({ followed }) => followed);
  }

  #admitOnce(name: string, key: string): Promise<void> {
    const admission =
      this.#admissions.get(name) ?? this.#admit(key).finally(() => this.#admissions.delete(name));
    this.#admissions.set(name, admission);
    return admission;
  }

  async #admit(key: string): Promise<void> {
    let isDeserted = false;
    await this.#change(async (earlier, now) => {
      const here = await describePrimary(this.#store, key);
      this.#checkSight(here, earlier.trustFailover);
      const isKnown = usedIn(earlier.servers).some((entry) => continues(here, entry));
      const ledger = isKnown ? earlier : (await this.#search(earlier, now, here)).ledger;
      const known = ledger.servers.find((entry) => continues(here, entry));
      const { evictions, evictionPolicy, company } = here;
      const hasEvicted =
        evictions > 0 &&
        evictions !== known?.evictions &&
        this.unsafePolicies.includes(evictionPolicy.split('-')[0]);
      const entry = { ...entryOf(here, known), ...(hasEvicted && { evictions }) };
      isDeserted = !!entry.followed && company === Company.alone && !ledger.trustFailover;
      // A ReplicatedFilter is one key, so it has left nothing on the server that it came from.
      const left = this.#store.kind === 'replicated' && { unused: true };
      const servers = ledger.servers.map((other) => (other === known ? entry : { ...other, ...left }));
      return { ...(hasEvicted ? withLoss(ledger, now, now, evictionPolicy) : ledger), servers };
    });
    if (this.#hasStrayed) {
      await this.#change(async (ledger, now) => withLoss(ledger, now));
      this.#hasStrayed = false;
      this.#use(this.ledger);
      // Not awaited, since its commands may need this admission to have ended.
      this.markShards?.().catch(() => {});
    }
    if (!isDeserted) return;
    const remedy = 'It goes on when a replica is back. If they were removed on purpose, call acceptLoss()';
    throw failure(
      this.#store.name,
      `is on a primary that has lost its replicas, and so may have been replaced. ${remedy}`,
      DesertedError,
    );
  }

  async #search(earlier: Ledger, now: number, here?: Server): Promise<Search & { ledger: Ledger }> {
    const search = await findListed(this.#store, earlier.servers, here);
    return { ...search, ledger: afterSearch(earlier, search, now, this.#usage) };
  }

  #checkSight({ history }: Server, isTrusted: boolean | undefined): void {
    if (history !== BLIND || isTrusted) return;
    const remedy = 'Where that cannot be allowed, as on Redis Cloud, create it with trustFailover: true';
    throw failure(this.#store.name, `needs INFO in a script to notice a restart or failover. ${remedy}`);
  }

  /** A user who may only read, or a server that is full, goes on checking with a ledger that only this object has. */
  async #change(change: LedgerChange): Promise<void> {
    let changed: Ledger | undefined;
    const make: LedgerChange = async (ledger, now) => {
      changed = await change(ledger, now);
      return changed;
    };
    try {
      if (await this.#save(make)) return;
    } catch (error) {
      if (
        !changed ||
        !(isForbidden(error) || says(error, /\b(OOM|MISCONF)\b|can't (run|access)|ACL failure/))
      )
        throw error;
      this.#isUnsaved = true;
    }
    this.#use(changed as Ledger);
  }

  async #save(change: LedgerChange): Promise<boolean> {
    const isSaved = await this.#store.updateLedger(change);
    this.#isUnsaved = false;
    return isSaved;
  }

  #use(ledger: Ledger): void {
    this.ledger = ledger;
    this.#gate = this.#hasStrayed ? '' : gateOf(ledger);
  }
}
