// Every filter that is timed, behind one shape. Each is loaded only in its own process.
//   create(n)         an empty filter for n keys at about 1%; or build(keys), for a static one
//   add, has          one key
//   batches           whether it has addAll and mightContainMany
//   byteLength        of its table
//   maxKeys           for one too slow to fill with more
import { createRequire } from 'node:module';

const require = createRequire(import.meta.url);

export const RATE = 0.01;

const ownCalls = {
  add: (filter, key) => filter.add(key),
  has: (filter, key) => filter.mightContain(key),
  byteLength: (filter) => filter.byteLength,
  batches: true,
};

const own =
  (className, options, build = 'might-contain') =>
  async () => {
    const Filter = (await import(build))[className];
    if (!Filter.prototype.add) return { ...ownCalls, build: (keys) => Filter.from(keys, RATE) };
    return { ...ownCalls, create: (n) => new Filter(n, RATE, options) };
  };

const foreign = (create, maxKeys) => async (shape) => {
  const library = { ...(await import('might-contain')), ...(await import('might-contain/formats')) };
  const options = { keyType: shape === 'int64' ? shape : undefined };
  return { ...ownCalls, maxKeys, create: (n) => create(library, n, options) };
};

// It takes microseconds a key. Its smaller table stays in the cache, which favours it.
const bloomFilters = (className, byteLength) => () => {
  const Filter = require('bloom-filters')[className];
  const made =
    className === 'XorFilter'
      ? { build: (keys) => Filter.create(keys, 8) }
      : { create: (n) => Filter.create(n, RATE) };
  return { ...made, add: ownCalls.add, has: (filter, key) => filter.has(key), byteLength, maxKeys: 3000 };
};

/** The classes of this library, with the options that each needs. */
export const OWN_KINDS = {
  BloomFilter: undefined,
  BlockedBloomFilter: undefined,
  CountingBloomFilter: undefined,
  ScalableBloomFilter: undefined,
  CuckooFilter: undefined,
  QuotientFilter: undefined,
  BinaryFuseFilter: undefined,
  ExpiringBloomFilter: { ttl: 3_600_000 },
};

/** A filter of one of those kinds that is sized for `keys` and holds them. */
export function holding(library, className, keys, errorRate = RATE) {
  const Filter = library[className];
  if (!Filter.prototype.add) return Filter.from(keys, errorRate);
  const filter = new Filter(keys.length, errorRate, OWN_KINDS[className]);
  filter.addAll(keys);
  return filter;
}

export const CONTENDERS = {
  ...Object.fromEntries(Object.entries(OWN_KINDS).map(([name, options]) => [name, own(name, options)])),

  'BloomFilter, browser build': own('BloomFilter', undefined, '../../dist/index.js'),
  'BloomFilter, no WebAssembly': own('BloomFilter', undefined, '../../dist/no-wasm/index.js'),

  async bloomfilter() {
    const { BloomFilter } = await import('bloomfilter');
    return {
      create: (n) => BloomFilter.withTargetError(n, RATE),
      add: ownCalls.add,
      has: (filter, key) => filter.test(key),
      byteLength: (filter) => filter.buckets.byteLength,
    };
  },
  Set: () => ({ create: () => new Set(), add: ownCalls.add, has: (set, key) => set.has(key) }),
  'bloom-filters': bloomFilters('BloomFilter', (filter) => filter.size / 8),
  'bloom-filters counting': bloomFilters('CountingBloomFilter'),
  'bloom-filters scalable': bloomFilters('ScalableBloomFilter'),
  'bloom-filters cuckoo': bloomFilters('CuckooFilter'),
  'bloom-filters xor': bloomFilters('XorFilter'),
  'binary-fuse-filter'() {
    const { populateBinaryFuse8 } = require('binary-fuse-filter');
    return { build: (keys) => populateBinaryFuse8(keys)[0], has: (filter, key) => filter.contains(key) };
  },

  // The writers' powers of two would give it a larger table than the filter it is compared with.
  ParquetFilter: foreign(({ ParquetFilter, BlockedBloomFilter }, n, options) =>
    ParquetFilter.withSize(new BlockedBloomFilter(n, RATE).byteLength, options),
  ),
  GuavaFilter: foreign(({ GuavaFilter }, n, options) => GuavaFilter.create(n, RATE, options), 20_000),
  CassandraFilter: foreign(({ CassandraFilter }, n, options) =>
    CassandraFilter.create(n, RATE, { layout: '4.x', ...options }),
  ),
  HBaseFilter: foreign(({ HBaseFilter }, n, options) =>
    HBaseFilter.create(Math.ceil(1.2 * n), RATE, options),
  ),
  LevelDbFilter: foreign(({ LevelDbFilter }, n) => LevelDbFilter.create(n)),
  RocksDbFilter: foreign(({ RocksDbFilter }, n) => RocksDbFilter.create(n)),
  RedisBloomDump: foreign(({ RedisBloomDump }, n) => RedisBloomDump.create(n, RATE, { nonScaling: true })),
};
