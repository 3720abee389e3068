/**
 * Decides whether a sweep can stop early, using the same anytime-valid statistics that its report
 * shows.
 */
import { plural } from '../base/format.js';
import { AnalysisSet } from '../report/analysis-set.js';
import { restrictToSettledTasks } from '../report/anytime.js';
import { armPairsOf } from '../report/arm-pairs.js';
import { isWithinMargin, testComparisons } from '../report/significance.js';
import { formatUnsignedPoints, type StoppingDecision } from '../report/stopping-decision.js';
import { anytimeInterval } from '../statistics/betting.js';
import { ALPHA } from '../statistics/paired.js';
import { plannedComparisons } from '../sweep/comparisons.js';
import { hasRandomOrder } from '../sweep/settled-prefix.js';
import type { Sweep } from '../sweep/sweep.js';

/** With fewer tasks, a 20-point difference is seldom decided before most of the sweep has run. */
const WORTHWHILE_TASKS = 100;

export function decideEarlyStop(
  recordedSweep: Sweep,
  margin: number | null,
): StoppingDecision | null {
  const set = new AnalysisSet(recordedSweep, {});
  const { sweep, scoring, pairs, settledPrefix } = set;
  if (pairs.length === 0 || !hasRandomOrder(sweep)) return null;
  const settled = armPairsOf([...pairs, ...set.dropped], set.outcomesByArm()).map((armPair) =>
    restrictToSettledTasks(sweep, armPair, settledPrefix),
  );
  const comparisons: StoppingDecision['comparisons'] = [];
  for (const tested of testComparisons(settled, set.basis).slice(0, pairs.length)) {
    const { armPair, chosen, conclusion } = tested;
    const isInconclusive = conclusion === 'inconclusive';
    if (!chosen.interval || (isInconclusive && !(margin && isWithinMargin(tested, margin)))) {
      return null;
    }
    comparisons.push({
      arm: armPair.arm,
      baseline: armPair.baseline,
      settled: armPair.anytime?.settled ?? 0,
      interval: chosen.interval,
      outcome: isInconclusive ? 'within-margin' : conclusion,
    });
  }
  return { scoring, margin, comparisons };
}

/**
 * Warnings for a sweep that has too few tasks to benefit from early stopping, or to reach the
 * margin.
 */
export function earlyStoppingWarnings(sweep: Sweep, margin: number | undefined): string[] {
  const [tasks, family] = [sweep.order.size, plannedComparisons(sweep).pairs.length];
  const alpha = ALPHA / family;
  const worthwhile = Math.round((WORTHWHILE_TASKS * Math.log(2 / alpha)) / Math.log(2 / ALPHA));
  const [, narrowest] = anytimeInterval(Array<number>(tasks).fill(0), alpha);
  return [
    ...(tasks < worthwhile
      ? [
          `with ${plural(tasks, 'task')}, stopping early is unlikely to pay: below about ${worthwhile}, only a very large difference is decided before the end. A sweep that finishes gets the ordinary test`,
        ]
      : []),
    ...(margin !== undefined && margin < narrowest
      ? [
          `--margin ${margin} cannot be reached: even arms that agree on all ${plural(tasks, 'task')} would lie only within ${formatUnsignedPoints(narrowest)} points`,
        ]
      : []),
  ];
}
