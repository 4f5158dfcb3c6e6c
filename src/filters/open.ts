import { checkOptions } from '../arguments.js';
import { type Reader, readBytes, readFrame } from '../codec/frame.js';
import { corrupt, type Header } from '../codec/header.js';
import { IncompatibleFiltersError } from '../errors.js';
import type { OpenOptions } from '../filter.js';
import { type Hashing, hasherCheck, hasherName } from '../kernel/hash-key.js';
import { prepareScratch } from '../kernel/scratch.js';
import { MAX_TABLE_BYTES } from '../sizing/limits.js';
import { checkCommonOptions, type Kind, Parts, type RuntimeOptions } from './kind.js';
import type { Structure } from './structure.js';

/** The hashing of a stored filter. Throws unless the options give the function that it was made with. */
export function storedHashing(kind: Kind, header: Header, options: OpenOptions & RuntimeOptions): Hashing {
  const hashing = checkCommonOptions(kind, { ...options, seed: header.seed });
  const name = hasherName(hashing);
  if (name !== header.hasherName || hasherCheck(hashing) !== header.hasherCheck) {
    const given = name === header.hasherName ? 'another function of that name' : name;
    throw new IncompatibleFiltersError(
      `The filter was made with hasher ${header.hasherName}, not ${given}. Pass that hasher in the options`,
    );
  }
  return hashing;
}

/** Reads a stored filter of `length` bytes that is of one of `kinds`. */
export function* readFilter<Filter>(
  kinds: readonly Kind<Structure, Filter>[],
  length: number,
  options: OpenOptions & RuntimeOptions = {},
): Reader<Filter> {
  checkOptions(options);
  prepareScratch();
  let kind: Kind<Structure, Filter> | undefined;
  let structure: Structure | undefined;
  const header = yield* readFrame(length, (claimed, tableBytes) => {
    kind = kinds.find(({ name }) => name === claimed.kind);
    // Only the checksum can tell a filter of another kind from a damaged one.
    if (!kind) return [new Uint8Array(tableBytes)];
    const expected = kind.byteLength(claimed);
    if (!(expected <= MAX_TABLE_BYTES)) throw corrupt('its header is damaged');
    if (expected !== tableBytes) throw corrupt(`its table has ${tableBytes} bytes instead of ${expected}`);
    structure = kind.create(claimed, options);
    return structure.tables();
  });
  if (!kind || !structure) {
    throw new IncompatibleFiltersError(
      `The data holds a ${header.kind} filter, not a ${kinds[0].className}. filterFromBytes opens any kind`,
    );
  }
  if (!structure.restore()) throw corrupt('its table is inconsistent');
  return kind.wrap(new Parts(kind, structure, header, storedHashing(kind, header, options), options));
}

/** Opens stored bytes that are of one of `kinds`. */
export function openFilter<Filter>(
  kinds: readonly Kind<Structure, Filter>[],
  bytes: Uint8Array,
  options?: OpenOptions & RuntimeOptions,
): Filter {
  return readBytes(bytes, (length) => readFilter(kinds, length, options));
}
