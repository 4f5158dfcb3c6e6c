// Turns keys into hashes of their own, since those that `Hashing` lends do not last past an `await`.

import { DistinctHashes } from '../hashing/distinct-hashes.js';
import type { Hashing } from '../hashing/hashing.js';
import type { Keys } from '../types.js';
import { drain, drainAtOnce, keysAtHand } from './drain.js';
import type { Source, SourceOptions } from './source.js';

/** The keys that are sent together. On Redis, that is about a command's worth for each of 700 shards. */
export const WINDOW_KEYS = 65536;

const FIRST_WORDS = 16;

/** A growing list of hashes, each a low word and a high word. */
export class HashList {
  #words = new Int32Array(FIRST_WORDS);
  length = 0;

  /** Appends the first `count` of `hashes`. */
  readonly append = (hashes: Int32Array, count: number): void => {
    for (let at = 0; at < 2 * count; at += 2) this.push(hashes[at], hashes[at + 1]);
  };

  push(low: number, high: number): void {
    const at = 2 * this.length++;
    if (at === this.#words.length) {
      const earlier = this.#words;
      this.#words = new Int32Array(2 * at);
      this.#words.set(earlier);
    }
    this.#words[at] = low;
    this.#words[at + 1] = high;
  }

  /** Empties the list, and returns what it held. */
  drain(): Int32Array {
    const words = this.#words;
    const end = 2 * this.length;
    this.length = 0;
    // For a few words, a copy costs less than a view and a new array.
    if (words.length === FIRST_WORDS) return words.slice(0, end);
    this.#words = new Int32Array(FIRST_WORDS);
    return words.subarray(0, end);
  }
}

/**
 * Hashes keys as they arrive, and has one `send` out at a time, for those that have gathered. A full window holds up
 * the source, so one of any length takes little memory. If it throws or has a bad key, the keys before are still sent.
 * Progress counts only the keys that were sent, so that a caller can resume from it.
 */
export async function streamHashes(
  source: Source,
  hashing: Hashing,
  send: (window: Int32Array) => Promise<unknown>,
  { signal, onProgress }: SourceOptions,
): Promise<void> {
  const list = new HashList();
  let added = 0;
  let failed = false;
  let sending: Promise<void> | undefined;
  const sendAll = async (): Promise<void> => {
    // Keys that are at hand come first.
    await undefined;
    while (list.length > 0) {
      added += list.length;
      await send(list.drain());
      onProgress?.({ keysRead: added });
    }
    sending = undefined;
  };
  try {
    await drainAtOnce(
      source,
      (batch) => {
        if (!sending) {
          sending = sendAll();
          sending.catch(() => {
            failed = true;
          });
        }
        hashing.hashAll(batch, list.append);
        return (failed || list.length >= WINDOW_KEYS) && sending;
      },
      signal,
    );
  } finally {
    await sending;
  }
  if (added === 0) onProgress?.({ keysRead: 0 });
}

/** The hashes of all the keys, so that a bad key stops a batch before it starts. */
export function hashesOf(
  source: Source,
  hashing: Hashing,
  signal: AbortSignal | undefined,
): Int32Array | Promise<Int32Array> {
  const list = new HashList();
  const take = (keys: Keys): void => hashing.hashAll(keys, list.append);
  const keys = keysAtHand(source);
  if (!keys) return drain(source, take, { signal }).then(() => list.drain());
  take(keys);
  return list.drain();
}

/** The distinct hashes of a source, in parts and in ascending order. */
export async function distinctHashesOf(
  source: Source,
  hashing: Hashing,
  options: SourceOptions,
): Promise<Int32Array[]> {
  const distinct = new DistinctHashes();
  await drain(source, (batch) => hashing.hashAll(batch, distinct.add), options);
  return distinct.sorted();
}
