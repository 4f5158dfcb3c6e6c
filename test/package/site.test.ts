// The site, as `npm run site` builds and serves it, in Chromium.
import { type ChildProcess, spawn } from 'node:child_process';
import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { BloomFilter, compareFilters, QuotientFilter, RibbonMap } from 'might-contain';
import { fnv1a, siphash } from 'might-contain/hashers';
import { buildFilterFile } from 'might-contain/node';
import { afterAll, describe, expect, onTestFinished, test } from 'vitest';
import { openPage } from '../support/browser.js';
import { asReleased } from '../support/kinds.js';
import { needInTools, outputOf, root } from '../support/programs.js';
import { freePorts, HOST, killOnExit } from '../support/servers.mjs';
import { temporaryDirectory } from '../support/temporary-directory.js';
import { createProject } from '../support/user-project.js';

const BUILT = join(root, 'tools/site/dist');
const MARKUP = '<img src=x onerror="document.title=1">';

let server: ChildProcess | undefined;
let starting: Promise<string> | undefined;
afterAll(() => server?.kill());

async function startSite() {
  const [port] = await freePorts(1);
  server = spawn(process.execPath, ['tools/site/main.mjs', '--port', `${port}`], {
    cwd: root,
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  killOnExit(server, 'SIGKILL');
  let output = '';
  for await (const chunk of server.stdout.iterator({ destroyOnReturn: false })) {
    output += chunk;
    if (output.includes(`The site is at http://${HOST}:${port}/`)) return `http://${HOST}:${port}`;
  }
  throw new Error(`The site did not start: ${output}`);
}

function siteOrigin(context) {
  needInTools(context, 'vitepress');
  starting ??= startSite();
  return starting;
}

/** A page that must end its test with no error, and no request to another host. */
async function visit(context, path) {
  const origin = await siteOrigin(context);
  const page = await openPage(context);
  const faults = [];
  page.on('pageerror', (error) => faults.push(error.message));
  page.on('console', (message) => message.type() === 'error' && faults.push(message.text()));
  await page.route(
    (url) => url.origin !== origin,
    (route) => faults.push(route.request().url()) && route.abort(),
  );
  onTestFinished(() => expect(faults).toEqual([]));
  await page.goto(origin + path, { waitUntil: 'networkidle' });
  return page;
}

const textOf = (page, role, index = 0) =>
  expect.poll(() => page.locator(`.tool [role=${role}]`).nth(index).innerText(), { timeout: 10_000 });

async function press(page, ...steps) {
  for (const step of steps) await (step.text ? page.keyboard.type(step.text) : page.keyboard.press(step));
}

describe('the site', { timeout: 400_000 }, () => {
  test('has no dead link, and no page loads anything from another host', async (context) => {
    await siteOrigin(context);
    const names = readdirSync(BUILT, { recursive: true }).filter((name) => name.endsWith('.html'));
    const pages = new Map(names.map((name) => [`/${name}`, readFileSync(join(BUILT, name), 'utf8')]));
    const faults = [];
    for (const [from, html] of pages) {
      for (const [, tag, target] of html.matchAll(/<(\w+) [^>]*?\b(?:href|src)="([^"]*)"/g)) {
        const url = new URL(target, `http://site.invalid${from}`);
        const path = decodeURI(url.pathname).replace(/\/$/, '/index.html');
        const isThere = () =>
          existsSync(join(BUILT, path)) &&
          (!url.hash || pages.get(path).includes(` id="${decodeURI(url.hash.slice(1))}"`));
        if (url.host === 'site.invalid' ? !isThere() : tag !== 'a' && url.protocol !== 'data:')
          faults.push(`${from}: ${target}`);
      }
    }
    expect([pages.size > 100, faults]).toEqual([true, []]);
  });

  test('has a page for each export, which search finds', async (context) => {
    const page = await visit(context, '/');
    const { exports } = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'));
    for (const entry of Object.keys(exports).filter((name) => name !== './package.json')) {
      const name = `might-contain${entry.slice(1)}`;
      const index = readFileSync(join(BUILT, 'api', name, 'index.html'), 'utf8').split('<main')[1];
      expect(Object.keys(await import(name)).filter((each) => !index.includes(`>${each}<`))).toEqual([]);
    }
    await press(page, 'Control+k');
    await page.locator('#localsearch-input').fill('compareFilters');
    await page
      .getByRole('link', { name: /Function: compareFilters/ })
      .first()
      .click();
    await expect.poll(() => page.locator('main').innerText()).toMatch(/without allocating any/);
  });

  test('sizes a filter by keyboard, and keeps the request in its URL', async (context) => {
    const page = await visit(context, '/calculator.html');
    await page.getByLabel('Keys', { exact: true }).focus();
    await press(page, 'Control+a', { text: '50M' }, 'Tab', { text: '0.1%' }, 'Tab', 'Space');
    await textOf(page, 'status').toMatch(/Use CuckooFilter: 50,000,000 keys at 0.1%/);
    await press(page, 'Tab', 'Space');
    await textOf(page, 'status').toMatch(/Use QuotientFilter/);
    expect(new URL(page.url()).search).toBe('?keys=50M&rate=0.1%25&delete&grow');
    await page.reload({ waitUntil: 'networkidle' });
    await textOf(page, 'status').toMatch(/Use QuotientFilter: 50,000,000/);

    const rows = (await page.locator('tbody tr').allInnerTexts()).map((row) => row.split('\t'));
    const { byteLength } = new QuotientFilter(50e6, 0.001, { maxCapacity: 400e6 });
    expect(Object.fromEntries(rows.map(([name, , bits]) => [name, bits]))).toEqual({
      ...Object.fromEntries(
        compareFilters(50e6, 0.001).map((row) => [row.className, row.bitsPerKey.toFixed(1)]),
      ),
      QuotientFilter: ((8 * byteLength) / 50e6).toFixed(1),
    });
    expect(await page.locator('.bar').count()).toBe(rows.length);
    await page.context().grantPermissions(['clipboard-read', 'clipboard-write']);
    await page.getByRole('button', { name: 'Copy the code' }).press('Enter');
    await expect
      .poll(() => page.evaluate(() => navigator.clipboard.readText()))
      .toMatch(/new QuotientFilter\(50_000_000, 0.001, {\s+maxCapacity: 400_000_000/);

    for (let visits = 0; visits < 2; visits++) {
      await page.getByLabel('Main Navigation').getByRole('link', { name: 'Calculator' }).click();
      await textOf(page, 'status').toMatch(/Use BloomFilter: 1,000,000/);
      await page.goBack();
      await textOf(page, 'status').toMatch(/Use QuotientFilter: 50,000,000/);
    }
  });

  test('reads a request as people write it', async (context) => {
    const page = await visit(context, '/calculator.html');
    for (const [query, message] of [
      ['keys=1.5 million&rate=1 in 1000&delete=false', /BloomFilter: 1,500,000 keys at 0.1%/],
      ['keys=1 000 000&rate=1e-9', /1,000,000 keys at 1e-9 /],
      ['keys=1&rate=1/50', /1 key at 2%/],
      ['keys=10&rate=99.99%25', /10 keys at 99.99%/],
    ]) {
      await page.goto(new URL(`?${query}`, page.url()).href, { waitUntil: 'networkidle' });
      await textOf(page, 'status').toMatch(message);
    }
    await page.goto(new URL('?keys=300M&delete&grow', page.url()).href, { waitUntil: 'networkidle' });
    expect(await page.locator('.tool pre').innerText()).toContain('maxCapacity: 600_000_000');
  });

  test('gives code that runs, and a plot, for each need', async (context) => {
    const page = await visit(context, '/calculator.html');
    const cwd = createProject();
    for (const [needs, className, plotted] of [
      // The textbook rate at twice the capacity is 15.7%.
      ['', 'BloomFilter', /twice its capacity, BloomFilter errs on 1[56](\.\d)?%/],
      ['&fixed', 'RibbonFilter', /never overfills/],
      ['&delete', 'CuckooFilter', /refuses keys/],
      ['&grow', 'ScalableBloomFilter', /at 4 times on 0\.\d+%/],
      ['&delete&grow', 'QuotientFilter', /at 4 times on 0\.\d+%/],
      ['&forget', 'ExpiringBloomFilter', /twice its capacity/],
    ]) {
      await page.goto(new URL(`?keys=20,000&rate=0.01${needs}`, page.url()).href, {
        waitUntil: 'networkidle',
      });
      await textOf(page, 'status').toContain(`Use ${className}: 20,000 keys`);
      expect(await page.locator('.plot + figcaption').innerText()).toMatch(plotted);
      const code = await page.locator('.tool pre').innerText();
      writeFileSync(
        join(cwd, 'main.js'),
        `${code}\nconsole.log(filter.mightContain('alice'), filter.byteLength);`,
      );
      const [answer, bytes] = (await outputOf(process.execPath, ['main.js'], { cwd })).split(' ');
      expect(answer).toBe('true');
      // The ribbon's code has only two keys.
      if (needs !== '&fixed')
        await textOf(page, 'status').toContain(`${(Number(bytes) / 1024).toFixed(2)} KiB`);
    }
  });

  test('says what is wrong with a request, as text', async (context) => {
    const page = await visit(context, '/calculator.html');
    for (const [query, role, message] of [
      [`keys=${encodeURIComponent(MARKUP)}`, 'alert', /whole number of keys.*<img/],
      ['keys=1.000', 'alert', /whole number/],
      ['rate=5', 'alert', /between 0 and 1/],
      ['keys=100B', 'alert', /2 GiB.*paged file/],
      ['keys=1e30', 'alert', /too large/],
      ['keys=1,500M', 'alert', /whole number/],
      ['rate=1 in 1.000', 'alert', /between 0 and 1/],
      ['forget&delete', 'status', /No kind that forgets/],
      ['keys=2B&grow&delete', 'status', /No kind that does all that/],
    ]) {
      await page.goto(new URL(`?${query}`, page.url()).href, { waitUntil: 'networkidle' });
      await textOf(page, role).toMatch(message);
      expect(await page.locator('.tool img').count()).toBe(0);
    }
  });

  test('shows the bits of a real filter, by keyboard', async (context) => {
    const page = await visit(context, '/playground.html');
    const shown = async (selector) => (await page.locator(`.bits ${selector}`).allInnerTexts()).map(Number);
    const keys = ['alice', 'bob', MARKUP, 'dee', 'eve'];
    await page.getByLabel('A key to add').focus();
    for (const text of keys) await press(page, { text }, 'Enter');
    const filter = new BloomFilter(10, 0.1);
    filter.addAll(keys);
    await expect
      .poll(async () => (await shown('.set')).length)
      .toBe(Math.round(filter.stats().fillRatio * filter.m));
    expect(await page.locator('figcaption').innerText()).toContain(MARKUP);
    expect(await page.locator('.tool img').count()).toBe(0);

    await press(page, 'Tab', 'Tab', { text: 'bob' }, 'Enter');
    await textOf(page, 'status').toMatch(/might be present.*You have added it/);
    expect(await shown('.probed:not(.set)')).toEqual([]);
    await press(page, 'Control+a', { text: 'mallory' }, 'Enter');
    await textOf(page, 'status').toContain(`bit ${(await shown('.probed:not(.set)'))[0]} is not set`);

    await press(page, 'Tab', 'Tab', 'Enter');
    await textOf(page, 'status').toMatch(/so this is a false positive/);
    const [guess] = /guess-\d+/.exec(await page.locator('.tool [role=status]').first().innerText());
    expect([filter.mightContain('mallory'), filter.mightContain(guess)]).toEqual([false, true]);
    await press(page, 'Tab', 'Enter', 'Shift+Tab', 'Enter');
    await textOf(page, 'status').toMatch(/None of 200,000/);

    for (const [capacity, message] of [
      ['1B', /at most 4,096 bits/],
      ['4000', /at most 4,096 bits/],
      ['many', /whole number/],
    ]) {
      await page.getByLabel('Capacity').fill(capacity);
      await textOf(page, 'alert').toMatch(message);
    }
  });

  test('opens a saved filter, and says why it cannot', async (context) => {
    const page = await visit(context, '/playground.html');
    const choose = (data) =>
      page
        .getByLabel('Drop a filter')
        .setInputFiles({ name: MARKUP, mimeType: 'text/plain', buffer: Buffer.from(data) });
    const ask = async (key) => {
      await page.getByLabel('A key to look up').fill(key);
      await press(page, 'Enter');
    };
    const filter = BloomFilter.from([42], 1e-6);
    const bytes = filter.toBytes({ metadata: MARKUP });
    const paged = join(temporaryDirectory(), 'paged');
    await buildFilterFile(paged, [42], { errorRate: 1e-6 });

    for (const [data, problem] of [
      [bytes.with(-5, bytes.at(-5) ^ 1), /<img.*damaged/],
      [bytes.subarray(0, 30), /cut short/],
      ['alice\n', /not a might-contain filter/],
      [RibbonMap.from([['a', 1]]).toBytes(), /is a map/],
      ['{"version":1}', /JSON is not a saved filter/],
      ['MCDS', /state of dedupe/],
      [BloomFilter.from(['a'], 0.01, { hasher: siphash(new Uint8Array(16)) }).toBytes(), /a secret/],
      [`{${' '.repeat(2 ** 24)}}`, /at most 16.00 MiB/],
    ]) {
      await choose(data);
      await textOf(page, 'alert').toMatch(problem);
    }
    await choose(asReleased([0.5, 2n ** 63n, 'ann', Uint8Array.of(0xab)]));
    for (const key of ['0.5', `${2n ** 63n}`, 'Ann', 'AB']) {
      await ask(key);
      await textOf(page, 'status', 1).toContain(`“${key}” might be present`);
    }
    const withFnv = BloomFilter.from([42], 1e-6, { hasher: fnv1a }).toBytes();
    for (const data of [JSON.stringify(filter), asReleased([42]), withFnv, readFileSync(paged)]) {
      await choose(data);
      await textOf(page, 'status', 1).toBe('');
      await ask('42');
      await textOf(page, 'status', 1).toMatch(/might be present/);
      await ask('43');
      await textOf(page, 'status', 1).toMatch(/definitely absent/);
    }
    const dataTransfer = await page.evaluateHandle(
      (values) => {
        const transfer = new DataTransfer();
        transfer.items.add(new File([new Uint8Array(values)], 'dropped'));
        return transfer;
      },
      [...bytes],
    );
    await page.locator('.drop').dispatchEvent('drop', { dataTransfer });
    await expect.poll(() => page.locator('.tool table').innerText()).toMatch(/Kind\tbloom.*Metadata\t"<img/s);
    expect(await page.locator('.tool img').count()).toBe(0);
  });

  test.for(['/', '/calculator.html', '/playground.html'])(
    "%s fits a phone's width",
    async (path, context) => {
      const page = await visit(context, path);
      await page.setViewportSize({ width: 360, height: 700 });
      expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(360);
    },
  );
});
