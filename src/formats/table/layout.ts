/** Works out what each column of a table means. */
import { omit } from 'es-toolkit';
import { formatList } from '../../../projections/base/format.js';
import { problemAt } from '../../system/input/input-file.js';
import type { ReadOptions } from '../base/importer.js';
import { columnOfEachArm } from './arm-names.js';
import { columnByName, quoteColumnNames, type ColumnCandidate } from './choose-column.js';
import { ColumnAssigner } from './columns.js';
import { findCountOrRate, findDenominator, type Denominator } from './counts.js';
import { someValue, type Column, type Grid, type Row } from './grid.js';
import { importAfresh, mapFlag } from './hints.js';
import {
  fieldForName,
  FIELDS,
  isOutcomeName,
  meaningOf,
  normaliseName,
  type Field,
} from './names.js';
import { isNumber, parseVerdictWord, textOf } from './values.js';
import { detectGroups, holdsMostlyOutcomes, namedGroups, type ArmColumnGroup } from './wide.js';

export type TableOptions = ReadOptions & { arm?: string };

/** The columns that make one run out of a row. A row has several in a column-per-arm table. */
export interface Series {
  arm?: string;
  seed?: number;
  columns: Partial<Record<Field, Column>>;
  /** Set if the outcome is a count. */
  outOf?: Denominator;
}

export interface Layout {
  task?: Column;
  arm?: Column;
  seed?: Column;
  tags: Column[];
  series: Series[];
  unread: Column[];
  /** The fields that the user set with `--map`. */
  mapped: Field[];
}

const SEED_COLUMN = /^(?:seed|trial|run|rep|epoch|attempt)\W?_?(\d+)$/i;

/** Adds what the outcome is counted out of, from the first list of candidates that has it. */
function withDenominator(
  grid: Grid,
  assigner: ColumnAssigner,
  hasRepeats: boolean,
  columns: Series['columns'],
  candidateLists: ColumnCandidate[][],
): Pick<Series, 'columns' | 'outOf'> {
  const mapped = assigner.assignField('trials', []);
  const outOf = assigner.isMapped('trials')
    ? mapped && { column: mapped }
    : candidateLists
        .map((candidates) => findDenominator(grid, columns, candidates, hasRepeats))
        .find(Boolean);
  if (!outOf) return { columns };
  assigner.take(outOf.column);
  const { score, ...withoutScore } = columns;
  if (!columns.pass || !score) return { columns, outOf };
  // The share that passed is the run's score.
  assigner.release(score);
  return { columns: withoutScore, outOf };
}

function seriesOfGroups(
  grid: Grid,
  groups: ArmColumnGroup[],
  columns: ColumnAssigner,
  hasSeed: boolean,
  hasRepeats: boolean,
): Series[] {
  // trial1, trial2, … are the seeds of one arm.
  const areSeeds = !hasSeed && groups.every(({ name }) => SEED_COLUMN.test(name));
  const shared = columns.free;
  // `--map cost=old_price` must not give the old arm's cost to the new arm.
  const arms = groups.map(({ name }) => name);
  const perArm = columns.mappedColumns.flatMap(([field, column]) => {
    const own = columnOfEachArm(grid.columns, arms, column);
    return own && field !== 'pass' ? { field, own } : [];
  });
  const isMapped = ({ index }: Column) =>
    perArm.some(({ own }) => own.some((column) => column?.index === index));

  return groups.map(({ name, outcome, candidates }, at) => {
    const unmapped = candidates.filter((column) => !isMapped(column));
    const measures = columns.assignMeasures(unmapped, outcome);
    const series: Series = {
      ...(areSeeds ? { seed: Number(SEED_COLUMN.exec(name)?.[1]) } : { arm: name }),
      ...withDenominator(grid, columns, hasRepeats || areSeeds, measures, [unmapped, shared]),
    };
    for (const { field, own } of perArm) {
      const column = columns.take(own[at]);
      if (field === 'trials') series.outOf = column && { column };
      else if (series.columns[field] && column) series.columns[field] = column;
      else series.columns = omit(series.columns, [field]);
    }
    return series;
  });
}

