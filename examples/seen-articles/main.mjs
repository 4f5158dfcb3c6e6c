// Serves each of 100,000 readers until their history is full, and checks the feed against an exact record.
import { mkdtemp, rm, stat } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { ERROR_RATE, Feed, HISTORY } from './feed.mjs';

const READERS = 100_000;
const VISITS = 4;
const NEW_ARTICLES_A_VISIT = 10;
const ARTICLES = 200;

const count = (number) => number.toLocaleString('en-US');
const articles = Array.from({ length: ARTICLES }, (_, index) => `article-${index}`);
const numberOf = new Map(articles.map((article, index) => [article, index]));

const directory = await mkdtemp(join(tmpdir(), 'might-contain-feed-'));
const path = join(directory, 'histories.bin');
const feed = new Feed(path, READERS);
try {
  const timesShown = new Uint8Array(READERS * ARTICLES);
  let shown = 0;
  let repeats = 0;
  for (let visit = 1; visit <= VISITS; visit++) {
    // Newest first: a few articles have come out since the last visit, and the rest were ranked before.
    const ranked = articles.slice((VISITS - visit) * NEW_ARTICLES_A_VISIT);
    for (let reader = 0; reader < READERS; reader++) {
      for (const article of feed.nextPage(reader, ranked, HISTORY / VISITS)) {
        shown++;
        if (timesShown[reader * ARTICLES + numberOf.get(article)]++ > 0) repeats++;
      }
    }
  }

  let hidden = 0;
  for (let reader = 0; reader < READERS; reader++) hidden += feed.history(reader).mightContain('tomorrow');

  const { size } = await stat(path);
  const idBytes = (HISTORY * articles.join('').length) / ARTICLES;
  console.log(`Shown:   ${count(shown)} articles to ${count(READERS)} readers
Repeats: ${repeats}
Hidden:  a new article would be kept from ${((100 * hidden) / READERS).toFixed(2)}% of readers, target ${100 * ERROR_RATE}%
Stored:  ${size / READERS} bytes a reader, ${count(size)} in all; the ids would take ${count(Math.round(idBytes))} a reader`);
} finally {
  feed.close();
  await rm(directory, { recursive: true });
}
