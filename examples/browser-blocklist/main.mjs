// Publishes a blocklist, and serves the page that uses it. A domain typed here is added to the list, or taken off it.
// Usage: node examples/browser-blocklist/main.mjs [port]
import { createHash } from 'node:crypto';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { gzipSync } from 'node:zlib';
import { build } from 'esbuild';
import { UpdatingFilter } from 'might-contain';
import { publishList } from 'might-contain/node';
import { normalise, PREFIX_LENGTH, withParents } from './domains.mjs';

const ERROR_RATE = 0.004;
const TRIALS = 100_000;

const here = (name) => fileURLToPath(new URL(name, import.meta.url));
const count = (number) => number.toLocaleString('en-US');

// The Public Suffix List. A false positive on `club` or `co.uk` would match every domain under it.
const { default: rules } = await import(new URL('../data/rules.js', import.meta.resolve('psl')));
const named = rules
  .filter((rule) => !rule.startsWith('!'))
  .map((rule) => new URL(`http://${rule.replace('*.', '')}`).hostname);
// Every last label is a suffix too, whether or not it has a rule of its own.
const suffixes = new Set(named.flatMap((name) => [name, withParents(name).at(-1)]));

// A key cannot be both listed and excluded, and this list has a few suffixes.
const listed = createRequire(import.meta.url)('disposable-email-domains').map(normalise);
const domains = new Set(listed.filter((domain) => domain && !suffixes.has(domain)));

const folder = mkdtempSync(join(tmpdir(), 'might-contain-blocklist-'));
process.on('exit', () => rmSync(folder, { recursive: true }));
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => process.exit());

/** The hashes of the listed domains, by the path at which the page asks for them. */
let ranges;

/** In a project of your own: npx might-contain publish domains.txt -o public/blocklist --state list.state --exclude suffixes.txt */
function publish() {
  ranges = new Map();
  for (const domain of domains) {
    const hash = createHash('sha256').update(domain).digest('hex');
    const path = `/range/${hash.slice(0, PREFIX_LENGTH)}`;
    ranges.set(path, [...(ranges.get(path) ?? []), hash]);
  }
  const options = { state: join(folder, 'list.state'), errorRate: ERROR_RATE, exclude: suffixes };
  return publishList(join(folder, 'blocklist'), domains, options);
}

const bundle = await build({
  entryPoints: [here('app.mjs')],
  bundle: true,
  minify: true,
  format: 'esm',
  write: false,
  logLevel: 'error',
});
const pages = new Map([
  ['/', ['text/html', readFileSync(here('index.html'))]],
  ['/app.js', ['text/javascript', bundle.outputFiles[0].text]],
]);

/** The type and the body of a response. The list's files need nothing that a static host lacks. */
async function contentOf(url) {
  if (url.startsWith('/range/')) return ['application/json', JSON.stringify(ranges.get(url) ?? [])];
  if (!/^\/blocklist\/[\w-]+\.\w+$/.test(url)) return pages.get(url) ?? [];
  return ['application/octet-stream', await readFile(join(folder, url))];
}

const { bytesWritten } = await publish();
const server = createServer(async ({ url }, response) => {
  const [type, body] = await contentOf(url).catch(() => []);
  response.writeHead(type ? 200 : 404, { 'content-type': type ?? 'text/plain' }).end(body ?? 'Not found');
});
await new Promise((resolve) => server.listen(Number(process.argv[2] ?? 8080), '127.0.0.1', resolve));
const origin = `http://127.0.0.1:${server.address().port}`;

const filter = await UpdatingFilter.open(`${origin}/blocklist/index.json`);
function percentAsked(subdomains) {
  const hosts = Array.from({ length: TRIALS }, (_, index) => `${subdomains}company-${index}.club`);
  const asked = hosts.filter((host) => withParents(host).some((name) => filter.mightContain(name)));
  return ((100 * asked.length) / TRIALS).toFixed(2);
}
const text = [...domains].join('\n');
const gzipped = gzipSync(text, { level: 9 }).length;
console.log(`List:   ${count(domains.size)} domains, ${count(text.length)} bytes, ${count(gzipped)} gzipped
Filter: ${count(bytesWritten)} bytes, ${((100 * bytesWritten) / gzipped).toFixed(0)}% of the gzipped list
Asked:  ${percentAsked('')}% of unlisted domains such as company.club would reach the server,
        ${percentAsked('mail.eu.')}% of those such as mail.eu.company.club, for which three names count
Open ${origin}/ (Ctrl-C stops the server). Type a domain to list it, or to take it off the list.`);

for await (const line of createInterface({ input: process.stdin })) {
  const domain = normalise(line.trim());
  if (!domain || suffixes.has(domain)) {
    console.log('That is not a domain, or is a public suffix.');
    continue;
  }
  const wasListed = domains.delete(domain);
  if (!wasListed) domains.add(domain);
  const update = await publish();
  console.log(
    `${wasListed ? 'Took off' : 'Listed'} ${domain}. The update is ${count(update.bytesWritten)} bytes.`,
  );
}
