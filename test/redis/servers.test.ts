// The rule that all four classes share: after a restart or a failover, none says "absent" until it is mended.
import { once } from 'node:events';
import { connect } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import {
  RedisBloomFilter,
  RedisExpiringFilter,
  RedisFilterGroup,
  ReplicatedFilter,
} from 'might-contain/redis';
import { describe, expect, onTestFinished, test } from 'vitest';
import { keySlot, routeKey } from '../../src/redis/key-names.js';
import { Company, GATE } from '../../src/redis/servers/server.js';
import {
  follow,
  redisIsMissing,
  startCluster,
  startNode,
  startServer,
  waitFor,
} from '../support/redis-servers.mjs';
import { clusterClients, forThisTest, gate, ledgerOf, members, standaloneClients } from './helpers.js';

const SIZE = { capacity: 100_000, errorRate: 1e-6 };
const [EARLY, LATE] = [members(50, 'early'), members(50, 'late')];
const QUIET = { onError() {} };

const CLASSES = [
  { Class: RedisBloomFilter },
  { Class: RedisExpiringFilter, stored: { ttl: 3_600_000 } },
  { Class: RedisFilterGroup },
  { Class: ReplicatedFilter, stored: { maxLag: 50 }, own: QUIET },
];

const start = (settings?) => forThisTest(startServer(settings));
const sendTo = (server) => (command) => server.admin.call(...command);
const restart = (server) => server.kill().then(() => server.start());

async function startPair(settings?) {
  const [primary, replica] = await Promise.all([start(settings), start(settings)]);
  await follow(replica, primary);
  return { primary, replica };
}

/** What a primary does an hour after its last replica has left. It takes a new id with that. */
async function freeBacklog({ admin }) {
  await admin.config('SET', 'repl-backlog-ttl', 1);
  await waitFor('the end of the backlog', async () => /repl_backlog_active:0/.test(await admin.info()));
}

/** The keys that a filter calls absent. An error denies none. */
async function deniedOf(filter, keys) {
  const answers = await Promise.allSettled(keys.map(async (key) => filter.mightContain(key)));
  return keys.filter((_, index) => answers[index].value === false);
}

async function expectToDoubt(filter) {
  expect(await deniedOf(filter, [...LATE, ...members(50, 'never')])).toEqual([]);
}

/** Waits for a lease, where one is needed. */
async function expectToDenyOnly(filter, absent, present) {
  await waitFor('an absent key', async () => (await deniedOf(filter, absent)).length === absent.length);
  expect(await deniedOf(filter, present)).toEqual([]);
}

/** Moves the slots that hold keys: atomically on Valkey 9 and Redis 8.4, and key by key on earlier servers. */
async function moveSlots(from, to, nodes, pattern = '*') {
  const id = await to.admin.cluster('MYID');
  const help = (await to.admin.cluster('HELP')).join('\n');
  const keys = await from.admin.keys(pattern);
  const slots = new Set(await Promise.all(keys.map((key) => from.admin.cluster('KEYSLOT', key))));
  const ranges = [...slots].flatMap((slot) => [slot, slot]);
  if (/^MIGRATESLOTS/m.test(help)) await from.admin.cluster('MIGRATESLOTS', 'SLOTSRANGE', ranges, 'NODE', id);
  else if (/^MIGRATION/m.test(help)) await to.admin.cluster('MIGRATION', 'IMPORT', ranges);
  else {
    for (const slot of slots) {
      await to.admin.cluster('SETSLOT', slot, 'IMPORTING', await from.admin.cluster('MYID'));
      await from.admin.cluster('SETSLOT', slot, 'MIGRATING', id);
      const held = await from.admin.cluster('GETKEYSINSLOT', slot, 99);
      await from.admin.migrate(to.host, to.port, '', 0, 5000, 'KEYS', held);
      for (const { admin } of [to, ...nodes]) await admin.cluster('SETSLOT', slot, 'NODE', id);
    }
  }
  for (const node of [to, ...nodes])
    await waitFor('the move', async () => (await portOf(node, ranges[0])) === to.port);
}

