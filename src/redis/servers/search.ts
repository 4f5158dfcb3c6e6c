// Finding the primaries behind a client, which can be reached only by way of keys.
import { mapBounded } from '../../core/async/promises.js';
import { type Connection, isForbidden, replicaError } from '../client/connection.js';
import { shardKeys } from '../key-names.js';
import { areAmong, type Entry, type Search } from './ledger.js';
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

/** Looks round the slots until all the servers that are `wanted` have been found. */
export async function findListed(home: Home, wanted: readonly Entry[], given?: Server): Promise<Search> {
  const host = await describePrimary(home, home.key);
  const here = given ?? host;
  const found = here.history === host.history ? [host] : [host, here];
  // A proxy may have several servers behind it too.
  if (host.isInCluster || wanted.length > 1) await lookRound(home, found, () => areAmong(wanted, found));
  return { host, here, found };
}

/** The other primaries of the cluster that `host` is in. */
export async function findPeers(home: Home, host: Server): Promise<Server[]> {
  const found = [host];
  if (host.isInCluster) await lookRound(home, found, () => found.length === host.primaries);
  return found.slice(1);
}

async function lookRound(home: Home, found: Server[], isDone: () => boolean): Promise<void> {
  if (isDone()) return;
  const keys = shardKeys(home.name, MOST_SLOTS, '', home.kind);
  const limit = (): number =>
    found.some(({ primaries }) => primaries > found.length) ? MOST_SLOTS : USUAL_SLOTS;
  try {
    for (let at = 0; at < limit() && !isDone(); at += SLOTS_AT_ONCE) {
      await mapBounded(keys.slice(at, at + SLOTS_AT_ONCE), async (key) => {
        const server = await describePrimary(home, key);
        if (!found.some(({ history }) => history === server.history)) found.push(server);
      });
    }
  } catch (error) {
    if (!isForbidden(error)) throw error;
  }
}
