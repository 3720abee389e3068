/**
 * Plots the improvement loop's candidates by the number of tasks resolved, with the incumbent as a
 * step line.
 */
import { dot, line, ruleX, text, type PlotOptions } from '@observablehq/plot';
import type { StaircaseRow } from '../../../../projections/evolve/staircase.js';
import { printable } from '../../text/printable.js';
import { shortNames } from '../../text/short-names.js';
import {
  certificationSentence,
  SELECTION_CAVEAT,
  staircaseSentence,
} from '../../views/staircase.js';
import { Card } from '../common/parts.js';
import { CHARACTER_PIXELS, Chart } from './chart.js';

const VERDICT_STYLES: Partial<Record<string, { symbol: string; colour: string }>> = {
  accepted: { symbol: 'square', colour: 'var(--pass)' },
  'rejected-no-gain': { symbol: 'circle', colour: 'var(--muted)' },
  'rejected-cost': { symbol: 'triangle', colour: 'var(--fail)' },
  'quarantined-inactive': { symbol: 'diamond', colour: 'var(--limit)' },
  undecided: { symbol: 'circle', colour: 'var(--other)' },
};
const STOPPED_STYLE = { symbol: 'times', colour: 'var(--fail)' };

function pointOf(row: StaircaseRow, index: number) {
  const { symbol, colour } = VERDICT_STYLES[row.verdict] ?? STOPPED_STYLE;
  return {
    x: index + 1,
    // A candidate that was never measured is drawn below the axis, to distinguish it from one that
    // resolved no tasks.
    y: row.resolved ?? -1,
    name: row.candidate,
    word: row.verdict.replace(/^\w+-/, '').replaceAll('-', ' '),
    title: printable(`${row.candidate}, ${row.verdict}: ${row.reason}`),
    ...{ symbol, colour, fill: row.verdict === 'accepted' ? colour : 'var(--card)' },
  };
}

/**
 * The step line's points: each candidate's step is at its parent's level, and the last step is at
 * the winner's.
 */
function stepsOf(rows: readonly StaircaseRow[]) {
  const last = rows.find(({ winner }) => winner)?.resolved ?? rows[0]?.baselineResolved;
  return [
    ...rows.map(({ parentResolved }, index) => ({ x: index + 0.5, y: parentResolved })),
    ...[0.5, 1].map((more) => ({ x: rows.length + more, y: last })),
  ];
}

function plotOptions(rows: readonly StaircaseRow[], width: number): PlotOptions {
  const points = rows.map(pointOf);
  const top = rows[0]?.tasks ?? 1;
  const labelCharacters = Math.floor((width - 110) / (rows.length + 0.5) / CHARACTER_PIXELS);
  const shorten = shortNames(
    points.map(({ name }) => name),
    labelCharacters,
  );
  const starts = rows.flatMap(({ generation }, index) =>
    generation === rows[index - 1]?.generation
      ? []
      : { x: index + 0.5, name: `generation ${generation ?? ''}` },
  );
  const tickStep = Math.ceil(top / 10);
  const ticks = Array.from(
    { length: Math.floor(top / tickStep) + 1 },
    (_, index) => index * tickStep,
  );
  const floor = -tickStep;
  const placed = points.map((point) => ({ ...point, y: point.y < 0 ? floor : point.y }));
  return {
    height: 320,
    marginLeft: 100,
    marginTop: 34,
    x: {
      domain: [0.5, rows.length + 1],
      ticks: labelCharacters >= 5 ? points.map(({ x }) => x) : [],
      tickSize: 0,
      label: null,
      tickFormat: (x: number) => shorten(points[x - 1]?.name ?? ''),
    },
    y: {
      domain: [floor * 1.6, top],
      ticks: [floor, ...ticks],
      grid: true,
      label: `tasks resolved, of ${top}`,
      tickFormat: (y: number) => (y < 0 ? 'not measured' : String(y)),
    },
    marks: [
      ruleX(starts, { x: 'x', stroke: 'var(--line)' }),
      text(labelCharacters >= 5 ? starts : [], {
        x: 'x',
        text: 'name',
        frameAnchor: 'top',
        textAnchor: 'start',
        dx: 8,
        dy: 6,
      }),
      line(stepsOf(rows), {
        x: 'x',
        y: 'y',
        curve: 'step-after',
        stroke: 'var(--pass)',
        strokeWidth: 2.5,
        strokeOpacity: 0.55,
      }),
      dot(placed, {
        x: 'x',
        y: 'y',
        r: 6.5,
        symbol: 'symbol',
        fill: 'fill',
        stroke: 'colour',
        strokeWidth: 2,
        title: 'title',
      }),
      text(labelCharacters >= 9 ? placed : [], {
        x: 'x',
        y: 'y',
        text: 'word',
        dy: -16,
        fill: 'var(--ink)',
        stroke: 'var(--card)',
      }),
    ],
  };
}

export function Staircase({ rows }: { rows: StaircaseRow[] }) {
  if (rows.length === 0) return null;
  const label = rows.map(({ candidate, verdict, reason }) => `${candidate}, ${verdict}: ${reason}`);
  return (
    <Card id="staircase" title="Staircase" note={SELECTION_CAVEAT}>
      <p>
        <b>{printable(staircaseSentence(rows))}</b>
      </p>
      {rows.map(({ holdout }) => holdout && <p>{printable(certificationSentence(holdout))}</p>)}
      <Chart label={label.join('; ')} deps={[rows]} draw={(width) => plotOptions(rows, width)} />
      <details>
        <summary>Each candidate's verdict, and why</summary>
        {label.map((each) => (
          <p class="aside">{printable(each)}</p>
        ))}
      </details>
    </Card>
  );
}
