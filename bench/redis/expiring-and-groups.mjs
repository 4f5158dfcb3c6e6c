// The memory of a group of 100,000 filters, and the speed of it and of an expiring filter. Starts its own
// redis-server. Run: node bench/redis/expiring-and-groups.mjs [--members 100000] [--keys 20000] [--only memory|speed]
import { parseArgs } from 'node:util';
import { BloomFilter } from 'might-contain';
import { RedisExpiringFilter, RedisFilterGroup } from 'might-contain/redis';
import { startServer } from '../../test/support/redis-servers.mjs';
import { info, latency, medians, throughput, urls } from './measure.mjs';

const { values } = parseArgs({
  options: {
    members: { type: 'string', default: '100000' },
    keys: { type: 'string', default: '20000' },
    only: { type: 'string' },
  },
});
const [MEMBERS, KEYS] = [Number(values.members), Number(values.keys)];
const HOUR = 3_600_000;
const BATCH = 1000;
const ROUNDS = 3;

const server = await startServer();
const { admin } = server;

/** The bytes that the server takes for each id that `write` stores. */
async function bytesEach(write) {
  const before = await info(server, 'used_memory');
  for (let first = 0; first < MEMBERS; first += BATCH) {
    const length = Math.min(BATCH, MEMBERS - first);
    await Promise.all(Array.from({ length }, (_, index) => write(`reader-${first + index}`)));
  }
  const bytes = ((await info(server, 'used_memory')) - before) / MEMBERS;
  const keys = await admin.dbsize();
  await admin.flushall();
  return { bytes, keys };
}

async function memory() {
  const bare = await bytesEach((id) => admin.set(`seen:group:{${id}}`, 'x'));
  console.log(
    `${MEMBERS} members at 1%. A key of the same name with one byte takes ${bare.bytes.toFixed(0)} bytes.`,
  );
  const rows = [];
  for (const capacity of [20, 100, 1000]) {
    const group = await RedisFilterGroup.create(admin, 'seen', { capacity });
    // A member is allocated whole by its first add.
    const { bytes, keys } = await bytesEach((id) => group.of(id).add('article'));
    const table = new BloomFilter(capacity, 0.01).byteLength;
    rows.push({
      capacity,
      'Redis keys': keys,
      'table bytes': table,
      'bytes a member': Math.round(bytes),
      'times the table, less the key (target 1.5)': Number(((bytes - bare.bytes) / table).toFixed(2)),
    });
  }
  console.table(rows);
}

async function speed() {
  const capacity = (ROUNDS + 1) * KEYS;
  const expiring = await RedisExpiringFilter.create(admin, 'events', { capacity, ttl: HOUR });
  const group = await RedisFilterGroup.create(admin, 'seen', { capacity: 100 });
  const calls = {
    'expiring addMany': (keys) => expiring.addMany(keys),
    'expiring mightContainMany': (keys) => expiring.mightContainMany(keys),
    'group add, a member for each key': (keys) =>
      Promise.all(keys.map((key, id) => group.of(`${id}`).add(key))),
    'SET NX PX, a Redis key for each': (keys) =>
      Promise.all(keys.map((key) => admin.set(key, '', 'PX', HOUR, 'NX'))),
  };
  const results = await medians(
    ROUNDS,
    Object.values(calls).map(
      (send) => (round) => throughput([server], urls(round * KEYS, KEYS), BATCH, send),
    ),
  );
  console.table(
    Object.keys(calls).map((call, index) => ({
      call,
      'keys a second': Math.round(results[index].rate),
      'server µs a key': Number(results[index].cpu.toFixed(1)),
    })),
  );
  for (const [name, filter] of Object.entries({ expiring, group: group.of('0') })) {
    const { p50, p99 } = await latency(filter, urls(0, Math.ceil(KEYS / 10)));
    console.log(`A single ${name} check: p50 ${p50.toFixed(3)} ms, p99 ${p99.toFixed(3)} ms`);
  }
}

try {
  if (values.only !== 'speed') await memory();
  if (values.only !== 'memory') await speed();
} finally {
  await server.stop();
}
