import { runInNewContext } from 'node:vm';
import fc from 'fast-check';
import { asyncBufferFromFile, parquetMetadataAsync, parquetReadObjects } from 'hyparquet';
import { describe, expect, test } from 'vitest';
import { ParquetFilter } from '../../src/formats/index.js';

/** For each column that has filters: each row group's filter, and the distinct values that hyparquet reads. */
async function load(name) {
  const file = await asyncBufferFromFile(`test/fixtures/formats/parquet/${name}.parquet`);
  const metadata = await parquetMetadataAsync(file);
  const columns = {};
  for (const [index, column] of metadata.schema.filter(({ type }) => type).entries()) {
    let rowEnd = 0;
    for (const group of metadata.row_groups) {
      const rowStart = rowEnd;
      rowEnd += Number(group.num_rows);
      const {
        bloom_filter_offset: offset,
        bloom_filter_length: length,
        path_in_schema: [top],
      } = group.columns[index].meta_data;
      if (offset === undefined) continue;
      const bytes = await file.slice(Number(offset), Number(offset) + length);
      // hyparquet does not read intervals.
      const rows =
        top === 'interval'
          ? []
          : await parquetReadObjects({ file, metadata, columns: [top], rowStart, rowEnd });
      const values = rows.filter((_, row) => row % (rows.length / 8) === 0).flatMap((row) => row[top]);
      columns[`${name} ${top}`] ??= [];
      columns[`${name} ${top}`].push({
        column,
        bytes,
        values,
        filter: ParquetFilter.fromBytes(bytes, { column }),
      });
    }
  }
  return columns;
}

const columns = Object.assign(
  ...(await Promise.all(['duckdb-types', 'arrow-types', 'arrow-int96'].map(load))),
);
const filterOf = (name) => columns[name][0].filter;
const create = (column) => ParquetFilter.create(3000, 1e-6, { column });

/** The columns whose values, as they are read, say too little to rule anything out. */
const COARSE = /_long|timestamp_ns|int96| blob|json/;

describe.each(Object.entries(columns).filter(([name]) => !name.endsWith('interval')))(
  '%s',
  (name, groups) => {
    test('every value read from a row group is in its filter', () => {
      for (const { filter, values } of groups) {
        expect(values.length).toBeGreaterThanOrEqual(8);
        expect(values.filter((value) => !filter.mightContain(value))).toEqual([]);
        expect(filter.mightContainMany(values)).not.toContain(0);
      }
    });

    test("the other row group's values are ruled out, unless they are coarser than the column", () => {
      const [{ filter }, { values }] = groups;
      const answers = filter.mightContainMany(values);
      expect([...answers]).toEqual(values.map((value) => +filter.mightContain(value)));
      expect(answers.includes(0)).toBe(!COARSE.test(name));
    });

    // The others' values lose something when they are read: a NaN's payload, or microseconds.
    if (COARSE.test(name) || /float|double|timestamp_us|list/.test(name)) return;
    test("adding the values gives the writer's bytes", () => {
      for (const { column, bytes, values, filter } of groups) {
        const rebuilt = ParquetFilter.withSize(filter.byteLength, { column });
        rebuilt.addAll(values);
        expect(rebuilt.toBytes()).toEqual(new Uint8Array(bytes));
      }
    });
  },
);

test.each([
  ['duckdb-types decimal9', ['-4.60', '-4.6', '-4.6000', '-46e-1', '+1.15', '0'], ['4.61', 4.61]],
  ['duckdb-types decimal18_long', ['12345678901234.5678'], ['12345678901234.5677']],
  ['arrow-types decimal50', ['-5', '-.4'], ['5']],
  ['duckdb-types date', [-4, runInNewContext('new Date(-4 * 86400000)'), new Date(Number.NaN)], [-5]],
  ['duckdb-types timestamp_us', [-4876544n], [-4876545n]],
  ['duckdb-types timestamp_ns', [1700000000123456789n], [1700000000123456788n]],
  ['arrow-int96 int96', [-5000000035n, 0n, 1000000007n], [1n, -1n]],
  [
    'duckdb-types uuid',
    ['CFCD208495D565EF66E7DFF9F98764DA', Buffer.from('cfcd208495d565ef66e7dff9f98764da', 'hex')],
    [],
  ],
  [
    'duckdb-types blob',
    [Buffer.from('ff00cfcd208495d565ef66e7dff9f98764da', 'hex')],
    [Buffer.of(255), 'text'],
  ],
  ['duckdb-types json', [Buffer.from('{ "n":  0 }'), '{"n":0}'], [Buffer.from('{"n":0}')]],
  ['duckdb-types interval', [Buffer.from('010000000200000000000000', 'hex')], []],
  ['duckdb-types float', [0, -0, 0.3, Number.NaN, null], [0.35]],
  ['duckdb-types uint64', [2n ** 64n - 1n], [1]],
  ['arrow-types float16', [0, 0.1, 65504, 65519, 65520, 1e9, 2 ** -24, 2 ** -26], [0.2, -0.1]],
])('%s by other forms of its values', (name, present, absent) => {
  const answers = [...present.map(() => 1), ...absent.map(() => 0)];
  expect([...filterOf(name).mightContainMany([...present, ...absent])]).toEqual(answers);
});

