/** Narrows the grid to some of its tasks. */
import { countOf } from '../base/collections.js';
import type { UnscoredMode } from '../report/types.js';
import type { Grid, GridRow } from './grid.js';

export const ARM_OUTCOMES = [
  'passed',
  'failed',
  'somePassed',
  'someFailed',
  'mixed',
  'noVerdict',
] as const;
export type ArmOutcome = (typeof ARM_OUTCOMES)[number];

/** For each outcome, the arms that must have it. */
export interface GridFilter extends Partial<Record<ArmOutcome, readonly string[]>> {
  /** Text that the task's name must contain, in any case. */
  find?: string;
  /** The only tasks to keep. */
  tasks?: readonly string[];
}

/** Seeds count as they do in the report's pass rate, so those that have not ended do not. */
function hasOutcome(
  seeds: GridRow['cells'][number],
  outcome: ArmOutcome,
  unscored: UnscoredMode,
): boolean {
  const passes = countOf(seeds, ({ mark }) => mark === 'pass');
  const withoutVerdict = countOf(seeds, ({ mark }) => mark === 'unscored' || mark === 'limit');
  const failures =
    countOf(seeds, ({ mark }) => mark === 'fail') + (unscored === 'fail' ? withoutVerdict : 0);
  return {
    passed: passes > 0 && failures === 0,
    failed: passes === 0 && failures > 0,
    somePassed: passes > 0,
    someFailed: failures > 0,
    mixed: passes > 0 && failures > 0,
    noVerdict: withoutVerdict > 0,
  }[outcome];
}

/** The rows that meet every part of the filter. An arm that the grid lacks has no outcome. */
export function filterRows(
  { arms, rows }: Grid,
  filter: GridFilter,
  unscored: UnscoredMode,
): GridRow[] {
  const needle = (filter.find ?? '').trim().toLowerCase();
  const tasks = filter.tasks && new Set(filter.tasks);
  const conditions = ARM_OUTCOMES.flatMap((outcome) =>
    (filter[outcome] ?? []).map((arm) => ({ outcome, column: arms.indexOf(arm) })),
  );
  return rows.filter(
    ({ task, cells }) =>
      task.toLowerCase().includes(needle) &&
      (tasks?.has(task) ?? true) &&
      conditions.every(({ outcome, column }) => hasOutcome(cells[column] ?? [], outcome, unscored)),
  );
}
