import type { OpenOptions, ReadonlyMembershipFilter, SaturationOptions } from '../filter.js';
import { binaryFuseKind } from './binary-fuse.js';
import type { BloomOptions } from './bit-filter.js';
import { blockedBloomKind } from './blocked-bloom.js';
import { bloomKind } from './bloom.js';
import { countingBloomKind } from './counting-bloom.js';
import { cuckooKind } from './cuckoo.js';
import { type ClockOptions, expiringBloomKind } from './expiring-bloom.js';
import type { Kind } from './kind.js';
import { openFilter } from './open.js';
import { quotientKind } from './quotient.js';
import { scalableBloomKind } from './scalable-bloom.js';
import type { Structure } from './structure.js';

/** The options for opening a saved filter of any kind. A kind that does not support `shared` or `onSaturated` refuses it. */
export type AnyFilterOptions = OpenOptions & SaturationOptions & ClockOptions & Pick<BloomOptions, 'shared'>;

/** @internal */
export const ALL_KINDS: readonly Kind<Structure, ReadonlyMembershipFilter>[] = [
  bloomKind,
  blockedBloomKind,
  countingBloomKind,
  scalableBloomKind,
  cuckooKind,
  quotientKind,
  binaryFuseKind,
  expiringBloomKind,
];

/** Opens the result of `toBytes`, whatever its kind. Narrow the result with `instanceof` to add to it. */
export function filterFromBytes(bytes: Uint8Array, options?: AnyFilterOptions): ReadonlyMembershipFilter {
  return openFilter(ALL_KINDS, bytes, options);
}
