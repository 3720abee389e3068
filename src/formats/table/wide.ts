/** Tables with a column for each arm: `a,b`, or `a_pass,a_cost,b_pass,b_cost`, or `pass_a,pass_b`. */
import { unique } from '../../../projections/base/collections.js';
import type { ColumnCandidate } from './choose-column.js';
import { findCountColumns, isDenominatorName, isPassCountName } from './counts.js';
import { valuesIn, type Column, type Grid } from './grid.js';
import { fieldForName, isOutcomeName, MEASURES } from './names.js';
import { isOutcome, parseStatusWord, parseVerdictWord } from './values.js';

export interface ArmColumnGroup {
  name: string;
  /** The arm's outcome column, if the user named it or its name is just the arm's name. */
  outcome?: Column;
  candidates: ColumnCandidate[];
}

const SEPARATORS = /[\s_.:/()[\]-]+/g;

/** Every way to read a name as an arm and a field, in either order. */
function armAndFieldSplits(
  name: string,
  isLabel: (label: string) => unknown = fieldForName,
): { arm: string; label: string }[] {
  const bare = name.replace(/[)\]]$/, '');
  return [...bare.matchAll(SEPARATORS)].flatMap(({ index, 0: separator }) => {
    const [before, after] = [bare.slice(0, index), bare.slice(index + separator.length)];
    const both = [
      { arm: before, label: after },
      { arm: after, label: before },
    ];
    return both.filter(({ arm, label }) => arm !== '' && !label.includes('.') && isLabel(label));
  });
}

export function holdsMostlyOutcomes(grid: Grid, column: Column): boolean {
  const values = valuesIn(grid, column);
  const graded = values.some((value) => isOutcome(value) && parseStatusWord(value) === undefined);
  return graded && values.filter(isOutcome).length * 2 > values.length;
}

function groupOf(name: string, columns: readonly Column[], outcome?: Column): ArmColumnGroup {
  const isLabel = (label: string) => fieldForName(label) ?? isDenominatorName(label);
  const candidates = columns.flatMap((column) =>
    armAndFieldSplits(column.name, isLabel).flatMap(({ arm, label }) =>
      arm === name ? [{ ...column, label }] : [],
    ),
  );
  return { name, outcome, candidates };
}

export function namedGroups(
  outcomes: readonly Column[],
  columns: readonly Column[],
): ArmColumnGroup[] {
  return outcomes.map((column) => {
    const name =
      armAndFieldSplits(column.name).find(({ label }) => isOutcomeName(label))?.arm ?? column.name;
    return groupOf(name, columns, column);
  });
}

function outcomeLabels({ candidates }: ArmColumnGroup): string[] {
  return candidates.map(({ label }) => label).filter(isOutcomeName);
}

/**
 * Whether `group` is only another check of `arm`. Next to `a_resolved`, `a_verify_pass` is another
 * check of arm a, but `a_mini_resolved` is a separate arm.
 */
function isCheckOf(group: ArmColumnGroup, arm: ArmColumnGroup): boolean {
  const rest = group.name.startsWith(arm.name) ? group.name.slice(arm.name.length) : '';
  const sharesLabel = outcomeLabels(group).some((label) => outcomeLabels(arm).includes(label));
  return /^[\s_.:/-]./.test(rest) && !sharesLabel;
}

/** Names of columns that describe a row, though their values may well be 0 and 1. */
const ROW_METADATA_COLUMN =
  /^((is|has)[_ ].*|index|unnamed.*|diff(erence)?|delta|agree|same|both|notes?|errors|retries|attempts|steps|turns)$/i;

/** Whether a column is something other than an arm's outcome, as `a_cost` and `is_hard` are. */
function isMeasure(grid: Grid, column: Column): boolean {
  const { name } = column;
  if (ROW_METADATA_COLUMN.test(name) || !['arm', undefined].includes(fieldForName(name))) {
    return true;
  }
  const measured = armAndFieldSplits(name).filter(({ label }) =>
    MEASURES.some((field) => field === fieldForName(label)),
  );
  // An arm may be called max_tokens, if it holds verdicts and there is no arm called max.
  const belongsToArm = measured.some(({ arm }) => grid.columns.some((other) => other.name === arm));
  const allVerdicts = valuesIn(grid, column).every(
    (value) => parseVerdictWord(value) !== undefined,
  );
  return belongsToArm || (measured.length > 0 && !allVerdicts);
}

/** The arms that the unclaimed columns suggest, if there are at least two. */
export function detectGroups(grid: Grid, columns: readonly Column[]): ArmColumnGroup[] {
  const names = columns.flatMap(({ name }) =>
    armAndFieldSplits(name).flatMap(({ arm, label }) => (isOutcomeName(label) ? arm : [])),
  );
  const labelled = unique(names)
    .filter((name) => !ROW_METADATA_COLUMN.test(name))
    .map((name) => groupOf(name, columns));
  const arms = labelled.filter((group) => !labelled.some((arm) => isCheckOf(group, arm)));
  if (arms.length >= 2) return arms;

  const passCounts = columns.flatMap((column) =>
    armAndFieldSplits(column.name, isPassCountName)
      .slice(0, 1)
      .flatMap(({ arm }) => (isPassCountName(column.name) ? [] : groupOf(arm, columns, column))),
  );
  if (passCounts.length >= 2) return passCounts;
  const counts = findCountColumns(grid, columns).filter(
    (column) => !isMeasure(grid, column) && !isPassCountName(column.name),
  );
  if (counts.length >= 2) return counts.map((column) => groupOf(column.name, columns, column));

  const bare = columns.filter(
    (column) => !isMeasure(grid, column) && holdsMostlyOutcomes(grid, column),
  );
  return bare.length >= 2 ? bare.map((column) => groupOf(column.name, columns, column)) : [];
}
