// A stored filter is a header, its tables end to end, and a CRC-32 of both.
import { isBytes, wrongType } from '../arguments.js';
import { crc32 } from './crc32.js';
import {
  corrupt,
  decodeHeader,
  encodeHeader,
  FIXED_HEADER_BYTES,
  type Header,
  headerLength,
  viewOf,
} from './header.js';

/** The length of the CRC-32 that ends a frame. */
export const CHECKSUM_BYTES = 4;

/** Tables are read in slices of 4 MiB, so that reading from a file never holds up the event loop for long. */
const SLICE_BYTES = 4194304;

/** Far more than any filter's header, so that a damaged count of parameters is refused before it is read. */
const MAX_HEADER_BYTES = 1048576;

/** What is stored of a filter. The tables are the live ones, not copies. */
export interface Frame {
  readonly header: Header;
  readonly tables: readonly Uint8Array[];
}

/**
 * Reads stored data without knowing where it comes from. It yields buffers, and the caller fills each
 * with the next bytes of the input before resuming it.
 */
export type Reader<Result> = Generator<Uint8Array, Result, void>;

/** The total length of some tables. */
export function totalBytes(tables: readonly Uint8Array[]): number {
  return tables.reduce((total, table) => total + table.length, 0);
}

/** The bytes of a frame. */
export function encodeFrame({ header, tables }: Frame): Uint8Array {
  const pieces = [encodeHeader(header), ...tables];
  const bytes = new Uint8Array(totalBytes(pieces) + CHECKSUM_BYTES);
  let at = 0;
  for (const piece of pieces) {
    bytes.set(piece, at);
    at += piece.length;
  }
  // Of the copy, since other threads may be writing to the tables.
  viewOf(bytes).setUint32(at, crc32(bytes.subarray(0, at)), true);
  return bytes;
}

/**
 * Reads a frame of `length` bytes. `allocate` is given the header and the bytes that are left for tables;
 * it checks that they agree, and returns the tables to fill. The header is sound only once this returns.
 */
export function* readFrame(
  length: number,
  allocate: (header: Header, tableBytes: number) => readonly Uint8Array[],
): Reader<Header> {
  if (length < FIXED_HEADER_BYTES + CHECKSUM_BYTES) throw corrupt(`${length} bytes are too few for a filter`);
  const start = new Uint8Array(FIXED_HEADER_BYTES);
  yield start;
  const tablesAt = headerLength(start);
  if (tablesAt > Math.min(MAX_HEADER_BYTES, length - CHECKSUM_BYTES))
    throw corrupt('its header is cut short');
  const headerBytes = new Uint8Array(tablesAt);
  headerBytes.set(start);
  yield headerBytes.subarray(FIXED_HEADER_BYTES);
  const header = decodeHeader(headerBytes);

  let crc = crc32(headerBytes);
  for (const table of allocate(header, length - tablesAt - CHECKSUM_BYTES)) {
    for (let at = 0; at < table.length; at += SLICE_BYTES) {
      const slice = table.subarray(at, at + SLICE_BYTES);
      yield slice;
      crc = crc32(slice, crc);
    }
  }
  const checksum = new Uint8Array(CHECKSUM_BYTES);
  yield checksum;
  if (viewOf(checksum).getUint32(0, true) !== crc)
    throw corrupt('its checksum does not match, so it is damaged');
  return header;
}

/** Runs a reader over bytes in memory. */
export function readBytes<Result>(bytes: Uint8Array, start: (length: number) => Reader<Result>): Result {
  if (!isBytes(bytes)) throw wrongType('bytes', 'a Uint8Array (wrap an ArrayBuffer in one)', bytes);
  const reader = start(bytes.length);
  for (let at = 0; ; ) {
    const step = reader.next();
    if (step.done) return step.value;
    step.value.set(bytes.subarray(at, at + step.value.length));
    at += step.value.length;
  }
}
