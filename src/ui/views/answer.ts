/**
 * The report's opening sentences: which arm is better, by how much, with what confidence, and at
 * what cost.
 */
import {
  formatInteger,
  formatList,
  formatPercent,
  formatPoints,
  formatPValue,
  formatUsd,
  plural,
} from '../../../projections/base/format.js';
import { ratioQualifier } from '../../../projections/report/comparison.js';
import { describeDoubts, DOUBTS } from '../../../projections/report/doubts.js';
import { isEarlyLook } from '../../../projections/report/looks.js';
import { formatUnsignedPoints } from '../../../projections/report/stopping-decision.js';
import type {
  ArmReport,
  Comparison,
  Conclusion,
  Note,
  OtherResult,
  OutcomeName,
  Report,
} from '../../../projections/report/types.js';
import type { Interval } from '../../../projections/statistics/summary.js';

const MAX_SENTENCES = 3;
const MAX_SUBGROUPS = 2;
const MAX_LEADERS = 3;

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

export function marginMetBy({ anytime, look }: Comparison): number | null {
  return anytime?.withinMargin ?? look?.withinMargin ?? null;
}

export function conclusionOf(comparison: Comparison): string {
  const { conclusion } = comparison;
  return conclusion === 'inconclusive' && marginMetBy(comparison) ? 'within margin' : conclusion;
}

const formatTimes = (ratio: number) => `${ratio.toFixed(2)}×`;

/** A score is shown as a share of 1, so that it is not taken for a pass rate. */
export function formatResult(outcome: OutcomeName): (rate: number) => string {
  return outcome === 'score' ? (rate) => rate.toFixed(3) : formatPercent;
}

/** An arm's pass rate or mean score, whichever is compared. */
export function resultOfArm(arm: ArmReport, outcome: OutcomeName) {
  return outcome === 'score'
    ? { rate: arm.meanScore, interval: arm.scoreInterval }
    : { rate: arm.passRate, interval: arm.interval };
}

export const RESULT_NAMES = { pass: 'pass rate', score: 'mean score' };

/** Comparisons that are no longer shown may share the correction too. */
export function isAdjusted({ comparisons }: Report): boolean {
  return comparisons.length > 1 || comparisons.some(({ p, pAdjusted }) => p !== pAdjusted);
}

function costClause({ arm, tasks, measures: { usd } }: Comparison): string {
  if (!usd) return 'the cost of one or both is unknown';
  const { ratio, ratioInterval, drivenBy } = usd;
  const coverage =
    usd.tasks < tasks ? `, on the ${plural(usd.tasks, 'task')} whose cost is known` : '';
  const perRun = `${formatUsd(usd.arm)} against ${formatUsd(usd.baseline)} a run${coverage}`;
  if (ratio === null) return `it costs ${perRun}`;
  const interval = ratioInterval
    ? `95% interval ${formatInterval(ratioInterval, formatTimes)}; `
    : '';
  const driver = drivenBy
    ? `, but one task drives that: without ${drivenBy.task} it is ${formatTimes(drivenBy.ratioWithout)}`
    : '';
  return `it costs ${ratioQualifier(usd, arm)}${formatTimes(ratio)} as much (${interval}${perRun})${driver}`;
}

function ratesOf({ armRate, baselineRate }: OtherResult, outcome: OutcomeName): string {
  const rates = [armRate ?? 0, baselineRate ?? 0].map(formatResult(outcome)).join(' against ');
  return `${outcome === 'score' ? 'scoring' : 'passing'} ${rates}`;
}

/** Such as "it is worse, at -32.5 points". */
function describeResult({ difference, conclusion }: OtherResult, stated?: Conclusion): string {
  if (difference === null) return 'no task is left to compare';
  return `it is ${conclusion === stated ? '' : `${conclusion}, at `}${formatPoints(difference)} points`;
}

