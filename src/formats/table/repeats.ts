/**
 * Handles rows with the same task and arm. They may be further seeds, retries, or different tasks
 * or arms that only an unread column tells apart.
 */
import { groupBy, unique } from '../../../projections/base/collections.js';
import { plural } from '../../../projections/base/format.js';
import { cellKey, isFinal } from '../../../projections/sweep/sweep.js';
import type { Result } from '../../record/result.js';
import { problemAt } from '../../system/input/input-file.js';
import { quoteColumnNames } from './choose-column.js';
import type { Column, Grid, Row } from './grid.js';
import { mapFlag } from './hints.js';
import type { Layout } from './layout.js';
import { fieldForName } from './names.js';
import { textOf } from './values.js';

/** Whole words in the names of columns that also differ between true repetitions. */
const INCIDENTAL_COLUMN =
  /(^|[\W_])(ts|time|timestamp|date|at|uuid|run|session|notes?|comment|prediction|output|response|completion|passed|failed)($|[\W_])/i;

interface RowKey {
  task: string;
  arm: string;
  seed: number | undefined;
}

function valuesOf(rows: readonly Row[], { index }: Column): string[] {
  return unique(rows.map(({ cells }) => textOf(cells[index]))).sort();
}

export class RepeatTracker {
  /**
   * The rows seen for each task, arm and seed, except those that have no result and may be retried.
   */
  private readonly rowsByKey = new Map<string, RowKey & { rows: Row[] }>();

  constructor(
    private readonly grid: Grid,
    private readonly layout: Layout,
    private readonly warnings: Set<string>,
  ) {}

  /**
   * Records a row, and returns the number of earlier repetitions with the same key. A retry gets
   * the same number, and so the same seed, as the run that it retries.
   */
  recordRow(
    row: Row,
    rowKey: RowKey,
    { status = 'completed', pass }: Pick<Result, 'status' | 'pass'>,
  ): number {
    const { task, arm, seed } = rowKey;
    const key = cellKey({ task, arm, seed: seed ?? -1 });
    const seen = this.rowsByKey.get(key);
    const earlier = seen?.rows.length ?? 0;
    if (isFinal(status) && (seed === undefined || pass !== undefined)) {
      if (seen) seen.rows.push(row);
      else this.rowsByKey.set(key, { task, arm, seed, rows: [row] });
    }
    return earlier;
  }

  /**
   * Throws if an unread column suggests that the repeated rows are really different tasks or arms.
   */
  check(): void {
    const repeated = [...this.rowsByKey.values()].filter(({ rows }) => rows.length > 1);
    const [first] = repeated;
    const userUnmappedSeed = !this.layout.seed && this.layout.mapped.includes('seed');
    if (!first || userUnmappedSeed) return;
    const groups = repeated.map(({ rows }) => rows);
    const varies = (rows: Row[], column: Column) => valuesOf(rows, column).length > 1;
    const varying = this.layout.unread.filter((column) =>
      groups.some((rows) => varies(rows, column)),
    );

    // Two results with the same stated seed cannot be repetitions, so any column in which they
    // differ is suspect.
    const suspects =
      first.seed === undefined ? varying.filter((column) => isSetting(groups, column)) : varying;
    const [column] = suspects;
    if (column) {
      throw this.ambiguousRowsError(
        repeated.find(({ rows }) => varies(rows, column)) ?? first,
        column,
      );
    }

    const count = plural(groups.flat().length - groups.length, 'repeated row');
    const despite =
      varying.length > 0 ? `, though they differ in ${quoteColumnNames(varying)}` : '';
    this.warnings.add(
      first.seed === undefined
        ? `there is no seed column, so ${count} became further seeds, in file order${despite}`
        : 'some rows repeat the task, arm and seed of an earlier row, and count once',
    );
  }

  private ambiguousRowsError({ task, rows }: RowKey & { rows: Row[] }, column: Column): Error {
    const joined = (field: 'task' | 'arm') =>
      mapFlag(field, ...[this.layout[field] ?? [], column].flat());
    const hasArmColumns = this.layout.series.some(({ arm }) => arm !== undefined);
    const armHint = hasArmColumns ? '' : `; if another arm, ${joined('arm')}`;
    return problemAt(
      this.grid.file,
      rows[1]?.line,
      `task ${task} is on line ${rows[0]?.line ?? 0} too, and its rows differ in "${column.name}", which is not read`,
      `If that makes another task, add ${joined('task')}${armHint}; if they are repetitions, --map seed=`,
    );
  }
}

/**
 * Whether a column looks like a swept setting, which takes the same few values for most tasks. An
 * outcome does not.
 */
function isSetting(groups: readonly Row[][], column: Column): boolean {
  const isOutcomeOrSeed = !['task', 'arm', 'tags', undefined].includes(fieldForName(column.name));
  if (isOutcomeOrSeed || INCIDENTAL_COLUMN.test(column.name)) return false;
  if (groups.length === 1) return true;
  const sets = groups.map((rows) => valuesOf(rows, column)).filter((values) => values.length > 1);
  const shared = [...groupBy(sets, (values) => JSON.stringify(values)).values()].filter(
    (same) => same.length > 1,
  );
  return shared.flat().length * 2 > groups.length;
}
