// The keys of a group's members: their names, which are part of the stored layout, and how to find them all.

import { mapBounded } from '../../core/async/promises.js';
import { runScript } from '../client/script.js';
import { routeKey } from '../key-names.js';
import { MAX_SHARDS } from '../sharded/probes.js';
import type { WindowedStore } from './codec.js';

/** A brace would end the hash tag, and UTF-8 turns every lone surrogate into the same character. */
const ESCAPED = /[%{}\p{Surrogate}]/gu;

const IDENTIFY_MASTER = `
local info = redis.pcall('cluster', 'info')
if type(info) == 'string' then return { info:match('cluster_size:(%d+)'), redis.call('cluster', 'myid') } end
if info.err:find('cluster support disabled') then return { 1, 0 } end
return info`;

/**
 * One step of a scan. Whatever precedes `route` in the key is the client's key prefix, which is stripped from the
 * keys returned.
 */
const SCAN_MEMBERS = `
local route, from, start = unpack(ARGV)
local prefix = KEYS[1]:sub(1, #KEYS[1] - #route)
local pattern = (prefix .. start):gsub('%p', '\\\\%0')
local cursor, keys = unpack(redis.call('scan', from, 'match', pattern .. '*', 'count', 1000))
for index, key in ipairs(keys) do keys[index] = key:sub(#prefix + 1) end
return { cursor, unpack(keys) }`;

/** An id as it stands in its key. Different ids stay different in UTF-8. */
export function escapeId(id: string): string {
  return id.replace(ESCAPED, (unit) => `%${unit.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

/** A name has no braces, so no two pairs of name and id give one key. */
export function memberKey(name: string, escapedId: string): string {
  return `${name}:group:{${escapedId}}`;
}

/** A key on each master, by which to send it commands. */
async function keyOnEachMaster({ connection, name }: WindowedStore): Promise<string[]> {
  const byMaster = new Map<string, string>();
  for (let index = 0; index < MAX_SHARDS; index++) {
    const key = routeKey(name, 'group', index);
    const [masters, id] = (await runScript(connection, IDENTIFY_MASTER, key)) as unknown[];
    if (byMaster.set(String(id), key).size >= Number(masters)) break;
  }
  return [...byMaster.values()];
}

/** Gives `visit` the keys of the members that are there throughout, a page at a time. It scans each master's whole keyspace. */
export async function scanMembers(
  store: WindowedStore,
  visit: (keys: string[]) => PromiseLike<unknown>,
): Promise<void> {
  const start = memberKey(store.name, '').slice(0, -1);
  await mapBounded(await keyOnEachMaster(store), async (route) => {
    let cursor = '0';
    do {
      const reply = await runScript(store.connection, SCAN_MEMBERS, route, route, cursor, start);
      const [next, ...keys] = (reply as unknown[]).map(String);
      if (keys.length > 0) await visit(keys);
      cursor = next;
    } while (cursor !== '0');
  });
}
