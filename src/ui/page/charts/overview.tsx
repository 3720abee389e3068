/** A miniature of the whole grid: one stripe per arm, more opaque where more seeds passed. */
import { pointer, rect, text, tip, type PlotOptions } from '@observablehq/plot';
import { formatPercent } from '../../../../projections/base/format.js';
import { passShare, type Grid } from '../../../../projections/dashboard/grid.js';
import { openRun, type RunSelection } from '../common/links.js';
import { Chart, opacityOf, shortenName, widthOf } from './chart.js';

const STRIPE_PIXELS = 16;

function plotOptions({ arms, rows }: Grid, width: number): PlotOptions {
  const names = arms.map((arm) => shortenName(arm, 16));
  const cells = rows.flatMap(({ task, cells }, x) =>
    cells.flatMap((seeds, y) => {
      const share = passShare(seeds);
      return share === null ? [] : [{ task, arm: arms[y] ?? '', x, y, share }];
    }),
  );
  const inset = width / rows.length > 6 ? 0.5 : 0;
  const box = {
    x1: 'x',
    x2: ({ x }: { x: number }) => x + 1,
    y1: 'y',
    y2: ({ y }: { y: number }) => y + 1,
  };
  const title = ({ task, arm, share }: (typeof cells)[number]) =>
    `${shortenName(task, 60)}, ${shortenName(arm)}: ${formatPercent(share)}`;
  return {
    height: arms.length * STRIPE_PIXELS,
    margin: 0,
    marginLeft: widthOf(names) + 10,
    axis: null,
    x: { domain: [0, rows.length] },
    y: { domain: [arms.length, 0] },

    marks: [
      rect(cells, {
        ...box,
        fill: 'var(--pass)',
        fillOpacity: opacityOf,
        insetRight: inset * 2,
        insetBottom: 2,
        shapeRendering: 'crispEdges',
      }),
      text(names, {
        y: (_, index) => index + 0.45,
        frameAnchor: 'left',
        textAnchor: 'end',
        dx: -8,
      }),
      tip(cells, pointer({ ...box, title, maxRadius: 12 })),
    ],
  };
}

export function Overview({ grid }: { grid: Grid }) {
  return (
    <Chart
      label="The share of seeds that passed, for every task in each arm"
      deps={[grid]}
      draw={(width) => plotOptions(grid, width)}
      onPick={(cell) => openRun(cell as RunSelection)}
    />
  );
}
