// The crawl itself. The filter decides who queues a URL; a Redis list hands queued URLs to whoever is free.
import { setTimeout as sleep } from 'node:timers/promises';

const FRONTIER = 'crawl:frontier';
/** The number of URLs that are queued or being fetched. At zero, the crawl is over. */
const UNFINISHED = 'crawl:unfinished';

/** Queues the URLs that no worker has met before. Checking and adding are one step, so two cannot both win. */
export async function enqueue(client, seen, urls) {
  const isNew = await seen.addMany(urls);
  const claimed = urls.filter((_, index) => isNew[index]);
  if (claimed.length === 0) return;
  await client.incrby(UNFINISHED, claimed.length);
  await client.rpush(FRONTIER, claimed);
}

async function linksOn(url) {
  const response = await fetch(url);
  if (!response.ok) throw new Error(`${url} answered ${response.status}`);
  const html = await response.text();
  return Array.from(html.matchAll(/href="([^"]+)"/g), ([, link]) => new URL(link, url).href);
}

/** Fetches queued pages until there are no more, and returns how many. */
export async function crawl(client, seen) {
  let fetched = 0;
  while (Number(await client.get(UNFINISHED)) > 0) {
    const urls = await client.lpop(FRONTIER, 16);
    if (!urls) {
      await sleep(10);
      continue;
    }
    await enqueue(client, seen, (await Promise.all(urls.map(linksOn))).flat());
    await client.decrby(UNFINISHED, urls.length);
    fetched += urls.length;
  }
  return fetched;
}
