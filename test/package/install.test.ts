// The package as users get it. It is built in a copy of the checkout, since other tests are using dist/.
import { cpSync, existsSync, lstatSync, readdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect, it } from 'vitest';
import { outputOf, root } from '../support/programs.js';
import { temporaryDirectory } from '../support/temporary-directory.js';

// A git install fetches every development dependency before it builds.
const timeout = 600_000;

// Without what `npm test` or a git hook sets to point at this checkout.
const env = Object.fromEntries(
  Object.entries(process.env).filter(
    ([name]) => !/^(GIT_|npm_(package|lifecycle|config_local_prefix))/.test(name),
  ),
);
const run = (cwd, program, ...args) => outputOf(program, args, { cwd, env, timeout });

/** What a fresh clone would hold, with any uncommitted changes. */
async function copyOfSources() {
  const copy = temporaryDirectory();
  const listed = await run(root, 'git', 'ls-files', '-z', '--cached', '--others', '--exclude-standard');
  for (const file of listed.split('\0')) {
    if (file && existsSync(join(root, file))) cpSync(join(root, file), join(copy, file));
  }
  return copy;
}

function bytesUnder(folder) {
  const entries = readdirSync(folder, { recursive: true }).map((name) => lstatSync(join(folder, name)));
  return entries.reduce((total, entry) => total + (entry.isFile() ? entry.size : 0), 0);
}

async function expectToWorkOnceInstalled(specifier) {
  const project = temporaryDirectory();
  writeFileSync(join(project, 'package.json'), '{ "private": true }');
  await run(project, 'npm', 'install', '--prefer-offline', '--no-audit', '--no-fund', specifier);

  const shipped = readdirSync(join(project, 'node_modules/might-contain'));
  expect(shipped).toEqual(expect.arrayContaining(['LICENSE', 'dist', 'docs']));
  expect(shipped).not.toContain('test');
  expect(bytesUnder(join(project, 'node_modules'))).toBeLessThanOrEqual(4_000_000);

  cpSync(join(root, 'test/package/consumer.cjs'), join(project, 'consumer.cjs'));
  expect(await run(project, process.execPath, 'consumer.cjs')).toBe('import wasm-simd, require wasm-simd\n');

  const bin = join(project, 'node_modules/.bin/might-contain');
  writeFileSync(join(project, 'keys.txt'), 'alice\nbob\n');
  await run(project, bin, 'build', 'keys.txt', '-o', 'keys.bin', '--error-rate', '1e-6');
  expect(await run(project, bin, 'query', 'keys.bin', 'bob', 'carol')).toBe('bob\n');
  expect(readdirSync(join(project, 'node_modules/might-contain/dist'))).toContain('csv-parse.LICENSE');
}

it('works when installed from npm pack', { timeout }, async () => {
  const copy = await copyOfSources();
  symlinkSync(join(root, 'node_modules'), join(copy, 'node_modules'), 'junction');
  await run(copy, 'npm', 'pack');
  await expectToWorkOnceInstalled(
    join(
      copy,
      readdirSync(copy).find((name) => name.endsWith('.tgz')),
    ),
  );
});

it('works when installed from a git URL', { timeout }, async () => {
  const copy = await copyOfSources();
  const settings = ['user.name=test', 'user.email=test@example.com', 'commit.gpgSign=false'];
  await run(copy, 'git', 'init');
  await run(copy, 'git', 'add', '--all');
  await run(
    copy,
    'git',
    ...settings.flatMap((setting) => ['-c', setting]),
    'commit',
    '--message',
    'Snapshot',
  );
  await expectToWorkOnceInstalled(`git+${pathToFileURL(copy)}`);
});
