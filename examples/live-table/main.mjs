// An application looks users up behind a LiveFilter, while rows are written behind its back.
// Run: node examples/live-table/main.mjs. It uses PGlite, or the server of DATABASE_URL, in a table of its own.
import { PGlite } from '@electric-sql/pglite';
import { BloomFilter, guard, LiveFilter } from 'might-contain';
import { installFeed, postgresFeed, removeFeed } from 'might-contain/postgres';
import pg from 'pg';

const USERS = 10_000;
const ROUNDS = 100;
const REQUESTS_A_ROUND = 100;

const url = process.env.DATABASE_URL;
const database = url ? new pg.Pool({ connectionString: url }) : await PGlite.create();
const table = `example_users_${Date.now()}`;
const target = { table, column: 'id' };
const count = (number) => number.toLocaleString('en-US');

let queries = 0;
/** The application's client, which counts the filter's queries as well as the lookups. */
function query(sql, values) {
  queries++;
  return database.query(sql, values);
}

const lookUp = async (id) => (await query(`SELECT name FROM ${table} WHERE id = $1`, [id])).rows[0];

/** What psql, a migration or another service might do. Each gives the id of a row that is new. */
const OTHER_WRITERS = [
  (id) => `INSERT INTO ${table} VALUES (${id}, 'Inserted')`,
  (id) => `UPDATE ${table} SET id = ${id} WHERE id = (SELECT max(id) FROM ${table} WHERE id <= ${USERS})`,
];

async function serve() {
  await database.query(`INSERT INTO ${table} SELECT n, 'User ' || n FROM generate_series(1, ${USERS}) n`);
  await installFeed(database, target);
  const users = await LiveFilter.open(postgresFeed(query, target));
  const findUser = guard(users, lookUp);
  const filledAtStart = BloomFilter.from(Array.from({ length: USERS }, (_, index) => `${index + 1}`));

  let [wrong, wrongWithoutFeed] = [0, 0];
  queries = 0;
  for (let round = 0; round < ROUNDS; round++) {
    const written = 1_000_000 + round;
    await database.query(OTHER_WRITERS[round % 2](written));
    // Ids come from a URL, as text. One in ten exists.
    const existing = [
      written,
      ...Array.from({ length: REQUESTS_A_ROUND / 10 - 1 }, (_, n) => 10 * round + n + 1),
    ].map(String);
    const missing = Array.from(
      { length: 0.9 * REQUESTS_A_ROUND },
      (_, n) => `${2_000_000 + 100 * round + n}`,
    );
    const found = await Promise.all([...existing, ...missing].map((id) => findUser(id)));
    wrong += existing.filter((_, index) => !found[index]).length;
    wrongWithoutFeed += existing.filter((id) => !filledAtStart.mightContain(id)).length;
  }
  await users.close();

  const requests = ROUNDS * REQUESTS_A_ROUND;
  console.log(
    `${count(requests)} requests on ${url ? 'PostgreSQL' : 'PGlite'}, with ${ROUNDS} rows written behind the application's back`,
  );
  console.log(
    `Wrong 404s: ${wrong}. A filter that was filled at start-up would have given ${wrongWithoutFeed}`,
  );
  console.log(
    `Queries saved: ${count(requests - queries)}. Of the ${count(queries)} made, ${users.stats().reads} read the feed`,
  );
}

await database.query(`CREATE TABLE ${table} (id bigint PRIMARY KEY, name text)`);
try {
  await serve();
} finally {
  await removeFeed(database, target);
  await database.query(`DROP TABLE ${table}`);
  await (url ? database.end() : database.close());
}
