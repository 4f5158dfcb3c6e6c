export {
  CorruptFilterError,
  FilterError,
  FilterFullError,
  FilterLostError,
  IncompatibleFiltersError,
} from './errors.js';
export type {
  DeletableMembershipFilter,
  FilterJSON,
  FilterOptions,
  FilterStats,
  Hasher,
  Key,
  Keys,
  MembershipFilter,
  ReadonlyMembershipFilter,
} from './filter.js';
export { filterFromBytes } from './filters/any-kind.js';
export type { BloomOptions, SharedFilterHandle } from './filters/bit-filter.js';
export { BlockedBloomFilter } from './filters/blocked-bloom.js';
export { BloomFilter } from './filters/bloom.js';
export { backend } from './kernel/scratch.js';
export { type Guarded, type GuardStats, guard, guardSync } from './patterns/guard.js';
export { falsePositiveRate, optimalK, optimalM } from './sizing/textbook.js';
