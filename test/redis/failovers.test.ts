import { describe, expect, it } from 'vitest';
import { FilterLostError } from '../../src/index.js';
import { RedisBloomFilter } from '../../src/redis/index.js';
import {
  follow,
  redisIsMissing,
  startCluster,
  startNode,
  startSentinel,
  startServer,
  waitFor,
} from '../support/redis-servers.mjs';
import {
  clusterClients,
  during,
  forThisTest,
  members,
  ones,
  outcomesOf,
  sendThrough,
  sentinelClients,
  snapshot,
  standaloneClients,
} from './helpers.js';

const options = { capacity: 20_000, errorRate: 1e-6 };
/** Only a process that saw the writes can then notice a loss. */
const TRUSTING = { ...options, trustFailover: true };
const early = members(200, 'early');
const late = members(200, 'late');
const all = [...early, ...late];

async function startPair() {
  const [primary, replica] = await Promise.all([startServer(), startServer()]);
  await follow(replica, primary);
  return { url: primary.url, primary, replica, stop: () => Promise.all([primary.stop(), replica.stop()]) };
}

/** A cluster in which the first `count` masters have a replica. */
async function startReplicatedCluster(count) {
  const cluster = await startCluster();
  const replicas = await Promise.all(Array.from({ length: count }, () => startNode()));
  await Promise.all(replicas.map((replica, index) => follow(replica, cluster.nodes[index])));
  return { ...cluster, replicas, stop: () => Promise.all([cluster, ...replicas].map((each) => each.stop())) };
}

/** Has a replica apply nothing, and so acknowledge nothing, until the function returned is called. */
async function hold({ admin }) {
  await admin.client('PAUSE', 100_000, 'WRITE');
  return () => admin.client('UNPAUSE');
}

/** Once `witness` has looked, every key is an error for a new process, until it repairs them. */
async function expectLostUntilRepaired(witness, client) {
  await expect(witness.mightContainMany(late)).rejects.toThrow(FilterLostError);
  const newcomer = await RedisBloomFilter.open(client, 'f');
  expect(await outcomesOf(newcomer, all)).toEqual(['ERR_FILTER_LOST']);
  await newcomer.repair(all);
  expect(await outcomesOf(witness, all)).toEqual([true]);
}