test.each([
  ['duckdb-types int32', TypeError, ['1', true, new Date(0), undefined, Uint8Array.of(1, 0, 0, 0)]],
  ['duckdb-types int32', RangeError, [0.5, 2 ** 31, Number.NaN]],
  ['duckdb-types uint32', RangeError, [-1, 2 ** 32]],
  ['duckdb-types int64', RangeError, [2 ** 53, 2n ** 63n]],
  ['duckdb-types double', TypeError, ['1', 1n]],
  ['duckdb-types text', TypeError, [1, {}, new Date(0)]],
  ['duckdb-types date', TypeError, ['1970-01-01', 1n]],
  ['duckdb-types date', RangeError, [new Date(1), 1.7e12]],
  ['duckdb-types timestamp_us', TypeError, [1.7e12, '2024-05-01']],
  ['duckdb-types uuid', TypeError, [1]],
  ['duckdb-types uuid', RangeError, ['cfcd2084', new Uint8Array(15)]],
  ['duckdb-types decimal9', TypeError, [115n, true, new Date(0)]],
  [
    'duckdb-types decimal9',
    RangeError,
    ['1.155', 1.155, '1,15', '', '.', '1e999999999', '99999999999', Number.NaN],
  ],
  ['arrow-types fixed', TypeError, ['abc']],
  ['arrow-types fixed', RangeError, [new Uint8Array(4)]],
])('%s refuses with a %o', (name, error, values) => {
  const filter = create(columns[name][0].column);
  for (const value of values) {
    expect(() => filter.mightContain(value)).toThrow(error);
    expect(() => filter.mightContainMany([value])).toThrow(`column ${name.split(' ')[1]}`);
    expect(() => filter.add(value)).toThrow(error);
  }
});

test('a decimal is found by the number that it is read as, whatever its size and physical type', () => {
  const storage = fc.constantFrom(
    { type: 'INT64' },
    { type: 'FIXED_LEN_BYTE_ARRAY', type_length: 9 },
    { type: 'BYTE_ARRAY' },
  );
  fc.assert(
    fc.property(
      storage,
      fc.nat(30),
      fc.bigInt(-(2n ** 62n), 2n ** 62n),
      fc.nat(62),
      (stored, scale, wide, shift) => {
        const units = wide >> BigInt(shift);
        const filter = ParquetFilter.withSize(32, {
          column: { ...stored, converted_type: 'DECIMAL', scale },
        });
        filter.add(`${units}e-${scale}`);
        return (
          filter.mightContain(Number(units) / 10 ** scale) &&
          filter.mightContain(Number(units) * 10 ** -scale)
        );
      },
    ),
    { seed: 16, numRuns: 1000 },
  );
});

test('a decimal of any length is found however it was padded, and is added with the fewest bytes', () => {
  const column = { type: 'BYTE_ARRAY', converted_type: 'DECIMAL', scale: 2, precision: 9 };
  for (const [text, hex] of [
    ['1.27', '7f'],
    ['1.28', '0080'],
    ['-1.28', '80'],
    ['-1.29', 'ff7f'],
    ['0', '00'],
  ]) {
    const [padded, shortest] = [create(column), create(column)];
    padded.add(Buffer.from(hex.padStart(32, text[0] === '-' ? 'f' : '0'), 'hex'));
    shortest.add(text);
    expect([padded.mightContain(text), shortest.mightContain(Buffer.from(hex, 'hex'))]).toEqual([true, true]);
    expect(padded.mightContain('7')).toBe(false);
  }
});