/** The port that a node gives for a slot's primary. */
async function portOf({ admin }, slot) {
  return (await admin.cluster('SLOTS')).find(([first, last]) => first <= slot && slot <= last)?.[2][1];
}

/** The node that has a key of this pattern. */
async function holderOf(nodes, pattern) {
  const keys = await Promise.all(nodes.map(({ admin }) => admin.keys(pattern)));
  return nodes[keys.findIndex((each) => each.length > 0)];
}

async function restartNode(node) {
  await restart(node);
  await waitFor('the cluster', async () => /state:ok/.test(await node.admin.cluster('INFO')));
}

/** Leaves a manifest as a release before the ledger writes it. */
async function dropLedger({ admin }) {
  const [key] = await admin.keys('*:manifest');
  await admin.set(key, JSON.stringify({ ...JSON.parse(await admin.get(key)), ledger: undefined }));
}

/** A new primary that the cluster of `nodes` knows. */
async function joinCluster(nodes) {
  const added = await forThisTest(startNode());
  await added.admin.cluster('MEET', nodes[0].host, nodes[0].port, nodes[0].sparePort);
  for (const { admin } of [added, ...nodes]) {
    const knowsAll = async () => (await admin.cluster('NODES')).match(/master/g).length === nodes.length + 1;
    await waitFor(
      'the new node',
      async () => (await knowsAll()) && /state:ok/.test(await admin.cluster('INFO')),
    );
  }
  return added;
}

test.each([2, 8, 256, 1024])('the first %d keys of a search cut the slots into equal parts', (count) => {
  const slots = Array.from({ length: count }, (_, index) => keySlot(routeKey('f', 'bloom', index)));
  expect(slots.sort((a, b) => a - b)).toEqual(slots.map((_, index) => (index * 16384) / count));
});

