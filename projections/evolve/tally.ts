/** An arm's results by the all-seeds rule: a task is resolved only if every seed of it passed. */
import { sumOrNull } from '../report/outcomes.js';
import { round, sum } from '../statistics/summary.js';
import { cellVerdictOf, roundsOf } from '../sweep/correction-rounds.js';
import type { CostGuard } from '../sweep/loop-state.js';
import { agentSpend } from '../sweep/spend.js';
import { hitLimit, isTainted, needsRun, type Run, type Sweep } from '../sweep/sweep.js';

export const COSTS = ['usd', 'tokens', 'time'] as const;
export type CostName = (typeof COSTS)[number];

/** The tasks and seeds that every arm should have results for. */
export interface CellGrid {
  tasks: readonly string[];
  seeds: (task: string) => readonly number[];
}

export interface CellResult extends Record<CostName, number | null> {
  task: string;
  seed: number;
  run: Run | null;
  /** False for a run that hit its own limit. Null if there is no result. */
  pass: boolean | null;
  /** Whether the cell will never get a result, through the arm's own fault. */
  isLost: boolean;
}

export interface Tally {
  arm: string;
  cells: CellResult[];
  resolved: string[];
  lost: CellResult[];
  /** Cells that may still get a result. */
  open: CellResult[];
}

export function cellGridOf(tasks: readonly string[], seeds: number): CellGrid {
  const all = Array.from({ length: seeds }, (_, seed) => seed);
  return { tasks, seeds: () => all };
}

/**
 * Outside a loop there are no controls to assign blame, so the run's status decides. A provider's
 * refusal is never the arm's fault.
 */
function isLost({ loop }: Sweep, run: Run | null, scoring: string): boolean {
  if (isTainted(run)) return true;
  if (loop) return run?.abandoned !== undefined;
  const { status, cause } = run?.end ?? {};
  if (status === 'completed') return !run?.start.runner || run.noVerdict?.has(scoring) === true;
  return status === 'error' && cause !== 'login' && cause !== 'setup';
}

function cellResult(
  sweep: Sweep,
  scoring: string,
  task: string,
  arm: string,
  seed: number,
): CellResult {
  const run = sweep.cells.get({ task, arm, seed })?.run ?? null;
  const isFinished = run !== null && !needsRun(run);
  const result = isFinished ? cellVerdictOf(run, scoring) : null;
  const pass =
    result?.pass ?? (isFinished && hitLimit(run.end?.status) && !isTainted(run) ? false : null);
  const rounds = run?.end ? roundsOf(run) : null;
  const spends = rounds?.map(agentSpend);
  return {
    ...{ task, seed, run, pass },
    isLost: pass === null && isLost(sweep, run, scoring),
    usd: spends ? sumOrNull(spends, (each) => (each.complete ? each.usd : null)) : null,
    tokens: spends
      ? sumOrNull(spends, (each) => (each.tokensComplete ? each.tokens.total : null))
      : null,
    time: rounds && sumOrNull(rounds, ({ end }) => end?.wallSeconds),
  };
}

export function tallyOf(sweep: Sweep, scoring: string, arm: string, grid: CellGrid): Tally {
  const cells = grid.tasks.flatMap((task) =>
    grid.seeds(task).map((seed) => cellResult(sweep, scoring, task, arm, seed)),
  );
  const unresolved = new Set(cells.filter(({ pass }) => !pass).map(({ task }) => task));
  return {
    arm,
    cells,
    resolved: grid.tasks.filter((task) => !unresolved.has(task)),
    lost: cells.filter((cell) => cell.isLost),
    open: cells.filter((cell) => cell.pass === null && !cell.isLost),
  };
}

export function isComplete({ lost, open }: Tally): boolean {
  return lost.length + open.length === 0;
}

export function costNameFor(guard: CostGuard, parent: Tally): CostName {
  const configuredCost = COSTS.find((name) => name === guard?.of);
  return configuredCost ?? COSTS.find((name) => parent.cells.some((cell) => cell[name])) ?? 'usd';
}

/**
 * The ratio of `own`'s cost to `other`'s, over the cells where `other`'s cost is known. Null if
 * `own`'s cost is unknown in any of those cells.
 */
export function costRatio(own: Tally, other: Tally, name: CostName): number | null {
  const paired = own.cells.filter((_, index) => typeof other.cells[index]?.[name] === 'number');
  const ownTotal = sumOrNull(paired, (cell) => cell[name]);
  const otherTotal = sum(other.cells.map((cell) => cell[name] ?? 0));
  if (ownTotal === null || paired.length === 0) return null;
  return otherTotal > 0 ? round(ownTotal / otherTotal) : ownTotal === 0 ? 1 : null;
}
