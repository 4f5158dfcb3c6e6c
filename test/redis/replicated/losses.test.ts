import { setTimeout as sleep } from 'node:timers/promises';
import { ReplicatedFilter } from 'might-contain/redis';
import { describe, expect, onTestFinished, test } from 'vitest';
import { follow, redisIsMissing, startServer, waitFor } from '../../support/redis-servers.mjs';
import { during, gate, members, standaloneClients } from '../helpers.js';
import {
  changeState,
  checkpoint,
  create,
  cutOff,
  denied,
  freshName,
  link,
  open,
  reaches,
  reported,
  storedState,
} from './helpers.js';

const skip = redisIsMissing();

describe.skipIf(skip)('a key that is put back as it was', () => {
  const server = during(startServer);

  test('is marked lost for everyone by a process that saw more, until a rebuild', async () => {
    const name = freshName();
    const witness = await create(server.admin, name);
    const rollBack = await checkpoint(server.admin, name);
    await witness.add('alice');
    await rollBack();
    await reaches(witness, 'lost');
    const newcomer = await open(server.admin, name);
    expect(newcomer.stats().state).toBe('lost');
    expect(newcomer.mightContain('alice')).toBe(true);
    await waitFor('a report', () => reported.get(witness).length);
    expect(reported.get(witness)).toMatchObject([{ code: 'ERR_FILTER_LOST', message: /rollback/ }]);
    await newcomer.rebuild(() => ['alice']);
    expect(await denied(witness, ['alice', 'bob'])).toEqual(['bob']);
  });

  test('is noticed when others have written past the place', async () => {
    const name = freshName();
    const line = link(server.admin);
    const witness = await create(line.send, name);
    const rollBack = await checkpoint(server.admin, name);
    await witness.add('alice');
    await cutOff(line);
    await rollBack();
    const newcomer = await open(server.admin, name);
    for (const key of members(3)) await newcomer.add(key);
    line.mend();
    await reaches(newcomer, 'lost');
  });

  test('is marked again if the mark is rolled back', async () => {
    const name = freshName();
    const witness = await create(server.admin, name);
    const rollBack = await checkpoint(server.admin, name);
    await witness.add('alice');
    for (const _ of [1, 2]) {
      await rollBack();
      await waitFor('the mark', async () => (await storedState(server.admin, name)).lost);
    }
  });

  test('is repaired by a process with a source, which also keeps what its own copy has', async () => {
    const name = freshName();
    const rows = ['alice'];
    const filter = await create(server.admin, name, { source: () => rows });
    const rollBack = await checkpoint(server.admin, name);
    await filter.add('never stored');
    rows.push('bob');
    await rollBack();
    await waitFor('the repair', async () => (await denied(filter, ['bob'])).length === 0);
    expect(await denied(await open(server.admin, name), [...rows, 'never stored'])).toEqual([]);
  });

  test('is not repaired again for a late witness', async () => {
    const name = freshName();
    const line = link(server.admin);
    // The add below then parts what the witness saw from the rebuild by more than any delay of its call.
    const late = await create(line.send, name, { maxLag: 1000 });
    const rollBack = await checkpoint(server.admin, name);
    await late.add('alice');
    await cutOff(line);
    await rollBack();
    const other = await open(server.admin, name);
    await other.add('bob');
    await other.rebuild(() => ['alice', 'bob']);
    line.mend();
    expect(await denied(late, ['alice', 'bob', 'carol'])).toEqual(['carol']);
  });

  test('calls off a rebuild that began before the lost adds', async () => {
    const name = freshName();
    const filter = await create(server.admin, name);
    const reading = gate();
    const rebuilt = filter.rebuild(() => reading.pass().then(() => []));
    await reading.reached;
    const rollBack = await checkpoint(server.admin, name);
    await filter.add('alice');
    await rollBack();
    await reaches(filter, 'lost');
    reading.open();
    await expect(rebuilt).rejects.toThrow('called off');
    expect((await storedState(server.admin, name)).lost).toBe('rollback');
  });

  test('is tried again after a source that failed', async () => {
    const name = freshName();
    let reads = 0;
    const source = () => (++reads === 2 ? Promise.reject(new Error('no database')) : ['alice']);
    const filter = await create(server.admin, name, { source });
    const rollBack = await checkpoint(server.admin, name);
    await filter.add('alice');
    await rollBack();
    await waitFor('the second try', () => reads === 3);
    expect(await denied(filter, ['alice', 'bob'])).toEqual(['bob']);
    expect(reported.get(filter).map(String)).toContain('Error: no database');
  });
});

