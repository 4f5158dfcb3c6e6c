/** The most commands that one call has waiting for a reply: enough to keep client and servers all busy. */
export const MAX_IN_FLIGHT = 64;

/** About a millisecond of the server's time. */
const MAX_BYTES_IN_FLIGHT = 524288;

/** How many commands that each allocate, copy or free `bytes` may be in flight. Those that arrive together run together. */
export function inFlightFor(bytes: number): number {
  return Math.min(MAX_IN_FLIGHT, Math.max(1, Math.floor(MAX_BYTES_IN_FLIGHT / bytes)));
}

/**
 * Runs `task` on each item, a bounded number at a time, and resolves to the results in order. After a
 * failure it starts no more, and rejects once those under way have settled, so that nothing outlives the call.
 */
export async function mapBounded<Item, Result>(
  items: readonly Item[],
  task: (item: Item, index: number) => PromiseLike<Result>,
  inFlight = MAX_IN_FLIGHT,
): Promise<Result[]> {
  const results: Result[] = [];
  const errors: unknown[] = [];
  let next = 0;
  const work = async (): Promise<void> => {
    while (next < items.length && errors.length === 0) {
      const index = next++;
      try {
        results[index] = await task(items[index], index);
      } catch (error) {
        errors.push(error);
      }
    }
  };
  await Promise.all(Array.from({ length: Math.min(inFlight, items.length) }, work));
  if (errors.length > 0) throw errors[0];
  return results;
}

/** `Map.groupBy`, which Node 20 lacks. */
export function groupBy<Item, Group>(
  items: Iterable<Item>,
  groupOf: (item: Item) => Group,
): Map<Group, Item[]> {
  const groups = new Map<Group, Item[]>();
  for (const item of items) {
    const group = groupOf(item);
    if (!groups.get(group)?.push(item)) groups.set(group, [item]);
  }
  return groups;
}