/** The other readings of the ledger in which the comparison comes out differently. */
function qualifications(comparison: Comparison, { groups = [], outcome }: Report): string[] {
  const { arm, baseline, conclusion, doubts, onAllTasks, inSource, withoutAmendments } = comparison;
  const doubt = doubts.find(({ changesPicture }) => changesPicture);
  const differs = (other?: OtherResult): other is OtherResult =>
    other !== undefined && other.conclusion !== conclusion;
  // A subgroup is smaller than the whole, so it is no news that one is inconclusive.
  const subgroups = groups.flatMap(({ group, comparisons }) =>
    comparisons
      .filter((each) => each.arm === arm && each.baseline === baseline)
      .filter((each) => each.conclusion !== 'inconclusive' && differs(each))
      .map((each) => `on the tasks with ${group} ${describeResult(each)}`),
  );
  const rates =
    doubt && doubt.tasks > 0 ? ` (${ratesOf(doubt, outcome)}, ${plural(doubt.tasks, 'task')})` : '';
  return [
    ...(doubt
      ? [`${describeDoubts(doubt.kinds)} ${describeResult(doubt, conclusion)}${rates}`]
      : []),
    ...(differs(onAllTasks) ? [`on all tasks ${describeResult(onAllTasks)}`] : []),
    ...(inSource && inSource !== conclusion ? [`on all tasks it was ${inSource}`] : []),
    ...subgroups.slice(0, MAX_SUBGROUPS),
    ...(differs(withoutAmendments)
      ? [`without the amendments ${describeResult(withoutAmendments)}`]
      : []),
  ];
}

function leaderClause({ arms, outcome, leader }: Report): string[] {
  if (!leader) return [];
  const name = RESULT_NAMES[outcome];
  const verb = leader.arms.length > 1 ? 'share' : 'has';
  const claim =
    leader.arms.length === arms.length
      ? `all ${arms.length} arms have the same ${name}`
      : `${formatList(leader.arms, MAX_LEADERS)} ${verb} the highest ${name} of the ${arms.length} arms`;
  // The table of arms has each arm's own tasks, and no doubts. Say so where it shows another leader.
  const rates = arms.map((arm) => resultOfArm(arm, outcome).rate ?? -1);
  const isSameInTable = arms.every(
    ({ arm }, index) => leader.arms.includes(arm) === (rates[index] === Math.max(...rates)),
  );
  const conditions = [
    ...(arms.some(({ tasks }) => tasks > leader.tasks)
      ? [`on the ${plural(leader.tasks, 'task')} scored in all`]
      : []),
    ...(leader.doubts.length > 0 && !isSameInTable ? [describeDoubts(leader.doubts)] : []),
  ];
  return [[claim, ...conditions].join(', ')];
}

function claimOf(comparison: Comparison, difference: number, { where }: Report): string {
  const { arm, baseline, conclusion, look } = comparison;
  const subset = comparison.inSource ? 'On a chosen subset of the tasks, ' : '';
  const scope = comparison.onAllTasks ? `On the tasks with ${where.join(' and ')}, ` : subset;
  if (conclusion !== 'inconclusive') {
    return `${scope}${arm} is ${conclusion} than ${baseline} by ${formatUnsignedPoints(Math.abs(difference))} points,`;
  }
  const margin = marginMetBy(comparison);
  const state = look?.futile
    ? ', and was stopped for futility'
    : isEarlyLook(comparison)
      ? ' so far'
      : '';
  const verdict = margin
    ? `is within ${formatUnsignedPoints(margin)} points of ${baseline}`
    : `against ${baseline} is inconclusive${state}`;
  return `${scope}${arm} ${verdict}: ${formatPoints(difference)} points,`;
}

function comparisonSentence(comparison: Comparison, report: Report, lastClauses: string[]): string {
  const { arm, baseline, difference, interval, pAdjusted, anytime, look, tasks } = comparison;
  if (difference === null || pAdjusted === null) {
    return anytime?.waitingFor
      ? `${arm} against ${baseline} is still open: no task is settled yet.`
      : `${arm} cannot be compared with ${baseline}: no task is scored in both.`;
  }
  const uncertainty = [
    ...(interval
      ? [`${anytime ? 'anytime-valid' : '95%'} interval ${formatPointsInterval(interval)}`]
      : []),
    `${isAdjusted(report) ? 'adjusted ' : ''}p = ${formatPValue(pAdjusted)}`,
    ...(look && !anytime ? ['both allowing for every look'] : []),
    anytime ? `${formatInteger(tasks)} of ${plural(anytime.of, 'task')}` : plural(tasks, 'task'),
    ...(look && look.seeds < look.of
      ? [`${formatInteger(look.seeds)} of ${plural(look.of, 'seed')}`]
      : []),
  ].join(', ');
  const buts = qualifications(comparison, report);
  const result =
    `${claimOf(comparison, difference, report)} ${ratesOf(comparison, report.outcome)} (${uncertainty})` +
    (buts.length > 0 ? `, but ${buts.join(', and ')}` : '');
  return `${[result, costClause(comparison), ...lastClauses].join('; ')}.`;
}

