/** What has been spent, against the budget. */
import { areaY, dot, lineY, ruleY, text, type PlotOptions } from '@observablehq/plot';
import { formatInteger, formatUsd, plural } from '../../../../projections/base/format.js';
import type { Spending } from '../../../../projections/dashboard/spending.js';
import { Card, Empty } from '../common/parts.js';
import { Chart, widthOf } from './chart.js';

function plotOptions({ points, budget, spent, expectedRuns, unit }: Spending): PlotOptions {
  const format = unit === 'usd' ? formatUsd : formatInteger;
  const maxY = Math.max(budget ?? 0, spent ?? 0) * 1.12 || 1;
  const budgets = budget === null ? [] : [budget];
  const series = { x: 'runs', y: 'spent' };
  return {
    height: 180,
    marginTop: 10,
    marginBottom: 42,
    marginRight: 24,
    marginLeft: Math.max(48, widthOf([format(maxY)]) + 14),
    x: {
      domain: [0, Math.max(1, expectedRuns)],
      ticks: Math.min(4, expectedRuns),
      tickFormat: formatInteger,
      label: 'runs',
      labelAnchor: 'center',
      labelArrow: false,
    },
    y: {
      domain: [0, maxY],
      ticks: 4,
      tickFormat: (value: number) => format(value).replace(/\.00$/, ''),
      grid: true,
      label: null,
    },
    marks: [
      areaY(points, { ...series, fill: 'var(--pass)', fillOpacity: 0.14 }),
      lineY(points, { ...series, stroke: 'var(--pass)', strokeWidth: 2 }),
      dot(points.slice(-1), { ...series, r: 4, fill: 'var(--pass)' }),
      ruleY(budgets, { stroke: 'var(--fail)', strokeWidth: 1.5, strokeDasharray: '5 4' }),
      text(budgets, {
        y: Number,
        text: () => 'budget',
        frameAnchor: 'left',
        dx: 4,
        dy: -9,
        fill: 'var(--ink)',
      }),
    ],
  };
}

export function Spend({ spending }: { spending: Spending }) {
  const { unit, spent, budget, unknown, reserved } = spending;
  const format = unit === 'usd' ? formatUsd : formatInteger;
  const total = spent === null ? 'Unknown' : `${unknown > 0 ? 'At least ' : ''}${format(spent)}`;
  const budgetSuffix = `${budget === null ? '' : ` of ${format(budget)}`}${unit === 'tokens' ? ' context tokens' : ''}`;
  const note = [
    budget === null ? 'No budget is set.' : 'Every run counts, retries and judges too.',
    unknown > 0 && `Of ended runs, ${plural(unknown, 'charge is', 'charges are')} not fully known.`,
    budget !== null &&
      reserved > 0 &&
      `The budget counts ${format(reserved)} more for what is not known.`,
  ];
  return (
    <Card id="spend" title="Spend" note={note.filter(Boolean).join(' ')}>
      <p class="total">
        <strong>{total}</strong>
        {budgetSuffix}
      </p>
      {spent === null ? (
        <Empty>No run has said what it cost.</Empty>
      ) : (
        <Chart
          label={`Spend, run by run: ${total}${budgetSuffix}`}
          deps={[spending]}
          draw={() => plotOptions(spending)}
        />
      )}
    </Card>
  );
}
