import { checkOptions, isBytes, wrongType } from '../arguments.js';
import { crc32 } from '../codec/crc32.js';
import { CHECKSUM_BYTES, checkIntact } from '../codec/frame.js';
import { corrupt, decodeHeader, type Header, headerLength } from '../codec/header.js';
import { IncompatibleFiltersError } from '../errors.js';
import type { OpenOptions } from '../filter.js';
import { hasherCheck, hasherName } from '../kernel/hash-key.js';
import { MAX_TABLE_BYTES } from '../sizing/limits.js';
import { checkCommonOptions, type Kind, Parts, type RuntimeOptions } from './kind.js';
import type { Structure } from './structure.js';

/** The options for opening a stored filter. */
export type StoredOptions = OpenOptions & RuntimeOptions;

/** The one of `kinds` that a header describes. Throws if there is none, or its tables are not `tableBytes` long. */
export function storedKind<K extends Kind>(kinds: readonly K[], header: Header, tableBytes: number): K {
  const kind = kinds.find(({ name }) => name === header.kind);
  if (!kind) {
    throw new IncompatibleFiltersError(
      `The filter is of kind ${header.kind}, not ${kinds[0].name}. Use filterFromBytes`,
    );
  }
  if (kind.byteLength(header) !== tableBytes || tableBytes > MAX_TABLE_BYTES) {
    throw corrupt(`its header does not fit a table of ${tableBytes} bytes`);
  }
  return kind;
}

/** The filter around a stored structure. Throws unless the options give the hasher that it was made with. */
export function wrapStored<S extends Structure, Filter>(
  kind: Kind<S, Filter>,
  structure: S,
  header: Header,
  options: StoredOptions,
): Filter {
  const hashing = checkCommonOptions(kind, { ...options, seed: header.seed });
  if (hasherName(hashing) !== header.hasherName || hasherCheck(hashing) !== header.hasherCheck) {
    throw new IncompatibleFiltersError(
      `The filter was made with hasher ${header.hasherName}. Use the same hasher option`,
    );
  }
  return kind.wrap(new Parts(kind, structure, header, hashing, options));
}

/** Throws if a structure whose tables were just filled in contradicts itself. */
export function restoreStored(structure: Structure): void {
  if (!structure.restore()) throw corrupt('its table is damaged');
}

/** Opens stored bytes that are of one of `kinds`. */
export function openFilter<Filter>(
  kinds: readonly Kind<Structure, Filter>[],
  bytes: Uint8Array,
  options: StoredOptions = {},
): Filter {
  if (!isBytes(bytes)) throw wrongType('bytes', 'a Uint8Array', bytes);
  checkOptions(options);
  const header = decodeHeader(bytes);
  checkIntact(crc32(bytes));
  let at = headerLength(header);
  const kind = storedKind(kinds, header, bytes.length - at - CHECKSUM_BYTES);
  const structure = kind.create(header, options);
  for (const table of structure.tables()) {
    table.set(bytes.subarray(at, at + table.length));
    at += table.length;
  }
  restoreStored(structure);
  return wrapStored(kind, structure, header, options);
}
