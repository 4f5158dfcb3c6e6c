// Every filter that is timed, behind the one shape that passes.mjs takes. Each is loaded only in its own process.
import { existsSync } from 'node:fs';
import { createRequire } from 'node:module';
import { resolve } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { bloomfilterContender, OWN_CALLS, ownContender, RATE } from './passes.mjs';

export { RATE };

const require = createRequire(import.meta.url);

const NO_WASM = fileURLToPath(new URL('../../dist/no-wasm', import.meta.url));

/** An entry point of this package, by its name, or as Node gets it from the built folder `dist`. */
export function load(entry, dist) {
  if (!dist) return import(entry === 'index' ? 'might-contain' : `might-contain/${entry}`);
  const names = [`server/${entry}.js`, ...(entry === 'index' ? ['server.js'] : []), `${entry}.js`];
  const file = names.map((name) => resolve(dist, name)).find(existsSync);
  if (!file) throw new Error(`${dist} is not a build of this package: it has none of ${names.join(', ')}`);
  return import(pathToFileURL(file));
}

/** The names of a library's classes of filter. */
export const kindsOf = (library) => library.compareFilters(1000, RATE).map(({ className }) => className);

/** The options that a class cannot do without. */
export const neededOptions = (className) => (className === 'ExpiringBloomFilter' ? { ttl: 3_600_000 } : {});

/** A filter of one of those classes that is sized for `keys` and holds them. */
export function holding(library, className, keys, errorRate = RATE) {
  const Filter = library[className];
  if (!Filter.prototype.add) return Filter.from(keys, errorRate);
  const filter = new Filter(keys.length, errorRate, neededOptions(className));
  filter.addAll(keys);
  return filter;
}

// It takes microseconds a key. Its smaller table stays in the cache, which favours it.
const bloomFilters = (className, byteLength) => () => {
  const Filter = require('bloom-filters')[className];
  const made =
    className === 'XorFilter'
      ? { build: (keys) => Filter.create(keys, 8) }
      : { create: (n) => Filter.create(n, RATE) };
  return { ...made, add: OWN_CALLS.add, has: (filter, key) => filter.has(key), byteLength, maxKeys: 3000 };
};

const PEERS = {
  async bloomfilter() {
    const url = import.meta.resolve('bloomfilter');
    return bloomfilterContender((await import(url)).BloomFilter, (await import(`${url}?twin`)).BloomFilter);
  },
  Set: () => ({ create: () => new Set(), add: OWN_CALLS.add, has: (set, key) => set.has(key) }),
  'bloom-filters': bloomFilters('BloomFilter', (filter) => filter.size / 8),
  'bloom-filters counting': bloomFilters('CountingBloomFilter'),
  'bloom-filters scalable': bloomFilters('ScalableBloomFilter'),
  'bloom-filters cuckoo': bloomFilters('CuckooFilter'),
  'bloom-filters xor': bloomFilters('XorFilter'),
  'binary-fuse-filter'() {
    const { populateBinaryFuse8 } = require('binary-fuse-filter');
    return { build: (keys) => populateBinaryFuse8(keys)[0], has: (filter, key) => filter.contains(key) };
  },
};

/** How each class of might-contain/formats makes an empty filter for `n` keys at about 1%. A `saved` one is filled by its own package. */
export const FOREIGN = {
  // The writers' powers of two would give it a larger table than 1% needs, which is 10.54 bits a key.
  ParquetFilter: (Filter, n, options) => Filter.withSize(32 * Math.ceil((10.54 * n) / 256), options),
  GuavaFilter: (Filter, n, options) => Filter.create(n, RATE, options),
  CassandraFilter: (Filter, n, options) => Filter.create(n, RATE, { layout: '4.x', ...options }),
  HBaseFilter: (Filter, n, options) => Filter.create(Math.ceil(1.2 * n), RATE, options),
  LevelDbFilter: (Filter, n) => Filter.create(n),
  RocksDbFilter: (Filter, n) => Filter.create(n),
  RedisBloomDump: (Filter, n) => Filter.create(n, RATE, { nonScaling: true }),
  'saved bloomfilter': { peer: 'bloomfilter', save: (filter) => filter.toJSON() },
  'saved bloom-filters': { peer: 'bloom-filters', save: (filter) => filter.saveAsJSON() },
};

/** A filter that another package fills and saves, once, and that `fromForeignJSON` opens. */
async function savedContender({ peer, save }, dist) {
  const { fromForeignJSON } = await load('formats', dist);
  const { create, add, maxKeys } = await PEERS[peer]();
  let json;
  function build(keys) {
    if (!json) {
      const filter = create(keys.length);
      for (const key of keys) add(filter, key);
      json = save(filter);
    }
    return fromForeignJSON(json);
  }
  return { ...OWN_CALLS, build, maxKeys };
}

/** The contender of a task: another package, or a class of this one with `options`, from the build in `dist`. */
export async function contenderOf({ name, shape, options, noWasm, dist = noWasm && NO_WASM }) {
  if (name in PEERS) return PEERS[name]();
  if (FOREIGN[name]?.peer) return savedContender(FOREIGN[name], dist);
  if (name in FOREIGN) {
    const Filter = (await load('formats', dist))[name];
    const keyType = shape === 'int64' ? shape : undefined;
    return { ...OWN_CALLS, create: (n) => FOREIGN[name](Filter, n, { keyType }) };
  }
  const Filter = (await load('index', dist))[name];
  if (!Filter) throw new Error(`${dist ?? 'This build'} has no ${name}`);
  return ownContender(Filter, { ...neededOptions(name), ...options });
}
