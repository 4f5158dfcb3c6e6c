export {
  RedisBloomFilter,
  type RedisBloomOptions,
  type RedisBloomPlan,
  type RedisPublishOptions,
} from './bloom/redis-bloom-filter.js';
export type { RedisClient, RedisSend } from './client/connection.js';
export { RedisExpiringFilter, type RedisExpiringOptions } from './expiring-and-groups/expiring-filter.js';
export {
  RedisFilterGroup,
  type RedisGroupMember,
  type RedisGroupOptions,
} from './expiring-and-groups/filter-group.js';
export type {
  ReplicatedFilterOptions,
  ReplicatedOpenOptions,
  ReplicatedRebuildOptions,
  ReplicatedStats,
} from './replicated/options.js';
export { ReplicatedFilter } from './replicated/replicated-filter.js';
export type { RedisOpenOptions } from './sharded/options.js';
