// What runs on the server for one shard of an expiring filter, or one member of a group. The header and
// the order of the steps are part of the stored layouts, which docs/specs/redis-expiring-and-groups.md specifies.
import { WHOLE } from '../client/script.js';
import { BLIND, evictionGate, GATE, ONLY_ON_PRIMARY } from '../servers/server.js';
import type { Kind } from './codec.js';

const MEMBER_HEADER_BYTES = 20;

/** An expiring filter's shard follows a member's header with its latest tick, and keeps 6 bytes spare. */
const EXPIRING_HEADER_BYTES = 32;

const WINDOWS = 3;

/** The length of a shard or a member. */
export function stringBytes(kind: Kind, tableBytes: number): number {
  return kind === 'group' ? MEMBER_HEADER_BYTES + tableBytes : EXPIRING_HEADER_BYTES + WINDOWS * tableBytes;
}

/** The first number of a reply. */
export const Status = {
  whole: 0,
  /** There is no such key, and the caller knew of none. */
  missing: 1,
  /** There is no such key, though the caller has seen it and it cannot have expired. */
  vanished: 2,
  /** The key is another filter's, or no filter's. Its stamp follows. */
  foreign: 3,
  lost: 4,
  /** This command found writes undone, and marked the string as lost. */
  rolledBack: 5,
  /** The string is missing, or has not been mended since the loss in the ledger. */
  doubted: 6,
} as const;

/**
 * The eviction policies that can take a member, which would then look like one that was never written. Evictions that
 * are found under `noeviction` were made under an earlier policy, which may have been any.
 */
export function unsafePolicies(ttl: number | undefined): string[] {
  return ['allkeys', 'noeviction', ...(ttl ? ['volatile'] : [])];
}

const PRELUDE = `${ONLY_ON_PRIMARY}${GATE}
local key, step, mayAllocate = KEYS[1], ARGV[1], ARGV[2] == '1'
local ownStamp, tableBytes, k, ttl, phase = ARGV[3] + 0, ARGV[4] + 0, ARGV[5] + 0, ARGV[6] + 0, ARGV[7] + 0
local seen = { since = ARGV[8] + 0, writes = ARGV[9] + 0, server = ARGV[10] + 0, deadline = ARGV[11] + 0 }
local lostAt, doubtEnds = ARGV[12] + 0, ARGV[13] + 0
local OPERANDS, HEADER, FRESH, RESET, LOST = 14, '>I4I6I4I4I2', 0, 1, 2
local operand = ARGV[OPERANDS]
${WHOLE}
local time = redis.call('time')
local now = time[1] * 1000 + time[2] / 1000
local length = redis.call('strlen', key)
local stamp, since, state, writes, inherited, server = ownStamp, 0, FRESH, 0, 0, 0
if length >= ${MEMBER_HEADER_BYTES} then
  stamp, since, writes, inherited, server = struct.unpack(HEADER, redis.call('getrange', key, 0, ${MEMBER_HEADER_BYTES - 1}))
  since, state = math.floor(since / 4), since % 4
end
local witnessed = now < seen.deadline

local function isDoubted() return now < doubtEnds and (since < lostAt or state == FRESH) end

local function begin(newState)
  since, state, writes, inherited = math.max(math.ceil(now), since + 1, seen.since + 1, lostAt), newState, 0, 0
end

local function save()
  if writes == 0xffffffff then begin(math.max(state, RESET)) end
  local current = history == '${BLIND}' and server or math.max(1, tonumber(history:sub(1, 4), 16))
  if current ~= server then server, inherited = current, writes end
  writes = writes + 1
  redis.call('setrange', key, 0, struct.pack(HEADER, stamp, 4 * since + state, writes, inherited, server))
end

-- A new server's own writes do not make up for the ones that it never got.
local function isBehind()
  if not witnessed then return false end
  if since ~= seen.since then return since < seen.since or state == FRESH end
  return seen.writes > (server == seen.server and writes or inherited)
end

local function erase(start)
  local zeros = string.rep('\\0', math.min(tableBytes, 65536))
  for at = 0, tableBytes - 1, #zeros do redis.call('setrange', key, whole(start + at), zeros:sub(1, tableBytes - at)) end
end

-- For each key, 1 if it was there before this command.
local found = {}
if step == 'read' or step == 'add' then
  for index = 1, (#ARGV - OPERANDS + 1) / k do found[index] = 0 end
end

-- The server would format a number as a float, which takes longer.
local call, format, offsets = redis.call, string.format, ARGV

-- Notes the keys that the table at byte 'start' has. Most that it lacks are told by their first bit.
local function lookUp(start)
  for index = 1, #found do
    if found[index] == 0 then
      local bit, first = 1, OPERANDS + (index - 1) * k
      for at = first, first + k - 1 do
        bit = call('getbit', key, format('%d', 8 * start + offsets[at]))
        if bit == 0 then break end
      end
      found[index] = bit
    end
  end
end

-- Sets the bits of the keys in the table at byte 'start', and notes those that it had.
local function insert(start)
  local sets, size = {}, 0
  for at = OPERANDS, #offsets do
    sets[size + 1] = 'set'
    sets[size + 2] = 'u1'
    sets[size + 3] = format('%d', 8 * start + offsets[at])
    sets[size + 4] = '1'
    size = size + 4
  end
  local bits = call('bitfield', key, unpack(sets))
  for index = 1, #found do
    local allSet = 1
    for at = (index - 1) * k + 1, index * k do allSet = allSet * bits[at] end
    found[index] = allSet
  end
end

local function countSegment(start)
  return redis.call('bitcount', key, whole(start), whole(start + operand - 1))
end
`;

