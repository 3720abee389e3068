/** The report's statistics for a single arm. */
import { compareText, countOf, fastFlatMap, groupBy } from '../base/collections.js';
import { anytimeInterval } from '../statistics/betting.js';
import { ALPHA } from '../statistics/paired.js';
import { passAtEachK, passRate } from '../statistics/pass-rate.js';
import { mean, median, round, type Interval } from '../statistics/summary.js';
import { ownCharges, usdOf } from '../sweep/spend.js';
import { isFinal, type Run } from '../sweep/sweep.js';
import { restrictToTasks } from './anytime.js';
import {
  axisReader,
  knownValues,
  measureReaders,
  passReader,
  tallyOf,
  type ArmOutcomes,
  type CellOutcome,
  type MetricReader,
} from './outcomes.js';
import { armProcessSummary, type ProcessReaders } from './process-measures.js';
import type { ArmReport, UnscoredMode } from './types.js';

function unscoredBy(outcomes: readonly CellOutcome[]): ArmReport['unscoredBy'] {
  const ends = outcomes
    .filter(({ verdict }) => verdict === null)
    .map(({ end: { status }, reason }) => ({ status, reason }));
  return [...groupBy(ends, ({ status, reason }) => `${status} ${reason ?? ''}`)]
    .sort(([a, x], [b, y]) => y.length - x.length || compareText(a, b))
    .flatMap(([, [end, ...rest]]) => (end ? [{ ...end, cells: rest.length + 1 }] : []));
}

/**
 * Retries are reported because an arm that needs many attempts at a cell is worse than its pass
 * rate shows.
 */
function retriesOf(runs: readonly Run[]): Pick<ArmReport, 'retries' | 'quotaRetries'> {
  const retried = runs.filter(
    (run) => run.cell && run.cell.run !== run && !isFinal(run.end?.status),
  );
  const quotaRetries = countOf(retried, ({ end }) => end?.status === 'quota');
  return { retries: retried.length - quotaRetries, quotaRetries };
}

/**
 * The betting interval takes values within ±1, so pass rates are rescaled to that range and the
 * bounds are scaled back.
 */
function anytimeRateInterval(settled: ArmOutcomes, unscored: UnscoredMode): Interval {
  const rescaled = [...settled.values()]
    .map((seeds) => knownValues(seeds, passReader(unscored)))
    .flatMap((passes) => (passes.length > 0 ? 2 * mean(passes) - 1 : []));
  return anytimeInterval(rescaled, ALPHA).map((end) => round((end + 1) / 2)) as Interval;
}

interface ArmContext extends ProcessReaders {
  unscored: UnscoredMode;
  axes: readonly string[];
  /** The arm's settled tasks, if its interval must be anytime-valid. */
  settled: readonly string[] | null;
}

export function armReport(
  arm: string,
  byTask: ArmOutcomes,
  runs: readonly Run[],
  { unscored, axes, settled, ...readersOfProcess }: ArmContext,
): ArmReport {
  const outcomes = fastFlatMap(byTask.values(), (seeds) => seeds);
  const tallies = [...byTask.values()]
    .map((seeds) => tallyOf(knownValues(seeds, passReader(unscored))))
    .filter(({ scored }) => scored > 0);
  const rate = passRate(tallies);
  const scored = countOf(outcomes, ({ verdict }) => verdict !== null);
  const spend = usdOf(fastFlatMap(runs, ownCharges));
  const readers = measureReaders(unscored);
  const medianOf = (read: MetricReader) => median(knownValues(outcomes, read));
  return {
    arm,
    tasks: tallies.length,
    scored,
    unscored: outcomes.length - scored,
    passed: countOf(outcomes, ({ verdict }) => verdict?.pass === true),
    passRate: rate?.rate ?? null,
    interval:
      rate && settled
        ? anytimeRateInterval(restrictToTasks(byTask, settled), unscored)
        : (rate?.interval ?? null),
    ...passAtEachK(tallies),
    usd: spend.usd,
    usdComplete: spend.complete,
    medians: {
      score: medianOf(readers.score),
      usd: medianOf(readers.usd),
      tokens: medianOf(readers.tokens),
      wallSeconds: medianOf(readers.wallSeconds),
    },
    axisMedians: Object.fromEntries(axes.map((axis) => [axis, medianOf(axisReader(axis))])),
    ...armProcessSummary(outcomes, readersOfProcess),
    corrections: countOf(runs, ({ follows, end }) => follows !== undefined && isFinal(end?.status)),
    unscoredBy: unscoredBy(outcomes),
    ...retriesOf(runs),
  };
}
