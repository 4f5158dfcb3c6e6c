// A LiveFilter in front of a PostgreSQL table, on a server of its own.
// Usage: node bench/postgres.mjs [lookups] [reads] [writes] [opening]
import { fileURLToPath } from 'node:url';
import DataLoader from 'dataloader';
import { guard, LiveFilter } from 'might-contain';
import { installFeed, postgresFeed } from 'might-contain/postgres';
import pg from 'pg';
import { startPostgres } from '../test/support/postgres-servers.mjs';
import { startProcess } from './support/isolate.mjs';
import { race } from './support/race.mjs';
import { count, figure, printRaces, printTable } from './support/report.mjs';

const ROWS = 1_000_000;
const PASS_MILLISECONDS = 300;

const targetOf = (table) => ({ table, column: 'id' });

/** Gives the nanoseconds for each call, while `callers` call `work` over and over. */
function timerOf(work, callers = 1) {
  return async () => {
    let calls = 0;
    const start = performance.now();
    const caller = async () => {
      while (performance.now() - start < PASS_MILLISECONDS)
        for (let burst = 0; burst < 4; burst++, calls++) await work();
    };
    await Promise.all(Array.from({ length: callers }, caller));
    return ((performance.now() - start) * 1e6) / calls;
  };
}

/** The table has the even ids. */
const randomId = (misses) => `${2 * Math.ceil(ROWS * Math.random()) + Number(Math.random() < misses)}`;

const lookupOf = (pool) => async (id) =>
  (await pool.query('SELECT name FROM users WHERE id = $1', [id])).rows[0];

const CONTENDERS = {
  async lookups(pool, { maxLag, batched }) {
    const filter =
      maxLag !== undefined && (await LiveFilter.open(postgresFeed(pool, targetOf('users')), { maxLag }));
    let find = filter ? guard(filter, lookupOf(pool)) : lookupOf(pool);
    if (batched) {
      const lookUpMany = async (ids) => {
        const { rows } = await pool.query('SELECT id, name FROM users WHERE id = ANY($1)', [ids]);
        const byId = new Map(rows.map((row) => [row.id, row]));
        return ids.map((id) => byId.get(id));
      };
      const loader = new DataLoader(lookUpMany, { cache: false });
      const load = (id) => loader.load(id);
      find = filter ? guard(filter, load) : load;
    }
    const timer = (misses, callers) => timerOf(() => find(randomId(misses)), callers);
    return {
      timers: {
        '10% misses': timer(0.1, 64),
        '90% misses': timer(0.9, 64),
        '90% misses, one caller': timer(0.9, 1),
      },
    };
  },

  async reads(pool, { stale }) {
    const feed = postgresFeed(pool, targetOf('users'));
    const before = await feed.position();
    await pool.query('SELECT pg_current_xact_id()');
    // From a position that some transaction has ended since, as on a server with other tables.
    const position = stale ? before : await feed.position();
    return { timers: { read: timerOf(() => feed.changes(position)) } };
  },

  lookup: (pool) => ({ timers: { read: timerOf(() => lookupOf(pool)(randomId(0.9))) } }),

  async writes(pool, { table }) {
    await pool.query(`CREATE TABLE ${table} (id bigserial PRIMARY KEY, name text)`);
    if (table === 'followed') await installFeed(pool, targetOf(table));
    const timed = (rows, sql) => async () => {
      const start = performance.now();
      await pool.query(sql);
      return ((performance.now() - start) * 1e6) / rows;
    };
    const timers = {
      'A single insert': timerOf(() => pool.query(`INSERT INTO ${table} (name) VALUES ($1)`, ['Ada'])),
      'One insert of 100,000 rows': timed(
        1e5,
        `INSERT INTO ${table} (name) SELECT 'Ada' FROM generate_series(1, 100000)`,
      ),
      'One update of 100,000 rows that keeps their keys': timed(
        1e5,
        `UPDATE ${table} SET name = 'Grace' WHERE id <= 100000`,
      ),
    };
    return { timers };
  },

  async opening(pool, { table }) {
    await pool.query('SELECT');
    const [start, before] = [performance.now(), process.memoryUsage.rss()];
    const filter = await LiveFilter.open(postgresFeed(pool, targetOf(table)));
    const seconds = (performance.now() - start) / 1000;
    return {
      facts: { seconds, peak: 1024 * process.resourceUsage().maxRSS - before, ...filter.stats() },
      timers: {},
    };
  },
};

