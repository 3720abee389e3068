/** The report as a document. */
import { groupBy, unique } from '../../../projections/base/collections.js';
import {
  formatDuration,
  formatInteger,
  formatList,
  formatPoints,
  formatPValue,
  formatUsd,
  plural,
} from '../../../projections/base/format.js';
import { disagreementLists } from '../../../projections/dashboard/task-lists.js';
import { reportOf, report as reportProjection } from '../../../projections/report/report.js';
import type {
  ArmReport,
  Comparison,
  OutcomeName,
  Report,
  ReportStatistics,
} from '../../../projections/report/types.js';
import type { Tally } from '../../../projections/statistics/pass-rate.js';
import { describeAmendment } from '../../../projections/sweep/amendments.js';
import { axis, bar } from '../text/bar.js';
import {
  aside,
  asideWithLinks,
  figure,
  ifKnown,
  plot,
  section,
  table,
  text,
  type Block,
} from '../text/document.js';
import {
  answerSentences,
  conclusionOf,
  formatCost,
  formatInterval,
  formatPointsInterval,
  formatResult,
  isAdjusted,
  remainingNotes,
  RESULT_NAMES,
  resultOfArm,
} from './answer.js';
import { topCausesBlocks } from './causes.js';
import { gatesTable } from './gates.js';
import type { View } from './index.js';
import { FEW_COMPARISONS, measuresTables, processTables } from './measures.js';
import { reportRows } from './report-rows.js';
import { neverUsedBlocks, treatmentsTable, withoutNeverUsed } from './treatments.js';

const MAX_DISAGREEMENTS = 10;
const MAX_TASKS_IN_ROW = 3;
const MAX_REASONS = 5;

const intervalTitle = (anytime: boolean) => (anytime ? 'anytime interval' : '95% interval');

function armsTable({ arms }: ReportStatistics, { outcome, unscored, anytime }: Report): Block[] {
  const outOf = (arm: ArmReport) => arm.scored + (unscored === 'fail' ? arm.unscored : 0);
  const format = formatResult(outcome);
  const isScore = outcome === 'score';
  const rows = arms.map((arm) => ({ ...arm, ...resultOfArm(arm, outcome) }));
  return table(rows, [
    text('arm', ({ arm }) => arm),
    figure(RESULT_NAMES[outcome], ({ rate }) => ifKnown(rate, format)),
    figure(intervalTitle(anytime), ({ interval }) =>
      ifKnown(interval, (known) => formatInterval(known, format)),
    ),
    plot(isScore ? axis('0', '0.5', '1') : axis('0', '50%', '100%'), (arm) =>
      ifKnown(arm.rate, (rate) => bar(rate, arm.interval, [0, 1])),
    ),
    figure(isScore ? 'runs' : 'passed', (arm) =>
      isScore
        ? formatInteger(outOf(arm))
        : `${formatInteger(arm.passed)}/${formatInteger(outOf(arm))}`,
    ),
  ]);
}

function spendTable({ arms }: ReportStatistics): Block[] {
  const hasFigures = ({ tasks, unscored, retries, usd, medians }: ArmReport) =>
    tasks !== arms[0]?.tasks ||
    unscored + retries > 0 ||
    (usd ?? medians.tokens ?? medians.wallSeconds) !== null;
  if (!arms.some(hasFigures)) return [];
  return table(arms, [
    text('arm', ({ arm }) => arm),
    figure('tasks', ({ tasks }) => formatInteger(tasks)),
    figure('unscored', ({ unscored }) =>
      arms.some((arm) => arm.unscored > 0) ? formatInteger(unscored) : null,
    ),
    figure('retries', ({ retries }) =>
      arms.some((arm) => arm.retries > 0) ? formatInteger(retries) : null,
    ),
    figure('total cost', ({ usd, usdComplete }) => formatCost(usd, usdComplete)),
    figure('median cost', ({ medians }) => ifKnown(medians.usd, formatUsd)),
    figure('median tokens', ({ medians }) => ifKnown(medians.tokens, formatInteger)),
    figure('median time', ({ medians }) => ifKnown(medians.wallSeconds, formatDuration)),
  ]);
}

