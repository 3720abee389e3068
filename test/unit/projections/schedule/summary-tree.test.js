import { range, sum } from 'es-toolkit';
import { expect, it } from 'vitest';
import { SummaryTree } from '../../../../projections/schedule/summary-tree.js';

function treeOf(items) {
  const work = { items: 0, parts: 0 };
  const tree = new SummaryTree(items, {
    summarise(some) {
      work.items += some.length;
      return sum(some.map(({ value }) => value));
    },
    merge(parts) {
      work.parts += parts.length;
      return sum(parts);
    },
  });
  return { tree, work };
}

it('stays right as a list grows from nothing, and its items change', () => {
  const [{ tree }, items] = [treeOf([]), []];
  expect(tree.summary).toBe(0);
  for (const index of range(600)) {
    items.push({ value: 1 });
    tree.add(items[index]);
    items[index >> 1].value += index;
    tree.markChanged(items[index >> 1]);
    expect(tree.summary).toBe(sum(items.map(({ value }) => value)));
  }
});

it('finds a changed item with little work, however long the list is', () => {
  const items = range(50_000).map(() => ({ value: 0 }));
  const { tree, work } = treeOf(items);
  expect(tree.summary).toBe(0);
  Object.assign(work, { items: 0, parts: 0 });
  items[31_000].value = 1;
  tree.markChanged(items[31_000]);
  const found = [...tree.search((total) => total > 0)];
  expect(found).toContain(items[31_000]);
  expect(Math.max(found.length, work.items, work.parts)).toBeLessThanOrEqual(32);
});
