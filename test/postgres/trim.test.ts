import { expect, test } from 'vitest';
import { waitFor } from '../support/servers.mjs';
import { expectToHold, follow, onEachBuild, range, USERS } from './helpers.js';

const KEPT = 100_000;
const TABLE = 'CREATE TABLE users (id int PRIMARY KEY)';

const insert = (from, to) => `INSERT INTO users SELECT generate_series(${from}, ${to})`;
const lengthOfLog = async (db) =>
  Number((await db.sql(`SELECT count(*) FROM ${await db.object('log')}`))[0].count);
const untilTrimmed = (db) => waitFor('the trim', async () => (await lengthOfLog(db)) <= KEPT);

onEachBuild(({ database }) => {
  test('a follower keeps the log bounded, and one that is behind the trim reloads', async () => {
    const db = await database();
    await db.follow(TABLE);
    const [idle, busy] = [await follow(db.pool), await follow(db.poolAs(await db.role('SELECT ON users')))];
    const initial = idle.toBytes();
    await db.sql(insert(1, 10));
    let recent: unknown;
    for (let last = 10; last < 150_000; last += 30_000) {
      recent = busy.toBytes();
      await db.sql(insert(last + 1, last + 30_000));
      await expectToHold(busy, [last + 1, last + 30_000]);
      await untilTrimmed(db);
    }
    expect([await lengthOfLog(db), busy.errors]).toEqual([90_000, []]);
    // What is left would fit in one read, so only the record of the trim can tell these that they lack keys.
    for (const filter of [idle, await follow(db.pool, USERS, { initial })])
      await expectToHold(filter, range(1, 150_010));
    const resumed = await follow(db.pool, USERS, { initial: recent });
    expect(resumed.stats().loads).toBe(0);
    await expectToHold(resumed, range(1, 150_010));
  });

  test('a transaction that stays open neither holds up the trim, nor is lost to it', async () => {
    const db = await database();
    const filter = await db.follow(TABLE);
    const long = await db.session('BEGIN; INSERT INTO users VALUES (0)');
    await db.sql(insert(1, 60_000));
    await expectToHold(filter, [1]);
    await db.sql(insert(60_001, 120_000));
    await expectToHold(filter, [120_000]);
    await untilTrimmed(db);
    await expectToHold(filter, []);
    expect(filter.stats().state).toBe('current');
    const [initial, slept] = [filter.toBytes(), await follow(db.pool)];
    await long.query('COMMIT');
    const early = await follow(db.pool, USERS, { initial });
    expect([...(await early.mightContainMany([0, -1])), early.stats().loads]).toEqual([1, 0, 0]);

    // Its row is now the oldest. A trim takes that alone, which only the record of what was spared can tell `slept`.
    await Promise.all([early.close(), filter.close()]);
    await db.sql(insert(120_001, 160_000));
    await waitFor('the trim', async () => {
      await db.sql(`SELECT ${await db.object('tend')}()`);
      return (await lengthOfLog(db)) === KEPT;
    });
    await expectToHold(slept, [0]);
  });

  test('a huge transaction is not read from the log, and is trimmed in steps', async () => {
    const db = await database();
    await db.follow(TABLE);
    let longest = 0;
    const filter = await follow(async (sql) => {
      const rows = await db.sql(sql);
      longest = Math.max(longest, JSON.stringify(rows).length);
      return rows;
    });
    const feedReads = longest;
    await db.sql(insert(1, 220_000));
    expect([await filter.mightContain(220_000), longest]).toEqual([true, feedReads]);
    await expectToHold(filter, range(1, 220_000));
    await untilTrimmed(db);
  });

  test('a write does not wait for a trim, nor does another trim', async () => {
    const db = await database();
    const filter = await db.follow(TABLE);
    await db.sql(insert(1, KEPT + 1));
    const tend = `SELECT ${await db.object('tend')}() AS trimmed`;
    await db.session(`BEGIN; ${tend}`);
    await db.sql('INSERT INTO users VALUES (0)');
    expect(await db.sql(tend)).toEqual([{ trimmed: false }]);
    await expectToHold(filter, [0, 1]);
  });

  test('a trim that fails is reported', async () => {
    const db = await database();
    await db.follow(TABLE);
    let failing = false;
    const filter = await follow((sql) => db.sql(failing && sql.includes('tend_') ? 'SELECT 1 / 0' : sql));
    failing = true;
    await db.sql(`${insert(1, 4000)}; DELETE FROM users; `.repeat(3));
    await waitFor('the report', () => filter.mightContain(-1).then(() => filter.errors.length > 0));
    expect(filter.errors).toEqual(["Cannot trim the feed's log: division by zero"]);
    await expectToHold(filter, [4000]);
  });
});
