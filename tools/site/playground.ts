// A Bloom filter whose bits can be seen, and a saved filter that can be asked.
import {
  type AnyFilter,
  BloomFilter,
  compareFilters,
  describeFilter,
  filterFromBytes,
  type Hasher,
  type Key,
  PagedFilter,
} from 'might-contain';
import { formatBytes, formatCount, formatPercent } from '../../src/cli/output/format.js';
import { parseCount, parseRate } from '../../src/cli/values.js';
import { optionsForHasher } from '../../src/core/hashers/by-name.js';
import { CHECKSUM_BYTES } from '../../src/core/stored/frame.js';
import { MAX_HEADER_BYTES } from '../../src/core/stored/header.js';
import { bytesFromJSON } from '../../src/core/stored/json.js';
import { decodePagedHeader } from '../../src/files/paged/header.js';

/** More would be too many to draw, and a larger file would hold up the page. */
const MOST_BITS = 4096;
const MOST_FILE_BYTES = 2 ** 27;
const MOST_JSON_BYTES = 2 ** 24;

/** A hunt tries this many keys, which takes a few hundredths of a second. */
export const HUNTED_KEYS = 200000;

/** A filter of the size that was typed, with some keys. Throws if the size cannot be read or is too large. */
export function smallFilter(capacityText: string, rateText: string, keys: string[]): BloomFilter {
  const capacity = parseCount('The capacity', capacityText.trim());
  const errorRate = parseRate('The error rate', rateText.trim());
  const bytes =
    capacity > MOST_BITS
      ? undefined
      : compareFilters(capacity, errorRate).find(({ kind }) => kind === 'bloom')?.byteLength;
  if (!bytes || 8 * bytes > MOST_BITS)
    throw new RangeError(
      `This page draws at most ${formatCount(MOST_BITS)} bits. Lower the capacity, or raise the rate`,
    );
  const filter = new BloomFilter(capacity, errorRate);
  filter.addAll(keys);
  return filter;
}

/** Whether each bit of a filter is set. */
export function bitsOf(filter: BloomFilter): boolean[] {
  const table = filter.toBytes().subarray(-filter.byteLength - CHECKSUM_BYTES);
  return Array.from({ length: filter.m }, (_, bit) => ((table[bit >> 3] >> (bit & 7)) & 1) === 1);
}

/** The bits that a key sets. */
export function probesOf(filter: BloomFilter, key: string): number[] {
  const alone = filter.clone();
  alone.clear();
  alone.add(key);
  return bitsOf(alone).flatMap((isSet, bit) => (isSet ? [bit] : []));
}

/** What a filter says of a key, and why. */
export function explain(filter: BloomFilter, key: string, keys: string[]): string {
  const bits = bitsOf(filter);
  const probes = probesOf(filter, key);
  if (!filter.mightContain(key))
    return `“${key}” is definitely absent. Its bits are ${probes.join(', ')}, and bit ${probes.find((bit) => !bits[bit])} is not set.`;
  const truth = keys.includes(key)
    ? 'You have added it.'
    : 'Other keys have set them, so this is a false positive.';
  return `“${key}” might be present: its bits ${probes.join(', ')} are all set. ${truth}`;
}

/** The first number from `from` on whose key is a false positive, if there is one among `HUNTED_KEYS`. */
export function hunt(filter: BloomFilter, keys: string[], from: number): number | undefined {
  for (let number = from; number < from + HUNTED_KEYS; number++)
    if (filter.mightContain(`guess-${number}`) && !keys.includes(`guess-${number}`)) return number;
  return undefined;
}

/** A filter from a file. */
export interface Saved {
  readonly facts: [name: string, value: string][];
  ask(key: string): Promise<string>;
}

function optionsFor(hasherName: string): { hasher?: Hasher } {
  const options = optionsForHasher(hasherName);
  if (options) return options;
  throw new Error('It was made with a secret or a custom hasher, so only your own code can open it');
}

function filterInJSON(text: Uint8Array): Uint8Array {
  try {
    return bytesFromJSON(text);
  } catch {
    throw new Error('This JSON is not a saved filter. For a published list, use might-contain inspect');
  }
}

async function openFile(file: Blob): Promise<[PagedFilter | AnyFilter, metadata: unknown]> {
  const start = await file.slice(0, 16).text();
  if (start.startsWith('MCDS')) throw new Error('This is a state of dedupe. Use might-contain inspect');
  if (start.startsWith('MCPF')) {
    const header = decodePagedHeader(new Uint8Array(await file.slice(0, MAX_HEADER_BYTES).arrayBuffer()));
    const paged = await PagedFilter.open(file, optionsFor(header.hasherName));
    return [paged, paged.metadata];
  }
  const isJson = start.trim().startsWith('{');
  const limit = isJson ? MOST_JSON_BYTES : MOST_FILE_BYTES;
  if (file.size > limit)
    throw new RangeError(`This page opens at most ${formatBytes(limit)}. Use might-contain inspect`);
  const given = new Uint8Array(await file.arrayBuffer());
  const bytes = isJson ? filterInJSON(given) : given;
  const { hasher, metadata } = describeFilter(bytes);
  return [filterFromBytes(bytes, optionsFor(hasher)), metadata];
}

/** All that typed text may have been added as, in a filter that did not record its key type. */
function spellingsOf(text: string): Key[] {
  const spellings: Key[] = [text, text.toLowerCase()];
  if (text.trim() !== '' && !Number.isNaN(Number(text))) spellings.push(Number(text));
  if (/^-?\d+$/.test(text) && BigInt(text) >= -(2n ** 63n) && BigInt(text) < 2n ** 64n)
    spellings.push(BigInt(text));
  if (/^([\da-f]{2})+$/i.test(text))
    spellings.push(Uint8Array.from(text.match(/../g) ?? [], (pair) => Number.parseInt(pair, 16)));
  return spellings;
}

/** Opens a filter of any kind, as bytes, as JSON or paged. Rejects if it is damaged or too large. */
export async function openSaved(file: Blob): Promise<Saved> {
  const [filter, metadata] = await openFile(file);
  const { count, errorRate, estimatedErrorRate, byteLength } = filter.stats();
  const rate = `${formatPercent(estimatedErrorRate)}, where ${formatPercent(errorRate)} was asked for`;
  const facts: Saved['facts'] = [
    ['Kind', filter.kind],
    ['Key type', filter.keyType ?? 'None: it is from before 0.3'],
    ['Keys', `About ${formatCount(count)}`],
    ['Size', formatBytes(byteLength)],
    ['Error rate', filter.kind === 'exact' ? 'None, for the keys that it was built from' : rate],
  ];
  if (filter instanceof PagedFilter)
    facts.push(['Checked', 'Only the header. Each page is checked when a lookup reads it']);
  if (metadata !== undefined) facts.push(['Metadata', JSON.stringify(metadata).slice(0, 1000)]);
  return {
    facts,
    async ask(key) {
      const isFound = (await filter.mightContainMany(filter.keyType ? [key] : spellingsOf(key))).includes(1);
      return `“${key}” ${isFound ? 'might be present' : 'is definitely absent'}.`;
    },
  };
}
