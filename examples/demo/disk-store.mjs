// A read-only key-value store in one file. Keys are hashed into buckets, and each lookup reads one from disk.
import { open, writeFile } from 'node:fs/promises';

const BUCKETS = 8192;

function bucketOf(key) {
  let hash = 0;
  for (let at = 0; at < key.length; at++) hash = (Math.imul(hash, 31) + key.charCodeAt(at)) >>> 0;
  return hash % BUCKETS;
}

/** Writes `[key, value]` entries to `path`, and opens the file for lookups. */
export async function createDiskStore(path, entries) {
  const buckets = Array.from({ length: BUCKETS }, () => []);
  for (const entry of entries) buckets[bucketOf(entry[0])].push(entry);
  const pages = buckets.map((bucket) => Buffer.from(JSON.stringify(bucket)));
  const starts = [0];
  for (const page of pages) starts.push(starts.at(-1) + page.length);
  await writeFile(path, Buffer.concat(pages));

  const file = await open(path);
  const store = {
    reads: 0,
    async get(key) {
      const bucket = bucketOf(key);
      const page = Buffer.allocUnsafe(starts[bucket + 1] - starts[bucket]);
      await file.read(page, 0, page.length, starts[bucket]);
      store.reads++;
      return JSON.parse(page.toString()).find((entry) => entry[0] === key)?.[1];
    },
    close: () => file.close(),
  };
  return store;
}