function hasOutcome(columns: ColumnAssigner): boolean {
  const isClearOutcome = ({ name }: Column) =>
    isOutcomeName(name) && (meaningOf(name)?.rank ?? 0) < 2;
  return columns.isMapped('pass') || columns.isMapped('score') || columns.free.some(isClearOutcome);
}

function seriesOf(
  grid: Grid,
  columns: ColumnAssigner,
  known: Pick<Layout, 'task' | 'arm' | 'seed'>,
  armColumns: Column[],
): Series[] {
  const keyOf = ({ cells }: Row) =>
    JSON.stringify([known.task, known.arm].map((column) => column && cells[column.index]));
  const hasRepeats =
    known.seed !== undefined || new Set(grid.rows.map(keyOf)).size < grid.rows.length;
  let groups = namedGroups(armColumns, columns.free);
  if (groups.length === 0 && !hasOutcome(columns)) groups = detectGroups(grid, columns.free);
  if (groups.length > 0) {
    const free = columns.free;
    const series = seriesOfGroups(grid, groups, columns, known.seed !== undefined, hasRepeats);
    if (!known.arm || series.every(({ arm }) => arm === undefined)) return series;
    if (armColumns.length > 0) {
      throw problemAt(
        grid.file,
        undefined,
        '--arm-columns names the arms, so --map arm= cannot',
        'Leave one of them out.',
      );
    }
    throw problemAt(
      grid.file,
      undefined,
      `"${known.arm.name}" names the arm, but no column is known to hold the outcome`,
      `Choose among ${quoteColumnNames(free)} with --map pass=COLUMN.`,
    );
  }

  const single = columns.assignMeasures(columns.free);
  const { status } = single;
  if (
    !single.pass &&
    !single.score &&
    status &&
    someValue(grid, status, (value) => parseVerdictWord(value) !== undefined)
  ) {
    single.pass = status;
  }
  if (!single.pass && !single.score) Object.assign(single, findCountOrRate(columns.free));
  if (columns.take(single.pass ?? single.score)) {
    return [withDenominator(grid, columns, hasRepeats, single, [columns.free])];
  }
  throw problemAt(
    grid.file,
    undefined,
    `no column is known to hold the outcome; the columns are ${quoteColumnNames(grid.columns)}`,
    'Name it with --map pass=COLUMN or --map score=COLUMN, or name a column for each arm with --arm-columns A,B.',
  );
}

/** A tag describes a task, so a column that varies within a task cannot be a tag. */
function isPerTask({ rows }: Grid, column: Column, task: Column | undefined): boolean {
  const values = new Map<string, string>();
  return rows.every(({ cells }) => {
    const [name, value] = [textOf(cells[task?.index ?? -1]), textOf(cells[column.index])];
    if (value !== '' && !values.has(name)) values.set(name, value);
    return value === '' || values.get(name) === value;
  });
}

function usedColumnIndexes(grid: Grid, { task, arm, seed, tags, series }: Layout): Set<number> {
  const measures = series.flatMap(({ columns, outOf }) => {
    const outcome = columns.pass ?? columns.score;
    // Words and fractions are not divided by the trials.
    const isCount = outOf && outcome && someValue(grid, outcome, isNumber);
    return [...Object.values(columns), ...(isCount ? [outOf.column] : [])];
  });
  return new Set([task, arm, seed, ...tags, ...measures].flatMap((column) => column?.index ?? []));
}

