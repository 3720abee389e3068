/** The report in a few lines, for a pull request. */
import { countOf, unique } from '../../../projections/base/collections.js';
import {
  formatInteger,
  formatList,
  formatPoints,
  plural,
} from '../../../projections/base/format.js';
import type { ArmReport, Comparison, Report } from '../../../projections/report/types.js';
import { describeAmendment } from '../../../projections/sweep/amendments.js';
import { aside, figure, ifKnown, table, text, type Block } from '../text/document.js';
import {
  answerSentences,
  conclusionOf,
  formatCost,
  formatPointsInterval,
  formatResult,
  remainingNotes,
  RESULT_NAMES,
  resultOfArm,
} from './answer.js';
import { describeGate } from './gates.js';
import { neverUsedMessages, withoutNeverUsed } from './treatments.js';

const MAX_LINES = 20;
/** The answer, the table's header and rule, the last line, and three blank lines. */
const FIXED_LINES = 7;
const MAX_NAMED = 5;
const RANK = { worse: 1, better: 2, inconclusive: 3 };

interface Row {
  arm: ArmReport;
  comparison?: Comparison;
}

/** An arm that is compared with several others shows the comparison that matters most. */
function rowsOf({ arms, comparisons }: Report): Row[] {
  const ranked = comparisons.toSorted((a, b) => RANK[a.conclusion] - RANK[b.conclusion]);
  return arms.map((arm) => ({ arm, comparison: ranked.find((each) => each.arm === arm.arm) }));
}

/** Keeps baselines first, and then the arms that are worse or better. The order stays as it was. */
function mostTelling(rows: readonly Row[], count: number): Row[] {
  const rankOf = ({ comparison }: Row) => (comparison ? RANK[comparison.conclusion] : 0);
  const kept = new Set(rows.toSorted((a, b) => rankOf(a) - rankOf(b)).slice(0, count));
  return rows.filter((row) => kept.has(row));
}

function armsTable(rows: readonly Row[], { outcome }: Report): Block[] {
  const hasUnscored = rows.some(({ arm }) => arm.unscored > 0);
  const isAnytime = rows.some(({ comparison }) => comparison?.anytime);
  return table(rows, [
    text('arm', ({ arm }) => arm.arm),
    figure(RESULT_NAMES[outcome], ({ arm }) =>
      ifKnown(resultOfArm(arm, outcome).rate, formatResult(outcome)),
    ),
    figure('scored', ({ arm }) => formatInteger(arm.scored)),
    figure('unscored', ({ arm }) => (hasUnscored ? formatInteger(arm.unscored) : null)),
    figure('total cost', ({ arm }) => formatCost(arm.usd, arm.usdComplete)),
    text('against', ({ comparison }) => comparison?.baseline ?? null),
    figure('points', ({ comparison }) => ifKnown(comparison?.difference, formatPoints)),
    figure(isAnytime ? 'anytime interval' : '95% interval', ({ comparison }) =>
      ifKnown(comparison?.interval, formatPointsInterval),
    ),
    text('conclusion', ({ comparison }) => ifKnown(comparison, conclusionOf)),
  ]);
}

function cautionsOf(report: Report): string[] {
  return [
    ...neverUsedMessages(report),
    ...withoutNeverUsed(remainingNotes(report, 1)).map(({ message }) => message),
    ...report.amendments.map((each) => `Amended: ${describeAmendment(each)}`),
  ].map((message) => `Take care: ${message}`);
}

/** Gives each part a line in turn, so that a long part cannot crowd out another. */
function shareLines(wanted: readonly number[], lines: number): number[] {
  const turns = wanted.flatMap((count, part) =>
    Array.from({ length: Math.min(count, lines) }, (_, round) => ({ part, round })),
  );
  const taken = turns.sort((a, b) => a.round - b.round).slice(0, lines);
  return wanted.map((_, part) => countOf(taken, (turn) => turn.part === part));
}

/** Takes at most 20 lines of Markdown. The last says what did not fit. */
export function briefDocument(report: Report): Block[] {
  const { gates = [], comparisons, head } = report;
  const [answer = ''] = answerSentences(report);
  const [rows, cautions] = [rowsOf(report), cautionsOf(report)];
  const [unmet, met] = [gates.filter((each) => !each.met), gates.filter((each) => each.met)];

  // A gate that is met gets only a line that nothing else needs.
  const lines = MAX_LINES - FIXED_LINES;
  const [rowLines = 0, unmetLines = 0, cautionLines = 0] = shareLines(
    [rows.length, unmet.length, cautions.length],
    lines,
  );
  const metLines = lines - rowLines - unmetLines - cautionLines;
  const shownRows = mostTelling(rows, rowLines);
  const items = [
    ...[...unmet.slice(0, unmetLines), ...met.slice(0, metLines)].map(describeGate),
    ...cautions.slice(0, cautionLines),
  ];

  const more = (count: number, one: string, many?: string) =>
    count > 0 ? [plural(count, one, many)] : [];
  const unmetNames = formatList(unique(unmet.slice(unmetLines).map(({ gate }) => gate)), MAX_NAMED);
  const leftOut = [
    ...more(unmet.length - unmetLines, 'gate that is not met', 'gates that are not met').map(
      (count) => `${count} (${unmetNames})`,
    ),
    ...more(cautions.length - cautionLines, 'caution'),
    ...more(rows.length - rowLines, 'arm'),
    ...more(
      comparisons.length - countOf(shownRows, (row) => row.comparison !== undefined),
      'comparison',
    ),
    ...more(met.length - metLines, 'gate that is met', 'gates that are met'),
  ];
  const omission = leftOut.length > 0 ? `Only in the full report: ${formatList(leftOut)}. ` : '';
  return [
    { kind: 'answer', text: answer },
    ...armsTable(shownRows, report),
    ...(items.length > 0 ? [{ kind: 'list', items } as const] : []),
    aside(`${omission}Head ${head}`),
  ];
}
