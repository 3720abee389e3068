import {
  formatInteger,
  formatPoints,
  formatPValue,
  plural,
} from '../../../projections/base/format.js';
import type { Certification } from '../../../projections/evolve/certification.js';
import { staircase, type StaircaseRow } from '../../../projections/evolve/staircase.js';
import { aside, figure, ifKnown, table, text, type Block } from '../text/document.js';
import { formatPointsInterval } from './answer.js';
import { plainReason } from './candidate-words.js';
import type { View } from './index.js';
import { unfinishedLoop } from './status.js';

const MAX_REASON = 300;

const SELECTION_CAVEAT =
  '"accepted" is selection, not evidence. The rule keeps whatever resolves more tasks, and noise often does. The p-values are against each parent, and take no account of the choosing. Only tasks that played no part in it can show a gain.';

export function certificationSentence({
  candidate,
  certified,
  reason,
  tasks,
  comparison,
}: Certification): string {
  const { difference, interval } = comparison ?? {};
  const size =
    typeof difference === 'number'
      ? ` The difference is ${formatPoints(difference)} points${interval ? ` (95% interval ${formatPointsInterval(interval)})` : ''}.`
      : '';
  return `${candidate} is ${certified ? '' : 'not '}certified against the baseline on ${plural(tasks, 'holdout task')}: ${reason}.${size}`;
}

export function staircaseSentence(rows: readonly StaircaseRow[]): string {
  const winner = rows.find((row) => row.winner);
  const count = (verdict: string) => rows.filter((row) => row.verdict === verdict).length;
  const undecidedClause =
    count('undecided') > 0 ? `, with ${formatInteger(count('undecided'))} undecided` : '';
  if (rows.length === 0) return 'There is no candidate yet.';
  const accepted = `${formatInteger(count('accepted'))} of ${plural(rows.length, 'candidate')} accepted${undecidedClause}.`;
  if (!winner) return accepted;
  const { candidate, commit, resolved, baselineResolved, tasks } = winner;
  return `${accepted} ${candidate}${commit ? `, commit ${commit},` : ''} is selected${undecidedClause && ' so far'}: it resolves ${resolved ?? 0} of ${plural(tasks ?? 0, 'task')}, and the baseline ${baselineResolved ?? 'an unknown number'}.`;
}

function staircaseDocument(rows: StaircaseRow[]): Block[] {
  const reasons = rows
    .filter(({ verdict }) => verdict !== 'accepted' && verdict !== 'rejected-no-gain')
    .map((row) => `${row.candidate}: ${plainReason(row).slice(0, MAX_REASON)}`);
  const holdouts = rows.flatMap(({ holdout }) => holdout ?? []);
  return [
    { kind: 'answer', text: staircaseSentence(rows) },
    ...table(rows, [
      text('candidate', ({ candidate }) => candidate),
      text('parent', ({ parent }) => parent),
      figure('resolved', ({ resolved, parentResolved }) =>
        ifKnown(resolved, (count) => `${count} vs ${parentResolved ?? '?'}`),
      ),
      figure('cost', ({ cost }) =>
        ifKnown(
          cost.ratio,
          (ratio) => `${ratio.toFixed(2)}×${cost.of === 'usd' ? '' : ` ${cost.of}`}`,
        ),
      ),
      figure('points', ({ comparison }) => ifKnown(comparison?.difference, formatPoints)),
      figure('95% interval', ({ comparison }) =>
        ifKnown(comparison?.interval, formatPointsInterval),
      ),
      figure('adj. p', ({ comparison }) => ifKnown(comparison?.pAdjusted, formatPValue)),
      figure('verdict', ({ verdict }) => verdict),
    ]),
    ...(reasons.length > 0 ? [{ kind: 'list', items: reasons } satisfies Block] : []),
    ...(rows.length > 0 ? [aside(SELECTION_CAVEAT)] : []),
    ...holdouts.map((each): Block => ({ kind: 'paragraph', text: certificationSentence(each) })),
  ];
}

function staircaseCsv(rows: StaircaseRow[]): object[] {
  return rows.map(({ changedFiles, violations, activation, comparison, holdout, ...row }) => ({
    ...row,
    fired: activation?.fired ?? null,
    difference: comparison?.difference ?? null,
    low: comparison?.interval?.[0] ?? null,
    high: comparison?.interval?.[1] ?? null,
    p: comparison?.p ?? null,
    pAdjusted: comparison?.pAdjusted ?? null,
    certified: holdout?.certified ?? null,
  }));
}

export const view: View<StaircaseRow[]> = {
  flags: ['scoring', 'baseline'],
  projection: staircase,
  lead: unfinishedLoop,
  document: staircaseDocument,
  rows: staircaseCsv,
  lines: true,
};
