/**
 * The page's options may name an arm, a scoring or a tag that the ledger lacks: the slider may be
 * before it, a live sweep may not have reached it, or a link may be for another ledger.
 */
import { parseGate } from '../report/gates.js';
import type { ReportOptions } from '../report/report.js';
import {
  NotInLedgerError,
  requireArm,
  resolveScoring,
  taskFilter,
  taskGroups,
} from '../sweep/selection.js';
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
  const { baseline, by, gate = [] } = requested;
  check('scoring', `the scoring "${sweep.scoring}"`, () => resolveScoring(sweep, requested));
  check('baseline', 'the planned comparisons', () => requireArm(sweep.arms, baseline));
  check('where', 'every task', () => taskFilter(sweep, requested));
  if (by !== undefined) check('by', 'no groups', () => taskGroups(sweep, by, () => true));
  check('gate', 'no gates', () => {
    for (const { arm } of gate.map(parseGate)) requireArm(sweep.arms, arm);
  });
  return { options, notices };
}
