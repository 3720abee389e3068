/**
 * What keeps a step of the scheduler from visiting every cell: summaries of the queue and of the runs.
 * They are only a cache. Each is built from the state when it is first needed, and the fold reports
 * what has changed since.
 */
import { isType, type Entry } from '../../ledgers/events/events.js';
import { getOrSet } from '../base/collections.js';
import type { Cell, Charge, Run, Sweep } from '../sweep/sweep.js';
import type { LookTracker } from './look-tracker.js';
import type { SchedulerState } from './scheduler-state.js';
import { SummaryTree } from './summary-tree.js';

/** How to summarise some cells or runs. It must not read `retiredArms`, `open` or `health`. */
export interface SummaryRule<Item, Summary> {
  summarise(items: readonly Item[], state: SchedulerState): Summary;
  merge(parts: readonly Summary[]): Summary;
}

export interface Summaries {
  /** What they summarise. A copy of the state with another sweep or queue needs its own. */
  sweep: Sweep;
  queue: readonly Cell[];
  /** The trees, by their rule. */
  ofQueue: Map<object, SummaryTree<Cell, unknown>>;
  ofRuns: Map<object, SummaryTree<Run, unknown>>;
  /** Summaries of the charges that belong to no run, by their rule. */
  ofOtherCharges: Map<object, unknown>;
  lookTracker: LookTracker | null;
}

export function summariesOf(state: SchedulerState): Summaries {
  const { summaries, sweep, queue } = state;
  if (summaries?.sweep === sweep && summaries.queue === queue) return summaries;
  return (state.summaries = {
    ...{ sweep, queue, lookTracker: null },
    ...{ ofQueue: new Map(), ofRuns: new Map(), ofOtherCharges: new Map() },
  });
}

function treeOf<Item, Summary>(
  state: SchedulerState,
  trees: Map<object, SummaryTree<Item, unknown>>,
  items: Iterable<Item>,
  rule: SummaryRule<Item, Summary>,
) {
  const create = () =>
    new SummaryTree<Item, unknown>(items, {
      summarise: (some) => rule.summarise(some, state),
      merge: (parts) => rule.merge(parts as Summary[]),
    });
  return getOrSet(trees, rule, create) as SummaryTree<Item, Summary>;
}

export function queueTree<Summary>(state: SchedulerState, rule: SummaryRule<Cell, Summary>) {
  return treeOf(state, summariesOf(state).ofQueue, state.queue, rule);
}

export function runTree<Summary>(state: SchedulerState, rule: SummaryRule<Run, Summary>) {
  return treeOf(state, summariesOf(state).ofRuns, state.sweep.runs.values(), rule);
}

export function summaryOfOtherCharges<Summary>(
  state: SchedulerState,
  summarise: (charges: Charge[]) => Summary,
): Summary {
  return getOrSet(summariesOf(state).ofOtherCharges, summarise, () =>
    summarise([...state.sweep.otherCharges.values()]),
  ) as Summary;
}

const COST_EVENTS = new Set(['cost.reserved', 'cost.receipt']);
/** These change nothing but their own run and its cell. */
const RUN_EVENTS = new Set([
  ...COST_EVENTS,
  'run.started',
  'run.finished',
  'orphan.reconciled',
  'verdict',
  'grading.failed',
  'cell.abandoned',
  'lease.expired',
]);
/** These change nothing that is summarised. */
const UNRELATED_EVENTS = new Set([
  'workspace.stored',
  'premises.checked',
  'grader.finished',
  'guard.tripped',
  'quota.error',
  'route.reopened',
  'lease.granted',
  'lease.ended',
  'result.fenced',
  'fleet.position',
]);

/**
 * Call this before and after an entry is folded, since a new run takes the place of its cell's last.
 * Any other kind of entry is rare, and may change anything.
 */
export function markChanges(state: SchedulerState, entry: Entry): void {
  const { summaries, sweep } = state;
  if (!summaries || UNRELATED_EVENTS.has(entry.type)) return;
  if (!RUN_EVENTS.has(entry.type)) {
    state.summaries = null;
    return;
  }
  const run = sweep.runs.get(entry.run ?? '');
  // Either a charge without a run, or a run that takes over a charge which a repair cut off.
  if (!run && (COST_EVENTS.has(entry.type) || sweep.repairs.length > 0)) {
    summaries.ofOtherCharges.clear();
  }
  const start = run?.start ?? (isType(entry, 'run.started') ? entry.data : undefined);
  const cell = start && sweep.cells.get(start);
  for (const tree of summaries.ofRuns.values()) {
    if (run) tree.add(run);
    if (cell?.run) tree.markChanged(cell.run);
  }
  if (cell) for (const tree of summaries.ofQueue.values()) tree.markChanged(cell);
  if (run && !COST_EVENTS.has(entry.type)) summaries.lookTracker?.markChanged(run);
}
