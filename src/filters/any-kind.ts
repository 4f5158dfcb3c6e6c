import type { Reader } from '../codec/frame.js';
import type { OpenOptions, ReadonlyMembershipFilter } from '../filter.js';
import { blockedBloomKind } from './blocked-bloom.js';
import { bloomKind } from './bloom.js';
import type { Kind } from './kind.js';
import { openFilter, readFilter } from './open.js';
import type { Structure } from './structure.js';

/** The options for opening a saved filter of any kind. One that the kind does not support is refused. */
export interface AnyFilterOptions extends OpenOptions {}

const KINDS: readonly Kind<Structure, ReadonlyMembershipFilter>[] = [bloomKind, blockedBloomKind];

/** Opens the result of `toBytes`, whatever its kind. Narrow the result with `instanceof` to add to it. */
export function filterFromBytes(bytes: Uint8Array, options?: AnyFilterOptions): ReadonlyMembershipFilter {
  return openFilter(KINDS, bytes, options);
}

/** A reader of a stored filter of `length` bytes, whatever its kind. */
export function readAnyFilter(length: number, options?: AnyFilterOptions): Reader<ReadonlyMembershipFilter> {
  return readFilter(KINDS, length, options);
}
