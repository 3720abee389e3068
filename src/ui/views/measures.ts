/** The report's tables for every measure other than the pass rate. */
import { groupBy } from '../../../projections/base/collections.js';
import {
  formatDuration,
  formatInteger,
  formatPValue,
  formatUsd,
} from '../../../projections/base/format.js';
import type {
  Comparison,
  Measure,
  OutcomeName,
  ProcessName,
  Report,
  ReportStatistics,
} from '../../../projections/report/types.js';
import { ALPHA } from '../../../projections/statistics/paired.js';
import { aside, figure, ifKnown, table, text, type Block } from '../text/document.js';
import { formatInterval } from './answer.js';

type Formatter = (value: number) => string;

/** Up to this many comparisons get a table each. */
export const FEW_COMPARISONS = 2;
const MAX_TOOLS = 30;
const PROCESS_LABELS: Record<ProcessName, string> = {
  toolCalls: 'tool calls',
  reads: 'reads',
  narrowReads: 'narrow reads',
  searches: 'searches',
  steps: 'steps',
  contextTokens: 'context tokens',
  finalContext: 'final context',
  filesChanged: 'files changed',
  linesChanged: 'lines changed',
};
const PROCESS = Object.entries(PROCESS_LABELS) as [ProcessName, string][];

const formatScore: Formatter = (value) => value.toFixed(3);
const formatCount: Formatter = (value) =>
  value < 100 ? String(Number(value.toFixed(2))) : formatInteger(value);

/** Leaves out the measures on which the arms are equal, which would only lengthen the table. */
function measureRows({ measures, axes, process, tools }: Comparison, outcome: OutcomeName) {
  const differing = Object.entries(tools)
    .filter(([, measure]) => measure?.difference)
    .slice(0, MAX_TOOLS);
  const all: (readonly [string, Measure | null | undefined, Formatter])[] = [
    ['score', outcome === 'score' ? null : measures.score, formatScore],
    ...Object.entries(axes).map(([name, measure]) => [name, measure, formatScore] as const),
    ['cost', measures.usd, formatUsd],
    ['tokens', measures.tokens, formatInteger],
    ['time', measures.wallSeconds, formatDuration],
    ...PROCESS.map(([name, label]) => [label, process[name], formatCount] as const),
    ...differing.map(([name, measure]) => [`calls of ${name}`, measure, formatCount] as const),
  ];
  return all.flatMap(([name, measure, show]) =>
    measure?.difference ? [{ name, show, ...measure }] : [],
  );
}

function measuresTable(title: string, rows: ReturnType<typeof measureRows>): Block[] {
  const withSign = (show: Formatter) => (value: number) =>
    `${value < 0 ? '-' : '+'}${show(Math.abs(value))}`;
  return table(rows, [
    text(title, ({ name }) => name),
    figure('mean', (row) => row.show(row.arm)),
    figure('baseline', (row) => row.show(row.baseline)),
    figure('ratio', ({ ratio }) => ifKnown(ratio, (known) => `${known.toFixed(2)}×`)),
    figure('difference, 95%', ({ interval, show }) =>
      ifKnown(interval, (known) => formatInterval(known, withSign(show))),
    ),
    figure('p', ({ p }) => ifKnown(p, formatPValue)),
    figure(
      'tasks',
      ({ tasks, tasksLeftOut }) =>
        formatInteger(tasks) +
        (tasksLeftOut > 0 ? ` of ${formatInteger(tasks + tasksLeftOut)}` : ''),
    ),
  ]);
}

export function measuresTables({ comparisons, outcome }: Report): Block[] {
  if (comparisons.length <= FEW_COMPARISONS) {
    return comparisons.flatMap((each) =>
      measuresTable(`${each.arm} against ${each.baseline}`, measureRows(each, outcome)),
    );
  }
  // With many comparisons, only the rows that stand out from noise are worth their lines.
  const tables = [...groupBy(comparisons, ({ baseline }) => baseline)].flatMap(([baseline, same]) =>
    measuresTable(
      `against ${baseline}`,
      same.flatMap((each) =>
        measureRows(each, outcome)
          .filter(({ p }) => p !== null && p < ALPHA)
          .map((row) => ({ ...row, name: `${each.arm}: ${row.name}` })),
      ),
    ),
  );
  return tables.length > 0
    ? [...tables, aside('These have p below 0.05. --format json has them all.')]
    : [];
}

export function processTables({ arms }: ReportStatistics): Block[] {
  const measured = PROCESS.filter(([name]) => arms.some(({ process }) => Boolean(process[name])));
  const tools = Object.keys(arms[0]?.tools ?? {});
  return [
    ...table(measured, [
      text('median', ([, label]) => label),
      ...arms.map(({ arm, process }) =>
        figure(arm, ([name]: (typeof measured)[number]) => ifKnown(process[name], formatCount)),
      ),
    ]),
    ...table(tools.slice(0, MAX_TOOLS), [
      text('calls (cells that made any)', (tool) => tool),
      ...arms.map((each) =>
        figure(each.arm, (tool: string) =>
          ifKnown(
            each.tools[tool],
            ({ calls, usedIn, cells }) => `${formatInteger(calls)} (${usedIn}/${cells})`,
          ),
        ),
      ),
    ]),
    ...(tools.length > MAX_TOOLS
      ? [aside(`--format json lists the other ${formatInteger(tools.length - MAX_TOOLS)}.`)]
      : []),
  ];
}