export function detectLayout(grid: Grid, options: TableOptions, warnings: Set<string>): Layout {
  const columns = new ColumnAssigner(grid, options.map ?? {});
  const takeColumns = (names: string[] = []) =>
    names.map((name) => columns.take(columnByName(grid, name)));
  const [requestedTags, armColumns] = [takeColumns(options.tag), takeColumns(options.armColumns)];
  const task = columns.assignField('task');
  // With the header task,control,treatment, "treatment" holds an arm's outcomes, and not the names
  // of arms.
  const armCandidates = hasOutcome(columns)
    ? columns.free
    : columns.free.filter((column) => !holdsMostlyOutcomes(grid, column));
  const arm = columns.assignField('arm', armColumns.length > 0 ? [] : armCandidates);
  const seed = columns.assignField('seed');

  if (!task && options.task === undefined) {
    throw problemAt(
      grid.file,
      undefined,
      `no column is known to name the task; the columns are ${quoteColumnNames(grid.columns)}`,
      'Name it with --map task=COLUMN. If those are values, the header is missing.',
    );
  }
  if (task && options.task !== undefined) {
    throw problemAt(
      grid.file,
      undefined,
      `"${task.name}" names the tasks, so --task cannot`,
      'Leave it out.',
    );
  }
  if (seed && options.seed !== undefined) {
    throw problemAt(
      grid.file,
      undefined,
      `"${seed.name}" gives the seeds, so --seed cannot`,
      'Shift them with --seed-offset.',
    );
  }
  const varying = requestedTags.find((column) => !isPerTask(grid, column, task));
  if (varying) {
    throw problemAt(
      grid.file,
      undefined,
      `"${varying.name}" differs between rows of one task, so it cannot tag tasks`,
    );
  }

  const series = seriesOf(grid, columns, { task, arm, seed }, armColumns);
  const usualTags = columns.isMapped('tags')
    ? [columns.assignField('tags') ?? []].flat()
    : columns.free.filter(
        (column) => fieldForName(column.name) === 'tags' && isPerTask(grid, column, task),
      );
  const tags = [...requestedTags, ...usualTags.map((column) => columns.take(column))];
  const unread = columns.free;

  const guessed =
    armColumns.length > 0
      ? []
      : series.flatMap((each) => (each.arm === each.columns.pass?.name ? (each.arm ?? []) : []));
  if (guessed.length > 2) {
    warnings.add(
      `${formatList(guessed)} were each taken for an arm; to name fewer, ${importAfresh('--arm-columns A,B')}`,
    );
  }
  const total = unread.find(({ name }) =>
    /^(total|totaltests|n(um)?tests|n|(n|num)?trials)$/.test(normaliseName(name)),
  );
  if (
    total &&
    !columns.isMapped('trials') &&
    series.some(
      ({ columns: { pass }, outOf }) => !outOf && normaliseName(pass?.name ?? '') === 'passed',
    )
  ) {
    warnings.add(
      `"passed" was read as yes or no; if it is a count out of "${total.name}", add ${mapFlag('trials', total)}`,
    );
  }
  const mapped = FIELDS.filter((field) => columns.isMapped(field));
  const layout = { task, arm, seed, tags, series, unread, mapped };
  const used = usedColumnIndexes(grid, layout);
  for (const [field, column] of columns.mappedColumns.filter(([, { index }]) => !used.has(index))) {
    warnings.add(`${mapFlag(field, column)} does not apply to its outcomes, and had no effect`);
  }
  return layout;
}

/** Lists which column was used for each field, so that the user can check the guesses. */
export function describeLayout({ task, arm, seed, tags, series, unread }: Layout): string {
  const pairs = (columns: Series['columns']) =>
    Object.entries(columns).flatMap(([field, column]: [string, Column | undefined]) =>
      column ? `${field}=${column.name}` : [],
    );
  const parts = series.map((each) => {
    const label = each.arm ?? (each.seed === undefined ? undefined : `seed ${each.seed}`);
    const { column, holdsFailures } = each.outOf ?? {};
    const outOf = column ? [`${holdsFailures ? 'failures' : 'trials'}=${column.name}`] : [];
    const fields = [...pairs(each.columns), ...outOf].join(', ');
    return label === undefined ? fields : `${label}: ${fields}`;
  });
  return [
    pairs({ task, arm, seed }).join(', '),
    ...parts,
    tags.length > 0 ? `tags from ${quoteColumnNames(tags)}` : '',
    unread.length > 0 ? `not read: ${quoteColumnNames(unread)}` : '',
  ]
    .filter(Boolean)
    .join('; ');
}
