/**
 * Reproduces the output of ab-bench-v2's statistics command, for scripts that read it. The report
 * uses different tests.
 */
import type { Entry } from '../../../ledgers/events/events.js';
import { groupBy, unique } from '../../base/collections.js';
import { defineProjection } from '../../base/projection.js';
import { emptySweep, foldIntoSweep, SWEEP_EVENTS } from '../../sweep/fold-sweep.js';
import { sweepUnderScoring } from '../../sweep/scoring-view.js';
import { taskFilter, type ScoringOptions, type SelectionOptions } from '../../sweep/selection.js';
import { comparisonsAmong } from './comparisons.js';
import { mcNemar, meanOrZero, roundHalfEven, wilcoxon } from './pooled-tests.js';
import {
  derivedResult,
  emptyHeader,
  foldHeader,
  HEADER_EVENTS,
  importedResultJson,
  pairedResults,
  type AbBenchResult,
} from './results.js';

export const COMPATIBILITY_WARNING =
  'For compatibility only. These are the pooled tests of ab-bench-v2, which count each seed as an independent pair and so find differences that are not there. Go by the report.';
const ALPHA = 0.05;

/** One arm's results, keyed by seed and task. */
type ResultsByCell = Map<string, AbBenchResult>;

function comparisonOf(arm: string, baseline: string, resultsOf: (arm: string) => ResultsByCell) {
  const baselineResults = resultsOf(baseline);
  const pairs = [...resultsOf(arm)].flatMap(([cell, treatment]) => {
    const baselineResult = baselineResults.get(cell);
    return baselineResult && !treatment.errored && !baselineResult.errored
      ? [[treatment, baselineResult] as const]
      : [];
  });
  return {
    arm_treatment: arm,
    arm_baseline: baseline,
    n_pairs: pairs.length,
    capability: mcNemar(pairs),
    discipline: wilcoxon(pairs),
  };
}

function bucketsOf(results: ResultsByCell) {
  const buckets = groupBy(
    results.values(),
    ({ metrics, errored }) =>
      metrics?.status_bucket ?? (errored ? 'validation_failed' : 'completed'),
  );
  const completed = buckets.get('completed')?.length ?? 0;
  return {
    total: results.size,
    buckets: Object.fromEntries([...buckets].map(([bucket, { length }]) => [bucket, length])),
    error_rate: results.size > 0 ? roundHalfEven(1 - completed / results.size) : 0,
  };
}

function tokensOf(results: ResultsByCell) {
  const tokens = [...results.values()].flatMap(({ errored, metrics }) =>
    errored ? [] : (metrics?.tokens ?? 0),
  );
  return { n: tokens.length, mean_tokens: roundHalfEven(meanOrZero(tokens), 0) };
}

function gateOf(
  lift: ReturnType<typeof comparisonOf> | undefined,
  resultsOf: (arm: string) => ResultsByCell,
) {
  if (!lift) {
    return { verdict: 'INCONCLUSIVE', reason: 'there is no comparison of package with vanilla' };
  }
  const { capability, discipline } = lift;
  const isCapable =
    capability.mcnemar_p < ALPHA && capability.rate_treatment > capability.rate_baseline;
  const isDisciplined = discipline.wilcoxon_p < ALPHA && discipline.mean_delta > 0;
  return {
    verdict: isCapable || isDisciplined ? 'PASS' : 'FALSIFIED-OR-INCONCLUSIVE',
    capability_significant: isCapable,
    discipline_significant: isDisciplined,
    status_bucket_better:
      bucketsOf(resultsOf('package')).error_rate < bucketsOf(resultsOf('vanilla')).error_rate,
    note: COMPATIBILITY_WARNING,
  };
}

export function abBench(options: SelectionOptions & ScoringOptions = {}) {
  return defineProjection({
    reads: unique([...SWEEP_EVENTS, ...HEADER_EVENTS]),
    init: () => ({ sweep: emptySweep(), header: emptyHeader() }),
    fold(state, entry) {
      foldIntoSweep(state.sweep, entry);
      if (HEADER_EVENTS.some((type) => type === entry.type)) {
        foldHeader(state.header, entry as Entry<(typeof HEADER_EVENTS)[number]>);
      }
      return state;
    },
    result({ sweep: recordedSweep, header }, { head }) {
      const { sweep, scoring } = sweepUnderScoring(recordedSweep, options);
      const { stamp, model, seeds, arms, records } = pairedResults(
        sweep,
        scoring,
        taskFilter(sweep, options),
        header,
      );
      const resultsOf = (arm: string): ResultsByCell =>
        new Map(
          records
            .flatMap((record) => record.arms.get(arm) ?? [])
            .map((outcome) => {
              const original = importedResultJson(outcome, scoring);
              return [
                `${outcome.seed} ${outcome.task}`,
                original ? (JSON.parse(original) as AbBenchResult) : derivedResult(outcome),
              ];
            }),
        );
      const comparisons = comparisonsAmong(arms, sweep.plan.baseline ?? undefined).map(
        ({ arm, baseline, label }) => ({
          ...comparisonOf(arm, baseline, resultsOf),
          label,
        }),
      );
      const lift = comparisons.find(
        (each) => each.arm_treatment === 'package' && each.arm_baseline === 'vanilla',
      );
      return {
        stamp,
        model,
        seeds,
        n_tasks: records.length,
        comparisons,
        status_buckets: Object.fromEntries(arms.map((arm) => [arm, bucketsOf(resultsOf(arm))])),
        mean_tokens: Object.fromEntries(arms.map((arm) => [arm, tokensOf(resultsOf(arm))])),
        gate: gateOf(lift, resultsOf),
        compatibility: COMPATIBILITY_WARNING,
        head,
      };
    },
  });
}

export type AbBenchFigures = ReturnType<ReturnType<typeof abBench>['result']>;
