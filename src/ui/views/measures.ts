/** The report's tables for every measure other than the pass rate. */
import {
  formatDuration,
  formatInteger,
  formatPValue,
  formatUsd,
} from '../../../projections/base/format.js';
import type {
  Comparison,
  Measure,
  ProcessName,
  ReportStatistics,
} from '../../../projections/report/types.js';
import { aside, figure, ifKnown, table, text, type Block } from '../text/document.js';
import { formatInterval } from './answer.js';

type Formatter = (value: number) => string;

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

export function measuresTable({
  arm,
  baseline,
  measures,
  axes,
  process,
  tools,
}: Comparison): Block[] {
  // Leave out tools that both arms used equally, which would only lengthen the table.
  const differing = Object.entries(tools)
    .filter(([, measure]) => measure?.difference)
    .slice(0, MAX_TOOLS);
  const all: (readonly [string, Measure | null | undefined, Formatter])[] = [
    ['score', measures.score, formatScore],
    ...Object.entries(axes).map(([name, measure]) => [name, measure, formatScore] as const),
    ['cost', measures.usd, formatUsd],
    ['tokens', measures.tokens, formatInteger],
    ['time', measures.wallSeconds, formatDuration],
    ...PROCESS.map(([name, label]) => [label, process[name], formatCount] as const),
    ...differing.map(([name, measure]) => [`calls of ${name}`, measure, formatCount] as const),
  ];
  const rows = all.flatMap(([name, measure, show]) =>
    measure ? [{ name, show, ...measure }] : [],
  );
  const withSign = (show: Formatter) => (value: number) =>
    `${value < 0 ? '-' : '+'}${show(Math.abs(value))}`;
  return table(rows, [
    text(`${arm} against ${baseline}`, ({ name }) => name),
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

export function processTables({ arms }: ReportStatistics): Block[] {
  const measured = PROCESS.filter(([name]) =>
    arms.some(({ process }) => typeof process[name] === 'number'),
  );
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
