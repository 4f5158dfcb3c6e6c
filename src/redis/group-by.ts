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
