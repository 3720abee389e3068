/**
 * Everything that the page shows of a sweep. The browser runs this fold, so that the page can
 * rewind to any entry.
 */
import type { Entry, EventData } from '../../ledgers/events/events.js';
import { unique } from '../base/collections.js';
import type { ReplayPosition } from '../base/projection.js';
import { routeHealthSummary, type DeadRoutes } from '../dead-route.js';
import { staircaseRows, type StaircaseRow } from '../evolve/staircase.js';
import { AnalysisSet } from '../report/analysis-set.js';
import { rankCauses } from '../report/rank-causes.js';
import { reportOf, type ReportOptions } from '../report/report.js';
import type { Report } from '../report/types.js';
import { ledgerStatus, titleOf } from '../status.js';
import { emptySweep, foldIntoSweep, SWEEP_EVENTS } from '../sweep/fold-sweep.js';
import { emptyHealth, foldHealth, HEALTH_EVENTS, type Health } from '../sweep/health.js';
import { hasHoldoutTasks } from '../sweep/loop-state.js';
import {
  isRunnerGone,
  liveProgressOf,
  type LiveProgress,
  type Observed,
  type Status,
} from '../sweep/sweep-status.js';
import type { Sweep } from '../sweep/sweep.js';
import { workerRunsOf, type WorkerRuns } from '../sweep/worker-runs.js';
import { withRunsCutOff } from './cut-off.js';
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
  title: string | null;
  /** The newest work first, and then any earlier work that has not ended. */
  status: [Status, ...Status[]];
  progress: LiveProgress;
  /** Whether a loop has holdout tasks, beside those that selected its candidates. */
  hasHoldout: boolean;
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
  observed: Observed = {},
): Dashboard {
  const set = new AnalysisSet(state.sweep, options);
  // The report of a loop covers only some of its tasks and arms, and the grid must show the same.
  const { sweep, scoring, cells, isSelected } = set;
  const ranking = rankCauses(set, { top: Infinity });
  const report = reportOf(state.sweep, position, options, observed, set, ranking);
  const drawn = {
    ...withRunsCutOff(sweep, observed),
    arms: new Set(report.arms.map(({ arm }) => arm)),
  };
  return {
    report,
    scorings: [...sweep.scorings],
    failures: failureListsOf(set, ranking),
    title: titleOf(sweep),
    status: ledgerStatus(sweep, scoring, observed),
    progress: liveProgressOf(sweep, cells, observed),
    hasHoldout: hasHoldoutTasks(sweep),
    grid: gridOf(drawn, scoring, isSelected),
    timeline: timelineOf(state.timelineState, drawn, scoring, isRunnerGone(sweep, observed)),
    spending: spendingOf(drawn, state.budget),
    staircase: sweep.loop ? staircaseRows(sweep, scoring) : [],
    workers: workerRunsOf(sweep),
    ...routeHealthSummary(state.health),
  };
}
