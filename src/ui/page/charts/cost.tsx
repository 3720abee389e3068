/** Plots each arm's pass rate or mean score against its median cost per run. */
import { dot, link, ruleX, text, type PlotOptions } from '@observablehq/plot';
import { capitalize } from 'es-toolkit';
import {
  formatDuration,
  formatInteger,
  formatList,
  formatPercent,
  formatUsd,
} from '../../../../projections/base/format.js';
import type { Report } from '../../../../projections/report/types.js';
import { shortNames } from '../../text/short-names.js';
import { RESULT_NAMES, resultOfArm } from '../../views/answer.js';
import { Card, Empty } from '../common/parts.js';
import { Chart, widthOf } from './chart.js';

const LABEL_PIXELS = 15;
/** The chart uses the first of these measures that any arm reports. */
const COSTS = [
  { key: 'usd', name: 'cost', show: formatUsd },
  { key: 'tokens', name: 'tokens', show: formatInteger },
  { key: 'wallSeconds', name: 'time', show: formatDuration },
] as const;
type Cost = (typeof COSTS)[number];

function pointsOf({ arms, outcome }: Report, { key }: Cost) {
  return arms.flatMap((each) => {
    const [x, { rate, interval }] = [each.medians[key], resultOfArm(each, outcome)];
    return rate === null || x === null
      ? []
      : [{ arm: each.arm, x, y: rate, low: interval?.[0], high: interval?.[1] }];
  });
}

function plotOptions(points: ReturnType<typeof pointsOf>, cost: Cost, width: number): PlotOptions {
  const shorten = shortNames(
    points.map(({ arm }) => arm),
    width < 420 ? 10 : 20,
  );
  const maxX = Math.max(...points.map(({ x }) => x)) * 1.08 || 1;
  const bottom = Math.floor(Math.min(...points.map(({ low = 0 }) => low)) * 10) / 10;
  const top = Math.ceil(Math.max(...points.map(({ high = 1 }) => high)) * 10) / 10;
  const frameHeight = Math.max(200, points.length * LABEL_PIXELS);
  const labelSpacing = (LABEL_PIXELS / frameHeight) * (top - bottom);
  // The labels form a column on the right. Each is moved down as needed so that it does not overlap
  // the label above.
  let ceiling = top;
  const labels = points
    .toSorted((a, b) => b.y - a.y)
    .map((point, index) => {
      const at = Math.max(
        Math.min(point.y, ceiling),
        bottom + (points.length - 1 - index) * labelSpacing,
      );
      ceiling = at - labelSpacing;
      return {
        ...point,
        at,
        text: `${shorten(point.arm)} ${formatPercent(point.y)}`,
      };
    });
  return {
    height: frameHeight + 52,
    marginTop: 10,
    marginLeft: 44,
    marginBottom: 42,
    marginRight: widthOf(labels.map((label) => label.text)) + 12,
    x: {
      domain: [0, maxX],
      tickSpacing: 90,
      tickFormat: cost.show,
      label: `median ${cost.name} of a run`,
      labelAnchor: 'center',
      labelArrow: false,
    },
    y: { domain: [bottom, top], ticks: 4, tickFormat: '.0%', grid: true, label: null },
    marks: [
      link(labels, {
        x1: 'x',
        y1: 'y',
        x2: maxX,
        y2: 'at',
        stroke: 'var(--muted)',
        strokeWidth: 1,
        strokeDasharray: '1 3',
      }),
      ruleX(points, {
        x: 'x',
        y1: 'low',
        y2: 'high',
        stroke: 'var(--pass)',
        strokeWidth: 2,
        strokeOpacity: 0.35,
      }),
      dot(points, { x: 'x', y: 'y', r: 6, fill: 'var(--pass)', stroke: 'var(--card)' }),
      text(labels, {
        x: maxX,
        y: 'at',
        text: 'text',
        textAnchor: 'start',
        dx: 5,
        fill: 'var(--ink)',
      }),
    ],
  };
}

export function CostPlot({ report }: { report: Report }) {
  const { arms, anytime, outcome } = report;
  const cost = COSTS.find((each) => pointsOf(report, each).length > 0) ?? COSTS[0];
  const points = pointsOf(report, cost);
  const missing = arms
    .map(({ arm }) => arm)
    .filter((arm) => !points.some((point) => point.arm === arm));
  const note =
    `Up and to the left is better. Lines are ${anytime ? 'anytime-valid' : '95%'} intervals.` +
    (missing.length > 0 && points.length > 0 ? ` Not known for ${formatList(missing, 4)}.` : '');
  const label = points
    .map(({ arm, x, y }) => `${arm}: ${formatPercent(y)} at ${cost.show(x)}`)
    .join('; ');
  return (
    <Card id="cost" title={`${capitalize(RESULT_NAMES[outcome])} against ${cost.name}`} note={note}>
      {points.length === 0 ? (
        <Empty>{`No arm has both a ${RESULT_NAMES[outcome]} and a known cost.`}</Empty>
      ) : (
        <Chart label={label} deps={[arms]} draw={(width) => plotOptions(points, cost, width)} />
      )}
    </Card>
  );
}
