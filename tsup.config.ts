import { resolve } from 'node:path';
import { defineConfig, type Options } from 'tsup';

const portableEntries = {
  index: 'src/index.ts',
  hashers: 'src/hashing/hashers.ts',
  redis: 'src/redis/index.ts',
  formats: 'src/formats/index.ts',
  // Not exported: being an entry gives it a chunk of its own, so that only GuavaFilter pulls in its package.
  'formats-murmur3': 'src/formats/hashes/murmur3.ts',
};

// Splitting keeps one copy of each class, so that `instanceof` holds across entries.
const common: Options = { format: ['esm', 'cjs'], target: 'es2022', splitting: true, silent: true };

export default defineConfig([
  {
    ...common,
    entry: { ...portableEntries, node: 'src/node/index.ts' },
    dts: true,
    removeNodeProtocol: false,
  },
  {
    // Bundled whole, since no program imports it and shares classes with it.
    ...common,
    entry: { cli: 'src/cli/main.ts' },
    format: 'esm',
    splitting: false,
    removeNodeProtocol: false,
  },
  {
    // Some hosts reject a bundle that so much as mentions WebAssembly compilation.
    ...common,
    entry: portableEntries,
    outDir: 'dist/no-wasm',
    esbuildPlugins: [
      {
        name: 'no-wasm',
        setup(build) {
          build.onResolve({ filter: /\/webassembly\.js$/ }, () => ({
            path: resolve('src/kernel/no-webassembly.ts'),
          }));
        },
      },
    ],
  },
]);
