export type { RedisClient, RedisSend } from './connection.js';
export {
  RedisBloomFilter,
  type RedisBloomOptions,
  type RedisBloomPlan,
} from './redis-bloom-filter.js';
