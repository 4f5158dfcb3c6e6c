// The calls of the Redis classes beside those of another build, on one server.
// Usage: node bench/redis/against.mjs <the other build's dist>
import { fileURLToPath } from 'node:url';
import { Redis } from 'ioredis';
import { startServer } from '../../test/support/redis-servers.mjs';
import { load } from '../support/contenders.mjs';
import { range, SHAPES } from '../support/keys.mjs';
import { race } from '../support/race.mjs';
import { printRaces } from '../support/report.mjs';

const SIZE = { capacity: 1_000_000, errorRate: 0.02 };
const CLASSES = ['RedisBloomFilter', 'RedisExpiringFilter', 'RedisFilterGroup'];

export async function prepare({ className, dist, url }) {
  const Class = (await load('redis', dist))[className];
  const [client, name] = [new Redis(url), `filter-${process.pid}`];
  const opened = await Class.create(
    client,
    name,
    className === CLASSES[0] ? SIZE : { ...SIZE, ttl: 3_600_000 },
  );
  const filter = opened.of?.('member') ?? opened;
  let made = 0;
  const timed = (count, pass) => async () => {
    const keys = SHAPES.id(range(count, made));
    made += count;
    const start = performance.now();
    await pass(keys);
    return ((performance.now() - start) * 1e6) / count;
  };
  const inBatches = (method, size) => async (keys) => {
    for (let at = 0; at < keys.length; at += size)
      await filter[method](size > 1 ? keys.slice(at, at + size) : keys[at]);
  };
  const timers = {
    add: timed(2000, inBatches('add', 1)),
    mightContain: timed(2000, inBatches('mightContain', 1)),
    addMany: timed(10_000, inBatches('addMany', 1000)),
    mightContainMany: timed(10_000, inBatches('mightContainMany', 1000)),
    publish: timed(500_000, (keys) => Class.publish(client, `${name}-published`, () => keys, SIZE)),
  };
  return { timers };
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  const dist = process.argv[2];
  await load('redis', dist ?? 'The first argument');
  const server = await startServer();
  const { url } = server;
  const rows = CLASSES.flatMap((className) =>
    [
      'add',
      'mightContain',
      'addMany',
      'mightContainMany',
      ...(className === CLASSES[0] ? ['publish'] : []),
    ].map((timer) => ({
      name: `${className}.${timer}`,
      timer,
      subject: { className, url },
      baseline: { className, url, dist },
    })),
  );
  printRaces(`Beside the same in ${dist}`, await race(import.meta.url, rows, { rounds: 21 }), {
    as: 'speed',
  });
  await server.stop();
}
