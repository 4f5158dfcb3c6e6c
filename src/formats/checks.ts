// Checks of the bytes and options that the formats are given.
import { isBytes, wrongType } from '../arguments.js';
import { CorruptFilterError } from '../errors.js';
import { MAX_TABLE_BYTES } from '../sizing/limits.js';

/** The error for bytes that are not a whole filter of `system`. */
export function malformed(system: string, cause: string): CorruptFilterError {
  return new CorruptFilterError(
    `Cannot open the ${system} filter: ${cause}. Pass exactly the bytes that ${system} wrote`,
  );
}

/** The error for a variant that is not read. `remedy` says how to get one that is. */
export function unsupported(system: string, variant: string, remedy: string): CorruptFilterError {
  return new CorruptFilterError(`Cannot open the ${system} filter: ${variant} is not supported. ${remedy}`);
}

/** Throws unless `bytes` is a `Uint8Array` with room for a header of `headerBytes`. */
export function checkInput(system: string, bytes: Uint8Array, headerBytes = 0): void {
  if (!isBytes(bytes)) throw wrongType('bytes', 'a Uint8Array (wrap an ArrayBuffer in one)', bytes);
  if (bytes.length < headerBytes) {
    throw malformed(system, `it has ${bytes.length} bytes, and its header alone takes ${headerBytes}`);
  }
}

/** Throws if a stored table is over the limit. */
export function checkStoredSize(system: string, tableBytes: number): void {
  if (tableBytes > MAX_TABLE_BYTES) {
    throw unsupported(system, `a table of ${tableBytes} bytes`, 'The limit is 2 GiB: build a smaller filter');
  }
}

/** Throws unless the table has the size that its header states, and that is a size we can hold. */
export function checkStatedSize(system: string, stated: number, actual: number): void {
  if (stated < 1) throw malformed(system, `its header states a table of ${stated} bytes`);
  if (stated !== actual) {
    throw malformed(system, `its header states a table of ${stated} bytes, but ${actual} follow`);
  }
  checkStoredSize(system, stated);
}

/** Throws unless `value` is one of `choices`. */
export function checkChoice(name: string, value: unknown, choices: readonly string[]): void {
  if (choices.includes(value as string)) return;
  const expected = `one of '${choices.join("', '")}'`;
  if (typeof value !== 'string') throw wrongType(name, expected, value);
  throw new RangeError(`${name} must be ${expected}, got '${value}'`);
}

/** Throws unless `value` is a boolean. */
export function checkBoolean(name: string, value: unknown): void {
  if (typeof value !== 'boolean') throw wrongType(name, 'a boolean', value);
}