function seedsTable({ arms, outcome }: Report): Block[] {
  const maxK = Math.max(0, ...arms.map(({ tasksAtK }) => Object.keys(tasksAtK).length));
  // Where no task has both a pass and a failure, every k repeats the pass rate.
  const doSeedsDiffer = arms.some(({ passAtK, passHatK }) => passAtK[2] !== passHatK[2]);
  if (outcome === 'score' || !doSeedsDiffer) return [];
  const ks =
    maxK <= 6 ? Array.from({ length: maxK }, (_, index) => index + 1) : [1, 2, 3, 4, 5, maxK];
  const share = (value: number) => value.toFixed(3);
  const rows = arms.flatMap(({ arm, passAtK, passHatK, tasksAtK }) => [
    { arm, label: 'pass@k (any of k)', values: passAtK, show: share },
    { arm: '', label: 'pass^k (all of k)', values: passHatK, show: share },
    ...(unique(Object.values(tasksAtK)).length > 1
      ? [{ arm: '', label: 'tasks with k seeds', values: tasksAtK, show: formatInteger }]
      : []),
  ]);
  return table(rows, [
    text('arm', ({ arm }) => arm),
    text('', ({ label }) => label),
    ...ks.map((k) =>
      figure(`k=${k}`, ({ values, show }: (typeof rows)[number]) => ifKnown(values[k], show)),
    ),
  ]);
}

function comparisonTables({ comparisons }: ReportStatistics, adjusted: boolean): Block[] {
  const maxMagnitude = Math.max(
    0.05,
    ...comparisons.flatMap(({ interval }) => interval ?? []).map(Math.abs),
  );
  const limit = Math.min(1, Math.ceil(maxMagnitude * 20) / 20);
  const edge = formatInteger(limit * 100);
  return [...groupBy(comparisons, ({ baseline }) => baseline)].flatMap(([baseline, rows]) =>
    table(rows, [
      text(`against ${baseline}`, ({ arm }) => arm),
      figure('points', ({ difference }) => ifKnown(difference, formatPoints)),
      figure(intervalTitle(rows.some(({ anytime }) => anytime)), ({ interval }) =>
        ifKnown(interval, formatPointsInterval),
      ),
      plot(axis(`-${edge}`, '0', `+${edge}`), ({ difference, interval }) =>
        ifKnown(difference, (known) => bar(known, interval, [-limit, limit])),
      ),
      figure(adjusted ? 'adj. p' : 'p', ({ pAdjusted }) => ifKnown(pAdjusted, formatPValue)),
      figure('conclusion', conclusionOf),
    ]),
  );
}

function unscoredTable({ arms, unscored }: Report): Block[] {
  const rows = arms.flatMap(({ arm, unscoredBy }) => {
    const rest = groupBy(unscoredBy.slice(MAX_REASONS), ({ status }) => status);
    const others = [...rest].map(([status, items]) => ({
      status,
      reason: plural(items.length, 'other reason'),
      cells: items.reduce((total, { cells }) => total + cells, 0),
    }));
    return [...unscoredBy.slice(0, MAX_REASONS), ...others].map((row, index) => ({
      arm: index === 0 ? arm : '',
      ...row,
    }));
  });
  if (rows.length === 0) return [];
  return [
    ...table(rows, [
      text('arm', ({ arm }) => arm),
      figure('cells', ({ cells }) => formatInteger(cells)),
      text(
        'why',
        ({ status, reason }) =>
          (status === 'completed' ? 'no verdict' : status) +
          (reason ? `: ${reason.slice(0, 200)}` : ''),
      ),
    ]),
    aside(
      unscored === 'fail'
        ? 'These count as failures; --unscored exclude leaves them out.'
        : 'These are left out of the rates; --unscored fail counts them as failures.',
    ),
  ];
}

function modelsTable({ arms }: Report): Block[] {
  if (arms.every(({ models }) => Object.keys(models).length < 2)) return [];
  return table(arms, [
    text('arm', ({ arm }) => arm),
    text('models that answered (cells)', ({ models }) =>
      Object.entries(models)
        .map(([model, cells]) => `${model} (${formatInteger(cells)})`)
        .join(', '),
    ),
  ]);
}

/** Shows both wins and losses, however uneven their counts are. */
function largestDisagreements({
  disagreements,
  wins,
  losses,
}: Comparison): Comparison['disagreements'] {
  const rowLimit = (other: number) => Math.max(MAX_DISAGREEMENTS / 2, MAX_DISAGREEMENTS - other);
  return [
    ...disagreements.filter(({ difference }) => difference > 0).slice(0, rowLimit(losses)),
    ...disagreements.filter(({ difference }) => difference < 0).slice(0, rowLimit(wins)),
  ];
}

function disagreementsTable(comparison: Comparison, outcome: OutcomeName): Block[] {
  const { arm, baseline, disagreements, wins, losses, tasks } = comparison;
  if (disagreements.length === 0) return [];
  const shown = largestDisagreements(comparison);
  const share = ({ passed, scored }: Tally) =>
    outcome === 'score' ? formatResult(outcome)(passed / scored) : `${passed}/${scored}`;
  const more = disagreements.length - shown.length;
  const { better, worse } = disagreementLists(comparison);
  return [
    ...table(shown, [
      text('task', ({ task }) => task),
      text(arm, (row) => share(row.arm)),
      text(baseline, (row) => share(row.baseline)),
    ]),
    asideWithLinks(
      `${arm} does `,
      { words: `better on ${formatInteger(wins)}`, list: better.id },
      ' and ',
      { words: `worse on ${formatInteger(losses)}`, list: worse.id },
      ` of ${plural(tasks, 'task')}.`,
      more > 0 ? ` --format json lists the other ${formatInteger(more)}.` : '',
    ),
  ];
}