describe.skipIf(redisIsMissing())('failovers', () => {
  it('gives no answer from a primary that was demoted', async () => {
    const { primary, replica } = await forThisTest(startPair());
    await RedisBloomFilter.create(primary.admin, 'f', { ...options, replicas: 1, replicaTimeout: 30_000 });
    const clients = await Promise.all(Object.values(standaloneClients).map((connect) => connect(primary)));
    const filters = await Promise.all(clients.map((client) => RedisBloomFilter.open(client, 'f')));
    expect(await filters[0].mightContain('a')).toBe(false);
    await replica.admin.replicaof('NO', 'ONE');
    await primary.admin.replicaof(replica.host, replica.port);
    await (await RedisBloomFilter.open(replica.admin, 'f', { trustFailover: true })).addAll(late);
    for (const filter of filters) await expect(filter.mightContainMany(late)).rejects.toThrow(/READONLY/);
  });

  it('reads through a proxy that sends read-only commands to a stale replica', async () => {
    const { primary, replica } = await forThisTest(startPair());
    const proxy = (command) =>
      (/^(get|bitfield_ro)$/.test(command[0]) ? replica : primary).admin.call(...command);
    await RedisBloomFilter.create(primary.admin, 'f', { ...options, replicas: 1, replicaTimeout: 30_000 });
    const filter = await RedisBloomFilter.open(proxy, 'f');
    await hold(replica);
    await (await RedisBloomFilter.open(primary.admin, 'f')).addAll(early);
    expect(await outcomesOf(filter, early)).toEqual([true]);
    await RedisBloomFilter.publish(primary.admin, 'f', () => late, options);
    expect(await outcomesOf(filter, late)).toEqual([true]);
  });

  it('resolves no add to a published filter until replicas have the switch to it', async () => {
    const { admin } = (await forThisTest(startPair())).primary;
    await RedisBloomFilter.create(admin, 'f', options);
    const before = await snapshot(admin);
    await RedisBloomFilter.publish(admin, 'f', () => early, options);
    const filter = await RedisBloomFilter.open(admin, 'f', { replicas: 1, replicaTimeout: 30_000 });
    // As in a cluster where the manifest's primary fails over, and those of the new shards do not.
    const shards = await admin.keys('f:bloom:b*');
    const dumps = await Promise.all(shards.map((key) => admin.dumpBuffer(key)));
    await before();
    await Promise.all(shards.map((key, index) => admin.restore(key, 0, dumps[index])));
    await expect(filter.add('a')).rejects.toThrow(FilterLostError);
    expect(await outcomesOf(await RedisBloomFilter.open(admin, 'f'), ['a'])).toEqual(['ERR_FILTER_LOST']);
  });

  it('is an error after a restart from an older snapshot', async () => {
    const server = await forThisTest(startServer());
    const client = standaloneClients.ioredis(server);
    const filter = await RedisBloomFilter.create(client, 'f', options);
    await filter.addAll(early);
    await server.admin.save();
    await filter.addAll(late);
    await server.kill();
    await server.start();
    await expectLostUntilRepaired(filter, server.admin);
  });

  it('is an error after a replica that lagged is promoted, even with trustFailover', async () => {
    const { primary, replica } = await forThisTest(startPair());
    let { admin } = primary;
    const filter = await RedisBloomFilter.create((command) => admin.call(...command), 'f', TRUSTING);
    await filter.addAll(early);
    await admin.wait(1, 0);
    await replica.admin.replicaof('NO', 'ONE');
    await filter.addAll(late);
    ({ admin } = replica);
    await expectLostUntilRepaired(filter, admin);
  });

  it('is an error after a replica that lagged is promoted in a cluster', async () => {
    const cluster = await forThisTest(startReplicatedCluster(1));
    const [[primary, ...others], [replica]] = [cluster.nodes, cluster.replicas];
    const client = clusterClients.ioredis(cluster);
    const filter = await RedisBloomFilter.create(client, 'f', TRUSTING);
    await filter.addAll(early);
    await waitFor(
      'the replica',
      async () => (await replica.admin.dbsize()) === (await primary.admin.dbsize()),
    );
    await replica.admin.config('SET', 'masterauth', 'wrong');
    await replica.admin.config('SET', 'masteruser', 'nobody');
    await replica.admin.client('KILL', 'TYPE', 'master');
    await filter.addAll(late);
    await replica.admin.cluster('FAILOVER', 'TAKEOVER');
    const promoted = new RegExp(`:${replica.port}@\\S+ \\S*master`);
    for (const { admin } of [primary, ...others])
      await waitFor('the takeover', async () => promoted.test(await admin.cluster('NODES')));
    await waitFor('the cluster', async () => (await replica.admin.cluster('INFO')).includes('state:ok'));
    await expectLostUntilRepaired(filter, client);
  });

  it('loses no acknowledged add in a planned Sentinel failover, through any client', async () => {
    const { primary, replica } = await forThisTest(startPair());
    const sentinel = await forThisTest(startSentinel(primary, 'main'));
    const settings = { replicas: 1, replicaTimeout: 200 };
    await RedisBloomFilter.create(primary.admin, 'f', { ...options, ...settings, replicaTimeout: 30_000 });
    await primary.admin.config('SET', 'min-replicas-to-write', 1);
    const filters = [];
    for (const connect of Object.values(sentinelClients))
      filters.push(await RedisBloomFilter.open(await connect(sentinel), 'f', settings));

    const acknowledged = [];
    const counts = filters.map(() => 0);
    let running = true;
    const writers = filters.map(async (filter, writer) => {
      for (let index = 0; running; index++) {
        const key = `${writer}:${index}`;
        if ((await filter.add(key).catch(() => undefined)) === undefined) continue;
        acknowledged.push(key);
        counts[writer]++;
      }
    });
    const progress = () => {
      counts.fill(0);
      return waitFor('adds through every client', () => Math.min(...counts) > 5);
    };
    try {
      await progress();
      await waitFor('the failover', () =>
        sentinel.admin.call('sentinel', 'failover', 'main').catch(() => false),
      );
      await waitFor('the promotion', async () => (await replica.admin.role())[0] === 'master');
      // Sentinel would do this itself, some ten seconds on.
      await waitFor('the switch', async () => {
        const [, port] = await sentinel.admin.call('sentinel', 'get-master-addr-by-name', 'main');
        return Number(port) === replica.port;
      });
      await follow(primary, replica);
      await primary.admin.client('KILL', 'TYPE', 'normal');
      await progress();
    } finally {
      running = false;
      await Promise.all(writers);
    }
    for (const filter of filters) expect(await outcomesOf(filter, acknowledged)).toEqual([true]);
  });

  describe('waiting for replicas', () => {
    const pair = during(startPair);
    const cluster = during(() => startReplicatedCluster(3));
    const patient = { replicas: 1, replicaTimeout: 30_000 };

    it.each([
      ...Object.entries(standaloneClients).map(([name, connect]) => [name, connect, pair]),
      ...Object.entries(clusterClients).map(([name, connect]) => [`a cluster of ${name}`, connect, cluster]),
    ])('works through %s', async (_, connect, target) => {
      const client = await connect(target, { keyPrefix: 'app:', enableAutoPipelining: true });
      const filter = await RedisBloomFilter.publish(client, 'f', () => early, { ...options, ...patient });
      expect(ones(await filter.addMany(all))).toBe(late.length);
      const hasty = await RedisBloomFilter.open(client, 'f', { replicas: 1, replicaTimeout: 20 });
      const release = await hold(target.replica ?? target.replicas[1]);
      try {
        await expect(hasty.addAll(members(100))).rejects.toThrow(/Only 0 of 1 replicas/);
        // The first add of these keys may be on no replica.
        await expect(hasty.addMany(members(100))).rejects.toThrow(/Only 0 of 1 replicas/);
        expect(await outcomesOf(hasty, all)).toEqual([true]);
      } finally {
        await release();
      }
      expect(await filter.add('new')).toBe(true);
      await filter.destroy();
    });

    it('rejects no add at the turn of a second, when INFO can give a lag of -1', async () => {
      const filter = await RedisBloomFilter.create(pair.primary.admin, 'f', { ...options, ...patient });
      const end = Date.now() + 2100;
      while (Date.now() < end) await filter.add('a');
      expect(await filter.mightContain('a')).toBe(true);
      await filter.destroy();
    });

    it('does not take over with a filter that the replicas lack', async () => {
      const { admin } = pair.primary;
      const filter = await RedisBloomFilter.publish(admin, 'f', () => early, { ...options, ...patient });
      const release = await hold(pair.replica);
      const publishing = RedisBloomFilter.publish(admin, 'f', () => late, {
        ...options,
        replicas: 1,
        replicaTimeout: 20,
      });
      await expect(publishing.finally(release)).rejects.toThrow(/Only 0 of 1 replicas/);
      expect(await outcomesOf(filter, early)).toEqual([true]);
      await filter.destroy();
    });

    it('keeps and answers the adds made while filters are published', async () => {
      await RedisBloomFilter.create(pair.primary.admin, 'f', options);
      const filter = await RedisBloomFilter.open(standaloneClients.ioredis(pair), 'f', patient);
      const truth = [];
      let publishing = true;
      const adding = (async () => {
        while (publishing) await filter.add(`key:${truth.push(`key:${truth.length + 1}`)}`);
      })();
      for (let round = 0; round < 5; round++)
        await RedisBloomFilter.publish(pair.primary.admin, 'f', () => [...truth], options);
      publishing = false;
      await adding;
      expect(await outcomesOf(filter, truth)).toEqual([true]);
      await filter.destroy();
    });

    it.each(['ioredis', 'iovalkey', 'node-redis'])(
      'rejects when %s reconnects during a WAIT, which would then cover nothing',
      async (name) => {
        const { admin } = pair.primary;
        const filter = await RedisBloomFilter.create(await standaloneClients[name](pair), 'f', {
          ...options,
          ...patient,
        });
        const release = await hold(pair.replica);
        const adding = expect(filter.add('a')).rejects.toThrow(/close/);
        const waiter = async () => /^id=(\d+) .*flags=b .*cmd=wait/m.exec(await admin.client('LIST'))?.[1];
        await waitFor('the WAIT', waiter);
        await admin.client('KILL', 'ID', await waiter());
        await release();
        await adding;
        await filter.destroy();
      },
    );

    it('needs no repair after losing only what no replica acknowledged', async () => {
      const { admin } = pair.primary;
      const filter = await RedisBloomFilter.create(admin, 'f', { ...options, ...patient });
      const hasty = await RedisBloomFilter.open(admin, 'f', { replicas: 1, replicaTimeout: 20 });
      const empty = await snapshot(admin);
      await filter.addAll(early);
      const acknowledged = await snapshot(admin);
      const release = await hold(pair.replica);
      await expect(hasty.addAll(late).finally(release)).rejects.toThrow(/Only 0/);
      expect(await outcomesOf(filter, all)).toEqual([true]);
      await acknowledged();
      for (const each of [filter, hasty]) expect(await outcomesOf(each, early)).toEqual([true]);
      await empty();
      expect(await outcomesOf(filter, early)).toEqual(['ERR_FILTER_LOST']);
      await filter.destroy();
    });

    it('adds again on the socket that waits, in case a failover came between', async () => {
      const client = standaloneClients.ioredis(pair);
      const filter = await RedisBloomFilter.create(client, 'f', { ...options, ...patient });
      const rollBack = await snapshot(pair.primary.admin);
      const pipeline = client.pipeline.bind(client);
      client.pipeline = (commands) => ({ exec: () => rollBack().then(() => pipeline(commands).exec()) });
      expect(await filter.add('a')).toBe(true);
      expect(await filter.mightContain('a')).toBe(true);
      await filter.destroy();
    });

    it('refuses a send function, and bad numbers', async () => {
      const open = (client, settings) => expect(RedisBloomFilter.open(client, 'f', settings)).rejects;
      await open(sendThrough(pair.primary.admin), { replicas: 1 }).toThrow(/send function/);
      await open(pair.primary.admin, { replicas: 0.5 }).toThrow(RangeError);
      await open(pair.primary.admin, { replicas: 1, replicaTimeout: 0 }).toThrow(RangeError);
    });
  });
});