describe.skipIf(skip)('a key that is deleted or damaged', () => {
  const server = during(startServer);

  test('rejects adds and says "maybe", until a rebuild', async () => {
    const name = freshName();
    const filter = await create(server.admin, name);
    await ReplicatedFilter.destroy(server.admin, name);
    await expect(filter.add('rejected')).rejects.toMatchObject({ code: 'ERR_FILTER_LOST' });
    expect(filter.mightContain('bob')).toBe(true);
    expect(filter.stats().state).toBe('lost');
    expect(await server.admin.exists(`${name}:replicated`)).toBe(0);
    await filter.rebuild(() => ['alice']);
    expect(await denied(filter, ['alice', 'bob'])).toEqual(['bob']);
  });

  test.each(['after', 'before'])(
    'is whole after a rebuild that overtakes a slow read, %s that is noticed',
    async (order) => {
      const name = freshName();
      const line = link(server.admin);
      const filter = await create(line.send, name);
      const slow = gate();
      line.before = ({ step }) => step === 'sync' && slow.pass().then(() => sleep(200));
      await slow.reached;
      slow.open();
      await ReplicatedFilter.destroy(server.admin, name);
      if (order === 'after')
        await expect(filter.add('rejected')).rejects.toMatchObject({ code: 'ERR_FILTER_LOST' });
      await filter.rebuild(() => ['alice']);
      line.mend();
      expect((await storedState(server.admin, name)).lost).toBeUndefined();
      expect(await denied(filter, ['alice', 'bob'])).toEqual(['bob']);
    },
  );

  test('is made again by a process with a source', async () => {
    const name = freshName();
    await create(server.admin, name, { source: () => ['alice'] });
    const other = await open(server.admin, name);
    await ReplicatedFilter.destroy(server.admin, name);
    await waitFor('the repair', async () => (await storedState(server.admin, name))?.builtAt);
    await other.add('carol');
    expect(await denied(other, ['alice', 'bob', 'carol'])).toEqual(['bob']);
  });

  test('is marked lost if someone makes it again empty', async () => {
    const name = freshName();
    await (await create(server.admin, name)).add('alice');
    await ReplicatedFilter.destroy(server.admin, name);
    await reaches(await create(server.admin, name), 'lost');
  });

  test('takes no hashes from a process that has other settings', async () => {
    const name = freshName();
    const old = await create(server.admin, name);
    await ReplicatedFilter.destroy(server.admin, name);
    await create(server.admin, name, { seed: 5 });
    await expect(old.add('alice')).rejects.toThrow('made anew with other settings');
    const { head, lost } = await storedState(server.admin, name);
    expect({ head, lost }).toEqual({ head: 1, lost: 'missing' });
    expect((await server.admin.hget(`${name}:replicated`, 'e:1')).slice(12)).toBe('00000000');
  });

  test('is marked lost once by a process that has other settings, and can then be repaired', async () => {
    const name = freshName();
    const line = link(server.admin);
    const source = () => ['alice'];
    const old = await create(line.send, name, { source, maxLag: 500 });
    await old.add('alice');
    await cutOff(line);
    await ReplicatedFilter.destroy(server.admin, name);
    const empty = await create(server.admin, name);
    line.mend();
    await reaches(empty, 'lost');
    await create(server.admin, name, { source });
    await expect(old.add('bob')).rejects.toThrow('made anew');
    expect(await denied(empty, ['alice', 'bob'])).toEqual(['bob']);
  });

  test('is built by the first process with a source, if it was made again without one', async () => {
    const name = freshName();
    const empty = await create(server.admin, name);
    let reads = 0;
    const source = () => [`read ${++reads}`];
    await create(server.admin, name, { source });
    await open(server.admin, name, { source });
    await empty.add('bob');
    expect(await denied(empty, ['read 1', 'read 2', 'bob'])).toEqual(['read 2']);
  });

  test('ends the lease of a process that finds other settings', async () => {
    const name = freshName();
    const old = await create(server.admin, name, { maxLag: 60_000 });
    await ReplicatedFilter.destroy(server.admin, name);
    await (await create(server.admin, name)).add('alice');
    await expect(old.add('bob')).rejects.toThrow('made anew');
    expect(old.mightContain('alice')).toBe(true);
    expect(old.stats().state).toBe('lost');
  });

  const flip = (text) => text.slice(0, 24) + (text[24] === 'A' ? 'B' : 'A') + text.slice(25);
  test.each([
    ['a changed chunk', 't:', flip],
    ['a missing chunk', 't:', undefined],
    ['a changed entry', 'e:2', flip],
    ['a missing entry', 'e:2', undefined],
  ])('is lost with %s, and repaired from a source', async (_, prefix, change) => {
    const name = freshName();
    const key = `${name}:replicated`;
    const first = await create(server.admin, name, { source: () => ['alice'] });
    await first.add('bob');
    await first.close();
    const field = (await server.admin.hkeys(key)).find((each) => each.startsWith(prefix));
    if (change) await server.admin.hset(key, field, change(await server.admin.hget(key, field)));
    else await server.admin.hdel(key, field);
    const reader = await open(server.admin, name);
    expect(reader.stats().state).toBe('lost');
    expect(reader.mightContainMany(['alice', 'bob'])).toEqual(Uint8Array.of(1, 1));
    await open(server.admin, name, { source: () => ['alice', 'bob'] });
    expect(await denied(reader, ['alice', 'bob', 'carol'])).toEqual(['carol']);
  });

  test("leaves someone else's hash alone", async () => {
    const name = freshName();
    await server.admin.hset(`${name}:replicated`, 'owner', 'someone');
    await expect(create(server.admin, name)).rejects.toMatchObject({ code: 'ERR_FILTER_CORRUPT' });
    expect(await server.admin.hgetall(`${name}:replicated`)).toEqual({ owner: 'someone' });
  });
});