/** Many comparisons get a row each, where a few get a table each. */
function disagreementTables({ comparisons, outcome }: Report): Block[] {
  if (comparisons.length <= FEW_COMPARISONS) {
    return comparisons.flatMap((each) => disagreementsTable(each, outcome));
  }
  const tasksWith =
    (sign: number) =>
    ({ disagreements }: Comparison) => {
      const tasks = disagreements.filter(({ difference }) => Math.sign(difference) === sign);
      return tasks.length > 0
        ? formatList(
            tasks.map(({ task }) => task),
            MAX_TASKS_IN_ROW,
          )
        : null;
    };
  return table(
    comparisons.filter(({ disagreements }) => disagreements.length > 0),
    [
      text('comparison', ({ arm, baseline }) => `${arm} against ${baseline}`),
      text('better on', tasksWith(1)),
      text('worse on', tasksWith(-1)),
    ],
  );
}

/**
 * The part of the report that follows the answer and the notes, without the head hash. The page has
 * a card for the causes of failure, and so leaves them out here.
 */
export function reportTables(report: Report, { hasCauses = true } = {}): Block[] {
  const { comparisons, groups = [], where, outcome } = report;
  const hasLooks = comparisons.some(({ look }) => look);
  const method = [
    ...(where.length > 0 ? [`Tasks where ${where.join(' and ')}`] : []),
    `Scoring ${report.scoring}, --unscored ${report.unscored}`,
    ...(comparisons.length > 0
      ? [
          report.anytime
            ? 'p is from an anytime-valid betting test over tasks'
            : `p is from a sign-flip test over tasks${isAdjusted(report) || groups.length > 1 ? `, adjusted ${hasLooks ? 'for the number of comparisons' : 'by Holm'}` : ''}${hasLooks ? ', and allows for every planned look' : ''}`,
        ]
      : []),
  ];
  return [
    ...section('Gates', gatesTable(report)),
    ...section('Arms', [
      ...armsTable(report, report),
      ...spendTable(report),
      ...modelsTable(report),
      ...seedsTable(report),
    ]),
    ...section(
      `Differences in ${RESULT_NAMES[outcome]}`,
      comparisonTables(report, isAdjusted(report)),
    ),
    ...section('Why runs failed', hasCauses ? topCausesBlocks(report) : []),
    ...section('Skills and MCP servers', treatmentsTable(report)),
    ...section('How they worked', processTables(report)),
    ...section('Per run (exploratory)', measuresTables(report)),
    ...section('Not scored', unscoredTable(report)),
    ...section('Where the arms disagree', disagreementTables(report)),
    ...groups.flatMap((group) =>
      section(
        `${group.group} (${plural(Math.max(0, ...group.arms.map(({ tasks }) => tasks)), 'task')})`,
        [...armsTable(group, report), ...comparisonTables(group, true)],
      ),
    ),
    { kind: 'paragraph', text: `${report.name ? `${report.name}. ` : ''}${method.join('. ')}.` },
  ];
}

function notesSection(report: Report, sentences?: number): Block[] {
  const [notes, { amendments }] = [withoutNeverUsed(remainingNotes(report, sentences)), report];
  const list = (items: string[]): Block[] => (items.length > 0 ? [{ kind: 'list', items }] : []);
  return [
    ...section('Take care', list(notes.map(({ message }) => message))),
    ...section('Amendments', list(amendments.map(describeAmendment))),
  ];
}

export function reportDocument(report: Report): Block[] {
  const [answer = '', ...further] = answerSentences(report);
  return [
    ...neverUsedBlocks(report),
    { kind: 'answer', text: answer },
    ...further.map((sentence): Block => ({ kind: 'paragraph', text: sentence })),
    ...notesSection(report),
    ...reportTables(report),
    aside(`Head ${report.head}`),
  ];
}

function compactReportDocument(report: Report): Block[] {
  const [answer = ''] = answerSentences(report);
  return [
    ...neverUsedBlocks(report),
    { kind: 'answer', text: answer },
    ...comparisonTables(report, isAdjusted(report)),
    ...armsTable(report, report),
    ...spendTable(report),
    ...treatmentsTable(report),
    ...notesSection(report, 1),
  ];
}

export const view: View<Report> = {
  flags: ['baseline', 'outcome', 'unscored', 'scoring', 'where', 'by', 'gate'],
  projection: reportProjection,
  resultNow: reportOf,
  document: reportDocument,
  compactDocument: compactReportDocument,
  rows: reportRows,
};
