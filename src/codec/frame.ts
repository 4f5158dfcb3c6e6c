// A stored filter is a header, its tables end to end, and a CRC-32 of both.
import { joinBytes, viewOf } from '../bytes.js';
import { crc32 } from './crc32.js';
import { corrupt, encodeHeader, type Header } from './header.js';

/** The length of the CRC-32 that ends a frame. */
export const CHECKSUM_BYTES = 4;

/** The CRC-32 of any bytes that end with their own CRC-32. */
const CRC_RESIDUE = 0x2144df1c;

/** What is stored of a filter. The tables are the live ones, not copies. */
export interface Frame {
  readonly header: Header;
  readonly tables: readonly Uint8Array[];
}

/** The bytes of a frame. */
export function encodeFrame({ header, tables }: Frame): Uint8Array {
  const bytes = joinBytes([encodeHeader(header), ...tables, new Uint8Array(CHECKSUM_BYTES)]);
  const at = bytes.length - CHECKSUM_BYTES;
  // Of the copy, since other threads may be writing to the tables.
  viewOf(bytes).setUint32(at, crc32(bytes.subarray(0, at)), true);
  return bytes;
}

/** Throws unless `crc`, the CRC-32 of a whole frame, shows that it is intact. */
export function checkIntact(crc: number): void {
  if (crc !== CRC_RESIDUE) throw corrupt('it is damaged or cut short (wrong checksum)');
}
