/** Tables with a column for each arm: `a,b`, or `a_pass,a_cost,b_pass,b_cost`, or `pass_a,pass_b`. */
import { unique } from '../../../projections/base/collections.js';
import { problemAt } from '../../system/input/input-file.js';
import { armAndLabelSplits, columnsByLabel } from './arm-names.js';
import { quoteColumnNames, type ColumnCandidate } from './choose-column.js';
import { findCountColumns, isDenominatorName, isPassCountName, isRateName } from './counts.js';
import { someValue, valuesIn, type Column, type Grid } from './grid.js';
import { fieldForName, isOutcomeName, MEASURES } from './names.js';
import { isOutcome, parseStatusWord, parseVerdictWord, textOf } from './values.js';

export interface ArmColumnGroup {
  name: string;
  /** The arm's outcome column, if the user named it or its name is just the arm's name. */
  outcome?: Column;
  candidates: ColumnCandidate[];
}

const ARM_COLUMNS_HINT =
  'Name every column that says whether an arm passed, with --arm-columns A,B.';
/** Words in the name of a flag, whose 1 is no pass. */
const FLAG_WORD =
  /(^|[\W_])(fail(ed|ure)?|error(ed)?|crash(ed)?|timeout|timed|empty|wrong|incorrect|unresolved|flaky|regressed|improved)($|[\W_])/i;

