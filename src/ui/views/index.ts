/**
 * The command line's views of the built-in projections. Each view is imported only when it is
 * requested.
 */
import type { Projection } from '../../../projections/base/projection.js';
import type { ReportOptions } from '../../../projections/report/report.js';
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