describe.skipIf(redisIsMissing())('Redis', () => {
  describe.each(CLASSES)('$Class.name', ({ Class, stored, own }) => {
    async function use(opening) {
      const opened = await opening;
      onTestFinished(() => opened.close());
      return Object.assign(opened.of?.('reader') ?? opened, { whole: opened });
    }
    const create = (client, options?) =>
      use(Class.create(client, 'f', { ...SIZE, ...stored, ...own, ...options }));
    const open = (client, options?) => use(Class.open(client, 'f', { ...own, ...options }));
    const mend = (filter, keys) => (filter.rebuild ? filter.rebuild(() => keys) : filter.repair(keys));

    /** A server that has lost the late keys, and no process that saw them. */
    async function crashed(early = EARLY) {
      const server = await start();
      const writer = await create(sendTo(server));
      await writer.addAll(early);
      await server.admin.save();
      await writer.addAll(LATE);
      await writer.close();
      await restart(server);
      return server;
    }

    test.each([[EARLY], [[]]])(
      'doubts after a restart that no process outlived, until it is mended (%#)',
      async (early) => {
        const server = await crashed(early);
        const [first, second] = [await create(sendTo(server)), await open(sendTo(server))];
        for (const filter of [first, second]) await expectToDoubt(filter);
        if (!own) await expect(first.add('new')).rejects.toThrow(/restarted.*repair\(keys\).*acceptLoss\(\)/);
        await mend(second, [...early, ...LATE]);
        for (const filter of [first, second, await open(sendTo(server))])
          await expectToDenyOnly(filter, ['never'], LATE);
        await restart(server);
        await expectToDoubt(await open(sendTo(server)));
      },
    );

    test('stays whole if it is mended before anybody has noticed', async () => {
      const server = await crashed();
      await mend(await open(sendTo(server)), [...EARLY, ...LATE]);
      await expectToDenyOnly(await open(sendTo(server)), ['never'], LATE);
    });

    test('goes on in every process after acceptLoss, even in one that saw the lost keys', async () => {
      const server = await start();
      let isCut = false;
      const witness = await create((command) =>
        isCut ? Promise.reject(new Error('cut')) : sendTo(server)(command),
      );
      await witness.addAll(EARLY);
      await server.admin.save();
      await witness.addAll(LATE);
      isCut = true;
      await restart(server);
      const [first, second] = [await open(sendTo(server)), await open(sendTo(server))];
      await expectToDoubt(first);
      await sleep(50);
      await second.whole.acceptLoss();
      isCut = false;
      for (const filter of [first, second, witness]) await expectToDenyOnly(filter, ['never'], EARLY);
      await witness.add('new');
      await expectToDenyOnly(first, LATE, ['new']);
    });

    test('doubts on a replica that is promoted, and on the primary that has lost it', async () => {
      const { primary, replica } = await startPair();
      const old = await create(primary.admin);
      await old.addAll(EARLY);
      await primary.admin.wait(1, 0);
      await replica.admin.replicaof('NO', 'ONE');
      const promoted = await open(replica.admin);
      await expectToDoubt(promoted);
      await promoted.whole.acceptLoss();
      await promoted.addAll(LATE);
      for (const filter of [old, await open(primary.admin)]) await expectToDoubt(filter);
      await expect(old.add('new')).rejects.toThrow(/lost its replicas.*acceptLoss/);
      await freeBacklog(primary);
      await follow(replica, primary);
      await expectToDenyOnly(old, ['never'], EARLY);
    });

    test('doubts on a primary whose replica came and was promoted while the filter was idle', async () => {
      const [primary, replica] = await Promise.all([start(), start()]);
      const old = await create(primary.admin);
      await old.addAll(EARLY);
      await follow(replica, primary);
      await replica.admin.replicaof('NO', 'ONE');
      await waitFor('the doubt', async () => (await deniedOf(old, LATE)).length === 0);
    });

    test('goes on without replicas after acceptLoss, until another comes and goes', async () => {
      const { primary, replica } = await startPair();
      const [filter, other] = [await create(primary.admin), await open(primary.admin)];
      await filter.addAll(EARLY);
      await replica.kill();
      await waitFor('the doubt', async () => (await deniedOf(filter, ['never'])).length === 0);
      await other.whole.acceptLoss();
      await expectToDenyOnly(filter, ['never'], EARLY);
      await freeBacklog(primary);
      for (const each of [filter, await open(primary.admin)]) await expectToDenyOnly(each, ['never'], EARLY);
      const later = await start();
      await follow(later, primary);
      await later.admin.replicaof('NO', 'ONE');
      await waitFor('the next doubt', async () => (await deniedOf(filter, ['never'])).length === 0);
    });

    test('doubts the answers that a paused primary gives as it wakes', async () => {
      const { primary, replica } = await startPair();
      const old = await create(primary.admin);
      await old.addAll(EARLY);
      await primary.admin.wait(1, 0);
      const id = Number(/process_id:(\d+)/.exec(await primary.admin.info('server'))[1]);
      process.kill(id, 'SIGSTOP');
      await sleep(1100);
      await replica.admin.replicaof('NO', 'ONE');
      const promoted = await open(replica.admin);
      await promoted.whole.acceptLoss();
      await promoted.addAll(LATE);
      const asking = deniedOf(old, LATE);
      await sleep(600);
      process.kill(id, 'SIGCONT');
      expect(await asking).toEqual([]);
    });

    test('doubts again when a process brings adds that the old primary took after the mending', async () => {
      const { primary, replica } = await startPair();
      await follow(await start(), primary);
      let server = primary;
      const stray = await create((command) => server.admin.call(...command));
      await stray.addAll(EARLY);
      await primary.admin.wait(2, 0);
      await replica.admin.replicaof('NO', 'ONE');
      const promoted = await open(replica.admin);
      await mend(promoted, EARLY);
      await sleep(50);
      await stray.addAll(LATE);
      server = replica;
      if (!own) await expectToDoubt(stray);
      await waitFor('the mark', async () => (await deniedOf(promoted, LATE)).length === 0);
      await expectToDoubt(promoted);
    });

    test('loses nothing when a replica is attached, or when one only takes a backup', async () => {
      const [primary, replica] = await Promise.all([start({ 'repl-diskless-sync-delay': 0 }), start()]);
      const filter = await create(primary.admin);
      await filter.addAll(EARLY);
      // As redis-cli --rdb does.
      const backup = connect(primary.port, primary.host).resume();
      backup.write('REPLCONF rdb-only 1\r\n');
      await once(backup, 'data');
      backup.write('SYNC\r\n');
      await waitFor('the backup', async () => /sync_full:1/.test(await primary.admin.info('stats')));
      backup.destroy();
      await expectToDenyOnly(filter, ['never'], EARLY);
      await follow(replica, primary);
      await filter.addAll(LATE);
      await expectToDenyOnly(await open(primary.admin), ['never'], [...EARLY, ...LATE]);
    });

    test('loses nothing when its slots move to a new primary, and doubts when that restarts', async () => {
      const { nodes } = await forThisTest(startCluster());
      const client = clusterClients.ioredis(nodes[0]);
      const filter = await create(client, { capacity: 20_000 });
      await filter.addAll(EARLY);
      const added = await joinCluster(nodes);
      await moveSlots(await holderOf(nodes, own ? '*' : '*{*'), added, nodes);
      // The newcomer has no lease from before the move.
      const newcomer = await open(client);
      for (const each of [filter, newcomer]) await expectToDenyOnly(each, members(50, 'never'), EARLY);
      await newcomer.close();
      await added.admin.save();
      await filter.addAll(LATE);
      await filter.close();
      await restartNode(added);
      expect(await deniedOf(await open(clusterClients.ioredis(nodes[0])), LATE)).toEqual([]);
    });

    test('loses nothing when its primary gives all its slots to one that it has not used', async () => {
      const { nodes } = await forThisTest(startCluster({ 'cluster-allow-replica-migration': 'no' }));
      const filter = await create(clusterClients.ioredis(nodes[0]), { capacity: 100 });
      await filter.addAll(EARLY);
      await filter.whole.close();
      const from = await holderOf(nodes, own ? '*' : '*{*');
      const to = nodes[(await Promise.all(nodes.map(({ admin }) => admin.dbsize()))).indexOf(0)];
      await moveSlots(from, to, nodes);
      const id = await to.admin.cluster('MYID');
      const left = (await from.admin.cluster('SLOTS')).filter(([, , [, port]]) => port === from.port);
      const slots = left.flatMap(([first, last]) =>
        Array.from({ length: last - first + 1 }, (_, at) => first + at),
      );
      for (const { admin } of [to, ...nodes])
        await Promise.all(slots.map((slot) => admin.cluster('SETSLOT', slot, 'NODE', id)));
      await waitFor('the drain', async () => /cluster_size:2/.test(await to.admin.cluster('INFO')));
      await expectToDenyOnly(await open(clusterClients.ioredis(to)), ['never'], EARLY);
    });

    test.skipIf(own)(
      'of an earlier release, doubts when a primary restarts that no call has reached',
      async () => {
        const { nodes } = await forThisTest(startCluster());
        const client = clusterClients.ioredis(nodes[0]);
        const { whole } = await create(client);
        const partOf = (filter, key) => filter.of?.(key) ?? filter;
        for (const { admin } of nodes) await admin.save();
        await Promise.all(LATE.map((key) => partOf(whole, key).add(key)));
        const host = await holderOf(nodes, '*:manifest');
        await dropLedger(host);
        await open(client);
        await restartNode(nodes.find((node) => node !== host));
        const newcomer = (await open(clusterClients.ioredis(host))).whole;
        for (const key of LATE) expect(await deniedOf(partOf(newcomer, key), [key])).toEqual([]);
      },
    );

    test('doubts on a primary that was a replica meanwhile, and has freed its backlog since', async () => {
      const { primary, replica } = await startPair();
      const writer = await create(primary.admin);
      await writer.addAll(EARLY);
      await primary.admin.wait(1, 0);
      await writer.whole.close();
      await replica.admin.replicaof('NO', 'ONE');
      await follow(primary, replica);
      // A replica that is sent nothing has lost nothing.
      await replica.admin.pipeline().set('other', 1).wait(1, 0).exec();
      await primary.admin.replicaof('NO', 'ONE');
      await freeBacklog(primary);
      await follow(replica, primary);
      await expectToDoubt(await open(primary.admin));
    });

    test.skipIf(own)(
      'with trustFailover, goes on when the reply to an add is read after a restart',
      async () => {
        const server = await start({ appendonly: 'yes', appendfsync: 'always' });
        const other = await create(sendTo(server), { trustFailover: true });
        await other.addAll(EARLY);
        let hold: (() => Promise<unknown>) | undefined;
        const busy = await open((command) => sendTo(server)(command).finally(hold));
        const { pass, reached, open: release } = gate();
        hold = pass;
        const adding = busy.add('new');
        await reached;
        await restart(server);
        await expectToDenyOnly(other, ['never'], ['new']);
        await sleep(50);
        release();
        await adding;
        for (const filter of [busy, other]) await expectToDenyOnly(filter, ['never'], [...EARLY, 'new']);
      },
    );

    test.skipIf(own)('stores the ledger that a full server refused, before its next add', async () => {
      const server = await start();
      await (await create(sendTo(server))).addAll(EARLY);
      await dropLedger(server);
      await server.admin.config('SET', 'maxmemory', 1);
      const filter = await open(sendTo(server));
      await expectToDenyOnly(filter, ['never'], EARLY);
      await server.admin.config('SET', 'maxmemory', 0);
      await filter.add('new');
      await server.admin.save();
      await filter.addAll(LATE);
      await restart(server);
      await expectToDoubt(await open(sendTo(server)));
    });

    test('with trustFailover, which is stored, goes on after a restart', async () => {
      const server = await start({ appendonly: 'yes', appendfsync: 'always' });
      const writer = await create(sendTo(server));
      await writer.addAll(EARLY);
      await (await create(sendTo(server), { trustFailover: true })).close();
      await writer.close();
      await restart(server);
      await expectToDenyOnly(await open(sendTo(server)), ['never'], EARLY);
    });

    test('with replicas, goes on after a failover, and not after a restart from a snapshot', async () => {
      const { primary, replica } = await startPair();
      const waiting = { replicas: 1, replicaTimeout: 30_000 };
      const writer = await create(standaloneClients.ioredis(primary), waiting);
      await writer.addAll(EARLY);
      const hasty = await open(standaloneClients.ioredis(primary), { replicas: 1, replicaTimeout: 50 });
      await replica.admin.client('PAUSE', 60_000, 'WRITE');
      await expect(hasty.addAll(LATE)).rejects.toThrow(/0 of 1 replicas/);
      await Promise.all([writer.close(), hasty.close()]);
      await primary.kill();
      await replica.admin.replicaof('NO', 'ONE');
      await replica.admin.client('UNPAUSE');
      const promoted = await open(standaloneClients.ioredis(replica), waiting);
      expect(await deniedOf(promoted, [...EARLY, 'never'])).toEqual(['never']);
      await promoted.close();
      await replica.admin.save();
      await restart(replica);
      await expectToDoubt(await open(standaloneClients.ioredis(replica), waiting));
    });

    test('with replicas, resolves an add during which the replica comes back', async () => {
      const { primary, replica } = await startPair();
      await replica.admin.replicaof('NO', 'ONE');
      await waitFor('the parting', async () => /connected_slaves:0/.test(await primary.admin.info()));
      await (await create(primary.admin)).close();
      const client = standaloneClients.ioredis(primary);
      const filter = await open(client, { replicas: 1, replicaTimeout: 30_000 });
      // Only the wait for replicas is sent as a pipeline.
      const pipeline = client.pipeline.bind(client);
      client.pipeline = (commands) => ({
        exec: () => follow(replica, primary).then(() => pipeline(commands).exec()),
      });
      await filter.addAll(EARLY);
      await expectToDenyOnly(filter, ['never'], EARLY);
    });

    test.each(['before', 'after'])(
      'is marked by an old process that looks %s new ones create it on an empty server',
      async (order) => {
        const server = await start();
        const old = await create(sendTo(server));
        await old.addAll(LATE);
        await restart(server);
        if (order === 'before') await deniedOf(old, ['a']);
        const fresh = await create(sendTo(server));
        if (order === 'after') await Promise.allSettled([fresh.add('new')]).then(() => deniedOf(old, ['a']));
        if (own) await waitFor('the mark', () => fresh.stats().state === 'lost');
        await expectToDoubt(fresh);
        await mend(fresh, LATE);
        await deniedOf(old, ['a']);
        await expectToDenyOnly(fresh, ['never'], LATE);
      },
    );

    test('needs trustFailover where INFO is forbidden, and makes nothing without it', async () => {
      const server = await start();
      await server.admin.acl('SETUSER', 'app', 'on', 'nopass', '~*', '+@all', '-info');
      const client = standaloneClients.ioredis(server, {
        username: 'app',
        password: 'any',
        enableReadyCheck: false,
      });
      await expect(create(client)).rejects.toThrow(/needs INFO.*trustFailover: true/);
      expect(await server.admin.dbsize()).toBe(0);
      await (await create(client, { trustFailover: true })).addAll(EARLY);
      await expectToDenyOnly(await open(client), ['never'], EARLY);
      await expect(open(client, { trustFailover: 1 })).rejects.toThrow(/trustFailover must be a boolean/);
    });

    test.skipIf(own).each(['ioredis', 'iovalkey'])(
      'rejects an add that %s sends again after losing its reply',
      async (name) => {
        const server = await start();
        const client = await standaloneClients[name](server);
        const filter = await create(client);
        await filter.addAll(['first', 'warm']);
        await filter.stats();
        client.stream.removeAllListeners('data').once('data', () => client.stream.destroy());
        await expect(filter.add('event')).rejects.toThrow(/may have sent it twice/);
        expect([await filter.add('event'), await filter.add('other')]).toEqual([false, true]);
      },
    );
  });

  test("tells a primary's company from what INFO says of its replicas", async () => {
    const { admin } = await start();
    const companyWith = async (...replicas) => {
      const lines = replicas.map((fields, index) => `slave${index}:ip=127.0.0.1,port=6380,${fields}\r\n`);
      const info = `role:master\r\n${lines.join('')}master_replid:${'a'.repeat(40)}\r\n`;
      const script = `local redis = { pcall = function() return ARGV[1] end }${GATE}`;
      return (await admin.eval(script, 0, info, '')).at(-1);
    };
    const online = (lag) => `state=online,offset=14,lag=${lag}`;
    for (const lag of [-1, 0, 3, '0,type=replica'])
      expect(await companyWith(online(lag))).toBe(Company.followed);
    for (const lag of [-10, 4, 10, 30]) expect(await companyWith(online(lag))).toBe(Company.alone);
    expect(await companyWith()).toBe(Company.alone);
    expect(await companyWith(online(9), online(1))).toBe(Company.followed);
    expect(await companyWith(online(9), 'state=wait_bgsave,offset=0,lag=0')).toBe(Company.syncing);
  });

  test('a group doubts when members are moved to a new primary, which restarts before any call', async () => {
    const { nodes } = await forThisTest(startCluster());
    const group = await RedisFilterGroup.create(clusterClients.ioredis(nodes[0]), 'f', { capacity: 100 });
    const ids = members(30);
    for (const id of ids) await group.of(id).add('x');
    const host = await holderOf(nodes, '*:manifest');
    const added = await joinCluster(nodes);
    await moveSlots(
      nodes.find((node) => node !== host),
      added,
      nodes,
    );
    await restartNode(added);
    const newcomer = await RedisFilterGroup.open(clusterClients.ioredis(host), 'f');
    for (const id of ids) expect(await deniedOf(newcomer.of(id), ['x'])).toEqual([]);
    await newcomer.acceptLoss();
    expect(await newcomer.of('other').mightContain('x')).toBe(false);
  });

  test('a primary that a filter does not use can be down, and restart', async () => {
    const { nodes } = await forThisTest(startCluster());
    const clientOf = (node) => clusterClients.ioredis(node, { retryDelayOnFailover: 0 });
    const filter = await RedisBloomFilter.create(clientOf(nodes[0]), 'f', { capacity: 100 });
    const host = await holderOf(nodes, '*:manifest');
    const unused = nodes[(await Promise.all(nodes.map(({ admin }) => admin.dbsize()))).indexOf(0)];
    await unused.kill();
    expect(await filter.repair([])).toBe(0);
    await restartNode(unused);
    expect(await filter.repair([])).toBe(0);
    await dropLedger(host);
    await unused.kill();
    expect(await (await RedisBloomFilter.open(clientOf(host), 'f')).mightContain('never')).toBe(false);
  });

  test('a ledger that was moved is doubted after a failover, which may have undone its new entry', async () => {
    const { nodes } = await forThisTest(startCluster());
    const first = await RedisBloomFilter.create(clusterClients.ioredis(nodes[0]), 'f', { capacity: 100 });
    await first.addAll(EARLY);
    const [added, replica] = [await joinCluster(nodes), await forThisTest(startNode())];
    await follow(replica, added);
    for (const node of nodes) if (await node.admin.dbsize()) await moveSlots(node, added, nodes);
    await waitFor('the replica', async () => (await replica.admin.dbsize()) === 2);
    const slots = (await added.admin.keys('*')).map(keySlot);
    const allSee = async ({ port }) => {
      const ports = [replica, added, ...nodes].flatMap((node) => slots.map((slot) => portOf(node, slot)));
      return (await Promise.all(ports)).every((each) => each === port);
    };
    await waitFor('news of the move', () => allSee(added));
    await replica.admin.cluster('FAILOVER', 'TAKEOVER');
    await waitFor('the takeover', () => replica.admin.cluster('BUMPEPOCH').then(() => allSee(replica)));
    const opened = await RedisBloomFilter.open(clusterClients.ioredis(replica), 'f');
    await expect(opened.mightContain('never')).rejects.toThrow(/failed over/);
  });

  test('a search that misses a primary of one slot leaves it in the ledger', async () => {
    const { nodes } = await forThisTest(startCluster());
    const group = await RedisFilterGroup.create(clusterClients.ioredis(nodes[0]), 'f', { capacity: 100 });
    const host = await holderOf(nodes, '*:manifest');
    await group.of('hot').add('x');
    const added = await joinCluster(nodes);
    await moveSlots(await holderOf(nodes, '*{hot}'), added, nodes, '*{hot}');
    await group.of('hot').add('y');
    await group.of('other').repair([]);
    const { ledger } = JSON.parse(await host.admin.get('f:group:manifest'));
    expect(ledger.servers).toContainEqual(expect.objectContaining((await ledgerOf(added)).servers[0]));
  });

  test("a process puts back the ledger, with trustFailover, that an earlier release's publish has dropped", async () => {
    const { admin } = await start();
    const filter = await RedisBloomFilter.create(admin, 'f', { ...SIZE, trustFailover: true });
    await RedisBloomFilter.publish(admin, 'f', () => EARLY, SIZE);
    await dropLedger({ admin });
    await filter.add('new');
    const { ledger } = JSON.parse(await admin.get('f:bloom:manifest'));
    expect(ledger).toEqual({ ...(await ledgerOf({ admin })), trustFailover: true });
  });

  test('an expiring filter mends itself one ttl after the restart, and so does a group', async () => {
    const server = await start();
    const options = { ...SIZE, ttl: 1500 };
    const create = async () => [
      await RedisExpiringFilter.create(sendTo(server), 'f', options),
      (await RedisFilterGroup.create(sendTo(server), 'f', options)).of('reader'),
    ];
    await create();
    await server.admin.save();
    await restart(server);
    const [expiring, member] = await create();
    await expectToDoubt(member);
    // Nobody uses the other meanwhile. The server gives its age in whole seconds.
    await sleep(3600);
    for (const filter of [expiring, member]) expect(await filter.mightContain('never')).toBe(false);
  });

  test("an expiring filter that is half made over an earlier one's shard opens as lost, and is repaired", async () => {
    const { admin } = await start();
    const make = () => RedisExpiringFilter.create(admin, 'e', { ...SIZE, ttl: 3_600_000 });
    await make();
    const [shard] = await admin.keys('e:expiring:0:*');
    const old = await admin.getBuffer(shard);
    await RedisExpiringFilter.destroy(admin, 'e');
    await (await make()).addAll(EARLY);
    const manifest = await admin.get('e:expiring:manifest');
    await admin.set('e:expiring:manifest', manifest.replace('"ready":true', '"ready":false'));
    await admin.set(shard, old);
    const filter = await RedisExpiringFilter.open(admin, 'e');
    await expect(filter.stats()).rejects.toThrow(/other data/);
    await filter.repair(EARLY);
    await expectToDenyOnly(filter, ['never'], EARLY);
  });

  test('a repair or clear() mends one member, and acceptLoss all', async () => {
    const server = await start();
    const group = await RedisFilterGroup.create(sendTo(server), 'f', SIZE);
    await server.admin.save();
    await restart(server);
    await group.of('a').repair(['x']);
    await group.of('b').clear();
    await expect(group.of('c').add('x')).rejects.toThrow(/restarted/);
    const answers = () =>
      Promise.all(
        [...'abcd'].map((id) =>
          group
            .of(id)
            .mightContain('x')
            .catch(() => 'lost'),
        ),
      );
    expect(await answers()).toEqual([true, false, 'lost', 'lost']);
    await (await RedisFilterGroup.open(sendTo(server), 'f')).acceptLoss();
    expect(await answers()).toEqual([true, false, true, false]);
  });

  test.each([
    ['volatile-lru', 'volatile-lru', 3_600_000],
    ['allkeys-lfu', 'allkeys-lfu', undefined],
    ['allkeys-lru', 'noeviction', undefined],
  ])(
    'a group whose members are evicted under %s says so under %s, in a process that never saw them',
    async (policy, later, ttl) => {
      const { admin } = await start({ 'maxmemory-policy': policy });
      const group = await RedisFilterGroup.create(admin, 'f', { ...SIZE, ttl });
      const ids = members(30);
      for (const id of ids) await group.of(id).add('x');
      const newcomer = await RedisFilterGroup.open(admin, 'f');
      const manifest = await admin.get('f:group:manifest');
      await admin.config('SET', 'maxmemory', 1);
      await waitFor('the evictions', async () => (await admin.keys('*{*')).length === 0);
      await admin.config('SET', 'maxmemory', 0);
      await admin.config('SET', 'maxmemory-policy', later);
      await admin.set('f:group:manifest', manifest);
      const cause = later === policy ? `maxmemory-policy ${policy}` : 'an earlier maxmemory-policy';
      for (const id of ids) await expect(newcomer.of(id).mightContain('x')).rejects.toThrow(cause);
      await newcomer.acceptLoss();
      expect(await newcomer.of(ids[0]).add('x')).toBe(true);
    },
  );

  test('evictions under a policy that spares a group are no loss', async () => {
    const { admin } = await start({ 'maxmemory-policy': 'volatile-lru' });
    const group = await RedisFilterGroup.create(admin, 'f', SIZE);
    await admin.set('cached', 1, 'EX', 1000);
    await admin.config('SET', 'maxmemory', 1);
    await waitFor('the eviction', async () => !(await admin.exists('cached')));
    await admin.config('SET', 'maxmemory', 0);
    expect(await group.of('a').mightContain('x')).toBe(false);
  });

  test.each(['publish', 'rebuild'])('%s refuses a source that is empty, or under minKeys', async (call) => {
    const { admin } = await start();
    const filter = await (call === 'publish'
      ? RedisBloomFilter.publish(admin, 'f', () => [], SIZE)
      : ReplicatedFilter.create(admin, 'f', { ...SIZE, maxLag: 50 }));
    onTestFinished(() => filter.close());
    const replace = (keys, options?) =>
      filter.rebuild?.(() => keys, options) ??
      RedisBloomFilter.publish(admin, 'f', () => keys, { ...SIZE, ...options });
    await replace([]);
    await replace(EARLY);
    await expect(replace([])).rejects.toThrow(/left as it was: its source gave 0 keys.*minKeys/);
    await expect(replace(LATE, { minKeys: 51 })).rejects.toThrow(/gave 50 keys/);
    await expect(replace(LATE, { minKeys: -1 })).rejects.toThrow(RangeError);
    await expectToDenyOnly(filter, LATE, EARLY);
    await replace([], { minKeys: 0 });
    await expectToDenyOnly(filter, EARLY, []);
  });
});
