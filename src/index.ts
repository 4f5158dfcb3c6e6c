export { describeFilter, type FilterDescription } from './codec/describe.js';
export {
  CorruptFilterError,
  FilterError,
  FilterFullError,
  FilterLostError,
  IncompatibleFiltersError,
} from './errors.js';
export type {
  AsyncMembershipFilter,
  DeletableMembershipFilter,
  FilterJSON,
  FilterOptions,
  FilterStats,
  Hasher,
  Key,
  Keys,
  MembershipFilter,
  OpenOptions,
  ReadonlyAsyncMembershipFilter,
  ReadonlyMembershipFilter,
  SaturationOptions,
  SaveOptions,
} from './filter.js';
export { type AnyFilter, type AnyFilterOptions, filterFromBytes } from './filters/any-kind.js';
export type { BloomOptions, SharedFilterHandle } from './filters/bit-filter.js';
export { compareFilters, type FilterComparison } from './filters/compare.js';
export * from './filters/kinds.js';
export { RibbonMap } from './filters/ribbon-map.js';
export { backend } from './hashing/scratch.js';
export type { ChangeFeed } from './live/feed.js';
export { LiveFilter, type LiveFilterOptions, type LiveStats } from './live/live-filter.js';
export * from './paged/index.js';
export * from './patterns/index.js';
export { falsePositiveRate, optimalK, optimalM } from './sizing/textbook.js';
export { UpdatingFilter, type UpdatingOptions, type UpdatingStats } from './updating/updating-filter.js';
