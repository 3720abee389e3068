/**
 * Decides a runner's next step. The decision is pure: the time and the work in progress are passed
 * in.
 */
import { countOf, unique } from '../base/collections.js';
import { formatDuration, formatInteger, formatPercent, formatUsd, plural } from '../base/format.js';
import { describeDecision, type StoppingDecision } from '../report/stopping-decision.js';
import { withWorkerName } from '../sweep/health.js';
import { lookAfter } from '../sweep/looks.js';
import { tasksAfterPilot } from '../sweep/settled-prefix.js';
import type { Cell, Run } from '../sweep/sweep.js';
import {
  blockOf,
  describeBlock,
  nextProbe,
  reopenCountOf,
  routeNameOf,
  type RouteProbe,
} from './blocks.js';
import type { Reservation } from './budget-usage.js';
import { checkBudget } from './budget.js';
import { newDecisionOf } from './early-stopping.js';
import {
  armsWithDueCells,
  cellsToRun,
  countCellsLeft,
  nextDueCell,
  nextRunToGrade,
  someCellLeft,
} from './queue.js';
import { estimateRemainingWork } from './remaining-work.js';
import type { SchedulerState } from './scheduler-state.js';

/** Work that has begun and that the ledger may not show yet. */
export interface ActiveWork {
  cells: ReadonlySet<Cell>;
  preflights: ReadonlySet<string>;
  gradings: ReadonlySet<Run>;
  backlog: Backlog;
}

/**
 * The cells that were queued for workers and not yet started, and whether the queue for each kind
 * of job is full.
 */
export interface Backlog {
  cells: ReadonlySet<Cell>;
  isFull: { runs: boolean; gradings: boolean };
}

export interface SweepStop {
  reason:
    'finished' | 'quota' | 'blocked' | 'budget' | 'failures' | 'guard' | 'decided' | 'futility';
  detail: string | null;
}

export type SchedulerStep =
  /** Run a preflight for the arm of `cell`, which is the next cell due. */
  | { do: 'preflight'; cell: Cell }
  | { do: 'run'; cell: Cell }
  | { do: 'grade'; run: Run }
  | { do: 'record'; decision: StoppingDecision }
  | { do: 'reopen'; route: string }
  /** Wait until some work ends, or until a blocked route is due for a retry. */
  | { do: 'wait'; probe?: RouteProbe }
  | ({ do: 'stop' } & SweepStop);

export type SchedulerSettings = NonNullable<SchedulerState['runner']>['data'];

/**
 * The last check before a cell with a prepared workspace starts. Returns the amount to reserve, or
 * null if the cell may no longer start.
 */
export function reservationIfAllowed(state: SchedulerState, { arm }: Cell): Reservation | null {
  const budgetCheck = checkBudget(state, arm);
  return budgetCheck.fits &&
    !blockOf(state, arm) &&
    state.trippedGuards.length === 0 &&
    !state.isDecided &&
    !state.retiredArms.includes(arm)
    ? budgetCheck.reserve
    : null;
}

/** Whether the look before this cell still has work in progress. That look may spare the cell. */
function awaitsLook({ sweep: { looks } }: SchedulerState, cell: Cell, active: ActiveWork): boolean {
  const seeds = (looks && lookAfter(looks, cell.seed)?.seeds) ?? 0;
  return [...active.cells, ...[...active.gradings].map(({ start }) => start)].some(
    ({ seed }) => seed < seeds,
  );
}

/**
 * Returns the next preflight or run to launch, or the reason why the budget forbids it, or null if
 * nothing can be launched now.
 */
function chooseLaunch(
  state: SchedulerState,
  settings: SchedulerSettings,
  dueArms: readonly string[],
  active: ActiveWork,
): SchedulerStep | string | null {
  const busyRoutes = new Set(
    [...active.preflights, ...[...active.cells].map(({ arm }) => arm)].map((arm) =>
      routeNameOf(state, arm),
    ),
  );
  const isRouteBusy = (arm: string) => busyRoutes.has(routeNameOf(state, arm));
  const unblockedArms = dueArms.filter((arm) => !blockOf(state, arm));
  const startingArms = [...active.cells]
    .filter(({ run }) => run?.end !== null)
    .map(({ arm }) => arm);

  // Every arm passes its preflight before any cell is paid for. A route runs one preflight at a
  // time.
  const awaitingPreflight = unblockedArms.filter(
    (arm) => settings.preflight && !state.health.arms.get(arm)?.passedPreflight,
  );
  const allowed = new Set(
    awaitingPreflight.length > 0
      ? awaitingPreflight.filter((arm) => !isRouteBusy(arm))
      : unblockedArms.filter((arm) => reopenCountOf(state, arm) === 0 || !isRouteBusy(arm)),
  );

  // Cells that have failed go last, so that a cell which always fails does not delay the others.
  // With early stopping they keep their place, because a decision needs every earlier cell.
  const cell = nextDueCell(state, allowed, active.cells, !settings.stopWhenDecided);
  if (!cell || (settings.stopWhenDecided && awaitsLook(state, cell, active))) return null;
  const budgetCheck = checkBudget(state, cell.arm, startingArms);
  if (!budgetCheck.fits) return budgetCheck.why;
  return awaitingPreflight.length > 0 ? { do: 'preflight', cell } : { do: 'run', cell };
}

