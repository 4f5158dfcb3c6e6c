// The names of a filter's keys on the server. Part of the stored layout.
import { wrongType } from '../core/arguments.js';

const SLOTS = 16384;

/** The slots times the golden ratio, made odd: any number of steps lands evenly, and none twice on a slot. */
const SLOT_STEP = 10125;

/** Every command carries a key's name, so a long one is a mistake. */
const MAX_NAME_LENGTH = 1024;

/** For each slot, the least positive number whose digits hash to it. */
let slotTags: Uint32Array | undefined;

/** Redis Cluster's slot for a hash tag: its CRC-16/XMODEM, modulo the number of slots. */
function slotOf(bytes: ArrayLike<number>, length: number): number {
  let crc = 0;
  for (let at = 0; at < length; at++) {
    crc ^= bytes[at] << 8;
    for (let bit = 0; bit < 8; bit++) crc = (crc << 1) ^ (crc & 0x8000 ? 0x1021 : 0);
  }
  return crc & (SLOTS - 1);
}

function findSlotTags(): Uint32Array {
  const tags = new Uint32Array(SLOTS);
  const digits = new Uint8Array(8);
  for (let tag = 1, found = 0; found < SLOTS; tag++) {
    const text = `${tag}`;
    for (let at = 0; at < text.length; at++) digits[at] = text.charCodeAt(at);
    const slot = slotOf(digits, text.length);
    if (tags[slot] === 0) {
      tags[slot] = tag;
      found++;
    }
  }
  return tags;
}

/** The cluster slot of a key: that of its hash tag, if it has one. */
export function keySlot(key: string): number {
  const bytes = new TextEncoder().encode(/^[^{]*\{([^}]+)\}/.exec(key)?.[1] ?? key);
  return slotOf(bytes, bytes.length);
}

/** Throws unless `name` can name a filter. */
export function checkName(name: string): void {
  if (typeof name !== 'string') throw wrongType('name', 'a string', name);
  if (name.length === 0 || name.length > MAX_NAME_LENGTH) {
    throw new RangeError(`name must have 1 to ${MAX_NAME_LENGTH} characters, got ${name.length}`);
  }
  if (/[{}]/.test(name)) {
    throw new RangeError(
      `name ${JSON.stringify(name)} has braces, which would put every shard in one cluster slot. Leave them out`,
    );
  }
}

/** A name has two sets of shard keys. A filter is created on the first, and each publish takes the other. */
export const SIDES = ['', 'b'] as const;

/** One of `SIDES`. */
export type Side = (typeof SIDES)[number];

/** Where the table of a shard of the filter `id` is uploaded. It has the shard's hash tag. */
export function uploadKey(shardKey: string, id: number): string {
  return `${shardKey}:${id}`;
}

/**
 * The keys of a filter's first `count` shards. Hash tags place them at even steps round the slots: with 700 shards
 * placed at random, one master of three would be 10% off its share about one time in five.
 */
export function shardKeys(name: string, count: number, side: Side = '', kind = 'bloom'): string[] {
  const firstSlot = keySlot(name);
  return Array.from(
    { length: count },
    (_, shard) => `${name}:${kind}:${side}${shard}:${tagOf(firstSlot + shard * SLOT_STEP)}`,
  );
}

/** A key, never stored, by which to reach a cluster's primary. The first 2, 4, 8 and so on cut the slots into equal parts. */
export function routeKey(name: string, kind: string, index: number): string {
  let slot = 0;
  for (let bit = 1; bit < SLOTS; bit *= 2) slot = 2 * slot + (index & bit ? 1 : 0);
  return `${name}:${kind}:route:${tagOf(slot)}`;
}

function tagOf(slot: number): string {
  slotTags ??= findSlotTags();
  return `{${slotTags[slot % SLOTS]}}`;
}
