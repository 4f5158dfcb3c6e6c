import { writeFileSync } from 'node:fs';
import { wrongType } from '../arguments.js';
import { totalBytes, viewOf } from '../bytes.js';
import { crc32 } from '../codec/crc32.js';
import { CHECKSUM_BYTES, type Frame } from '../codec/frame.js';
import { encodeHeader } from '../codec/header.js';
import type { ReadonlyMembershipFilter } from '../filter.js';
import { type BaseFilter, frameOf, PARTS } from '../filters/base.js';
import { prepareScratch } from '../kernel/scratch.js';
import { pathText } from './path.js';
import { replaceFile } from './replace-file.js';

/** 1 MiB stays in the processor's cache from the copy to the write. */
const SLICE_BYTES = 1048576;

function writeFrame(descriptor: number, { header, tables }: Frame): void {
  const pieces = [encodeHeader(header), ...tables];
  // Other threads may write to a table, so the checksum and the file must both be made from one copy.
  const copy = new Uint8Array(Math.min(SLICE_BYTES, totalBytes(pieces)));
  let crc = 0;
  for (const piece of pieces) {
    for (let at = 0; at < piece.length; at += copy.length) {
      const slice = copy.subarray(0, piece.length - at);
      slice.set(piece.subarray(at, at + slice.length));
      crc = crc32(slice, crc);
      writeFileSync(descriptor, slice);
    }
  }
  const checksum = new Uint8Array(CHECKSUM_BYTES);
  viewOf(checksum).setUint32(0, crc, true);
  writeFileSync(descriptor, checksum);
}

/**
 * Saves a filter as it is at the moment of the call, in the bytes of `toBytes`. A crash at any point leaves
 * the old file or the new one; once the promise resolves, the new one is on disk. Of overlapping saves to
 * one path, the later call wins.
 *
 * The call blocks while it hands the table to the operating system, since a table that changed midway
 * could lose keys. Only the wait for the disk is asynchronous.
 */
export async function saveFilter(path: string | URL, filter: ReadonlyMembershipFilter): Promise<void> {
  const name = pathText(path);
  const parts = (filter as Partial<BaseFilter>)?.[PARTS]?.();
  if (!parts) {
    throw wrongType(
      'filter',
      'one that filterFromBytes can open (of a RebuildingFilter, save .current)',
      filter,
    );
  }
  // The filter may come from the other of the ESM and CommonJS builds, which has its own scratch memory.
  prepareScratch();
  const frame = frameOf(parts);
  return replaceFile(name, (descriptor) => writeFrame(descriptor, frame));
}
