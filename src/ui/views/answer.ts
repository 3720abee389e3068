/**
 * The report's opening sentences: which arm is better, by how much, with what confidence, and at
 * what cost.
 */
import {
  formatInteger,
  formatPercent,
  formatPoints,
  formatPValue,
  formatUsd,
  plural,
} from '../../../projections/base/format.js';
import type { ArmReport, Comparison, ReportStatistics } from '../../../projections/report/types.js';
import { ALPHA } from '../../../projections/statistics/paired.js';
import type { Interval } from '../../../projections/statistics/summary.js';

/**
 * Formats a cost, prefixed with "at least" if it is incomplete. Returns null for an unknown cost.
 */
export function formatCost(usd: number | null, complete: boolean): string | null {
  return usd === null ? null : `${complete ? '' : 'at least '}${formatUsd(usd)}`;
}

export function formatInterval(interval: Interval, format: (value: number) => string): string {
  return interval.map(format).join(' to ');
}

/**
 * Clamps the interval to ±100 points, because a t interval can exceed the possible range of a
 * difference in pass rates.
 */
export function formatPointsInterval([low, high]: Interval): string {
  return formatInterval([Math.max(-1, low), Math.min(1, high)], formatPoints);
}

export function conclusionOf({ conclusion, anytime }: Comparison): string {
  return conclusion === 'inconclusive' && anytime?.withinMargin ? 'within margin' : conclusion;
}

function costClause({ tasks, measures: { usd } }: Comparison): string {
  if (!usd) return 'the cost of one or both is unknown';
  const perRun = `${formatUsd(usd.arm)} against ${formatUsd(usd.baseline)} a run`;
  const coverage =
    usd.tasks < tasks ? `, on the ${plural(usd.tasks, 'task')} whose cost is known` : '';
  return usd.ratio === null
    ? `it costs ${perRun}${coverage}`
    : `it costs ${usd.ratio.toFixed(2)}× as much (${perRun}${coverage})`;
}

function comparisonSentence(comparison: Comparison, adjusted: boolean): string {
  const {
    arm,
    baseline,
    armRate,
    baselineRate,
    difference,
    interval,
    pAdjusted,
    conclusion,
    anytime,
  } = comparison;
  if (armRate === null || baselineRate === null || difference === null || pAdjusted === null) {
    if (anytime?.waitingFor) {
      return `${arm} against ${baseline} is still open: no task is settled yet.`;
    }
    return `${arm} cannot be compared with ${baseline}: no task is scored in both.`;
  }
  const uncertainty = [
    ...(interval
      ? [`${anytime ? 'anytime-valid' : '95%'} interval ${formatPointsInterval(interval)}`]
      : []),
    `${adjusted ? 'adjusted ' : ''}p = ${formatPValue(pAdjusted)}`,
    anytime
      ? `${formatInteger(comparison.tasks)} of ${plural(anytime.of, 'task')}`
      : plural(comparison.tasks, 'task'),
  ].join(', ');
  const rates = `${formatPercent(armRate)} against ${formatPercent(baselineRate)}`;
  if (conclusion !== 'inconclusive') {
    const size = formatPoints(Math.abs(difference)).replace('+', '');
    return `${arm} is ${conclusion} than ${baseline} by ${size} points, passing ${rates} (${uncertainty}); ${costClause(comparison)}.`;
  }
  const figures = `${formatPoints(difference)} points, passing ${rates} (${uncertainty}); ${costClause(comparison)}.`;
  if (anytime?.withinMargin) {
    return `${arm} is within ${formatPoints(anytime.withinMargin).replace('+', '')} points of ${baseline}: ${figures}`;
  }
  if (anytime) return `${arm} against ${baseline} is inconclusive so far: ${figures}`;
  const { detectableDifference: detectable } = comparison;
  let why = 'This sweep is too small to detect any difference reliably.';
  if (pAdjusted < ALPHA) {
    why = `With timeouts and capped runs as failures it is ${formatPoints(comparison.withLimitsAsFailures.difference ?? 0)} points.`;
  } else if (detectable !== null) {
    why = `This sweep could detect a difference of about ${(detectable * 100).toFixed(1)} points.`;
  }
  return `${arm} against ${baseline} is inconclusive: ${figures} ${why}`;
}

function armSentence({
  arm,
  passRate,
  interval,
  tasks,
  unscored,
  usd,
  usdComplete,
}: ArmReport): string {
  if (passRate === null || interval === null) {
    return `${arm} has no scored run${unscored > 0 ? ` (${formatInteger(unscored)} unscored)` : ' yet'}.`;
  }
  const cost = formatCost(usd, usdComplete);
  return (
    `${arm} passes ${formatPercent(passRate)} (95% interval ${formatInterval(interval, formatPercent)}, ${plural(tasks, 'task')}) ` +
    `${cost === null ? 'at an unknown cost' : `for ${cost} in all`}; there is no other arm to compare it with.`
  );
}

const MAX_SENTENCES = 3;
const RANK = { better: 0, worse: 1, inconclusive: 2 };

/** The opening sentences. Decided comparisons come first, and among those the largest gain. */
export function answerSentences({ arms, comparisons }: ReportStatistics): string[] {
  if (arms.length === 0) return ['This ledger has no runs yet.'];
  if (comparisons.length === 0) return arms.slice(0, MAX_SENTENCES).map(armSentence);
  const sentences = comparisons
    .toSorted(
      (a, b) =>
        RANK[a.conclusion] - RANK[b.conclusion] || (b.difference ?? -2) - (a.difference ?? -2),
    )
    .slice(0, MAX_SENTENCES)
    .map((comparison) => comparisonSentence(comparison, comparisons.length > 1));
  const more = comparisons.length - sentences.length;
  return more > 0
    ? [...sentences, `The table below has ${plural(more, 'more comparison')}.`]
    : sentences;
}
