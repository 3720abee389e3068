/**
 * The page's options may name an arm, a scoring or a tag that the ledger lacks: the slider may be
 * before it, a live sweep may not have reached it, or a link may be for another ledger.
 */
import type { ReportOptions } from '../report/report.js';
import { plannedComparisons } from '../sweep/comparisons.js';
import { NotInLedgerError, resolveScoring, taskFilter, taskGroups } from '../sweep/selection.js';
import type { Sweep } from '../sweep/sweep.js';

/** Leaves out each option that cannot be met, with a sentence that says so. */
export function usableOptions(sweep: Sweep, requested: ReportOptions) {
  const options = { ...requested };
  const notices: string[] = [];
  function check(key: keyof ReportOptions, instead: string, use: () => unknown): void {
    try {
      use();
    } catch (error) {
      if (!(error instanceof NotInLedgerError)) throw error;
      options[key] = undefined;
      notices.push(`At this entry ${error.message}, so the page shows ${instead}.`);
    }
  }
  const { baseline, by } = requested;
  check('scoring', `the scoring "${sweep.scoring}"`, () => resolveScoring(sweep, requested));
  check('baseline', 'the planned comparisons', () => plannedComparisons(sweep, baseline));
  check('where', 'every task', () => taskFilter(sweep, requested));
  if (by !== undefined) check('by', 'no groups', () => taskGroups(sweep, by, () => true));
  return { options, notices };
}
