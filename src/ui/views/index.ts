/**
 * The command line's views of the built-in projections. Each view is imported only when it is
 * requested.
 */
import type { Projection, ReplayPosition } from '../../../projections/base/projection.js';
import type { ReportOptions } from '../../../projections/report/report.js';
import type { Observed, Status } from '../../../projections/sweep/sweep-status.js';
import type { Sweep } from '../../../projections/sweep/sweep.js';
import type { Block } from '../text/document.js';

export type Flag = keyof ReportOptions;

export interface View<Result = unknown> {
  /** The options that the view supports. */
  flags: Flag[];
  projection(options: ReportOptions): Projection<unknown, Result>;
  /**
   * Renders the result for text and Markdown. A view without this method defaults to JSON. `ledger`
   * is the path to put in the commands that it suggests.
   */
  document?(result: Result, ledger?: string): Block[];
  /**
   * A shorter document with the changing parts first, for a live screen that is too small for the
   * full document.
   */
  compactDocument?(result: Result): Block[];
  /**
   * The result for a document, in which the runs of a runner that is gone are cut off. JSON and CSV
   * do not use it, so that they depend on the ledger alone.
   */
  resultNow?(
    sweep: Sweep,
    position: ReplayPosition,
    options: ReportOptions,
    observed: Observed,
  ): Result;
  /** What goes above the document, if the result cannot say that its work is unfinished. */
  lead?(statuses: readonly Status[]): Block[];
  /** Custom serialisation, for JSON that must match another tool's byte for byte. */
  json?(result: Result, isIndented: boolean): string;
  /** The rows for CSV output. */
  rows?(result: Result): object[];
  /** Whether the result is a list that is printed as JSON Lines, one item per line. */
  lines?: boolean;
  /** Whether the projection emits rows while folding, instead of returning a result. */
  emits?: boolean;
}

export const VIEWS: Record<string, () => Promise<{ view: View }>> = {
  report: () => import('./report.js'),
  failures: () => import('./failures.js'),
  checkpoint: () => import('./checkpoint.js'),
  'dead-route': () => import('./dead-route.js'),
  cost: () => import('./cost.js'),
  runs: () => import('./runs.js'),
  rollout: () => import('./rollout.js'),
  staircase: () => import('./staircase.js'),
  'round-summary': () => import('./round-summary.js'),
  'ab-bench-v2': () => import('./ab-bench.js'),
};
