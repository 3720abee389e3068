/** Each difference in pass rate or mean score, with its interval. */
import { dot, rect, ruleX, ruleY, text, type PlotOptions } from '@observablehq/plot';
import { formatPoints } from '../../../../projections/base/format.js';
import type { Comparison, Report } from '../../../../projections/report/types.js';
import { shortNames } from '../../text/short-names.js';
import {
  conclusionOf,
  marginMetBy,
  formatPointsInterval,
  RESULT_NAMES,
} from '../../views/answer.js';
import { Card } from '../common/parts.js';
import { Chart, widthOf } from './chart.js';
import { Disagreements } from './disagreements.js';

const ROW_PIXELS = 44;
const COLOURS = { better: 'var(--pass)', worse: 'var(--fail)', inconclusive: 'var(--muted)' };
const SYMBOLS = { better: 'square', worse: 'diamond', inconclusive: 'circle' };

function rowOf(comparison: Comparison, index: number, shorten: (name: string) => string) {
  const { arm, baseline, difference, interval, conclusion } = comparison;
  const [low, high] = (interval ?? [NaN, NaN]).map((end) => 100 * Math.max(-1, Math.min(1, end)));
  return {
    y: index,
    x: 100 * (difference ?? NaN),
    low,
    high,
    arm: shorten(arm),
    baseline: `vs ${shorten(baseline)}`,
    verdict:
      difference === null ? 'no result' : `${formatPoints(difference)} ${conclusionOf(comparison)}`,
    span: interval ? formatPointsInterval(interval) : '',
    colour: COLOURS[conclusion],
    fill: conclusionOf(comparison) === 'inconclusive' ? 'var(--card)' : COLOURS[conclusion],
    symbol: SYMBOLS[conclusion],
  };
}

function plotOptions(comparisons: Comparison[], width: number) {
  const arms = comparisons.flatMap(({ arm, baseline }) => [arm, baseline]);
  const shorten = shortNames(arms, width < 520 ? 9 : 22);
  const rows = comparisons.map((each, index) => rowOf(each, index, shorten));
  const maxMagnitude = Math.max(
    5,
    ...rows.flatMap(({ x, low = 0, high = 0 }) =>
      [x, low, high].map((value) => Math.abs(value) || 0),
    ),
  );
  const margin = 100 * (comparisons.map(marginMetBy).find(Boolean) ?? 0);
  const edge = Math.min(100, Math.max(maxMagnitude, margin) * 1.1);
  const left = { y: 'y', frameAnchor: 'left', textAnchor: 'end', dx: -12 } as const;
  const right = { y: 'y', frameAnchor: 'right', textAnchor: 'start', dx: 12 } as const;
  return {
    height: Math.max(250, rows.length * ROW_PIXELS + 50),
    marginLeft: widthOf(rows.flatMap(({ arm, baseline }) => [arm, baseline])) + 18,
    marginRight: widthOf(rows.flatMap(({ verdict, span }) => [verdict, span])) + 18,
    marginTop: 6,
    marginBottom: 42,
    x: {
      domain: [-edge, edge],
      label: '← worse · points · better →',
      labelAnchor: 'center',
      labelArrow: false,
      tickSpacing: 60,
      grid: true,
      tickFormat: (value: number) => (value > 0 ? `+${value}` : String(value)),
    },
    y: { domain: [rows.length - 0.5, -0.5], axis: null },
    marks: [
      rect(margin ? [margin] : [], { x1: -margin, x2: margin, fill: 'var(--line)' }),
      ruleX([0], { stroke: 'var(--muted)' }),
      ruleY(rows, {
        y: 'y',
        x1: 'low',
        x2: 'high',
        stroke: 'colour',
        strokeWidth: 3,
        strokeLinecap: 'round',
      }),
      dot(rows, {
        x: 'x',
        y: 'y',
        r: 6.5,
        symbol: 'symbol',
        fill: 'fill',
        stroke: 'colour',
        strokeWidth: 2,
      }),
      text(rows, { ...left, text: 'arm', dy: -8, fontWeight: 600, fill: 'var(--ink)' }),
      text(rows, { ...left, text: 'baseline', dy: 8 }),
      text(rows, { ...right, text: 'verdict', dy: -8, fontWeight: 600, fill: 'var(--ink)' }),
      text(rows, { ...right, text: 'span', dy: 8 }),
    ],
  } satisfies PlotOptions;
}

export function ForestPlot({ report: { comparisons, anytime, outcome } }: { report: Report }) {
  if (comparisons.length === 0) return null;
  const looks = comparisons.some(({ look }) => look) ? ', which allow for every planned look' : '';
  const note = `Paired by task, with ${anytime ? 'anytime-valid intervals, which hold however often you look' : `95% intervals${looks}`}.`;
  const label = comparisons.map((each, index) => {
    const { arm, baseline, verdict, span } = rowOf(each, index, String);
    return `${arm} ${baseline}: ${verdict}, ${span}`;
  });
  return (
    <Card id="forest" title={`Difference in ${RESULT_NAMES[outcome]}`} note={note}>
      <Chart
        label={label.join('; ')}
        deps={[comparisons]}
        draw={(width) => plotOptions(comparisons, width)}
      />
      <Disagreements comparisons={comparisons} />
    </Card>
  );
}
