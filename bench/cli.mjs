// The command line beside awk and sort, on URL lines of which half are repeats. With another cli.js, also beside that.
//
//   node bench/cli.mjs [lines = 1e7] [another cli.js]
//
// Needs awk, sort and GNU time. Input and output are files in the temporary directory, 4 GB at the full size.
import { spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import {
  appendFileSync,
  closeSync,
  createReadStream,
  mkdtempSync,
  openSync,
  readFileSync,
  realpathSync,
  rmSync,
  statSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { FAMILIES, range } from './support/keys.mjs';
import { count, printTable, ratio } from './support/report.mjs';

const [size = '1e7', other] = process.argv.slice(2);
const lines = Number(size);
if (!Number.isSafeInteger(lines) || lines < 2) throw new Error('Usage: node bench/cli.mjs [lines] [cli.js]');

/** A command runs again while it has had less than this in all. Its time is the fastest. */
const SECONDS_EACH = 10;
const MOST_ROUNDS = 3;

const cli = fileURLToPath(new URL('../dist/cli.js', import.meta.url));
const directory = mkdtempSync(join(tmpdir(), 'might-contain-bench-'));
const pathOf = (name) => join(directory, name);

/** Each of the keys twice, in a fixed random order. */
function writeInput() {
  const ids = Uint32Array.from({ length: lines }, (_, index) => index >>> 1);
  for (let index = lines - 1, state = 1; index > 0; index--) {
    state = (state * 48271) % 2147483647;
    const at = state % (index + 1);
    [ids[index], ids[at]] = [ids[at], ids[index]];
  }
  writeLines('urls', ids, FAMILIES.URLs);
  // Half of its keys are among those lines.
  writeLines('list', range(lines >> 1, lines >> 2), FAMILIES.URLs);
  appendFileSync(pathOf('table'), 'user,day,url\n');
  writeLines('table', ids, (id) => `user-${id},2026-01-${10 + (id % 20)},${FAMILIES.URLs(id)}`);
}

function writeLines(name, ids, lineOf) {
  for (let at = 0; at < ids.length; at += 100_000) {
    appendFileSync(pathOf(name), `${Array.from(ids.subarray(at, at + 100_000), lineOf).join('\n')}\n`);
  }
}

function runOnce(command) {
  for (const name of ['output', 'state']) rmSync(pathOf(name), { force: true });
  const stdio = [openSync(pathOf('urls'), 'r'), openSync(pathOf('output'), 'w'), 'inherit'];
  // The C locale is the fastest for awk and sort.
  const options = { cwd: directory, stdio, env: { ...process.env, LC_ALL: 'C' } };
  const startedAt = performance.now();
  const { status, error } = spawnSync('time', ['-f', '%M', '-o', 'peak', ...command], options);
  const seconds = (performance.now() - startedAt) / 1000;
  for (const descriptor of stdio.slice(0, 2)) closeSync(descriptor);
  if (status !== 0) throw new Error(`${command.join(' ')} failed under GNU time`, { cause: error });
  return { seconds, megabytes: (1024 * Number(readFileSync(pathOf('peak'), 'utf8'))) / 1e6 };
}

/** `result` is the file that the command's work is judged by. */
async function measure(name, command, result = 'output') {
  const runs = [];
  const spent = () => runs.reduce((total, { seconds }) => total + seconds, 0);
  while (runs.length < MOST_ROUNDS && spent() < SECONDS_EACH) runs.push(runOnce(command));
  const digest = createHash('sha1');
  for await (const chunk of createReadStream(pathOf(result), { highWaterMark: 2 ** 20 }))
    digest.update(chunk);
  return {
    name,
    seconds: Math.min(...runs.map(({ seconds }) => seconds)),
    megabytes: Math.max(...runs.map(({ megabytes }) => megabytes)),
    digest: digest.digest('hex'),
  };
}

const node = (program, ...args) => [process.execPath, program, ...args];

const COLUMNS = {
  Command: ({ name }) => name,
  Seconds: ({ seconds }) => seconds.toFixed(2),
  'Lines a second': ({ seconds }) => count(lines / seconds),
  'Peak, MB': ({ megabytes }) => count(megabytes),
};

const besideAwk = (awk, unordered) => ({
  ...COLUMNS,
  'Speed over awk': ({ seconds }) => ratio(awk.seconds, seconds),
  'Memory over awk': ({ megabytes }) => ratio(megabytes, awk.megabytes),
  "Output is awk's": (row) => (row === unordered ? '' : row.digest === awk.digest ? 'yes' : 'NO'),
});

async function compareDedupe() {
  const awkProgram = realpathSync(`${spawnSync('sh', ['-c', 'command -v awk']).stdout}`.trim());
  const awk = await measure("`awk '!seen[$0]++'`", ['awk', '!seen[$0]++', 'urls']);
  const sort = await measure('`sort -u`', ['sort', '-u', 'urls']);
  const rows = [awk, sort];
  for (const options of [[], ['--capacity', `${Math.ceil(lines / 2)}`], ['--state', 'state']]) {
    rows.push(
      await measure(`\`${['dedupe', ...options].join(' ')}\``, node(cli, 'dedupe', 'urls', ...options)),
    );
  }
  printTable(
    `${count(lines)} lines, ${count(statSync(pathOf('urls')).size / 1e6)} MB; awk is ${awkProgram}`,
    rows,
    besideAwk(awk, sort),
  );
}

async function compareMatch() {
  const program = 'NR==FNR{a[$0];next} $0 in a';
  const awk = await measure(`\`awk '${program}'\``, ['awk', program, 'list', 'urls']);
  const match = await measure('`match`', node(cli, 'match', 'list', 'urls'));
  printTable(
    `A list of ${count(lines >> 1)} URLs, which has half of the lines`,
    [awk, match],
    besideAwk(awk),
  );
}

async function compareKeys() {
  const rows = [];
  for (const key of [
    '--column user',
    '--column user --column day',
    '--column url',
    '--column user --column url',
    '--all-columns',
  ]) {
    rows.push(await measure(`\`dedupe ${key}\``, node(cli, 'dedupe', 'table', ...key.split(' '))));
  }
  printTable('A table of a short id, a date and a URL', rows, {
    ...COLUMNS,
    'Time over the first': ({ seconds }) => ratio(seconds, rows[0].seconds),
  });
}

async function compareBuildAndQuery() {
  const rows = [];
  for (const [args, result] of [
    [['dedupe', 'urls'], 'output'],
    [['build', 'urls', '-o', 'filter'], 'filter'],
    [['query', 'filter'], 'output'],
  ]) {
    const theirs =
      other && (await measure(`\`${args[0]}\`, the other`, node(resolve(other), ...args), result));
    const ours = await measure(`\`${args[0]}\``, node(cli, ...args), result);
    rows.push({ ...ours, theirs }, ...(theirs ? [theirs] : []));
  }
  printTable('Every key of the query is present, so every line is written', rows, {
    ...COLUMNS,
    'Speed over the other': ({ seconds, theirs }) => ratio(theirs?.seconds, seconds),
    'Same bytes': ({ digest, theirs }) => theirs && (digest === theirs.digest ? 'yes' : 'NO'),
  });
}

try {
  writeInput();
  await compareDedupe();
  await compareMatch();
  await compareKeys();
  await compareBuildAndQuery();
} finally {
  rmSync(directory, { recursive: true });
}