const NOTHING_PASSES =
  'Next: find out why no run passes in either arm, since the agent or the graders may be broken.';

function nextStepSentences(comparison: Comparison): string[] {
  const { nextStep, detectableDifference, anytime, doubts } = comparison;
  if (!nextStep) return [];
  const { moreTasks, difference, usd } = nextStep;
  const cost =
    usd === null
      ? 'at an unknown cost'
      : `for about ${formatUsd(usd).replace(/\.00$/, '')} in these two arms`;
  if (anytime || difference === null) {
    return [`Next: finish the other ${plural(moreTasks, 'task')}, ${cost}.`];
  }
  const power =
    detectableDifference === null
      ? 'This sweep is too small to detect any difference reliably.'
      : `This sweep could detect a difference of about ${formatUnsignedPoints(detectableDifference)} points.`;
  const step = `To detect ${formatUnsignedPoints(difference)} points, run about ${plural(moreTasks, 'more task')}, ${cost}.`;
  // More tasks would bring more of the same doubts.
  const doubt = doubts.find(({ changesPicture }) => changesPicture);
  const questions = DOUBTS.flatMap(({ kind, question }) =>
    doubt?.kinds.includes(kind) ? question : [],
  );
  if (doubt) return [`Next: find out why ${formatList(questions)}.`, step];
  const nothingPasses = comparison.armRate === 0 && comparison.baselineRate === 0;
  return [nothingPasses ? NOTHING_PASSES : power, step];
}

function armSentence(report: ArmReport, outcome: OutcomeName): string {
  const { arm, tasks, unscored, usd, usdComplete } = report;
  const { rate, interval } = resultOfArm(report, outcome);
  if (rate === null || interval === null) {
    return `${arm} has no scored run${unscored > 0 ? ` (${formatInteger(unscored)} unscored)` : ' yet'}.`;
  }
  const [cost, format] = [formatCost(usd, usdComplete), formatResult(outcome)];
  return (
    `${arm} ${outcome === 'score' ? 'scores' : 'passes'} ${format(rate)} (95% interval ${formatInterval(interval, format)}, ${plural(tasks, 'task')}) ` +
    `${cost === null ? 'at an unknown cost' : `for ${cost} in all`}; there is no other arm to compare it with.`
  );
}

/** The notes, less those about doubts if the opening sentences have said them all. */
export function remainingNotes({ notes, comparisons }: Report, sentences = MAX_SENTENCES): Note[] {
  const isSaid = ({ code }: Note) =>
    comparisons.length <= sentences && DOUBTS.some(({ kind }) => kind === code);
  return notes.filter((note) => !isSaid(note));
}

const RANK = { better: 0, worse: 1, inconclusive: 2 };

/**
 * The opening paragraphs, one for each of the first few comparisons. Decided comparisons come first,
 * and among those the largest gain. The first inconclusive one ends with the next step.
 */
export function answerSentences(report: Report): string[] {
  const { arms, comparisons, outcome } = report;
  if (arms.length === 0) return ['This ledger has no runs yet.'];
  if (comparisons.length === 0) {
    return arms.slice(0, MAX_SENTENCES).map((arm) => armSentence(arm, outcome));
  }
  const ranked = comparisons.toSorted(
    (a, b) =>
      RANK[a.conclusion] - RANK[b.conclusion] || (b.difference ?? -2) - (a.difference ?? -2),
  );
  const firstOpen = ranked.find(({ nextStep }) => nextStep);
  const shown = ranked
    // Of many comparisons, one that is inconclusive says enough for the rest.
    .filter(
      (each, index) =>
        ranked.length <= MAX_SENTENCES || index === 0 || each.conclusion !== 'inconclusive',
    )
    .slice(0, MAX_SENTENCES);
  const sentences = shown.map((comparison, index) =>
    [
      comparisonSentence(comparison, report, index === 0 ? leaderClause(report) : []),
      ...(comparison === firstOpen ? nextStepSentences(comparison) : []),
    ].join(' '),
  );
  const more = comparisons.length - sentences.length;
  return more > 0
    ? [...sentences, `The table below has ${plural(more, 'more comparison')}.`]
    : sentences;
}
