// docs/architecture.md says what each output is for.
import { chmodSync, readFileSync, rmSync } from 'node:fs';
import { build, transform } from 'esbuild';
import { dts } from 'rollup-plugin-dts';
import { withConstantsInlined } from './scripts/inline-constants.mjs';

const entries = {
  index: 'src/index.ts',
  lite: 'src/lite.ts',
  hashers: 'src/core/hashers/index.ts',
  redis: 'src/redis/index.ts',
  postgres: 'src/postgres/index.ts',
  formats: 'src/formats/index.ts',
  node: 'src/files/node.ts',
};

const external = ['#host', 'xxhash-wasm', /^node:/];

/** Where `#host` is not external, it is the file of `host`. */
const typescript = (host = 'node') => ({
  name: 'typescript',
  resolveId(name, importer) {
    if (name === '#host') return this.resolve(`src/core/host/${host}.ts`);
    return importer?.endsWith('.ts') ? this.resolve(name.replace(/\.js$/, '.ts'), importer) : undefined;
  },
  async transform(_code, path) {
    if (!path.endsWith('.ts')) return undefined;
    const tsconfigRaw = readFileSync('src/tsconfig.json', 'utf8');
    return (await transform(withConstantsInlined(path), { loader: 'ts', target: 'es2022', tsconfigRaw }))
      .code;
  },
});

/** The command line holds a copy of what it uses of these, so that the library's users need not install them. */
const COPIED = { commander: 'Command, CommanderError', '@exodus/bytes/encoding-lite.js': 'getBOMEncoding' };

const copies = {
  name: 'copies',
  resolveId: (name) => (name in COPIED ? name : undefined),
  async load(name) {
    if (!(name in COPIED)) return undefined;
    const [owner] = /^(@[^/]+\/)?[^/]+/.exec(name);
    const source = readFileSync(`node_modules/${owner}/LICENSE`);
    this.emitFile({ type: 'asset', fileName: `${owner.replace('@', '').replace('/', '-')}.LICENSE`, source });
    const { outputFiles } = await build({
      stdin: { contents: `export { ${COPIED[name]} } from '${name}';`, resolveDir: '.' },
      banner: {
        js: "import { createRequire } from 'node:module'; const require = createRequire(import.meta.url);",
      },
      ...{ bundle: true, format: 'esm', platform: 'node', minifyWhitespace: true, write: false },
    });
    return outputFiles[0].text;
  },
};

/** Node reads all of the main entry at each start. The names of its classes and functions stay, for stack traces. */
const compactMain = {
  name: 'compact-main',
  async renderChunk(code, { name }) {
    if (name !== 'main') return null;
    // esbuild keeps the names at the top level only of code that has no import or export.
    const [imports, exports] = [/^import .*\n/gm, /^export .*/gm].map(
      (line) => code.match(line)?.join('') ?? '',
    );
    const body = code.replace(/^(import|export) .*/gm, '');
    return (
      imports + (await transform(body, { minify: true, lineLimit: 120, target: 'es2022' })).code + exports
    );
  },
};

const executable = { name: 'executable', writeBundle: () => chmodSync('dist/cli.js', 0o755) };

const named = (extension) => ({
  dir: 'dist',
  entryFileNames: `[name].${extension}`,
  chunkFileNames: `shared/[name].${extension}`,
  generatedCode: 'es2015',
});

const fewFiles = {
  hoistTransitiveImports: false,
  // All that the main entry uses is one file, so that Node reads few and no hot path calls across them.
  manualChunks: { main: [entries.index] },
};

rmSync('dist', { recursive: true, force: true });

export default [
  // What `#host` can stand for, by the conditions in package.json. Each is whole, so that Node reads one file.
  ...['default', 'node', 'no-wasm'].map((name) => ({
    input: { [`host/${name}`]: `src/core/host/${name}.ts` },
    external,
    plugins: [typescript()],
    output: [
      { ...named('js'), format: 'es' },
      { ...named('cjs'), format: 'cjs', externalLiveBindings: false },
    ],
  })),
  {
    input: entries,
    external,
    plugins: [typescript()],
    // Otherwise a bare `import '#host'` is left behind, of which bundlers warn.
    treeshake: { moduleSideEffects: 'no-external' },
    // A file for each module, since some bundlers, such as Next.js's, can only leave out whole files.
    output: { ...named('js'), dir: 'dist/modules', format: 'es', preserveModules: true },
  },
  {
    // A page with no bundler cannot resolve `#host`.
    input: { index: entries.index, lite: entries.lite, formats: entries.formats },
    plugins: [typescript('default')],
    output: { ...named('js'), format: 'es' },
  },
  {
    input: entries,
    external,
    plugins: [typescript(), compactMain],
    output: { ...named('cjs'), ...fewFiles, format: 'cjs', externalLiveBindings: false },
  },
  {
    input: {
      ...Object.fromEntries(Object.entries(entries).map(([name, path]) => [`node/${name}`, path])),
      cli: 'src/cli/main.ts',
    },
    external: external.filter((name) => name !== '#host'),
    plugins: [copies, typescript(), compactMain, executable],
    output: { ...named('js'), ...fewFiles, format: 'es', chunkFileNames: 'node/shared/[name].js' },
  },
  {
    input: entries,
    external,
    // `npm run typecheck` does the checking.
    plugins: [dts({ tsconfig: 'src/tsconfig.json', compilerOptions: { noCheck: true } })],
    output: [named('d.ts'), named('d.cts')],
  },
];
