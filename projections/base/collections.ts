/** Orders by UTF-16 code unit, so the result does not depend on the locale. */
export function compareText(a: string, b: string): number {
  return a < b ? -1 : Number(a > b);
}

export function getOrSet<Key, Value>(
  map: { get(key: Key): Value | undefined; set(key: Key, value: Value): unknown },
  key: Key,
  create: () => NoInfer<Value>,
): Value {
  let value = map.get(key);
  if (value === undefined) map.set(key, (value = create()));
  return value;
}

/**
 * For the loops below, which run over every run many times. A loop that is given several kinds of
 * iterable makes an object for each item, and a loop over arrays alone does not.
 */
function arrayOf<Item>(items: Iterable<Item>): readonly Item[] {
  return Array.isArray(items) ? (items as Item[]) : [...items];
}

export function groupBy<Item, Key>(items: Iterable<Item>, keyOf: (item: Item) => Key) {
  const groups = new Map<Key, Item[]>();
  arrayOf(items).forEach((item) => {
    const key = keyOf(item);
    const group = groups.get(key);
    if (group) group.push(item);
    else groups.set(key, [item]);
  });
  return groups;
}

export function countOf<Item>(items: Iterable<Item>, matches: (item: Item) => boolean): number {
  return arrayOf(items).reduce((count, item) => (matches(item) ? count + 1 : count), 0);
}

export function unique<Item>(items: Iterable<Item>): Item[] {
  return [...new Set(items)];
}

/**
 * Like `Array.prototype.flatMap`, which is several times slower in V8. Use this in loops over every
 * run.
 */
export function fastFlatMap<Item, Part>(
  items: Iterable<Item>,
  partsOf: (item: Item) => readonly Part[],
): Part[] {
  const parts: Part[] = [];
  arrayOf(items).forEach((item) => partsOf(item).forEach((part) => parts.push(part)));
  return parts;
}
