// Runs in a project that has installed the package, and uses it by `import` and by `require`.
const assert = require('node:assert/strict');
const { exports: entries } = require('might-contain/package.json');

async function use(load) {
  const names = Object.keys(entries).filter((entry) => entry !== './package.json');
  for (const name of names) assert.notDeepEqual(Object.keys(await load(`might-contain${name.slice(1)}`)), []);

  const { BloomFilter, CorruptFilterError, backend } = await load('might-contain');
  const { murmur3, xxhashWasm } = await load('might-contain/hashers');
  const { loadFilter, saveFilter } = await load('might-contain/node');
  for (const hasher of [undefined, murmur3, await xxhashWasm()]) {
    await saveFilter('saved.bin', BloomFilter.from(['a'], 1e-6, { hasher }));
    const loaded = await loadFilter('saved.bin', { hasher });
    assert.deepEqual([...loaded.mightContainMany(['a', 'b'])], [1, 0]);
    // These hold only if the entries share one copy of each class.
    assert.ok(loaded instanceof BloomFilter);
  }
  await assert.rejects(loadFilter('package.json'), CorruptFilterError);
  const lite = await load('might-contain/lite');
  assert.throws(() => lite.BloomFilter.fromJSON('{}'), CorruptFilterError);
  assert.equal(BloomFilter.name, 'BloomFilter');
  return backend();
}

async function main() {
  // First, while the CommonJS build has not yet made a filter of its own.
  const { BloomFilter } = await import('might-contain');
  await require('might-contain/node').saveFilter('mixed.bin', BloomFilter.from(['a']));
  console.log(`import ${await use((name) => import(name))}, require ${await use(require)}`);
}

main();
