/** The report's statistics for a single arm. */
import { compareText, countOf, fastFlatMap, getOrSet, groupBy } from '../base/collections.js';
import { anytimeInterval } from '../statistics/betting.js';
import { ALPHA } from '../statistics/paired.js';
import { passAtEachK, passRate } from '../statistics/pass-rate.js';
import { mean, median, round, type Interval } from '../statistics/summary.js';
import { modelsOf } from '../sweep/models.js';
import { ownCharges, usdOf } from '../sweep/spend.js';
import { isFinal, type Run } from '../sweep/sweep.js';
import { readColumns } from './columns.js';
import type { KeptStatistics } from './kept-statistics.js';
import {
  axisReader,
  knownValues,
  listOutcomes,
  measureReaders,
  resultReader,
  tallyOf,
  type ArmOutcomes,
  type Basis,
  type CellOutcome,
  type MetricReader,
} from './outcomes.js';
import { armProcessSummary, namesOfReaders, type ProcessReaders } from './process-measures.js';
import { treatmentUses } from './treatments.js';
import type { ArmReport } from './types.js';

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
function anytimeRateInterval(settled: ArmOutcomes, read: MetricReader): Interval {
  const rescaled = [...settled.values()]
    .map((seeds) => knownValues(seeds, read))
    .flatMap((passes) => (passes.length > 0 ? 2 * mean(passes) - 1 : []));
  return anytimeInterval(rescaled, ALPHA).map((end) => round((end + 1) / 2)) as Interval;
}

/** The mean over tasks of a result between 0 and 1, with its interval. */
function rateOf(byTask: ArmOutcomes, read: MetricReader, settled: ArmOutcomes | null) {
  const tallies = [...byTask.values()]
    .map((seeds) => tallyOf(knownValues(seeds, read)))
    .filter(({ scored }) => scored > 0);
  const { rate = null, interval = null } = passRate(tallies) ?? {};
  const isAnytime = rate !== null && settled;
  return {
    tallies,
    rate,
    interval: isAnytime ? anytimeRateInterval(settled, read) : interval,
  };
}

function cellsByModel(outcomes: readonly CellOutcome[]): Record<string, number> {
  // `last` keeps a cell from counting once for each of its rounds.
  const counts = new Map<string, { cells: number; last: Run[] | null }>();
  for (const { rounds } of outcomes) {
    for (const run of rounds) {
      for (const model of modelsOf(run)) {
        const count = getOrSet(counts, model, () => ({ cells: 0, last: null }));
        if (count.last !== rounds) count.cells++;
        count.last = rounds;
      }
    }
  }
  return Object.fromEntries(
    [...counts].sort(([a], [b]) => compareText(a, b)).map(([model, { cells }]) => [model, cells]),
  );
}

interface ArmContext extends ProcessReaders, Basis {
  axes: readonly string[];
  /** The outcomes of the arm's settled tasks, if its interval must be anytime-valid. */
  settled: ArmOutcomes | null;
  sharedSkills: ReadonlySet<string>;
  kept: KeptStatistics;
}

/** The figures that depend on nothing but the outcomes. */
function outcomeFiguresOf(byTask: ArmOutcomes, context: ArmContext) {
  const { outcome, unscored, axes, settled, sharedSkills, process, tools } = context;
  const outcomes = listOutcomes(byTask);
  const { tallies, rate, interval } = rateOf(
    byTask,
    resultReader({ outcome: 'pass', unscored }),
    settled,
  );
  const score =
    outcome === 'score' ? rateOf(byTask, resultReader({ outcome, unscored }), settled) : null;
  const scored = countOf(outcomes, ({ verdict }) => verdict !== null);
  const readers = measureReaders(unscored);
  const axisReaders = axes.map((axis) => [axis, axisReader(axis)] as const);
  const columnOf = readColumns(
    [outcomes],
    [...Object.entries(readers), ...axisReaders, ...process, ...tools].map(([, read]) => read),
  );
  const valuesOf = (read: MetricReader) => columnOf(read).known();
  const medianOf = (read: MetricReader) => median(valuesOf(read));
  return {
    results: {
      tasks: tallies.length,
      scored,
      unscored: outcomes.length - scored,
      passed: countOf(outcomes, ({ verdict }) => verdict?.pass === true),
      passRate: rate,
      interval,
      meanScore: score?.rate ?? null,
      scoreInterval: score?.interval ?? null,
      ...passAtEachK(tallies),
    },
    measures: {
      medians: {
        score: medianOf(readers.score),
        usd: medianOf(readers.usd),
        tokens: medianOf(readers.tokens),
        wallSeconds: medianOf(readers.wallSeconds),
      },
      axisMedians: Object.fromEntries(axisReaders.map(([axis, read]) => [axis, medianOf(read)])),
      ...armProcessSummary(valuesOf, context),
      treatments: treatmentUses(outcomes, sharedSkills),
    },
    unscoredBy: unscoredBy(outcomes),
    models: cellsByModel(outcomes),
  };
}

export function armReport(
  arm: string,
  byTask: ArmOutcomes,
  runs: readonly Run[],
  context: ArmContext,
): ArmReport {
  const { outcome, unscored, axes, settled, sharedSkills, kept } = context;
  const inputs = {
    outcomes: settled ? [byTask, settled] : [byTask],
    settings: [outcome, unscored, axes, [...sharedSkills], namesOfReaders(context)],
  };
  const figures = kept.get(['arm', arm], inputs, () => outcomeFiguresOf(byTask, context));
  const spend = usdOf(fastFlatMap(runs, ownCharges));
  return {
    arm,
    ...figures.results,
    usd: spend.usd,
    usdComplete: spend.complete,
    ...figures.measures,
    corrections: countOf(runs, ({ follows, end }) => follows !== undefined && isFinal(end?.status)),
    unscoredBy: figures.unscoredBy,
    ...retriesOf(runs),
    models: figures.models,
  };
}
