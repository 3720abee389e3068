/** Stores the page's entries, and folds them up to the slider's position. */
import type { Entry } from '../../../ledgers/events/events.js';
import { withRunsCutOff } from '../../../projections/dashboard/cut-off.js';
import {
  dashboardOf,
  emptyDashboard,
  foldDashboard,
  type Dashboard,
} from '../../../projections/dashboard/dashboard.js';
import { runMark, type CellMark } from '../../../projections/dashboard/grid.js';
import { usableOptions } from '../../../projections/dashboard/usable-options.js';
import type { ReportOptions } from '../../../projections/report/report.js';
import { runRowOf, type RunRow } from '../../../projections/runs.js';
import { PREFLIGHT } from '../../../projections/sweep/health.js';
import { sweepUnderScoring } from '../../../projections/sweep/scoring-view.js';
import { NotInLedgerError } from '../../../projections/sweep/selection.js';
import type { Observed } from '../../../projections/sweep/sweep-status.js';
import { ImportGate } from '../../../replay/import-gate.js';
import type { ChainState, Update } from '../server/protocol.js';

export interface Controls {
  options: ReportOptions;
  /** The `seq` of the last entry to fold, or null to follow the end of the ledger. */
  until: number | null;
  /** The task whose runs are open. */
  task: string | null;
}

export interface PageRun extends RunRow {
  mark: CellMark;
  route: string;
}

export interface PageState {
  /** The controls that this state was computed for. */
  controls: Controls;
  chain: ChainState | null;
  /** The last entry that was folded. */
  last: Pick<Entry, 'seq' | 'ts' | 'type' | 'hash'> | null;
  runs: PageRun[];
  /** Says which of the options could not be met at this entry. */
  notices: string[];
  /** Omitted if unchanged since the previous state. A string explains why there is no dashboard. */
  dashboard?: Dashboard | string;
  /**
   * The `seq` of each entry that the slider can step to. Omitted if unchanged since the previous
   * state.
   */
  steps?: Float64Array;
}

export class DashboardModel {
  private entries: Entry[] = [];
  private chain: ChainState | null = null;
  private fold = { state: emptyDashboard(), gate: new ImportGate(), count: 0 };
  private lastSent = { dashboard: '', steps: -1 };
  /** False while more entries are still to arrive. */
  isCaughtUp = false;

  add({ reset, entries, chain }: Update): void {
    if (reset) {
      [this.entries, this.lastSent] = [[], { dashboard: '', steps: -1 }];
      this.rewind();
    }
    for (const entry of entries) this.entries.push(entry);
    this.isCaughtUp = chain !== undefined;
    this.chain = chain ?? null;
  }

  computePageState(controls: Controls): PageState {
    this.foldUntil(controls.until ?? Infinity);
    const { state, count } = this.fold;
    const { options, notices } = usableOptions(state.sweep, controls.options);
    const observed = this.observedAt(controls.until);
    const current = {
      dashboard: JSON.stringify([count, options, observed]),
      steps: this.entries.length,
    };
    const last = this.entries[count - 1];
    const pageState: PageState = {
      controls,
      chain: this.chain,
      last: last ?? null,
      runs: [],
      notices,
    };
    try {
      if (current.dashboard !== this.lastSent.dashboard) {
        pageState.dashboard = dashboardOf(
          state,
          { head: last?.hash ?? '', entries: count },
          options,
          observed,
        );
      }
      if (controls.task !== null) pageState.runs = this.runsOf(controls.task, options, observed);
    } catch (error) {
      if (!(error instanceof NotInLedgerError)) throw error;
      pageState.dashboard = `At this entry, ${error.message}. ${error.hint ?? ''}`;
    }
    if (current.steps !== this.lastSent.steps) {
      pageState.steps = Float64Array.from(this.entries, ({ seq }) => seq);
    }
    this.lastSent = current;
    return pageState;
  }

  /** When an earlier entry was written, the command that wrote it was alive. */
  private observedAt(until: number | null): Observed {
    const { entries = 0, observed = {} } = this.chain ?? {};
    const isLatest = until === null || until >= entries - 1;
    return isLatest ? observed : { isAlive: true, openImport: this.fold.gate.openImport };
  }

  private rewind(): void {
    this.fold = { state: emptyDashboard(), gate: new ImportGate(), count: 0 };
  }

  private foldUntil(until: number): void {
    const count = this.entries.findLastIndex(({ seq }) => seq <= until) + 1;
    if (count < this.fold.count) this.rewind();
    const { state, gate, count: from } = this.fold;
    for (const entry of gate.admit(this.entries.slice(from, count))) foldDashboard(state, entry);
    this.fold.count = count;
  }

  private runsOf(task: string, options: ReportOptions, observed: Observed): PageRun[] {
    const { sweep: scored, scoring } = sweepUnderScoring(this.fold.state.sweep, options);
    const sweep = withRunsCutOff(scored, observed);
    return [...sweep.runs.values()]
      .filter(({ start }) => start.task === task && start.phase !== PREFLIGHT)
      .map((run) => ({
        ...runRowOf(run, scoring),
        mark: runMark(sweep, run, scoring),
        route: run.route,
      }));
  }
}