function stopOf(state: SchedulerState, left: readonly Cell[]): SweepStop {
  if (left.length === 0) {
    const later = tasksAfterPilot(state.sweep);
    const detail = `That was the pilot, and the sweep has ${plural(later, 'more task')}`;
    return { reason: 'finished', detail: later > 0 ? detail : null };
  }
  const arms = unique(left.map(({ arm }) => arm));
  const blocks = arms.flatMap((arm) => {
    const block = blockOf(state, arm);
    return block ? { kind: block.kind, words: describeBlock(state, arm, block) } : [];
  });
  const failed = left.filter(({ arm }) => !blockOf(state, arm));
  const run = failed.at(-1)?.run;
  const lastReason = (run && withWorkerName(run.end?.reason, run.start)) ?? 'no reason given';
  const details = [
    ...unique(blocks.map(({ words }) => words)),
    ...(failed.length > 0
      ? [`${plural(failed.length, 'cell')} failed on every try: ${lastReason}`]
      : []),
  ];
  const quota = countOf(blocks, ({ kind }) => kind === 'quota') > 0;
  return {
    reason: quota ? 'quota' : blocks.length > 0 ? 'blocked' : 'failures',
    detail: details.join('; '),
  };
}

function earlyStopOf(state: SchedulerState, concurrency: number): SweepStop {
  const { decided } = state.sweep;
  const { run, usd, seconds } = estimateRemainingWork({ ...state, retiredArms: [] }, concurrency);
  const about = [usd && formatUsd(usd), seconds && formatDuration(seconds)]
    .filter(Boolean)
    .join(' and ');
  const isFutile = decided?.comparisons.some(({ outcome }) => outcome === 'futile');
  return {
    reason: isFutile ? 'futility' : 'decided',
    detail:
      (decided
        ? `${describeDecision(decided)}${decided.retired ? ', and the other arms finished' : ''}. `
        : '') +
      `That saved ${formatInteger(run)} of ${plural(state.queue.length, 'run')} (${formatPercent(run / state.queue.length)})${about && `, about ${about}`}`,
  };
}

/** `settings` are those that the latest runner recorded. */
export function decide(
  state: SchedulerState,
  settings: SchedulerSettings,
  active: ActiveWork,
  nowMs: number,
): SchedulerStep {
  const { backlog } = active;
  if (active.gradings.size < settings.grading.concurrency && !backlog.isFull.gradings) {
    const run = nextRunToGrade(state, active.gradings);
    if (run) return { do: 'grade', run };
  }

  const running = active.cells.size + active.preflights.size;
  if (running >= settings.concurrency) return { do: 'wait' };
  if (state.trippedGuards.length > 0) {
    // Work in progress has already been paid for, so let it finish.
    const detail = unique(state.trippedGuards.map((each) => each.detail)).join('; ');
    return running + active.gradings.size > 0
      ? { do: 'wait' }
      : { do: 'stop', reason: 'guard', detail };
  }
  const hasCellsLeft = countCellsLeft(state) > 0;
  if (state.isDecided && hasCellsLeft) {
    return running + active.gradings.size > 0
      ? { do: 'wait' }
      : { do: 'stop', ...earlyStopOf(state, settings.concurrency) };
  }
  // A run whose grader crashed counts as settled, but a retry of the grading may change its result.
  const isRegrading = [...active.gradings].some(({ noVerdict }) => noVerdict);
  const isUnstarted = (cell: Cell) => !active.cells.has(cell) || backlog.cells.has(cell);
  if (settings.stopWhenDecided && !isRegrading && someCellLeft(state, isUnstarted)) {
    const decision = newDecisionOf(state, settings);
    if (decision) return { do: 'record', decision };
  }
  // Starting a run would undo an earlier runner's decision before this one has weighed it.
  const isUnweighed = state.sweep.decided && state.retiredArms.length === 0;
  if (settings.stopWhenDecided && isRegrading && isUnweighed) return { do: 'wait' };
  if (backlog.isFull.runs) return { do: 'wait' };
  const dueArms = armsWithDueCells(state, active.cells);
  const probe = settings.wait ? nextProbe(state, dueArms) : undefined;
  if (probe && probe.atMs <= nowMs) return { do: 'reopen', route: probe.route };

  const step = chooseLaunch(state, settings, dueArms, active);
  if (step !== null && typeof step !== 'string') return step;
  if (running + active.gradings.size > 0) return { do: 'wait', probe };
  if (step !== null) return { do: 'stop', reason: 'budget', detail: step };
  if (probe) return { do: 'wait', probe };
  const wanted = cellsToRun(state);
  const areOnlyRetiredLeft = wanted.length === 0 && hasCellsLeft;
  return {
    do: 'stop',
    ...(areOnlyRetiredLeft ? earlyStopOf(state, settings.concurrency) : stopOf(state, wanted)),
  };
}
