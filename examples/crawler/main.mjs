// Four processes crawl a generated site through a three-master Redis Cluster, all on loopback.
// Needs redis-server on PATH. Run: node examples/crawler/main.mjs
import { execFile } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { Cluster } from 'ioredis';
import { RedisBloomFilter } from 'might-contain/redis';
import { startCluster } from '../../test/support/redis-servers.mjs';
import { enqueue } from './crawl.mjs';
import { startSite } from './site.mjs';

const PAGES = 3000;
const WORKERS = 4;

const cluster = await startCluster();
const site = await startSite(PAGES);
const client = new Cluster([cluster.url]);
const stopWorkers = new AbortController();

async function runWorker() {
  const args = [fileURLToPath(new URL('worker.mjs', import.meta.url)), cluster.url];
  const { stdout } = await promisify(execFile)(process.execPath, args, { signal: stopWorkers.signal });
  return Number(stdout);
}

try {
  const seen = await RedisBloomFilter.create(client, 'crawl:seen', { capacity: 1_000_000, errorRate: 0.001 });
  await enqueue(client, seen, [site.home]);
  const byWorker = await Promise.all(Array.from({ length: WORKERS }, runWorker));

  const pagesWhere = (condition) => site.fetches.filter(condition).length;
  console.log(
    `Filter: ${seen.byteLength} bytes in ${seen.shards} shards, holding about ${(await seen.stats()).count} URLs`,
  );
  console.log(`Pages fetched by each worker: ${byWorker.join(', ')}`);
  console.log(`Fetched once: ${pagesWhere((count) => count === 1)} of ${PAGES}`);
  console.log(`Fetched twice or more: ${pagesWhere((count) => count > 1)}`);
  console.log(`Skipped as false positives: ${pagesWhere((count) => count === 0)}`);
} finally {
  stopWorkers.abort();
  client.disconnect();
  site.stop();
  await cluster.stop();
}
