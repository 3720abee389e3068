import { formatInteger, formatUsd, plural } from '../../../projections/base/format.js';
import { cost as costProjection, type Cost } from '../../../projections/cost.js';
import type { CostTotal } from '../../../projections/sweep/charge-attribution.js';
import { figure, ifKnown, table, text, type Block } from '../text/document.js';
import { formatCost } from './answer.js';
import type { View } from './index.js';

interface Breakdown {
  by: string;
  rows: { name: string | null; total: CostTotal }[];
}

function breakdown({
  byArm,
  byRoute,
  byPhase,
  byChannel,
  byBasis,
  groups = [],
}: Cost): Breakdown[] {
  const groupedBy = <Total extends CostTotal>(
    by: string,
    totals: Total[],
    nameOf: (total: Total) => string | null,
  ) => ({
    by,
    rows: totals.map((total) => ({ name: nameOf(total), total })),
  });
  return [
    groupedBy('arm', byArm, ({ arm }) => arm),
    groupedBy('route', byRoute, ({ route }) => route),
    groupedBy('phase', byPhase, ({ phase }) => phase),
    groupedBy('channel', byChannel.length > 1 ? byChannel : [], ({ channel }) => channel),
    groupedBy(
      'basis',
      byBasis.some(({ basis }) => basis) ? byBasis : [],
      ({ basis }) => basis ?? 'unstated',
    ),
    groupedBy('group', groups, ({ group }) => group),
  ];
}

function costSentence({ usd, complete, runs, unknownCharges, committedUsd }: Cost): string {
  const onRuns = plural(runs, 'run');
  if (usd === null && committedUsd === 0) return `The cost of ${onRuns} is unknown.`;
  if (complete) return `Spent ${formatUsd(usd ?? 0)} on ${onRuns}.`;
  const reserved =
    committedUsd > (usd ?? 0) ? ` With their reservations it is ${formatUsd(committedUsd)}.` : '';
  return `Spent at least ${formatUsd(usd ?? 0)} on ${onRuns}; ${plural(unknownCharges, 'charge is', 'charges are')} unknown or incomplete.${reserved}`;
}

function costDocument(cost: Cost): Block[] {
  const tables = breakdown(cost).flatMap(({ by, rows }) =>
    table(rows, [
      text(by, ({ name }) => name ?? '(no run)'),
      figure('runs', ({ total }) => formatInteger(total.runs)),
      figure('cost', ({ total }) => formatCost(total.usd, total.complete) ?? 'unknown'),
      figure('tokens', ({ total: { tokens, tokensComplete } }) =>
        ifKnown(
          tokens.total,
          (count) => `${tokensComplete ? '' : 'at least '}${formatInteger(count)}`,
        ),
      ),
      figure('of them cache reads', ({ total }) => ifKnown(total.tokens.cacheRead, formatInteger)),
      figure('output', ({ total }) => ifKnown(total.tokens.output, formatInteger)),
    ]),
  );
  return [
    { kind: 'answer', text: costSentence(cost) },
    ...tables,
    { kind: 'paragraph', text: `Head ${cost.head}` },
  ];
}

function costRows(cost: Cost): object[] {
  const all = { by: 'total', rows: [{ name: null, total: cost }] };
  return [all, ...breakdown(cost)].flatMap(({ by, rows }) =>
    rows.map(({ name, total: { runs, usd, complete, committedUsd, tokens, tokensComplete } }) => ({
      by,
      name,
      runs,
      usd,
      complete,
      committedUsd,
      tokens,
      tokensComplete,
    })),
  );
}

export const view: View<Cost> = {
  flags: ['scoring', 'where', 'by'],
  projection: costProjection,
  document: costDocument,
  rows: costRows,
};
