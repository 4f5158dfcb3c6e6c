// Loads test/fixtures/formats: filters that each system's own code built, with that code's answers.
import { readdirSync, readFileSync } from 'node:fs';
import {
  CassandraFilter,
  GuavaFilter,
  HBaseFilter,
  LevelDbFilter,
  ParquetFilter,
  RedisBloomDump,
  RocksDbFilter,
} from '../../src/formats/index.js';

const FIXTURES = new URL('../fixtures/formats/', import.meta.url);

const DECODERS = {
  utf8: (text) => text,
  hex: (text) => Buffer.from(text, 'hex'),
  int32: Number,
  int64: BigInt,
  double: Number,
};

function filled(filter, keys) {
  filter.addAll(keys);
  return filter;
}

/** For each system, how to open a vector's bytes and how to build them again from its parameters and keys. */
const SYSTEMS = {
  parquet: {
    open: (bytes, { keyType }) => ParquetFilter.fromBytes(bytes, { keyType }),
    rebuild({ params: { writer, ndv, fpp }, keyType, keys }) {
      const filter = filled(ParquetFilter.create(ndv ?? keys.length, fpp, { keyType, writer }), keys);
      return writer === 'arrow' ? filter.fold(fpp) : filter;
    },
  },
  guava: {
    open: (bytes, { keyType }) => GuavaFilter.fromBytes(bytes, { keyType }),
    rebuild: ({ params: { expectedInsertions, fpp, strategy }, keyType, keys }) =>
      filled(GuavaFilter.create(expectedInsertions, fpp, { keyType, strategy }), keys),
  },
  cassandra: {
    open: (bytes, { params: { layout }, keyType }) => CassandraFilter.fromBytes(bytes, { layout, keyType }),
    rebuild: ({ params: { numElements, fpChance, layout }, keyType, keys }) =>
      filled(CassandraFilter.create(numElements, fpChance, { layout, keyType }), keys),
  },
  leveldb: {
    open: (bytes) => LevelDbFilter.fromBytes(bytes),
    rebuild: ({ params, keys }) => filled(LevelDbFilter.create(keys.length, params.bitsPerKey), keys),
  },
  rocksdb: {
    open: (bytes) => RocksDbFilter.fromBytes(bytes),
    rebuild: ({ params: { bitsPerKey, optimizeFiltersForMemory }, keys }) =>
      filled(RocksDbFilter.create(keys.length, bitsPerKey, { optimizeFiltersForMemory }), keys),
  },
  hbase: {
    open: (bytes, { observed: { hashCount, hashType }, keyType }) =>
      HBaseFilter.fromBytes(bytes, { hashCount, hashType, keyType }),
    rebuild: ({ params: { byteSizeHint, errorRate, foldFactor }, keyType, keys }) =>
      filled(HBaseFilter.create(byteSizeHint, errorRate, { foldFactor, keyType }), keys).fold(),
  },
  redisbloom: {
    open: (bytes) => RedisBloomDump.fromBytes(bytes),
    rebuild: ({ params: { capacity, errorRate, expansion, nonScaling }, keys }) =>
      filled(RedisBloomDump.create(capacity, errorRate, { expansion, nonScaling }), keys),
  },
};

function load(system, file) {
  const json = JSON.parse(readFileSync(new URL(`${system}/${file}`, FIXTURES), 'utf8'));
  const binary = new Uint8Array(readFileSync(new URL(`${system}/${json.file}`, FIXTURES)));
  const chunks = json.chunks?.map(({ iterator, offset, length }) => ({
    iterator,
    data: binary.slice(offset, offset + length),
  }));
  return json.filters.map((entry) => {
    const decode = DECODERS[entry.keyType];
    const vector = {
      system,
      name: `${system}/${json.file}${entry.column ? ` ${entry.column} ${entry.rowGroup}` : ''}`,
      params: json.params,
      observed: entry.observed,
      chunks,
      keyType: ['utf8', 'hex'].includes(entry.keyType) ? undefined : entry.keyType,
      bytes: binary.slice(entry.offset, entry.offset + entry.length),
      keys: entry.inserted.map(decode),
      probes: json.probes[entry.keyType].map(decode),
      answers: entry.answers,
      open: (bytes = vector.bytes) => SYSTEMS[system].open(bytes, vector),
      rebuild: () => SYSTEMS[system].rebuild(vector),
    };
    return vector;
  });
}

export const vectors = Object.keys(SYSTEMS).flatMap((system) =>
  readdirSync(new URL(system, FIXTURES))
    .filter((file) => file.endsWith('.json'))
    .flatMap((file) => load(system, file)),
);

export const vectorsOf = (system) => vectors.filter((vector) => vector.system === system);

export const vectorNamed = (prefix) => vectors.find(({ name }) => name.startsWith(prefix));

/** A copy of `bytes` after `edit` has written to a view of it. */
export function edited(bytes, edit) {
  const copy = bytes.slice();
  edit(new DataView(copy.buffer));
  return copy;
}

/** Makers of an empty filter for about 3,000 keys. The first four take a `keyType`. */
export const makers = {
  parquet: (options) => ParquetFilter.create(3000, 0.001, options),
  guava: (options) => GuavaFilter.create(3000, 0.001, options),
  cassandra: (options) => CassandraFilter.create(3000, 0.001, { layout: '3.x', ...options }),
  hbase: (options) => HBaseFilter.create(6000, 0.001, options),
  leveldb: () => LevelDbFilter.create(3000, 15),
  rocksdb: () => RocksDbFilter.create(3000, 15),
  redisbloom: () => RedisBloomDump.create(1000, 0.001),
};
