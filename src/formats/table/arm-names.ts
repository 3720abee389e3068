/** Column names that join an arm and a label, such as `old_cost` and `Resolved (new)`. */
import { countOf, getOrSet } from '../../../projections/base/collections.js';
import type { Column } from './grid.js';

const SEPARATORS = /[\s_.:/()[\]-]+/g;

/** Every way to read a name as an arm and a label, in either order. */
export function armAndLabelSplits(name: string): { arm: string; label: string }[] {
  const bare = name.replace(/[)\]]$/, '');
  return [...bare.matchAll(SEPARATORS)].flatMap(({ index, 0: separator }) => {
    const [before, after] = [bare.slice(0, index), bare.slice(index + separator.length)];
    const both = [
      { arm: before, label: after },
      { arm: after, label: before },
    ];
    return both.filter(({ arm, label }) => arm !== '' && !label.includes('.'));
  });
}

/** For each label, the column of each arm. The empty label has the columns named just after an arm. */
export function columnsByLabel(columns: readonly Column[]): Map<string, Map<string, Column>> {
  const byLabel = new Map<string, Map<string, Column>>();
  for (const column of columns) {
    const splits = [{ arm: column.name, label: '' }, ...armAndLabelSplits(column.name)];
    for (const { arm, label } of splits) {
      getOrSet(byLabel, label, () => new Map<string, Column>()).set(arm, column);
    }
  }
  return byLabel;
}

/**
 * If `column` belongs to one of these arms, as `old_tries` belongs to `old` or to `old_em`, returns
 * each arm's column with the same label.
 */
export function columnOfEachArm(
  columns: readonly Column[],
  arms: readonly string[],
  column: Column,
): (Column | undefined)[] | undefined {
  const spellings = arms.map((name) => [name, ...armAndLabelSplits(name).map(({ arm }) => arm)]);
  const own = armAndLabelSplits(column.name).find(
    ({ arm }) => arms.includes(arm) || countOf(spellings, (names) => names.includes(arm)) === 1,
  );
  const byArm = own && columnsByLabel(columns).get(own.label);
  return byArm && spellings.map((names) => names.map((name) => byArm.get(name)).find(Boolean));
}
