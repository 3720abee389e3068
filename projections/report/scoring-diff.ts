/** The differences between two scorings of a sweep. */
import { omit } from 'es-toolkit';
import type { EventData } from '../../ledgers/events/events.js';
import { countOf } from '../base/collections.js';
import type { ReplayPosition } from '../base/projection.js';
import { applyAmendments } from '../sweep/apply-amendments.js';
import { cellVerdictOf } from '../sweep/correction-rounds.js';
import { runUnderScoring } from '../sweep/scoring-view.js';
import { isWorthRegrading, reasonUnscored, scoreOf, type Run, type Sweep } from '../sweep/sweep.js';
import { reportOf } from './report.js';

function resultUnderScoring(recordedRun: Run, scoring: string) {
  const run = runUnderScoring(recordedRun, scoring);
  const verdict = cellVerdictOf(run, scoring);
  const status = run.end?.status ?? 'in flight';
  const failedCheck = verdict?.checks?.find(({ pass }) => !pass);
  return {
    outcome: verdict
      ? verdict.pass
        ? 'pass'
        : 'fail'
      : status === 'completed'
        ? 'no verdict'
        : status,
    score: verdict && scoreOf(verdict),
    reason: verdict
      ? failedCheck
        ? `${failedCheck.name}: ${failedCheck.reason ?? ''}`
        : null
      : reasonUnscored(run, scoring),
  };
}

/** What a rescore measured again. One that only checked the run for taints records no measures. */
function measuresIn(data: EventData<'run.remeasured'> | undefined) {
  if (!data || (data.end.taintsChecked && !data.end.measures)) return null;
  return [data.stream, data.receipt, omit(data.end, ['taints', 'taintsChecked'])];
}

const HOW_TO_RUN_AGAIN =
  'To run them again, add --force. If a grader reads a file that its command does not name, list that under inputs.';

export function diffScorings(
  sweep: Sweep,
  from: string,
  to: string,
  position: ReplayPosition,
  reused: number,
) {
  const cells = [...applyAmendments(sweep).cells.values()].flatMap(({ task, arm, seed, run }) =>
    run
      ? {
          run: run.id,
          task,
          arm,
          seed,
          was: resultUnderScoring(run, from),
          now: resultUnderScoring(run, to),
        }
      : [],
  );
  const [before, after] = [from, to].map(
    (scoring) => reportOf(sweep, position, { scoring }).comparisons,
  );
  const comparisonSummary = (comparisons = before, index: number) => {
    const {
      conclusion = 'inconclusive',
      difference = null,
      pAdjusted = null,
    } = comparisons?.[index] ?? {};
    return { conclusion, difference, pAdjusted };
  };
  return {
    head: position.head,
    scoring: to,
    against: from,
    scored: countOf(cells, ({ now }) => now.score !== null),
    noVerdict: cells
      .filter(({ now }) => now.outcome === 'no verdict')
      .map(({ was: _, now, ...cell }) => {
        const run = sweep.runs.get(cell.run);
        const retryable = run !== undefined && isWorthRegrading(runUnderScoring(run, to), to);
        return { ...cell, reason: now.reason, retryable };
      }),
    flips: cells.filter(({ was, now }) => was.outcome !== now.outcome),
    /** Cells whose outcome is unchanged but whose partial score differs. */
    rescored: countOf(
      cells,
      ({ was, now }) => was.outcome === now.outcome && was.score !== now.score,
    ),
    remeasured: countOf(sweep.runs.values(), ({ remeasured }) => {
      const [was, now] = [from, to].map((scoring) =>
        JSON.stringify(measuresIn(remeasured?.get(scoring))),
      );
      return was !== now;
    }),
    /** Findings of programs that were taken from an earlier scoring, since the grader is unchanged. */
    reused,
    reusedHint: reused > 0 ? HOW_TO_RUN_AGAIN : null,
    comparisons: (after ?? []).map(({ arm, baseline }, index) => {
      const [was, now] = [comparisonSummary(before, index), comparisonSummary(after, index)];
      return { arm, baseline, was, now, changed: was.conclusion !== now.conclusion };
    }),
  };
}

export type ScoringDiff = ReturnType<typeof diffScorings>;
