// Compiles src/kernel/assembly with AssemblyScript and embeds the binaries in src/kernel/binaries.ts.
import { readFileSync, writeFileSync } from 'node:fs';
import { resolve } from 'node:path';
import asc from 'assemblyscript/asc';

const MODULES = [
  'hash',
  'text',
  'bloom',
  'split-block',
  'cuckoo',
  'fuse',
  'quotient',
  'signed-murmur2',
  'signed-murmur3',
  'xxph3',
  'murmur64a',
];

// V8 does not inline calls between WebAssembly functions, so every helper is inlined here.
// The decorator is added on the way in because it is not valid TypeScript, which the linter reads.
function readWithHelpersInlined(name, baseDir) {
  const source = readFileSync(resolve(baseDir, name), 'utf8');
  const isLibrary = /\b(arithmetic|packed|prefetch)\.ts$/.test(name);
  return source.replace(isLibrary ? /^(export )?function /gm : /^function /gm, '@inline $&');
}

async function compile(name) {
  let binary;
  const { error, stderr } = await asc.main(
    [
      `src/kernel/assembly/${name}.ts`,
      ...['--outFile', 'kernel.wasm', '--optimizeLevel', '3', '--shrinkLevel', '0', '--noAssert'],
      ...[
        '--enable',
        'simd',
        '--runtime',
        'stub',
        '--importMemory',
        '--noExportMemory',
        '--initialMemory',
        '1',
      ],
    ],
    {
      readFile: (file, baseDir) => (file.endsWith('.ts') ? readWithHelpersInlined(file, baseDir) : null),
      writeFile: (_file, contents) => {
        binary = contents;
      },
    },
  );
  if (error) throw new Error(`${name}.ts did not compile:\n${stderr}`);
  return binary;
}

// Hex, unlike base64, leaves the repeats in a binary for gzip to find.
const lines = ['// Generated from ./assembly by scripts/build-kernel.mjs.'];
for (const name of MODULES) {
  const constant = `${name.toUpperCase().replace('-', '_')}_BINARY`;
  lines.push(`export const ${constant}: string = '${Buffer.from(await compile(name)).toString('hex')}';`);
}
writeFileSync('src/kernel/binaries.ts', `${lines.join('\n')}\n`);
