// Input that could lose a record in silence. Each is read whole, or gets an error that names the remedy.
import { spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import zlib, { gzipSync } from 'node:zlib';
import { BloomFilter } from 'might-contain';
import { describe, expect, it } from 'vitest';
import { read, world } from './reader.js';
import { CLI, ids, pathOf, put, run } from './support.js';

const linesOf = (keys) => `${keys.join('\n')}\n`;

describe('a doubt', () => {
  const FIRST = { column: '1', 'no-header': true };
  const [TEXT, LINES] = [{ 'key-type': 'string' }, { lines: true }];
  const plainRows = 'x\n'.repeat(50_000);

  it.for([
    [
      'a\rdone\nb\rdone\n',
      {},
      /line 1: a CR ends this record.*--bytes/,
      { bytes: true },
      ['a\rdone', 'b\rdone'],
    ],
    ['k,v\n1,b\rc,2\n', { column: 'k' }, /line 2: a CR ends this record/],
    ['a\rx\r\r\nb\rx\r\r\n', {}, /line 1: a CR ends this record/],
    ['c\n\rc\nd\n', {}, /line 2: a CR ends this record/],
    ['a,b\n1,2\n', {}, /looks like a table.*--column.*--lines/, LINES, ['a,b', '1,2']],
    ['Title\na;b\n"1;";2\n3;4\n', {}, /looks like a table/],
    ['"a"\n"b"\n', {}, /looks like a table/, FIRST, ['a', 'b']],
    ['{"a":1}\n', {}, /looks like NDJSON.*--field.*--lines/, LINES, ['{"a":1}']],
    ['[\n1\n]\n', {}, /one JSON value/, LINES, ['[', '1', ']']],
    ['a \n', {}, /line 1: white space.*--trim.*--no-trim/, { 'no-trim': true }, ['a ']],
    ['a,b\n1,x\n2, y\n', { column: 'b' }, /line 3: white space.*--trim/, { trim: true }, ['x', 'y']],
    ['a\n1001.0\n7.0\n', { column: 'a' }, /1001.0.*--key-type integer/, TEXT, ['1001.0', '7.0']],
    ['a,b\nx,7\ny,"1,001"\n', { column: ['a', 'b'] }, /1,001 may be an integer/],
    ['1.23457E+15\n', {}, /spreadsheet has rounded/, TEXT, ['1.23457E+15']],
    ['zoe\u0308\n', {}, /decomposed/, TEXT, ['zoe\u0308']],
    ['id\n1.2345678901234568e+18\n', { column: 'id' }, /has rounded/],
    ['id\nnan\n1001.0\n', { column: 'id' }, /1001.0 does not match/],
    ['1\t\\N\n2\tNULL\n', { ...FIRST, column: '2' }, /line 1: no key/, TEXT, ['\\N', 'NULL']],
    ['id,,\n1,a,b\n2,c,d\n', { column: '1', header: true }, /line 1: .*a title or the header/],
    ['a,b\n1,x\nLee,Ann,y\n', { column: 'b' }, /line 3: more cells than the header/],
    ['1,x\n2,y\nLee,Ann,y\n', { ...FIRST, column: '2' }, /line 3: more cells than the first row/],
    ['a,p\nb,q\n', { column: '1' }, /--header or --no-header/, { 'no-header': true }, ['a', 'b']],
    ['a,b\n1,c\n2,d\n', { column: 'c' }, /line 2: .*rows above it look like records/],
    ['ann\nbob\nname\ncy\n', { column: 'name' }, /line 3: .*rows above it/],
    ['Doe, J\nDoe, K\nAda\n', FIRST, /"," may be the separator/, { separator: ',' }, ['Doe', 'Doe', 'Ada']],
    ['x (a; b)\nx (a; c)\n', FIRST, /";" may be the separator/],
    ['a,b\n1,2\n', { ...FIRST, column: ['1', '3'] }, /no column 3/],
    ['n,01,02\na,x,p\nb,x,q\n', { column: '02', header: true }, /--column-name 02/],
    ['{"k":1700000000.123456789}\n', { field: 'k' }, /line 1: .*more digits/, TEXT, ['1700000000.123456789']],
    ['{"k":"\\ud83d"}\n{"k":"\\ud83e"}\n', { field: 'k' }, /line 1: .*half of a character/],
    [
      `${'ab'.repeat(16)}\n${'ab'.repeat(20)}\n`,
      { hex: true },
      /line 2: .* 40 digits.* 32/,
      { 'key-type': 'hex' },
      ['ab'.repeat(16), 'ab'.repeat(20)],
    ],
    ['café\nb\n', { encoding: 'windows-1252' }, /looks like UTF-8.*--encoding utf-8/],
    ['ab\ncd\n', { encoding: 'utf-16le' }, /looks like UTF-8/],
    ['a\n', { encoding: 'big5-hkscs' }, /iconv/],
    ['a\n', { encoding: 'euc-kr' }, /iconv/],
  ])('is an error for %j with %j, until it is settled', async ([text, options, message, remedy, keys]) => {
    for (world.readBytes of [Number.POSITIVE_INFINITY, 6]) {
      await expect(read(text, options)).rejects.toThrow(message);
      if (remedy) expect(await read(text, { ...options, ...remedy })).toMatchObject({ keys, warnings: [] });
    }
  });

  it('is raised for whole rows whose header looks like a record', () => {
    expect(run('dedupe --all-columns', 'a@x,p\nb@x,q\n').stderr).toMatch(/line 1: .*--header or --no-header/);
  });

  it('is found in 7.0 after many integers', () =>
    expect(read(`${'1\n'.repeat(50_000)}7.0\n`)).rejects.toThrow(/7.0 does not match/));

  it.each(['1.23457E+15', 'zoe\u0308', 'a '])('is found in %j far down a file', (key) =>
    expect(read(`${plainRows}${key}\n`)).rejects.toThrow(/--key-type string|--trim/),
  );

  it.each([
    ['a\rb\rc', {}],
    ['1.0\n1.1\n', {}],
    ['a|b\na|c\n', FIRST],
    ['Users\n\nname\nann\n', { column: 'name' }],
    ['a,b\n"1,",x\n2,"p\nq,r"\n', { column: 'a' }],
    ['a\r\nb\n', {}],
    ['a\r\r\nb\r\r\n', {}],
    ['k,v\r1,"b\nc"\r2,d\r', { column: 'k' }],
    ['k,v\n1,"b\rc"\n2,d\n', { column: 'k' }],
    ['n,01,02\na,x,p\n', { 'column-name': '02' }],
    ['a,b\na,c\n', { column: '1', 'no-header': true }],
    ['x (a; b)\nx (a; c)\n', { column: '1', 'no-header': true, separator: ';' }],
    ['a\n', { encoding: 'shift_jis' }],
    ['{"k":1.2345678901234566e-07}\n{"k":1.500000000000000000}\n', { field: 'k' }],
    ['{"k":0.30000000000000004}\n{"k":1.5,"v":1700000000.123456789}\n{"k":"😀"}\n', { field: 'k' }],
  ])('is not raised for %j with %j', async (text, options) => {
    for (const prints of ['records', 'keys'])
      expect((await read(text, options, { prints })).warnings).toEqual([]);
  });

  it('names --all-columns for cells of several lines, which then keeps each row whole', () => {
    const csv = 'id,t\n1,"a\nb"\n2,"a\nb"\n';
    expect(run('dedupe', csv).stderr).toMatch(/--all-columns/);
    expect(run('dedupe --all-columns', `${csv}"1","a\nb"\n`)).toEqual({ status: 0, stdout: csv, stderr: '' });
  });

  it.each([
    ['in the first row', '1,"a\nb"\n2,"a\nb"\n'],
    ['in the first column', 't,id\n"a\nb",1\n'],
    ['with quotes inside', '1,"say ""a""\nb"\n'],
    ['far down the file', `${linesOf(ids(20_000))}1,"a\nb"\n`],
  ])('is raised for a cell of several lines %s', (_, csv) => {
    expect(run('dedupe', csv)).toMatchObject({ status: 2, stderr: expect.stringMatching(/--all-columns/) });
  });

  it.each([
    'WARN bad body {"a":1,"b...\n',
    '["a","b\\"c","d,"]\n',
    'a,5" disk\nb,c\n',
    '"a,"\n"b","c"\n',
    'Words\n"A speech\nof two lines"\n',
  ])('of cells of several lines is not raised for %j', (text) =>
    expect(run('dedupe', text)).toEqual({ status: 0, stdout: text, stderr: '' }),
  );
});

describe('query', () => {
  const digests = (from, count) =>
    Array.from({ length: count }, (_, index) =>
      createHash('md5')
        .update(`${from + index}`)
        .digest('hex'),
    );

  it.each(['', ' --paged'])(
    'needs no --hex for a filter that was built with it, and refuses it for another%s',
    (paged) => {
      run(`build - -o bytes.bin --hex --error-rate 1e-9${paged}`, linesOf(digests(0, 1000)));
      run(`build - -o text.bin --error-rate 1e-9${paged}`, linesOf(digests(0, 1000)));
      const some = linesOf(digests(900, 2000));
      for (const line of ['query bytes.bin -c', 'query bytes.bin -c --hex', 'query text.bin -c'])
        expect(run(line, some)).toEqual({ status: 0, stdout: '100\n', stderr: '' });
      expect(run('query text.bin -c --hex', some)).toMatchObject({
        status: 2,
        stderr: expect.stringMatching(/Leave out --hex/),
      });
    },
  );

  it('finds keys that were added as bytes to a filter of text, when it is told so', () => {
    put('raw.bin', BloomFilter.from([Buffer.from('deadbeef', 'hex')], 1e-9).toBytes());
    expect(run('query raw.bin deadbeef --hex').stderr).toMatch(/add --key-type string/);
    expect(run('query raw.bin deadbeef 00 --hex --key-type string').stdout).toBe('deadbeef\n');
  });

  it('says about how many records -v has held back', () => {
    const keys = ids(120_000);
    run('build - -o list.bin', linesOf(keys.slice(0, 20_000)));
    const { stdout, stderr } = run('query list.bin -v -c', linesOf(keys));
    const said = Number(/about ([\d,]+) absent records.*match -v/.exec(stderr)[1].replace(',', ''));
    // Four standard deviations of a count near 1,000.
    expect(Math.abs(100_000 - Number(stdout) - said)).toBeLessThan(4 * Math.sqrt(1000));
    run('build - -o list.bin --error-rate 1e-9', linesOf(keys.slice(0, 20_000)));
    expect(run('query list.bin -v -c', linesOf(keys))).toEqual({ status: 0, stdout: '100000\n', stderr: '' });
  });

  it("measures that rate for another system's filter", async () => {
    const { GuavaFilter } = await import('might-contain/formats');
    const filter = GuavaFilter.create(1000, 0.03);
    filter.addAll(ids(1000));
    put('guava.bin', filter.toBytes());
    expect(run('query guava.bin --format guava -v -c', linesOf(ids(11_000))).stderr).toMatch(
      /about [23]\d\d absent/,
    );
  });
});

describe('compressed input', () => {
  const keys = ids(60_000);
  const halves = [linesOf(keys.slice(0, 40_000)), linesOf(keys.slice(40_000))];
  const { zstdCompressSync } = zlib;

  describe.each([
    ['gzip', gzipSync],
    ['zstd', zstdCompressSync],
  ])('by %s', (name, compress) => {
    it.runIf(compress)(
      'is read whole, whatever lies between its members and however it arrives',
      async () => {
        // Only gzip allows padding.
        const paddings = name === 'gzip' ? [2, 0, 200_000] : [0];
        for (const padding of paddings) {
          const file = Buffer.concat(halves.flatMap((half) => [compress(half), Buffer.alloc(padding)]));
          expect((await read(file)).keys).toEqual(keys);
        }
        const small = Buffer.concat([
          compress('1\n'),
          Buffer.alloc(paddings[0]),
          compress('2\n'),
          compress('3\n'),
        ]);
        for (world.readBytes = 1; world.readBytes <= small.length; world.readBytes++) {
          expect((await read(small)).keys).toEqual(['1', '2', '3']);
        }
      },
    );

    it.runIf(compress)('is refused if it is cut short, or goes on with something else', async () => {
      const [large, small] = [compress(halves[0]), compress('alice\nbob\n')];
      const cuts = Array.from({ length: small.length - 4 }, (_, index) => small.subarray(0, 4 + index));
      const extended = Buffer.concat([small, Buffer.from('\0\0carol\n')]);
      for (const file of [large.subarray(0, -1), large.subarray(0, large.length >> 1), extended, ...cuts]) {
        await expect(read(file, { bytes: true })).rejects.toThrow(`the ${name} data is damaged or cut short`);
      }
    });
  });

  it.skipIf(zstdCompressSync)('by zstd is refused where Node lacks it', () =>
    expect(read(Buffer.from('28b52ffd0000', 'hex'))).rejects.toThrow(/zstd -dc, or use Node 22.15/),
  );

  it.runIf(zstdCompressSync)('by zstd --long=28 is read', async () => {
    // A frame with a window of 2^28 bytes and one raw block.
    expect((await read(Buffer.from('28b52ffd0090110000610a', 'hex'))).keys).toEqual(['a']);
  });

  it('is not taken for text that starts like it', async () => {
    world.readBytes = 1;
    for (const text of ['(', 'P*M', '(a\nb']) expect((await read(text)).keys).toEqual(text.split('\n'));
  });
});

describe('an error', () => {
  it.each([
    [Buffer.from('a\n\xe9\n', 'latin1'), {}, /line 2: not UTF-8.*--bytes/],
    [Buffer.from('PAR1\x15\x04\x15\0', 'latin1'), {}, /is a Parquet file/],
    [Buffer.from('PAR1\x15\x04\x15\0', 'latin1'), { bytes: true }, /is a Parquet file/],
    ['[\n  {"a": 1},\n  {"a": 2}\n]\n', { field: 'a' }, /line 1: an array.*jq -c/],
    ['\n[{"a": 1},\n{"a": 2}]', { field: 'a' }, /line 2: an array/],
    ['[ {"a": 1} ]', { field: 'a', 'skip-missing': true }, /an array/],
  ])('names the cause of %j', (data, options, message) =>
    expect(read(data, options)).rejects.toThrow(message),
  );

  it.each([
    [
      'a quote left open',
      () => `a,b\n1,x\n2,"y\n${'3,""z\n'.repeat(5e6)}`,
      /line 3: a quoted cell is not closed/,
    ],
    [
      'a quote left open past the limit',
      () => `a,b\n1,x\n2,"y\n${'3,z\n'.repeat(2e7)}`,
      /line 3: .*quote left open/,
    ],
    ['a row of commas', () => `a,b\n1,x\n${','.repeat(3e7)}\n`, /line 3: over the limit of 1,000,000 cells/],
    ['a header of commas', () => `${','.repeat(3e7)}\n`, /line 1: over the limit of 1,000,000 cells/],
    ['a long array', () => `[${'1,'.repeat(3.5e7)}1]`, /JSON array/],
  ])('comes in a small heap for %s', (_, contents, message) => {
    put('large.csv', contents());
    const args = ['--max-old-space-size=32', CLI, 'dedupe', pathOf('large.csv'), '--column', 'a'];
    const { status, stderr } = spawnSync(process.execPath, args, { encoding: 'utf8' });
    expect({ status, stderr }).toEqual({ status: 2, stderr: expect.stringMatching(message) });
  });
});

describe('a row', () => {
  it('that only starts like the header is a record', () => {
    const csv = 'a,b\n1,x\na,b,z\n';
    expect(run('dedupe --all-columns', `${csv}a,b\n`).stdout).toBe(csv);
  });

  it.each([
    ['a\0b\na\0c\n', { column: '1', 'no-header': true }, ['a\0b', 'a\0c']],
    ['id\n\xa0\nb\n', { column: 'id' }, ['\xa0', 'b']],
    ['BZhello\ncaf\xe9\n', {}, ['BZhello', 'caf\xe9']],
  ])('of bytes is read whole from %j', async (text, options, keys) => {
    expect((await read(Buffer.from(text, 'latin1'), { bytes: true, ...options })).keys).toEqual(keys);
  });

  it('of NDJSON keeps a long number beside millions of escapes', async () => {
    const json = `{"s":"1${'\\"'.repeat(6_000_000)}\\\\","k":12345678901234567890}\n`;
    expect((await read(json, { field: 'k' })).keys).toEqual(['12345678901234567890']);
  });

  it('of bytes that a CR alone ends is refused', async () => {
    await expect(read('a,b\r1,2\r', { bytes: true, column: 'a' })).rejects.toThrow(/CR alone/);
  });

  it('of a million cells is refused after a quote that opens no cell', async () => {
    const text = `a,b\n5" disk${','.repeat(1_100_000)}\n`;
    await expect(read(text, { column: 'a' })).rejects.toThrow(/line 2: over the limit of 1,000,000 cells/);
  });
});

it.each([
  ['7.0\n', ''],
  ['{"k":1700000000.123456789}\n', ' --field k'],
])('a doubt about the caseless key %j is settled by the options that it names', (input, where) => {
  expect(run(`build - -o f.bin --key-type caseless${where}`, input).status).toBe(2);
  run(`build - -o f.bin --ignore-case --key-type string${where}`, input);
  const [options] = /--ignore-case.* string/.exec(run(`query f.bin${where}`, input).stderr);
  expect(run(`query f.bin ${options}${where}`, input).stdout).toBe(input);
});
