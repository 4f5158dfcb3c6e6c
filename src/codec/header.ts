// The header of the stored format, which docs/stored-format.md specifies.
import { isIntegerIn } from '../arguments.js';
import { viewOf } from '../bytes.js';
import { CorruptFilterError } from '../errors.js';

/** A kind is stored as its place in this list, counting from 1. New kinds go at the end. */
const KINDS = [
  'bloom',
  'blocked-bloom',
  'counting-bloom',
  'scalable-bloom',
  'cuckoo',
  'quotient',
  'binary-fuse',
  'expiring-bloom',
] as const;

/** The `kind` of one of this library's own filters. */
export type KindName = (typeof KINDS)[number];

/** Everything about a stored filter but its tables. */
export interface Header {
  readonly kind: KindName;
  readonly hasherName: string;
  readonly hasherCheck: number;
  readonly seed: number;
  readonly capacity: number;
  readonly errorRate: number;
  /** Their meaning depends on the kind. */
  readonly parameters: readonly number[];
}

/** "MCFL" as a little-endian word. */
const MAGIC = 0x4c46434d;
const VERSION = 1;

const VERSION_AT = 4;
const KIND_AT = 6;
const HASHER_NAME_AT = 8;
const HASHER_CHECK_AT = 24;
const PARAMETER_COUNT_AT = 28;
/** Seed, capacity, error rate and then the parameters, all as doubles. */
const NUMBERS_AT = 32;

/** The header up to its parameters. */
const FIXED_HEADER_BYTES = 56;

/** Far more than any filter's header, so that a damaged count of parameters is refused before they are read. */
export const MAX_HEADER_BYTES = 1048576;

/** The error for stored data that cannot be opened. */
export function corrupt(cause: string): CorruptFilterError {
  return new CorruptFilterError(`Cannot open the filter: ${cause}. Restore or rebuild it`);
}

/** The length of a header. */
export function headerLength({ parameters }: Header): number {
  return FIXED_HEADER_BYTES + 8 * parameters.length;
}

/** The bytes of a header. */
export function encodeHeader(header: Header): Uint8Array {
  const bytes = new Uint8Array(headerLength(header));
  const view = viewOf(bytes);
  view.setUint32(0, MAGIC, true);
  view.setUint16(VERSION_AT, VERSION, true);
  view.setUint16(KIND_AT, KINDS.indexOf(header.kind) + 1, true);
  bytes.set(new TextEncoder().encode(header.hasherName), HASHER_NAME_AT);
  view.setUint32(HASHER_CHECK_AT, header.hasherCheck, true);
  view.setUint32(PARAMETER_COUNT_AT, header.parameters.length, true);
  [header.seed, header.capacity, header.errorRate, ...header.parameters].forEach((value, index) => {
    // Adding zero turns -0 into 0, so that equal filters have equal bytes.
    view.setFloat64(NUMBERS_AT + 8 * index, value + 0, true);
  });
  return bytes;
}

/** Reads the header at the start of `bytes`, and checks the fields that all kinds share. */
export function decodeHeader(bytes: Uint8Array): Header {
  const view = viewOf(bytes);
  if (bytes.length < FIXED_HEADER_BYTES || view.getUint32(0, true) !== MAGIC) {
    throw corrupt('it is not a might-contain filter');
  }
  const version = view.getUint16(VERSION_AT, true);
  const kindNumber = view.getUint16(KIND_AT, true);
  const kind = KINDS[kindNumber - 1];
  if (version !== VERSION || !kind) {
    throw corrupt(`version ${version}, kind ${kindNumber} is damaged or needs a newer might-contain`);
  }
  const end = FIXED_HEADER_BYTES + 8 * view.getUint32(PARAMETER_COUNT_AT, true);
  const numbers: number[] = [];
  if (end <= Math.min(MAX_HEADER_BYTES, bytes.length)) {
    for (let at = NUMBERS_AT; at < end; at += 8) numbers.push(view.getFloat64(at, true));
  }
  const [seed, capacity, errorRate, ...parameters] = numbers;
  if (!(isIntegerIn(seed, 0) && isIntegerIn(capacity, 0) && errorRate > 0 && errorRate <= 1)) {
    throw corrupt('it is damaged or cut short');
  }
  const hasherName = String.fromCharCode(...bytes.subarray(HASHER_NAME_AT, HASHER_CHECK_AT)).split('\0')[0];
  const hasherCheck = view.getUint32(HASHER_CHECK_AT, true);
  return { kind, hasherName, hasherCheck, seed, capacity, errorRate, parameters };
}
