import { gzipSync } from 'node:zlib';
import { build } from 'esbuild';
import * as library from 'might-contain';
import { expect, test } from 'vitest';
import { root } from '../support/programs.js';

test.each([
  ['RibbonFilter', 'mightContain', library.RibbonFilter.from(['a'], 1e-6), true],
  ['ExactFilter', 'mightContain', library.ExactFilter.from(['a'], ['b']), true],
  ['RibbonMap', 'get', library.RibbonMap.from([['a', 7]]), 7],
])(
  'a browser bundle that opens and queries a %s is at most 19 KB, minified and gzipped',
  async (name, method, built, answer) => {
    const contents = `import { ${name} } from 'might-contain';
    export const ask = (bytes, key) => ${name}.fromBytes(bytes).${method}(key);`;
    const settings = {
      bundle: true,
      minify: true,
      format: 'esm',
      platform: 'browser',
      write: false,
      logLevel: 'error',
    };
    const [bundle] = (await build({ stdin: { contents, resolveDir: root }, ...settings })).outputFiles;
    expect(gzipSync(bundle.contents, { level: 9 }).length).toBeLessThanOrEqual(1024 * 19);

    const { ask } = await import(`data:text/javascript,${encodeURIComponent(bundle.text)}`);
    expect(ask(built.toBytes(), 'a')).toBe(answer);
  },
);