/**
 * Checks the string against what the caller has seen, runs the step, and replies. Each kind first defines
 * `fullLength`, `stateWhenNew`, `steps`, `isWhole`, `deadline`, and `keep`, which puts off the key's expiry.
 */
const MAIN = `
local status, foreign = ${Status.lost}, length ~= fullLength or stamp ~= ownStamp
if step == 'reclaim' and length > 0 and foreign and stamp == tonumber(ARGV[OPERANDS + 1]) and since <= operand + 0 then
  redis.call('unlink', key)
  length, stamp, since, witnessed = 0, ownStamp, 0, true
end
if length == 0 then
  if not mayAllocate then
    if witnessed then return { ${Status.vanished} } end
    if now < doubtEnds then return { ${Status.doubted} } end
    if stateWhenNew == FRESH then${evictionGate(`ttl > 0 and '${unsafePolicies(1)}' or '${unsafePolicies(0)}'`)}
    end
    return { ${Status.missing} }
  end
  -- At its full length in one step, because a string that grows takes up to twice the memory.
  redis.call('setrange', key, whole(fullLength - 1), '\\0')
  begin(witnessed and LOST or stateWhenNew)
  save()
  keep()
elseif foreign then
  return { ${Status.foreign}, stamp }
elseif isBehind() then
  -- The add that a touch speaks for has not resolved, so nothing that was promised is lost.
  if step == 'touch' then return { ${Status.vanished} } end
  status = ${Status.rolledBack}
  begin(LOST)
  save()
  keep()
end

if step == 'reclaim' and isDoubted() then
  begin(LOST)
  save()
  keep()
elseif step == 'vouch' then
  if state == LOST and since == operand + 0 then
    state = RESET
    save()
    keep()
  end
elseif step == 'touch' then
  save()
elseif steps[step] then
  steps[step]()
end
if isWhole() then status = isDoubted() and ${Status.doubted} or ${Status.whole} end
return { status, since, writes, server, deadline(), unpack(found) }`;

/**
 * Time is cut into ticks of half a `ttl`. A key goes into the window of the current tick, and is looked for in the
 * last three windows. Any two in a row hold one `ttl`'s keys, so the three give no more false positives than two full
 * windows. Only an add erases a window.
 */
export const EXPIRING_SCRIPT = `${PRELUDE}
local fullLength, stateWhenNew, steps = ${EXPIRING_HEADER_BYTES} + ${WINDOWS} * tableBytes, LOST, {}
local function keep() end
local function deadline() return math.ceil(now + ttl) end
-- Whatever was lost is due to be forgotten one ttl later.
local function isWhole() return state ~= LOST or now >= since + ttl end
local function startOf(window) return ${EXPIRING_HEADER_BYTES} + window % ${WINDOWS} * tableBytes end

-- The tick never goes back, so a clock that does loses no key.
local function ticks()
  local stored = redis.call('bitfield_ro', key, 'get', 'u48', ${8 * MEMBER_HEADER_BYTES})[1]
  return math.max(stored, math.floor(2 * now / ttl + phase)), stored
end

function steps.add()
  local tick, stored = ticks()
  if tick > stored then
    if stored > 0 then
      for window = math.max(stored + 1, tick - 2), tick do erase(startOf(window)) end
    end
    redis.call('bitfield', key, 'set', 'u48', ${8 * MEMBER_HEADER_BYTES}, whole(tick))
  end
  insert(startOf(tick))
  lookUp(startOf(tick - 1))
  lookUp(startOf(tick - 2))
  if isWhole() then state = RESET end
  save()
end

function steps.read()
  local tick, stored = ticks()
  for window = stored, tick - 2, -1 do lookUp(startOf(window)) end
end

function steps.count()
  local tick, stored = ticks()
  for age = 0, 2 do found[age + 1] = tick - age <= stored and countSegment(startOf(tick - age)) or 0 end
end

function steps.condemn()
  begin(LOST)
  save()
end
${MAIN}`;

/** One table, which goes when the key expires. A `ttl` of 0 is none. */
export const MEMBER_SCRIPT = `${PRELUDE}
local fullLength, stateWhenNew, steps = ${MEMBER_HEADER_BYTES} + tableBytes, FRESH, {}
local function isWhole() return state ~= LOST end

local function keep()
  if ttl > 0 and redis.call('pttl', key) < ttl then redis.call('pexpire', key, whole(math.ceil(ttl))) end
end

local function deadline()
  return ttl > 0 and math.floor(now) + redis.call('pttl', key) or 2 ^ 46
end

function steps.add()
  insert(${MEMBER_HEADER_BYTES})
  save()
  -- A loss must be able to expire, however often the member is written.
  if state ~= LOST then keep() end
end

function steps.read() lookUp(${MEMBER_HEADER_BYTES}) end
function steps.count() found[1] = countSegment(${MEMBER_HEADER_BYTES}) end

function steps.clear()
  erase(${MEMBER_HEADER_BYTES})
  begin(RESET)
  save()
  keep()
end
${MAIN}`;

function removalIf(comparison: '==' | '~='): string {
  return `
local key, id = KEYS[1], ARGV[1] + 0
local stamp = redis.pcall('bitfield_ro', key, 'get', 'u32', 0)
if stamp.err and not stamp.err:find('WRONGTYPE') then return stamp end
return stamp[1] ${comparison} id and redis.call('unlink', key) or 0`;
}

/** Deletes a string if its stamp is the id given. */
export const REMOVE_IF_STAMPED = removalIf('==');

/** Deletes a string unless its stamp is the id given. */
export const REMOVE_UNLESS_STAMPED = removalIf('~=');
