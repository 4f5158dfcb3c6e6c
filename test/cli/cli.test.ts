import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import {
  BinaryFuseFilter,
  BlockedBloomFilter,
  BloomFilter,
  CountingBloomFilter,
  CuckooFilter,
  compareFilters,
  QuotientFilter,
  ScalableBloomFilter,
} from 'might-contain';
import { fnv1a } from 'might-contain/hashers';
import { beforeEach, describe, expect, it, onTestFinished } from 'vitest';
import { findProgram, need, root } from '../support/programs.js';
import { temporaryDirectory } from '../support/temporary-directory.js';

const CLI = join(root, 'dist/cli.js');
const KEYS = ['alice', 'bøb', '名前', '😀', 'two words', '42'];
const LIST = `${KEYS.join('\n')}\n`;
const ids = (count) => Array.from({ length: count }, (_, index) => `usér:${index}`);

let directory = '';
const put = (name, data) => writeFileSync(join(directory, name), data);
const holds = (name, filter) => Buffer.compare(readFileSync(join(directory, name)), filter.toBytes()) === 0;

function run(line, input = '') {
  const args = Array.isArray(line) ? line : line.split(' ');
  const options = { cwd: directory, input, encoding: 'utf8', maxBuffer: 2 ** 26 };
  const { status, stdout, stderr } = spawnSync(process.execPath, [CLI, ...args], options);
  return { status, stdout, stderr };
}

function start(line) {
  const child = spawn(process.execPath, [CLI, ...line.split(' ')], { cwd: directory });
  onTestFinished(() => child.kill());
  return child;
}

beforeEach(() => {
  directory = temporaryDirectory();
  put('keys.txt', LIST);
  put('list.bin', BloomFilter.from(KEYS, 1e-9).toBytes());
});

describe('size', () => {
  it('prints a row for each kind', () => {
    const { stdout } = run('size 1_000_000 1%');
    expect(stdout.trimEnd().split('\n')).toHaveLength(9);
    expect(stdout).toMatch(/^bloom +BloomFilter +1\.14 MiB +9\.\d\d +add, merge, share$/m);
  });

  it('prints compareFilters as JSON', () => {
    expect(JSON.parse(run('size 1e6 0.07% --json').stdout)).toEqual(compareFilters(1e6, 0.0007));
  });
});