function armAndFieldSplits(name: string, isLabel: (label: string) => unknown = fieldForName) {
  return armAndLabelSplits(name).filter(({ label }) => isLabel(label));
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

const isStatusOfArm = ({ name }: Column) =>
  armAndFieldSplits(name, (label) => fieldForName(label) === 'status').length > 0;

/** Columns such as `old_status` that say pass or fail, unless the arm has a column of its own. */
function findStatusColumns(grid: Grid, columns: readonly Column[]): Column[] {
  const found = columns.filter(
    (column) =>
      armAndFieldSplits(column.name, (label) => fieldForName(label) === 'status').some(
        ({ arm }) => !columns.some(({ name }) => name === arm),
      ) && someValue(grid, column, (value) => parseVerdictWord(value) !== undefined),
  );
  return found.length >= 2 ? found : [];
}

/** Whether a column may hold outcomes in words that are not known here, such as AC and WA. */
function holdsFewWords(grid: Grid, column: Column): boolean {
  if (isStatusOfArm(column)) {
    return someValue(grid, column, (value) => parseStatusWord(value) === undefined);
  }
  if (isMeasure(grid, column)) return false;
  if (armAndLabelSplits(column.name).some(({ label }) => ROW_METADATA_COLUMN.test(label))) {
    return false;
  }
  const words = unique(valuesIn(grid, column).map(textOf));
  return (
    words.length > 0 && words.length <= 8 && words.every((word) => /^\p{L}[\p{L}_-]+$/u.test(word))
  );
}

function ambiguousOutcomesError({ file }: Grid, choices: Column[][]): Error {
  return problemAt(
    file,
    undefined,
    `the outcomes could be in ${choices.map(quoteColumnNames).join(', or in ')}`,
    choices.every((columns) => columns.length > 1)
      ? ARM_COLUMNS_HINT
      : `${ARM_COLUMNS_HINT} If there is one arm, use --map pass=COLUMN.`,
  );
}

/**
 * Throws if each arm seems to have two columns that could be its outcome, such as `old_status` and
 * `old_patch_empty`. Only the user knows which of them says that a run passed.
 */
function requireOneColumnPerArm(grid: Grid, guessed: Column[], others: Column[]): void {
  const rivals = columnsByLabel([...guessed, ...others]);
  for (const [label, own] of columnsByLabel(guessed)) {
    if (label === '' || own.size < 2) continue;
    const families = [...rivals.values()]
      .map((byArm) => [...own.keys()].flatMap((arm) => byArm.get(arm) ?? []))
      .filter((family) => family.length === own.size);
    if (families.length < 2) continue;
    // Among many models, it is no more than chance that two also have a column that ends in -mini.
    const members = families.flat();
    const isChance =
      members.every((column) => guessed.includes(column)) &&
      guessed.some((column) => !members.includes(column));
    if (isChance) continue;
    throw ambiguousOutcomesError(grid, families);
  }
}

function guessGroups(grid: Grid, columns: readonly Column[]): ArmColumnGroup[] {
  // `n_passed` and `pass_rate` are not the passes of arms called n and rate.
  const ofArms = columns.filter(({ name }) => !isPassCountName(name) && !isRateName(name));
  const names = ofArms.flatMap(({ name }) =>
    armAndFieldSplits(name).flatMap(({ arm, label }) => (isOutcomeName(label) ? arm : [])),
  );
  const labelled = unique(names)
    .filter((name) => !ROW_METADATA_COLUMN.test(name))
    .map((name) => groupOf(name, columns));
  const arms = labelled.filter((group) => !labelled.some((arm) => isCheckOf(group, arm)));
  if (arms.length >= 2) return arms;

  const passCounts = ofArms.flatMap((column) =>
    armAndFieldSplits(column.name, isPassCountName)
      .slice(0, 1)
      .flatMap(({ arm }) => groupOf(arm, columns, column)),
  );
  if (passCounts.length >= 2) return passCounts;
  const counts = findCountColumns(grid, columns).filter(
    (column) => !isMeasure(grid, column) && !isPassCountName(column.name),
  );
  if (counts.length >= 2) return counts.map((column) => groupOf(column.name, columns, column));

  const bare = columns.filter(
    (column) => !isMeasure(grid, column) && holdsMostlyOutcomes(grid, column),
  );
  const statuses = findStatusColumns(grid, columns);
  const outcomes = columns.filter((column) => bare.includes(column) || statuses.includes(column));
  const others = columns.filter((column) => holdsFewWords(grid, column));
  requireOneColumnPerArm(grid, outcomes, others);
  if (statuses.length > 0 && outcomes.length > statuses.length) {
    const rest = outcomes.filter((column) => !statuses.includes(column));
    throw ambiguousOutcomesError(grid, [statuses, rest]);
  }
  return outcomes.length >= 2
    ? outcomes.map((column) => groupOf(column.name, columns, column))
    : [];
}

/**
 * The arms that the unclaimed columns suggest, if there are at least two. Throws if their columns may
 * be mere flags, because of their names or because another column says more clearly what passed.
 */
export function detectGroups(grid: Grid, columns: readonly Column[]): ArmColumnGroup[] {
  const groups = guessGroups(grid, columns);
  if (groups.length === 0) return [];
  const outcomes = groups.flatMap(
    ({ outcome, candidates }) => outcome ?? candidates.filter(({ label }) => isOutcomeName(label)),
  );
  const claimed = [...outcomes, ...groups.flatMap(({ candidates }) => candidates)];
  const unclaimed = columns.filter(({ index }) => !claimed.some((each) => each.index === index));
  const statuses = findStatusColumns(grid, unclaimed);
  const rivals = unclaimed.filter(
    (column) =>
      statuses.includes(column) ||
      (fieldForName(column.name) === 'status' && holdsMostlyOutcomes(grid, column)) ||
      isRateName(column.name),
  );
  if (rivals.length > 0) throw ambiguousOutcomesError(grid, [outcomes, rivals]);

  const flags = groups
    .flatMap(({ name, outcome }) => (outcome?.name === name ? outcome : []))
    .filter(
      (column) =>
        FLAG_WORD.test(column.name) &&
        !someValue(
          grid,
          column,
          (value) => !/^([01](\.0)?|t(rue)?|f(alse)?|y(es)?|no?)$/i.test(textOf(value)),
        ),
    );
  if (flags.length === 0) return groups;
  const problem = `a 1 or a yes in ${quoteColumnNames(flags)} may not mean a pass`;
  throw problemAt(grid.file, undefined, problem, `${ARM_COLUMNS_HINT} If there is none, add one.`);
}
