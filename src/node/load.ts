import { type FileHandle, open } from 'node:fs/promises';
import { corrupt } from '../codec/header.js';
import { CorruptFilterError } from '../errors.js';
import type { ReadonlyMembershipFilter } from '../filter.js';
import { type AnyFilterOptions, filterFromBytes, readAnyFilter } from '../filters/any-kind.js';
import { pathText } from './path.js';

async function fill(file: FileHandle, buffer: Uint8Array): Promise<void> {
  for (let at = 0; at < buffer.length; ) {
    const { bytesRead } = await file.read(buffer, at, buffer.length - at, null);
    if (bytesRead === 0) throw corrupt('the file was cut short while it was being read');
    at += bytesRead;
  }
}

/**
 * Opens a filter of any kind from a file that holds its stored bytes. The table is read straight into
 * place, without blocking. Narrow the result with `instanceof` to add to it.
 */
export async function loadFilter(
  path: string | URL,
  options?: AnyFilterOptions,
): Promise<ReadonlyMembershipFilter> {
  const name = pathText(path);
  const file = await open(name);
  try {
    const stats = await file.stat();
    // A pipe does not tell its length beforehand.
    if (!stats.isFile()) return filterFromBytes(await file.readFile(), options);
    const reader = readAnyFilter(stats.size, options);
    for (let step = reader.next(); ; step = reader.next()) {
      if (step.done) return step.value;
      await fill(file, step.value);
    }
  } catch (error) {
    throw error instanceof CorruptFilterError ? new CorruptFilterError(`${name}: ${error.message}`) : error;
  } finally {
    await file.close();
  }
}
