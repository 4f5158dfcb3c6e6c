// Finding the primaries behind a client, which can be reached only by way of keys.
import { type Connection, isForbidden, replicaError } from '../client/connection.js';
import { routeKey } from '../key-names.js';
import { areAmong, type Entry, type Search, usedIn } from './ledger.js';
import { describeServer, type Server } from './server.js';

/** The slots that are tried, at even steps round the cluster. More are if it counts a primary that has not been found. */
const USUAL_SLOTS = 256;
const MOST_SLOTS = 1024;
const SLOTS_AT_ONCE = 8;

/** Where a filter is. */
export interface Home {
  readonly connection: Connection;
  readonly name: string;
  /** The word in the names of the filter's keys. */
  readonly kind: string;
  /** The key of its ledger. */
  readonly key: string;
}

/** The server that holds `key`. Throws if that is a replica. */
export async function describePrimary({ connection }: Home, key: string): Promise<Server> {
  const server = await describeServer(connection, key);
  if (server.company === 'r') throw replicaError('is connected to a replica');
  return server;
}

/** Looks round the slots until all the servers that are `wanted` have been found. One that is unused may be down. */
export async function findListed(home: Home, wanted: readonly Entry[], given?: Server): Promise<Search> {
  const host = await describePrimary(home, home.key);
  const here = given ?? host;
  const found = here.history === host.history ? [host] : [host, here];
  // A proxy may have several servers behind it too.
  const hasOthers = host.isInCluster || wanted.length > 1;
  const error = hasOthers && (await lookRound(home, found, () => areAmong(wanted, found)));
  if (error && !isForbidden(error) && !areAmong(usedIn(wanted), found)) throw error;
  return { host, here, found };
}

/** The other primaries of the cluster that `host` is in, as far as they can be reached. */
export async function findPeers(home: Home, host: Server): Promise<Server[]> {
  const found = [host];
  if (host.isInCluster) await lookRound(home, found, () => found.length === host.primaries);
  return found.slice(1);
}

/** Adds to `found`. Stops at an error, which could be slow to come each time, and resolves to it. */
async function lookRound(home: Home, found: Server[], isDone: () => boolean): Promise<unknown> {
  const limit = (): number =>
    found.some(({ primaries }) => primaries > found.length) ? MOST_SLOTS : USUAL_SLOTS;
  const look = async (index: number): Promise<void> => {
    const server = await describePrimary(home, routeKey(home.name, home.kind, index));
    if (!found.some(({ history }) => history === server.history)) found.push(server);
  };
  for (let at = 0; at < limit() && !isDone(); at += SLOTS_AT_ONCE) {
    const looks = await Promise.allSettled(
      Array.from({ length: SLOTS_AT_ONCE }, (_, index) => look(at + index)),
    );
    for (const each of looks) if (each.status === 'rejected') return each.reason;
  }
  return undefined;
}
