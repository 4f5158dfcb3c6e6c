import { resolve } from 'node:path';
import { defineConfig } from 'vitest/config';

const slowMachine = { testTimeout: 120_000, hookTimeout: 120_000 };

export default defineConfig({
  test: {
    projects: [
      {
        test: {
          ...slowMachine,
          name: 'wasm-simd',
          include: ['test/**/*.test.ts'],
          env: { EXPECTED_BACKEND: 'wasm-simd' },
        },
      },
      {
        // The same suites again, with the loader that hosts without WebAssembly get.
        resolve: {
          alias: [{ find: /^.*\/webassembly\.js$/, replacement: resolve('src/kernel/no-webassembly.ts') }],
        },
        test: {
          ...slowMachine,
          name: 'js',
          include: ['test/{hashing,kernel,codec,filters,formats}/**/*.test.ts'],
          env: { EXPECTED_BACKEND: 'js' },
        },
      },
    ],
  },
});