export const prepare = ({ url, contender, ...task }) =>
  CONTENDERS[contender](new pg.Pool({ connectionString: url }), task);

async function fill(server, table, rows, type = 'bigint', key = '2 * n') {
  await server.query(`CREATE TABLE ${table} AS SELECT (${key})::${type} AS id, 'User ' || n AS name FROM generate_series(1, ${rows}) n;
    ALTER TABLE ${table} ADD PRIMARY KEY (id)`);
  await server.query(`VACUUM ANALYZE ${table}`);
  await installFeed((sql) => server.query(sql), targetOf(table));
}

const SUITES = {
  async lookups(task) {
    const ways = {
      'Guarded, maxLag 0': { maxLag: 0 },
      'Guarded, maxLag 100': { maxLag: 100 },
      Batched: { batched: true },
      'Guarded and batched, maxLag 100': { maxLag: 100, batched: true },
    };
    const rows = Object.entries(ways).flatMap(([way, settings]) =>
      ['10% misses', '90% misses', '90% misses, one caller'].map((timer) => ({
        name: `${way}: ${timer}`,
        timer,
        subject: task('lookups', settings),
        baseline: task('lookups'),
      })),
    );
    printRaces(
      'Lookups by 64 callers, beside the indexed lookup',
      await race(import.meta.url, rows, { rounds: 7 }),
      { as: 'speed' },
    );
  },

  async reads(task) {
    const rows = [false, true].map((stale) => ({
      name: stale ? 'Other tables are written' : 'The server is idle',
      timer: 'read',
      subject: task('reads', { stale }),
      baseline: task('lookup'),
    }));
    printRaces(
      'A read of an idle feed, beside an indexed lookup',
      await race(import.meta.url, rows, { rounds: 7 }),
    );
  },

  async writes(task) {
    const rows = [
      'A single insert',
      'One insert of 100,000 rows',
      'One update of 100,000 rows that keeps their keys',
    ].map((timer) => ({
      name: timer,
      timer,
      subject: task('writes', { table: 'followed' }),
      baseline: task('writes', { table: 'plain' }),
    }));
    printRaces('Writes, beside a table with no feed', await race(import.meta.url, rows, { rounds: 7 }));
  },

  async opening(task, server) {
    await fill(server, 'uuids', ROWS, 'uuid', 'md5(n::text)');
    await fill(server, 'large', 10 * ROWS);
    const results = [];
    for (const [table, rows] of [
      ['users', ROWS],
      ['uuids', ROWS],
      ['large', 10 * ROWS],
    ]) {
      const { facts, stop } = await startProcess(import.meta.url, task('opening', { table }));
      results.push({ table, rows, ...facts });
      await stop();
    }
    printTable('Opening', results, {
      Table: ({ table, rows }) => `${table}, ${count(rows)} rows`,
      'Rows a second': ({ rows, seconds }) => count(rows / seconds),
      'Filter, MB': ({ byteLength }) => figure(byteLength / 1e6),
      'Growth of the process, MB': ({ peak }) => figure(peak / 1e6),
    });
  },
};

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  const names = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(SUITES);
  if (!names.every((name) => name in SUITES))
    throw new Error(`The suites are ${Object.keys(SUITES).join(', ')}`);
  const server = await startPostgres({ shared_buffers: '512MB' });
  try {
    console.log((await server.query('SELECT version()'))[0].version);
    await fill(server, 'users', ROWS);
    const task = (contender, settings) => ({ url: server.url(), contender, ...settings });
    for (const name of names) await SUITES[name](task, server);
  } finally {
    await server.stop();
  }
}