describe('build', () => {
  it.each([
    BloomFilter,
    BlockedBloomFilter,
    CountingBloomFilter,
    ScalableBloomFilter,
    CuckooFilter,
    QuotientFilter,
    BinaryFuseFilter,
  ])('makes the file that $name.from makes', (Filter) => {
    const expected = Filter.from(KEYS, 0.001);
    const { status, stdout, stderr } = run(
      `build keys.txt -o out.bin --kind ${expected.kind} --error-rate 0.001 --json`,
    );
    expect({ status, stderr }).toEqual({ status: 0, stderr: '' });
    expect(JSON.parse(stdout)).toMatchObject({ file: 'out.bin', kind: expected.kind, ...expected.stats() });
    expect(holds('out.bin', expected)).toBe(true);
    expect(run('query out.bin', LIST).stdout).toBe(LIST);
  });

  it.each(
    Object.entries({
      'a byte-order mark': `\ufeff${LIST}`,
      CRLF: LIST.replaceAll('\n', '\r\n'),
      CR: LIST.replaceAll('\n', '\r'),
      'blank lines': `\n${LIST.replaceAll('\n', '\n \t\n\n')}`,
      'no last newline': LIST.trimEnd(),
      'a second copy joined on': `\ufeff${LIST}\ufeff${LIST}`,
    }),
  )('makes the same filter from a list with %s', (_, list) => {
    expect(run('build - -o out.bin', list)).toMatchObject({ status: 0, stderr: '' });
    expect(holds('out.bin', BloomFilter.from(KEYS))).toBe(true);
  });

  it('joins lines and characters that reads cut in two', () => {
    const keys = [...ids(100_000), '😀'.repeat(100_000), 'last'];
    put('many.txt', keys.join('\r\n'));
    expect(run('build many.txt -o out.bin').status).toBe(0);
    expect(holds('out.bin', BloomFilter.from(keys))).toBe(true);
  });

  it('keeps white space and warns of it, or drops it with --trim', () => {
    expect(run('build - -o kept.bin', 'a\n\n b\t\n').stderr).toMatch(/line 3: white space.*--trim/);
    expect(holds('kept.bin', BloomFilter.from(['a', ' b\t']))).toBe(true);
    expect(run('build - -o trimmed.bin --trim', 'a\n\n b\t\n').stderr).toBe('');
    expect(holds('trimmed.bin', BloomFilter.from(['a', 'b']))).toBe(true);
  });

  it('warns of an empty list', () => {
    expect(run('build - -o out.bin')).toMatchObject({ status: 0, stderr: expect.stringMatching(/no keys/) });
    expect(run('query out.bin a').status).toBe(1);
  });

  it.each([
    ['UTF-16', Buffer.from(`\ufeff${LIST}`, 'utf16le'), 1],
    ['UTF-16 with no mark', Buffer.from('a\nb\n', 'utf16le'), 1],
    ['big-endian UTF-16', Buffer.from('a\nb\n', 'utf16le').swap16(), 1],
    ['Latin-1', Buffer.from(`${'abc\r\n'.repeat(100_000)}café\r\n`, 'latin1'), 100_001],
    ['a character cut short', Buffer.from('a\n😀').subarray(0, -1), 2],
  ])('refuses %s, names the line, and keeps the old file', (_, bytes, line) => {
    put('bad.txt', bytes);
    const { status, stderr } = run('build bad.txt -o list.bin');
    expect(status).toBe(2);
    expect(stderr).toContain(`bad.txt, line ${line}: not UTF-8`);
    expect(holds('list.bin', BloomFilter.from(KEYS, 1e-9))).toBe(true);
  });

  it('refuses a line over the limit for a key', () => {
    put('long.txt', Buffer.alloc(2 ** 26 + 100, 'x'));
    expect(run('build long.txt -o out.bin').stderr).toMatch(/line 1: over the limit of 64 MiB/);
  });

  it.runIf(process.platform === 'linux')('shows progress on a terminal, and erases it', (context) => {
    const script = need(context, findProgram('script'), 'script, from util-linux, is missing');
    const env = { ...process.env, NODE: process.execPath, CLI };
    const command = '"$NODE" "$CLI" build keys.txt -o out.bin';
    const { stdout } = spawnSync(script, ['-qec', command, 'typescript'], {
      cwd: directory,
      env,
      encoding: 'utf8',
    });
    const drawn = stdout.split('\r\x1b[K');
    expect(drawn).toContain('Read 6 keys (100%)');
    expect(drawn.at(-1)).toMatch(/^file +out\.bin/);
  });
});

describe('query', () => {
  it('prints the keys that might be present, and exits as grep does', () => {
    expect(run('query list.bin nobody alice 42')).toEqual({ status: 0, stdout: 'alice\n42\n', stderr: '' });
    expect(run('query list.bin -- -nobody')).toEqual({ status: 1, stdout: '', stderr: '' });
    expect(run('query list.bin', '\ufeffbøb\r\n\r\nnobody\r\n名前').stdout).toBe('bøb\n名前\n');
    expect(run('query list.bin', '').status).toBe(1);
    expect(run('query list.bin', Buffer.from('alice', 'utf16le')).status).toBe(2);
    expect(run('query list.bin --trim', ' alice \n').stdout).toBe('alice\n');
  });

  it('gives every answer as JSON', () => {
    expect(JSON.parse(run('query list.bin --json alice "x\\').stdout)).toEqual([
      { key: 'alice', mightContain: true },
      { key: '"x\\', mightContain: false },
    ]);
    expect(JSON.parse(run('query list.bin --json').stdout)).toEqual([]);
    expect(JSON.parse(run('query list.bin --json', ids(20_000).join('\n')).stdout)).toHaveLength(20_000);
  });

  it('answers a line before the input ends', async () => {
    const child = start('query list.bin');
    child.stdin.write('alice\n');
    expect(`${await once(child.stdout, 'data')}`).toBe('alice\n');
    child.stdin.end();
    expect(await once(child, 'exit')).toEqual([0, null]);
  });

  it('stops quietly when its output is closed', async () => {
    const child = start('query list.bin');
    const [exit, errors] = [once(child, 'exit'), text(child.stderr)];
    // The input is never ended, so only the closed output can stop it.
    child.stdin.on('error', () => {}).write('alice\n'.repeat(1_000_000));
    await once(child.stdout, 'data');
    child.stdout.destroy();
    expect(await exit).toEqual([0, null]);
    expect(await errors).toBe('');
  });

  it('waits on pipes that were made non-blocking', async () => {
    // Node makes a pipe non-blocking when a stream is opened on it.
    const preload = 'data:text/javascript,process.stdin;process.stdout';
    const child = spawn(process.execPath, ['--import', preload, CLI, 'query', 'list.bin'], {
      cwd: directory,
    });
    onTestFinished(() => child.kill());
    child.stdin.write('alice\n');
    await once(child.stdout, 'readable');
    child.stdin.end('alice\n'.repeat(500_000));
    expect((await text(child.stdout)).length).toBe(6 * 500_001);
  });
});