test('a decimal with only the newer annotation is also found unscaled, as hyparquet reads it', () => {
  const filter = create({ type: 'INT32', logical_type: { type: 'DECIMAL', scale: 2, precision: 9 } });
  filter.add(12);
  expect([...filter.mightContainMany([12, '12.00', 1200, 13])]).toEqual([1, 1, 1, 0]);
});

test('a BYTE_ARRAY decimal with only the newer annotation is found by the text that hyparquet reads', () => {
  const filter = create({ type: 'BYTE_ARRAY', logical_type: { type: 'DECIMAL', scale: 2, precision: 9 } });
  filter.addAll(['0.49', '0.65', '-0.01']);
  expect([...filter.mightContainMany(['1', 'A', '\ufffd', 0.49, 0.5])]).toEqual([1, 1, 1, 1, 0]);
});

test('a boolean gets "maybe", even from the empty filter that parquet-java writes', () => {
  const flags = ParquetFilter.fromBytes(ParquetFilter.withSize(32).toBytes(), {
    column: { type: 'BOOLEAN' },
  });
  expect([flags.mightContain(true), flags.mightContain(false)]).toEqual([true, true]);
  expect([...flags.mightContainMany([true, false, null])]).toEqual([1, 1, 1]);
  expect(() => flags.mightContain(1)).toThrow(/must be a boolean/);
  expect(() => flags.mightContainMany([true, 'true'])).toThrow(/must be a boolean/);
});

test('booleans, geometries and nulls', () => {
  const flags = create({ type: 'BOOLEAN' });
  expect([flags.add(null), flags.add(true), flags.add(true)]).toEqual([false, true, false]);
  const stored = ParquetFilter.fromBytes(flags.toBytes());
  expect([...stored.mightContainMany([Uint8Array.of(1), Uint8Array.of(0)])]).toEqual([1, 0]);
  expect(() => create({ type: 'BOOLEAN', repetition_type: 'REQUIRED' }).mightContain(null)).toThrow(
    TypeError,
  );
  const places = create({ type: 'BYTE_ARRAY', logical_type: { type: 'GEOMETRY' } });
  expect([...places.mightContainMany([{ type: 'Point' }, Uint8Array.of(1)])]).toEqual([1, 0]);
  expect(() => places.add({ type: 'Point' })).toThrow(/stored bytes/);
});

test('batches: typed arrays, a refilled buffer, settled values across batches, and a bad value', () => {
  for (const [column, Typed, top] of [
    [{ type: 'INT32', converted_type: 'UINT_32' }, Uint32Array, 2 ** 32 - 1],
    [{ type: 'INT64', converted_type: 'UINT_64' }, BigUint64Array, 2n ** 64n - 1n],
  ]) {
    const filter = create(column);
    filter.addAll(Typed.of(top - top, top).subarray(1));
    expect([filter.mightContain(top), ...filter.mightContainMany(Typed.of(top - top, top))]).toEqual([
      true,
      0,
      1,
    ]);
  }
  function* refilled() {
    const buffer = Buffer.alloc(2);
    for (let value = 0; value < 2500; value++) yield buffer.subarray(0, buffer.writeUInt16LE(value));
  }
  const blobs = create({ type: 'BYTE_ARRAY' });
  blobs.addAll(refilled());
  expect(Array.from(refilled(), (value) => blobs.mightContain(value))).not.toContain(false);
  const doubles = create({ type: 'DOUBLE' });
  expect(() => doubles.addAll([1, null, 2, 'three', 4])).toThrow(TypeError);
  const asked = Array.from({ length: 2500 }, (_, index) => [1, null, 0, 2, 4][index % 5]);
  expect(doubles.mightContainMany(asked).join('')).toBe('11010'.repeat(500));
});

test.each([
  [{ column: 'id' }, /column must be a schema element/],
  [{ column: { name: 'root', num_children: 2 } }, /not a group/],
  [{ column: { type: 'INT128' } }, /column.type must be one of/],
  [{ column: { type: 'FIXED_LEN_BYTE_ARRAY' } }, /type_length/],
  [{ column: { type: 'INT64', logical_type: { type: 'TIMESTAMP' } } }, /unit/],
  [{ column: { type: 'INT64' }, keyType: 'int64' }, /not both/],
])('%j is refused', (options, message) => {
  expect(() => ParquetFilter.create(10, 0.01, options)).toThrow(message);
});
