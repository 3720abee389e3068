/**
 * A summary of a long list whose items change a few at a time. Each leaf of the tree summarises a few
 * neighbouring items, and each other node merges the summaries of its children. After an item has
 * changed, only the nodes above it are computed again.
 */
import { range } from 'es-toolkit';

export interface Summariser<Item, Summary> {
  summarise(items: readonly Item[]): Summary;
  /** Must give the summary of all the parts' items. The parts are in order, and must not be changed. */
  merge(parts: readonly Summary[]): Summary;
}

const LEAF_SIZE = 32;
const BRANCHES = 8;

const itemsPerNode = (level: number) => LEAF_SIZE * BRANCHES ** level;

export class SummaryTree<Item, Summary> {
  private readonly items: Item[] = [];
  private readonly positions = new Map<Item, number>();
  /** The summaries that are up to date, by level and then by index. Level 0 holds the leaves. */
  private readonly levels: (Summary | undefined)[][] = [];

  constructor(
    items: Iterable<Item>,
    private readonly summariser: Summariser<Item, Summary>,
  ) {
    for (const item of items) this.add(item);
  }

  /** Puts an item at the end, unless it is in the list already. */
  add(item: Item): void {
    if (!this.positions.has(item)) this.positions.set(item, this.items.push(item) - 1);
    this.markChanged(item);
  }

  /** Ignores an item that is not in the list. */
  markChanged(item: Item): void {
    const position = this.positions.get(item);
    if (position === undefined) return;
    this.levels.forEach((summaries, level) => {
      summaries[Math.floor(position / itemsPerNode(level))] = undefined;
    });
  }

  get summary(): Summary {
    return this.summaryAt(this.rootLevel, 0);
  }

  /**
   * Yields the items in order, but skips those under any summary that `mayMatch` rules out. The caller
   * must still test each item. `mayMatch` may become stricter during the search.
   */
  search(mayMatch: (summary: Summary) => boolean): Generator<Item> {
    return this.searchAt(this.rootLevel, 0, mayMatch);
  }

  private get rootLevel(): number {
    let level = 0;
    while (itemsPerNode(level) < this.items.length) level++;
    return level;
  }

  private itemsOfLeaf(index: number): Item[] {
    return this.items.slice(index * LEAF_SIZE, (index + 1) * LEAF_SIZE);
  }

  private childrenOf(level: number, index: number): number[] {
    const nodesBelow = Math.ceil(this.items.length / itemsPerNode(level - 1));
    return range(index * BRANCHES, Math.min((index + 1) * BRANCHES, nodesBelow));
  }

  private summaryAt(level: number, index: number): Summary {
    return ((this.levels[level] ??= [])[index] ??=
      level === 0
        ? this.summariser.summarise(this.itemsOfLeaf(index))
        : this.summariser.merge(
            this.childrenOf(level, index).map((child) => this.summaryAt(level - 1, child)),
          ));
  }

  private *searchAt(
    level: number,
    index: number,
    mayMatch: (summary: Summary) => boolean,
  ): Generator<Item> {
    if (!mayMatch(this.summaryAt(level, index))) return;
    if (level === 0) yield* this.itemsOfLeaf(index);
    else {
      for (const child of this.childrenOf(level, index)) {
        yield* this.searchAt(level - 1, child, mayMatch);
      }
    }
  }
}

export const add = (a: number, b: number) => a + b;

/** Merges one map of each part. The keys keep the order of their first appearance. */
export function mergeByKey<Part, Value>(
  parts: readonly Part[],
  mapOf: (part: Part) => ReadonlyMap<string, Value>,
  combine: (a: Value, b: Value) => Value,
): Map<string, Value> {
  const merged = new Map<string, Value>();
  for (const part of parts) {
    for (const [key, value] of mapOf(part)) {
      const before = merged.get(key);
      merged.set(key, before === undefined ? value : combine(before, value));
    }
  }
  return merged;
}
