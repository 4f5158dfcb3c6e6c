// The main entry's limits have a tenth of room, so that they catch a leak from another entry and do not shape the
// source. That of `lite` has less, since its size is its purpose.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { build } from 'esbuild';
import { expect, test } from 'vitest';
import { root } from '../support/programs.js';

test.each([
  ['might-contain', 'a browser', 20.5, 'browser', []],
  ['might-contain', 'no particular host', 20.5, 'neutral', []],
  ['might-contain', 'an edge host', 16.5, 'browser', ['edge-light']],
  ['might-contain/lite', 'a browser', 5.5, 'browser', []],
  ['might-contain/lite', 'an edge host', 5.5, 'browser', ['edge-light']],
])(
  'a bundle of the BloomFilter of %s for %s is at most %d KB, minified and gzipped',
  async (entry, _, kilobytes, platform, conditions) => {
    const stdin = { contents: `export { BloomFilter } from '${entry}';`, resolveDir: root };
    const settings = { bundle: true, minify: true, format: 'esm', write: false, logLevel: 'error' };
    const [{ contents, text }] = (await build({ stdin, platform, conditions, ...settings })).outputFiles;
    expect(gzipSync(contents, { level: 9 }).length).toBeLessThanOrEqual(1024 * kilobytes);

    const { BloomFilter } = await import(`data:text/javascript,${encodeURIComponent(text)}`);
    const filter = new BloomFilter(1, 1e-6);
    expect([filter.add('a'), filter.mightContain('a'), filter.mightContain('b')]).toEqual([
      true,
      true,
      false,
    ]);
    if (entry.endsWith('/lite')) expect(text).not.toContain('WebAssembly');
    else expect([...filter.mightContainMany(['a', 'b'])]).toEqual([1, 0]);
  },
);

test.each([
  ['might-contain', 20.5, true],
  ['might-contain/lite', 5.5, false],
])('a bundle for Node of the BloomFilter of %s is at most %d KB', async (entry, kilobytes, hasNodesWays) => {
  const stdin = { contents: `export { BloomFilter } from '${entry}';`, resolveDir: root };
  const settings = { bundle: true, minify: true, format: 'esm', write: false, logLevel: 'error' };
  const [{ contents, text }] = (await build({ stdin, platform: 'node', ...settings })).outputFiles;
  expect(gzipSync(contents, { level: 9 }).length).toBeLessThanOrEqual(1024 * kilobytes);
  expect(text.includes('node:buffer')).toBe(hasNodesWays);
});

test('a bundler that can only leave out whole files takes no other kind with BloomFilter', async () => {
  const stdin = { contents: "export { BloomFilter } from 'might-contain';", resolveDir: root };
  const settings = { bundle: true, format: 'esm', write: false, metafile: true, logLevel: 'error' };
  const [{ inputs }] = Object.values((await build({ stdin, ...settings })).metafile.outputs);
  const files = Object.keys(inputs).filter((file) => inputs[file].bytesInOutput > 0);
  const text = files.map((file) => readFileSync(join(root, file), 'utf8')).join();
  expect(text.match(/(?<=className: ")\w+/g)).toEqual(['BloomFilter']);
});