describe.skipIf(skip)('a server', () => {
  async function ownServer(settings = {}) {
    const server = await startServer({ 'repl-diskless-sync-delay': 0, ...settings });
    onTestFinished(() => server.stop());
    return server;
  }

  async function restart(server) {
    await server.kill();
    await server.start();
  }

  test('that restarts from an old snapshot is distrusted, even by a process that saw nothing', async () => {
    const server = await ownServer();
    const first = await create(server.admin, 'users', { source: () => ['alice'] });
    await server.admin.save();
    await first.add('bob');
    await first.close();
    await restart(server);
    const newcomer = await open(server.admin, 'users');
    expect(newcomer.mightContain('bob')).toBe(true);
    expect((await storedState(server.admin, 'users')).lost).toBe('failover');
    await create(server.admin, 'users', { source: () => ['alice', 'bob'] });
    expect(await denied(newcomer, ['alice', 'bob', 'carol'])).toEqual(['carol']);
  });

  test('that restarts whole is trusted with trustFailover, and not once a process saw more', async () => {
    const server = await ownServer();
    const filter = await create(standaloneClients.ioredis(server), 'users', { trustFailover: true });
    await filter.add('alice');
    await server.admin.save();
    await restart(server);
    await waitFor('the new era', async () => (await storedState(server.admin, 'users')).previousEra);
    await changeState(server.admin, 'users', { settledAt: 0 });
    await filter.add('bob');
    expect(await denied(filter, ['alice', 'bob', 'carol'])).toEqual(['carol']);
    await restart(server);
    await reaches(filter, 'lost');
  });

  test('that gets its first replica has lost nothing, and as a replica gives no lease', async () => {
    const [server, other] = await Promise.all([ownServer(), ownServer()]);
    const filter = await create(server.admin, 'users', { trustFailover: false });
    const ledger = await server.admin.hget('users:replicated', 'ledger');
    await follow(other, server);
    await waitFor('the replica', () => other.admin.exists('users:replicated').catch(() => false));
    await filter.add('alice');
    expect(await server.admin.hget('users:replicated', 'ledger')).not.toBe(ledger);
    expect(await denied(filter, ['alice', 'bob'])).toEqual(['bob']);
    await expect(open(other.admin, 'users')).rejects.toThrow('connected to a replica');

    await other.admin.replicaof('NO', 'ONE');
    await server.admin.replicaof(other.host, other.port);
    await expect(filter.add('carol')).rejects.toThrow(/to a replica|LOADING/);
    await reaches(filter, 'behind');
  });

  test('that is short of min-replicas-to-write gives no lease', async () => {
    const server = await ownServer();
    const filter = await create(server.admin, 'users');
    await server.admin.config('SET', 'min-replicas-to-write', 1);
    await waitFor('a report', () => reported.get(filter).length);
    expect(String(reported.get(filter))).toContain('NOREPLICAS');
    await reaches(filter, 'behind');
  });

  test('that is full rejects adds and still gives leases, and gets those keys later', async () => {
    const server = await ownServer();
    // With room for every kept key, since an overfull filter denies nothing.
    const filter = await create(server.admin, 'users', { capacity: 101_000 });
    await server.admin.config('SET', 'maxmemory', 1);
    await expect(filter.add('alice')).rejects.toThrow('OOM');
    await expect(filter.addAll(members(100_000))).rejects.toThrow('OOM');
    const other = await open(server.admin, 'users');
    expect(await denied(other, ['alice'])).toEqual(['alice']);
    expect(reported.get(filter)).toHaveLength(1);
    await server.admin.config('SET', 'maxmemory', 0);
    await waitFor('the kept keys', async () => (await denied(other, ['alice', members(1)[0]])).length === 0);
  });

  test('that is full rejects an addAll that began while a write was out', async () => {
    const server = await ownServer();
    let onRefusal: (() => void) | undefined;
    const send = ([name, ...values]) =>
      server.admin.call(name, ...values).catch((error) => {
        if (/OOM/.test(error.message)) onRefusal?.();
        throw error;
      });
    const filter = await create(send, 'users');
    await server.admin.config('SET', 'maxmemory', 1);
    // The kept keys leave no room in the queue, and reads go on succeeding between the writes.
    await Promise.allSettled(members(200_000).map((key) => filter.add(key)));
    const adding = new Promise((resolve) => {
      onRefusal = () => {
        onRefusal = undefined;
        resolve(filter.addAll(['bob']));
      };
    });
    await expect(adding).rejects.toThrow('OOM');
  });

  test('that is full still takes the mark of a rollback', async () => {
    const server = await ownServer();
    const line = link(server.admin);
    const witness = await create(line.send, 'users');
    const rollBack = await checkpoint(server.admin, 'users');
    await witness.add('alice');
    await cutOff(line);
    await rollBack();
    const other = await open(server.admin, 'users');
    await server.admin.config('SET', 'maxmemory', 1);
    line.mend();
    await reaches(other, 'lost');
  });

  test('that forbids INFO needs trustFailover, and the documented commands are enough', async () => {
    const server = await ownServer();
    const commands = ['eval', 'evalsha', 'time', 'exists', 'hget', 'hmget', 'hset', 'hdel', 'unlink'];
    await server.admin.acl(
      'SETUSER',
      'app',
      'on',
      'nopass',
      '~users:replicated',
      ...commands.map((name) => `+${name}`),
    );
    const client = standaloneClients.ioredis(server, {
      username: 'app',
      password: 'any',
      enableReadyCheck: false,
    });
    const source = () => ['alice'];
    await expect(create(client, 'users', { source })).rejects.toThrow('trustFailover: true');
    const filter = await create(client, 'users', { source, trustFailover: true });
    await filter.add('bob');
    expect(await denied(filter, ['alice', 'bob', 'carol'])).toEqual(['carol']);
  });
});
