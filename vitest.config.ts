import { resolve } from 'node:path';
import { defineConfig } from 'vitest/config';
import manifest from './package.json' with { type: 'json' };

/** Runs suites on one build. Those that import `might-contain` get it under `condition`; the others import src. */
function project(name: string, condition: string, backend: string, suites: string) {
  const entries = Object.entries(manifest.exports).filter(([subpath]) => subpath !== './package.json');
  return {
    define: { WITH_WEBASSEMBLY: backend !== 'js' },
    resolve: {
      alias: entries.map(([subpath, targets]) => ({
        find: new RegExp(`^might-contain${subpath.slice(1)}$`),
        replacement: resolve((targets[condition] ?? targets).import),
      })),
    },
    test: {
      name,
      include: [`test/${suites}.test.ts`],
      env: { EXPECTED_BACKEND: backend },
      // Left to Node, which runs the built code several times as fast as the test runner's module loader.
      server: { deps: { external: [/\/dist\//] } },
      testTimeout: 120_000,
      hookTimeout: 120_000,
    },
  };
}

export default defineConfig({
  test: {
    maxWorkers: '100%',
    projects: [
      project('wasm', 'node', 'wasm-simd', '**/*'),
      project('no-wasm', 'edge-light', 'js', '{hashing,codec,filters,formats}/*'),
    ],
  },
});
