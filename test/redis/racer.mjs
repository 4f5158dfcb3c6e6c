// One of several processes that race to create a filter, and then to claim each list of keys that they are sent.
import { once } from 'node:events';
import { Cluster } from 'ioredis';
import { RedisBloomFilter } from 'might-contain/redis';

process.on('disconnect', () => process.exit());
const client = new Cluster([process.argv[2]]);
await once(client, 'ready');
process.send('connected');
await once(process, 'message');
const filter = await RedisBloomFilter.create(client, 'race', { capacity: 50_000, errorRate: 1e-6 });
let round = 0;
process.on('message', async (keys) => {
  const claims = await (round++ % 2 ? filter.addMany(keys) : Promise.all(keys.map((key) => filter.add(key))));
  process.send(Array.from(claims, Number));
});
process.send('created');
