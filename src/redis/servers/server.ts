// Which run of which server a key leads to, as INFO tells a script.
import type { Connection } from '../client/connection.js';
import { runScript } from '../client/script.js';

/** The start of an id that is compared. */
export const ID_DIGITS = 12;

/** The id of a server that does not let a script run INFO. */
export const BLIND = '000000000000';

/** Whether a primary has a replica that acknowledged within 4 seconds, only one that is loading, or neither. */
export const Company = { followed: '+', syncing: '~', alone: '-' } as const;

/**
 * Defines `history`, which is `master_replid`, and `company`: one of the above, or `r` on a replica. A lag is the
 * difference of two clocks that turn to the next second a few milliseconds apart, so it can be negative.
 */
const IDENTIFY = `
local info, history, company = redis.pcall('info', 'replication'), '${BLIND}', '${Company.alone}'
if type(info) == 'string' then
  local _, at = info:find('master_replid:', 1, true)
  if at then history = info:sub(at + 1, at + ${ID_DIGITS}) end
  if info:find('role:slave', 1, true) then company = 'r'
  elseif info:find('state=', 1, true) then
    company = info:find('online,offset=%d+,lag=%-?[0-3]%D') and '${Company.followed}' or info:find('state=[^o]') and '${Company.syncing}' or company
  end
end`;

/**
 * Starts a script whose last argument lists the servers that it may run on. On any other it does nothing, and returns
 * a question mark and the server's name.
 */
export const GATE = `${IDENTIFY}
local accepted = table.remove(ARGV)
if not accepted:find(history .. company, 1, true) then return '?' .. history .. company end`;

/** An empty BITFIELD counts as a write, so it shows a replica, or a primary that is short of `min-replicas-to-write`. */
export const ONLY_ON_PRIMARY = `
local refusal = redis.pcall('bitfield', KEYS[1]).err
if refusal and (refusal:find('READONLY') or refusal:find('NOREPLICAS')) then return redis.error_reply(refusal) end`;

/** After `GATE`: does the same if the server has evicted more keys, under a policy that starts with one of `policies`. */
export function evictionGate(policies: string): string {
  return `
local function field(section, name) return tostring(redis.pcall('info', section)):match(name .. ':(%w+)') or '0' end
local evicted = field('stats', 'evicted_keys')
local name = history .. '!' .. evicted .. ' '
if evicted ~= '0' and not accepted:find(name, 1, true) and (${policies}):find(field('memory', 'maxmemory_policy')) then
  return '?' .. name
end`;
}

const DESCRIBE = `${IDENTIFY}
local all = redis.pcall('info', 'all')
if type(all) ~= 'string' then all = '' end
local cluster = all:find('cluster_enabled:1', 1, true) and redis.pcall('cluster', 'info')
return company .. history .. '\\n' .. all .. (type(cluster) == 'string' and cluster or '')`;

/** A server, as it is now. */
export interface Server {
  readonly history: string;
  readonly run: string;
  readonly company: string;
  /** Whether it has taken over another's history, or its own from before a restart. */
  readonly hasPredecessor: boolean;
  /** Whether it took over as a replica. */
  readonly wasPromoted: boolean;
  readonly hasAppendOnlyFile: boolean;
  readonly isInCluster: boolean;
  /** Those of its cluster that have slots. 0 if it does not say. */
  readonly primaries: number;
  /** The bytes that it has got in this run as a replica. */
  readonly received: number;
  /** Whether a slot may have been moved to it since it started: key by key, or atomically as on Valkey 9. */
  readonly hasImported: boolean;
  /** How often a replica has attached in this run. A tool that only takes a backup sends SYNC, which does not count. */
  readonly syncs: number;
  /** Its time in milliseconds, and a time by which it had started. */
  readonly now: number;
  readonly startedBy: number;
  readonly evictions: number;
  readonly evictionPolicy: string;
}

/** The server that holds `key`. */
export async function describeServer(connection: Connection, key: string): Promise<Server> {
  const info = String(await runScript(connection, DESCRIBE, key));
  const field = (name: string): string => new RegExp(`\\n${name}:([\\w-]+)`).exec(info)?.[1] ?? '';
  const hasPredecessor = /[^0]/.test(field('master_replid2'));
  const now = Math.floor(Number(field('server_time_usec')) / 1000);
  return {
    history: info.slice(1, 1 + ID_DIGITS),
    run: field('run_id').slice(0, ID_DIGITS),
    company: info[0],
    hasPredecessor,
    // Redis 7 has a predecessor after a restart too. Redis 6 does not, and lacks this count.
    wasPromoted: hasPredecessor && field('total_net_repl_input_bytes') !== '0',
    hasAppendOnlyFile: field('aof_enabled') === '1',
    isInCluster: field('cluster_enabled') === '1',
    primaries: Number(field('cluster_size')),
    received: Number(field('total_net_repl_input_bytes')),
    hasImported: /cmdstat_(restore|cluster\|(setslot|syncslots))/.test(info),
    syncs: Number(/cmdstat_psync:calls=(\d+)/.exec(info)?.[1] ?? 0),
    now,
    startedBy: now - 1000 * Math.max(0, Number(field('uptime_in_seconds')) - 1),
    evictions: Number(field('evicted_keys')),
    evictionPolicy: field('maxmemory_policy'),
  };
}