describe('inspect', () => {
  it('describes a filter, and says when it is overfull', () => {
    const filter = new BloomFilter(1000, 0.01, { hasher: fnv1a, seed: 7 });
    filter.addAll(ids(5000));
    put('full.bin', filter.toBytes());
    const identity = { file: 'full.bin', kind: 'bloom', hasher: fnv1a.name, seed: 7 };
    expect(JSON.parse(run('inspect full.bin --json').stdout)).toEqual({ ...identity, ...filter.stats() });
    expect(run('inspect full.bin').stdout).toMatch(/capacity +1,000 keys at 1%\n.*saturated +yes/s);
  });

  it('says so when only code can supply the hasher', () => {
    put('custom.bin', BloomFilter.from(KEYS, 0.01, { hasher: { ...fnv1a, name: 'mine' } }).toBytes());
    expect(run('inspect custom.bin').stderr).toMatch(/custom hasher/);
  });
});

it('prints its help and version', () => {
  for (const line of ['--help', 'build -h']) {
    expect(run(line)).toMatchObject({
      status: 0,
      stdout: expect.stringMatching(/size.*build.*query.*inspect/s),
    });
  }
  expect(run([])).toMatchObject({ status: 2, stderr: expect.stringMatching(/^Usage/) });
  expect(run('--version').stdout.trim()).toBe(
    JSON.parse(readFileSync(join(root, 'package.json'), 'utf8')).version,
  );
});

it.each([
  ['constructor', /Unknown command "constructor"/],
  ['size 100', /Too few.*size <n> <p>/],
  ['size 1.000 0.01', /whole number.*"1\.000"/],
  ['size 100 1', /between 0 and 1.*"1"/],
  ['size 1e15 0.01', /2 GiB/],
  ['size 100 0.01 --kind cuckoo', /size has no --kind/],
  ['build keys.txt', /-o <file>/],
  ['build keys.txt list.bin -o out.bin', /Too many/],
  ['build keys.txt -o out.bin --colour', /Unknown option '--colour'/],
  ['build keys.txt -o out.bin --kind expiring-bloom', /one of bloom,.*binary-fuse, got/],
  ['build keys.txt -o out.bin --error-rate 0,01', /--error-rate.*"0,01"/],
  ['build keys.txt -o ./keys.txt', /is the keys file/],
  ['build keys.txt -o nowhere/out.bin', /no such file.*nowhere/],
  ['build missing.txt -o out.bin', /no such file.*missing\.txt/],
  ['build . -o out.bin', /is a directory/],
  ['query keys.txt alice', /keys\.txt: Cannot open the filter/],
  ['inspect .', /is a directory/],
])('refuses `%s` in one line, and writes nothing', (line, message) => {
  const { status, stdout, stderr } = run(line);
  expect({ status, stdout }).toEqual({ status: 2, stdout: '' });
  expect(stderr).toMatch(/^might-contain: .*\n$/);
  expect(stderr).toMatch(message);
  expect(readdirSync(directory)).toEqual(['keys.txt', 'list.bin']);
});
