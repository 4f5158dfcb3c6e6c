// The script of a page of the chromium suite. It gives `prepare` as isolate.mjs expects of a module.

import { BloomFilter as Twin } from 'bloomfilter?twin';
import { BloomFilter as Peer } from 'bloomfilter';
import { BlockedBloomFilter, BloomFilter, backend } from 'might-contain';
import { bloomfilterContender, ownContender, passesOf } from './passes.mjs';

globalThis.prepare = (task) => {
  const Own = { BloomFilter, BlockedBloomFilter }[task.name];
  const { facts, timers } = passesOf(Own ? ownContender(Own) : bloomfilterContender(Peer, Twin), task);
  globalThis.timers = timers;
  return { facts: { ...facts, backend: Own && backend() }, timers: Object.keys(timers) };
};
