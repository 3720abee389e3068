/**
 * Everything that the page shows of a sweep. The browser runs this fold, so that the page can
 * rewind to any entry.
 */
import type { Entry, EventData } from '../../ledgers/events/events.js';
import { unique } from '../base/collections.js';
import type { ReplayPosition } from '../base/projection.js';
import { routeHealthSummary, type DeadRoutes } from '../dead-route.js';
import { staircaseRows, type StaircaseRow } from '../evolve/staircase.js';
import { reportOf, type ReportOptions } from '../report/report.js';
import type { Report } from '../report/types.js';
import { emptySweep, foldIntoSweep, SWEEP_EVENTS } from '../sweep/fold-sweep.js';
import { emptyHealth, foldHealth, HEALTH_EVENTS, type Health } from '../sweep/health.js';
import { sweepUnderScoring } from '../sweep/scoring-view.js';
import { taskFilter } from '../sweep/selection.js';
import type { Sweep } from '../sweep/sweep.js';
import { workerRunsOf, type WorkerRuns } from '../sweep/worker-runs.js';
import { failureListsOf, type FailureLists } from './failure-lists.js';
import { gridOf, type Grid } from './grid.js';
import { spendingOf, type Spending } from './spending.js';
import {
  emptyTimelineState,
  foldTimeline,
  timelineOf,
  type Timeline,
  type TimelineState,
} from './timeline.js';

export const DASHBOARD_EVENTS = unique([...SWEEP_EVENTS, ...HEALTH_EVENTS]);

export interface DashboardState {
  sweep: Sweep;
  health: Health;
  timelineState: TimelineState;
  budget: EventData<'sweep.planned'>['budget'];
}

export interface Dashboard extends Omit<DeadRoutes, 'head'> {
  report: Report;
  scorings: string[];
  stopped: Sweep['stopped'];
  failures: FailureLists;
  grid: Grid;
  timeline: Timeline;
  spending: Spending;
  /** Empty unless the sweep is an improvement loop. */
  staircase: StaircaseRow[];
  /** Empty for a sweep that ran on one machine. */
  workers: WorkerRuns[];
}

export function emptyDashboard(): DashboardState {
  return {
    sweep: emptySweep(),
    health: emptyHealth(),
    timelineState: emptyTimelineState(),
    budget: undefined,
  };
}

export function foldDashboard(state: DashboardState, entry: Entry): void {
  const typedEntry = entry as Entry<(typeof HEALTH_EVENTS)[number]>;
  foldIntoSweep(state.sweep, entry);
  foldTimeline(state.timelineState, entry);
  if (HEALTH_EVENTS.includes(typedEntry.type)) foldHealth(state.health, typedEntry);
  if (typedEntry.type === 'sweep.planned') state.budget = typedEntry.data.budget;
}

export function dashboardOf(
  state: DashboardState,
  position: ReplayPosition,
  options: ReportOptions,
): Dashboard {
  const { sweep, scoring } = sweepUnderScoring(state.sweep, options);
  return {
    report: reportOf(state.sweep, position, options),
    scorings: [...sweep.scorings],
    stopped: sweep.stopped,
    failures: failureListsOf(state.sweep, options),
    grid: gridOf(sweep, scoring, taskFilter(sweep, options)),
    timeline: timelineOf(state.timelineState, sweep, scoring),
    spending: spendingOf(sweep, state.budget),
    staircase: sweep.loop ? staircaseRows(sweep, scoring) : [],
    workers: workerRunsOf(sweep),
    ...routeHealthSummary(state.health),
  };
}
