/** A miniature of the whole grid: one stripe per arm, more opaque where more seeds passed. */
import { pointer, rect, text, tip, type PlotOptions } from '@observablehq/plot';
import { formatPercent } from '../../../../projections/base/format.js';
import { passShare, type Grid } from '../../../../projections/dashboard/grid.js';
import { shortNames } from '../../text/short-names.js';
import { openRun } from '../common/links.js';
import { Chart, opacityOf, widthOf } from './chart.js';

const STRIPE_PIXELS = 16;

function plotOptions({ arms, rows }: Grid, width: number): PlotOptions {
  const names = arms.map(shortNames(arms, 16));
  const shortenTask = shortNames(
    rows.map(({ task }) => task),
    60,
  );
  const cells = rows.flatMap(({ task, cells }, x) =>
    cells.flatMap((seeds, y) => {
      const share = passShare(seeds);
      return share === null ? [] : [{ task, arm: arms[y] ?? '', x, y, share }];
    }),
  );
  const inset = width / rows.length > 6 ? 0.5 : 0;
  // The pointer finds the nearest centre of a cell, and must reach it from the cell's corners.
  const maxRadius = Math.hypot(width / rows.length, STRIPE_PIXELS) / 2;
  const box = {
    x1: 'x',
    x2: ({ x }: { x: number }) => x + 1,
    y1: 'y',
    y2: ({ y }: { y: number }) => y + 1,
  };
  const title = ({ task, y, share }: (typeof cells)[number]) =>
    `${shortenTask(task)}, ${names[y] ?? ''}: ${formatPercent(share)}`;
  return {
    height: arms.length * STRIPE_PIXELS,
    margin: 0,
    marginLeft: widthOf(names) + 16,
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
      tip(cells, pointer({ ...box, title, maxRadius })),
    ],
  };
}

export function Overview({ grid }: { grid: Grid }) {
  return (
    <Chart
      label="The share of seeds that passed, for every task in each arm"
      deps={[grid]}
      draw={(width) => plotOptions(grid, width)}
      onPick={({ x, y }) => {
        const [task, arm] = [grid.rows[Math.floor(x)]?.task, grid.arms[Math.floor(y)]];
        if (task !== undefined && arm !== undefined) openRun({ task, arm });
      }}
    />
  );
}
