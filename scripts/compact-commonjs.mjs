// Takes the white space out of the CommonJS builds, which tsup cannot do when it splits them. Names stay, for stack
// traces. The ESM builds keep theirs, since bundlers need the comments that mark a call as pure.
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { transformSync } from 'esbuild';

const settings = { minifyWhitespace: true, minifySyntax: true, lineLimit: 120, target: 'es2022' };

for (const name of readdirSync('dist', { recursive: true }).filter((file) => file.endsWith('.cjs'))) {
  const path = join('dist', name);
  writeFileSync(path, transformSync(readFileSync(path, 'utf8'), settings).code);
}
