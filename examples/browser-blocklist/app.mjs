// The page's script. The filter clears most domains at once; only a "maybe" goes to the server.
import { UpdatingFilter } from 'might-contain';
import { normalise, PREFIX_LENGTH, withParents } from './domains.mjs';

const LIST_URL = '/blocklist/index.json';
const SAVED_URL = '/saved-blocklist';
const REFRESH_MILLISECONDS = 3_600_000;

const element = (id) => document.getElementById(id);

async function get(path) {
  const response = await fetch(path);
  if (!response.ok) throw new Error(`the server answered ${response.status}`);
  return response;
}

async function sha256(text) {
  const digest = new Uint8Array(await crypto.subtle.digest('SHA-256', new TextEncoder().encode(text)));
  return Array.from(digest, (byte) => byte.toString(16).padStart(2, '0')).join('');
}

/** Fetches the hashes of all listed domains in the same range, and compares them here. */
async function askServer(domain) {
  const hash = await sha256(domain);
  const prefix = hash.slice(0, PREFIX_LENGTH);
  const range = await (await get(`/range/${prefix}`)).json();
  return { prefix, listed: range.includes(hash) };
}

function showResult(domain, verdict, reason) {
  const row = element('results').insertRow(0);
  for (const text of [domain, verdict, reason]) row.insertCell().textContent = text;
  row.className = verdict.toLowerCase();
  element('history').hidden = false;
}

async function check(filter, address) {
  const domain = normalise(address.trim().split('@').at(-1));
  element('problem').textContent = domain ? '' : 'Enter an address such as name@example.com.';
  if (!domain) return;
  // Each name is one more chance of a false positive. A public suffix such as `club` is excluded, so it is none.
  const maybes = withParents(domain).filter((name) => filter.mightContain(name));
  if (maybes.length === 0) return showResult(domain, 'Allowed', 'Not in the filter. Nothing was sent.');
  try {
    const answers = await Promise.all(maybes.map(askServer));
    const sent = `Sent: ${answers.map(({ prefix }) => prefix).join(', ')}`;
    if (answers.some(({ listed }) => listed))
      showResult(domain, 'Disposable', `Confirmed by the server. ${sent}`);
    else showResult(domain, 'Allowed', `A false positive, cleared by the server. ${sent}`);
  } catch (error) {
    showResult(domain, 'Unknown', `It may be listed, and the check failed: ${error.message}`);
  }
}

const save = async (filter) =>
  (await caches.open('blocklist')).put(SAVED_URL, new Response(filter.toBytes()));

/** The copy of the last visit. Without one that opens, the whole list is downloaded. */
async function openList() {
  try {
    const initial = await (await caches.match(SAVED_URL)).arrayBuffer();
    return await UpdatingFilter.open(LIST_URL, { initial });
  } catch {
    const filter = await UpdatingFilter.open(LIST_URL);
    await save(filter).catch(console.warn);
    return filter;
  }
}

async function update(filter) {
  let outcome;
  try {
    const changed = await filter.refresh();
    if (changed) await save(filter).catch(console.warn);
    outcome = changed ? 'Updated.' : 'Up to date.';
  } catch (error) {
    outcome = `The update failed, so this is the last version. ${error.message}.`;
  }
  const { count, byteLength, bytesRead } = filter.stats();
  const [domains, size, downloaded] = [count, byteLength, bytesRead].map((number) =>
    number.toLocaleString('en-US'),
  );
  element('status').textContent =
    `${outcome} ${domains} domains in ${size} bytes. This visit has downloaded ${downloaded}.`;
}

try {
  const filter = await openList();
  element('form').addEventListener('submit', (event) => {
    event.preventDefault();
    check(filter, element('address').value);
  });
  element('update').addEventListener('click', () => update(filter));
  for (const id of ['check', 'update']) element(id).disabled = false;
  setInterval(() => update(filter), REFRESH_MILLISECONDS);
  await update(filter);
} catch (error) {
  element('status').textContent = `The blocklist did not load: ${error.message}`;
}
