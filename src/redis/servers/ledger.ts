// What a filter stores of the servers that it has been written on, and what a change of server does to that.
// docs/specs/redis-servers.md specifies both.
import { Company, type Server } from './server.js';

/** One run of one primary. */
export interface Entry extends Pick<Server, 'history' | 'run'> {
  /** Whether it is only known to be in the cluster. It is listed so that it is not taken for another's successor. */
  readonly unused?: boolean | undefined;
  /** Whether it has been seen with a replica. */
  readonly followed?: boolean | undefined;
  readonly evictions?: number | undefined;
  /** Those that it had served to replicas that were gone when it was entered. */
  readonly syncs?: number | undefined;
  readonly received?: number | undefined;
}

/** Times are the servers', in milliseconds. */
export interface Ledger {
  readonly servers: readonly Entry[];
  readonly trustFailover?: boolean | undefined;
  /** When the last restart or failover was noticed, and whether replicas had every add then. */
  readonly changedAt?: number;
  readonly acknowledged?: boolean;
  /** What was made or mended before `lostAt` may lack keys that were added before `lostBy`. */
  readonly lostAt?: number;
  readonly lostBy?: number;
  /** The eviction policy, if that was the cause. */
  readonly policy?: string | undefined;
  /** The `lostAt` that a group has accepted. */
  readonly accepted?: number | undefined;
  /** The id of an earlier filter of this name whose loss has been entered. */
  readonly predecessor?: number;
}

/** Whether a value that was read has the form of a ledger. */
export function isLedger(value: Ledger): boolean {
  const { servers, changedAt = 0, lostAt = 0, lostBy = 0 } = value ?? {};
  const isEntry = (entry: Entry): boolean => typeof entry?.history === 'string';
  return (
    Array.isArray(servers) &&
    servers.every(isEntry) &&
    [changedAt, lostAt, lostBy].every(Number.isSafeInteger)
  );
}

/** A primary also takes a new id with its first replica, and an hour after its last, but then has no predecessor. */
export function continues(server: Server, { history, run, followed, received = 0 }: Entry): boolean {
  if (server.history === history) return true;
  // With its predecessor forgotten, only this shows that it has been a replica since it was entered.
  const wasDemoted = followed && server.received !== received;
  return server.run === run && run !== '' && !server.hasPredecessor && !wasDemoted;
}

/** The entries of the servers that a filter may have keys on. */
export function usedIn(entries: readonly Entry[]): Entry[] {
  return entries.filter(({ unused }) => !unused);
}

/** Whether each entry has its server among `found`. */
export function areAmong(entries: readonly Entry[], found: readonly Server[]): boolean {
  return entries.every((entry) => found.some((server) => continues(server, entry)));
}

/** The entry for a server. */
export function entryOf(server: Server, earlier?: Entry): Entry {
  const { history, run, company, evictions, syncs, received } = server;
  const isAlone = company === Company.alone;
  // A new id and a new sync are the trace of a replica that came and went while the filter was idle.
  const wasLeft = earlier && earlier.history !== history && isAlone && syncs > 0 && syncs !== earlier.syncs;
  return {
    ...(earlier ?? { evictions: evictions || undefined, syncs: (isAlone && syncs) || undefined }),
    history,
    run,
    unused: undefined,
    followed: earlier?.followed || company === Company.followed || wasLeft || undefined,
    received: received || undefined,
  };
}

/** The last argument of a script that starts with `GATE`. */
export function gateOf({ servers, trustFailover }: Ledger): string {
  const namesOf = ({ history, followed, evictions }: Entry): string =>
    [
      Company.syncing,
      followed && Company.followed,
      (!followed || trustFailover) && Company.alone,
      evictions && `!${evictions}`,
    ]
      .map((suffix) => (suffix ? `${history}${suffix} ` : ''))
      .join('');
  return usedIn(servers).map(namesOf).join('');
}

/** A time above that of anything that was made or marked until now. */
function timeAfter({ changedAt = 0, lostAt = 0 }: Ledger, now: number): number {
  return Math.max(now, changedAt, lostAt) + 2;
}

/** The ledger with a loss that was noticed at `now`, and was over by `endedBy`. */
export function withLoss(ledger: Ledger, now: number, endedBy = now, policy?: string): Ledger {
  return { ...ledger, lostAt: timeAfter(ledger, now), lostBy: Math.max(endedBy, ledger.lostBy ?? 0), policy };
}

/** What a search for a ledger's servers has found. */
export interface Search {
  /** The server of the ledger itself, and that of the key that led to the search. */
  readonly host: Server;
  readonly here: Server;
  /** Those and others, each once. */
  readonly found: readonly Server[];
}

/** What a filter's class and options mean for its ledger. */
export interface Usage {
  readonly waitsForReplicas: boolean;
  /** As a group does. Its members may be in any slot, and one that is lost looks like one that was never written. */
  readonly usesEveryServer: boolean;
}

/**
 * The ledger after a search. If a server that it uses is missing and another has appeared, there has been a restart or
 * a failover. If none is missing, a slot has only moved.
 */
export function afterSearch(
  ledger: Ledger,
  { host, here, found }: Search,
  time: number,
  { waitsForReplicas, usesEveryServer }: Usage,
): Ledger {
  const now = Math.max(time, here.now);
  const kept = ledger.servers.filter((entry) => areAmong([entry], found));
  const gone = ledger.servers.filter((entry) => !kept.includes(entry));
  const heirs = found.filter((server) => !kept.some((entry) => continues(server, entry)));
  const isUsed = ({ history }: Server): boolean =>
    usesEveryServer || history === host.history || history === here.history;
  const servers = [
    ...kept,
    ...heirs.map((server) => ({ ...entryOf(server), unused: !isUsed(server) || undefined })),
  ];
  // A new server may have got its slots from a disk or as a replica, and not by a move. The ledger may then be an old
  // copy, and members may be gone.
  const reloaded = heirs.filter(
    ({ history, hasImported, wasPromoted, isInCluster }) =>
      (!hasImported || wasPromoted) && (history === host.history || (usesEveryServer && isInCluster)),
  );
  if (heirs.length === 0 || usedIn(gone).length + reloaded.length === 0) {
    // A primary with few slots can escape a search, and others go on writing to it.
    const isComplete = found.every(({ primaries }) => primaries === found.length);
    return { ...ledger, servers: isComplete ? servers : [...servers, ...gone] };
  }
  const whole = heirs.filter(({ wasPromoted, hasAppendOnlyFile }) => wasPromoted || hasAppendOnlyFile);
  const missing = Math.max(gone.length, reloaded.length);
  const acknowledged = waitsForReplicas && whole.length >= Math.min(missing, heirs.length);
  const endedBy = Math.max(
    ...heirs.map(({ wasPromoted, startedBy }) => (wasPromoted ? now : startedBy || now)),
  );
  return {
    ...(acknowledged || ledger.trustFailover ? ledger : withLoss(ledger, now, endedBy)),
    servers,
    changedAt: timeAfter(ledger, now),
    acknowledged,
  };
}
