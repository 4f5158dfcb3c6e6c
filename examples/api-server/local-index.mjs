// The filter of a server that is the only process to write: rebuilt in memory, and saved for the next start.
import { readFile } from 'node:fs/promises';
import { addFrom, BloomFilter, describeFilter, RebuildingFilter } from 'might-contain';
import { saveFilter } from 'might-contain/node';

/** The saved filter, with the notes made since it was saved. Undefined if there is none to trust. */
async function warmFilter(path, store) {
  try {
    // Read once, so that the table and its position are of the same save.
    const bytes = await readFile(path);
    const { position } = describeFilter(bytes).metadata;
    if (!(position <= store.position())) throw new Error(`its position, ${position}, is not in the database`);
    const filter = BloomFilter.fromBytes(bytes);
    await addFrom(filter, store.idsAfter(position));
    return filter;
  } catch (error) {
    if (error.code !== 'ENOENT') console.error(`Not using ${path}: ${error.message}`);
    return undefined;
  }
}

export async function openLocalIndex(store, path) {
  const initial = await warmFilter(path, store);
  const filter = new RebuildingFilter({
    create: () => new BloomFilter(store.capacity(), 0.01),
    source: () => store.idsAfter(0),
    initial,
    interval: 3_600_000,
    rebuildOnSaturation: true,
  });

  async function save() {
    // A note is committed and added in one turn of the event loop, so the filter has all up to here.
    const metadata = { position: store.position() };
    if (filter.current) await saveFilter(path, filter.current, { metadata });
  }

  async function rebuild() {
    await filter.rebuild();
    await save();
  }

  // Until this ends every id is looked up, so the server need not wait for it.
  if (!initial) rebuild().catch(console.error);

  return {
    filter,
    rebuild,
    status: () => ({ warmStart: initial !== undefined, rebuilding: filter.rebuilding }),
    async close() {
      await filter.close();
      await save();
    },
  };
}
