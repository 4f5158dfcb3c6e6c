// One crawler process. Prints the number of pages that it fetched.
import { Cluster } from 'ioredis';
import { RedisBloomFilter } from 'might-contain/redis';
import { crawl } from './crawl.mjs';

// Without this option, a command whose reply is lost is sent again, and then finds its own URLs already seen.
const client = new Cluster([process.argv[2]], { retryDelayOnFailover: 0 });
// `open`, not `create`: if the cluster has lost everything, a worker must stop and not crawl it all again.
const seen = await RedisBloomFilter.open(client, 'crawl:seen');
console.log(await crawl(client, seen));
client.disconnect();
