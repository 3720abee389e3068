/** Every cell's state, by task and arm. */
import type { EventData } from '../../ledgers/events/events.js';
import { groupBy, unique } from '../base/collections.js';
import { cellVerdictOf } from '../sweep/correction-rounds.js';
import type { TaskFilter } from '../sweep/selection.js';
import { awaitsVerdict } from '../sweep/settled-prefix.js';
import { hitLimit, verdictOf, type Run, type Sweep } from '../sweep/sweep.js';

/** `limit` means a timeout or a cap. `unscored` means any other end without a verdict. */
export type CellMark = 'pass' | 'fail' | 'limit' | 'unscored' | 'running' | 'pending';

export interface GridRow {
  task: string;
  /** For each arm, its seeds in order, each with the id of its latest run. */
  cells: { seed: number; mark: CellMark; run: string | null }[][];
}

export interface Grid {
  arms: string[];
  /** One row for each task, in run order. */
  rows: GridRow[];
}

function markOf(
  sweep: Sweep,
  run: Run,
  scoring: string,
  verdict: EventData<'verdict'> | null,
): CellMark {
  if (verdict) return verdict.pass ? 'pass' : 'fail';
  if (!run.end || (scoring === sweep.scoring && run.cell && awaitsVerdict(sweep, run, scoring))) {
    return 'running';
  }
  return hitLimit(run.end.status) ? 'limit' : 'unscored';
}

export function runMark(sweep: Sweep, run: Run, scoring: string): CellMark {
  return markOf(sweep, run, scoring, verdictOf(run, scoring));
}

export function gridOf(sweep: Sweep, scoring: string, isSelected: TaskFilter): Grid {
  const arms = [...sweep.arms];
  const byTask = groupBy(sweep.cells.values(), ({ task }) => task);
  const cellMark = (run: Run | null): CellMark =>
    !run || run.correction ? 'pending' : markOf(sweep, run, scoring, cellVerdictOf(run, scoring));
  const rows = unique([...sweep.order, ...byTask.keys()])
    .filter(isSelected)
    .map((task) => {
      const byArm = groupBy(byTask.get(task) ?? [], ({ arm }) => arm);
      const cells = arms.map((arm) =>
        (byArm.get(arm) ?? [])
          .sort((a, b) => a.seed - b.seed)
          .map(({ seed, run }) => ({ seed, mark: cellMark(run), run: run?.id ?? null })),
      );
      return { task, cells };
    });
  return { arms, rows };
}

/** The share of scored seeds that passed, or null if no seed is scored. */
export function passShare(seeds: GridRow['cells'][number]): number | null {
  const scored = seeds.filter(({ mark }) => mark === 'pass' || mark === 'fail');
  const passed = scored.filter(({ mark }) => mark === 'pass');
  return scored.length > 0 ? passed.length / scored.length : null;
}

/** Tasks on which the arms differ most come first. */
export function sortByDisagreement(rows: readonly GridRow[]): GridRow[] {
  const spreads = rows.map((row) => {
    const shares = row.cells.flatMap((seeds) => passShare(seeds) ?? []);
    return { row, spread: shares.length > 0 ? Math.max(...shares) - Math.min(...shares) : -1 };
  });
  return spreads.sort((a, b) => b.spread - a.spread).map(({ row }) => row);
}
