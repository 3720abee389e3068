/**
 * Plots the improvement loop's candidates by the number of tasks resolved, with the incumbent as a
 * step line. Where their names do not fit side by side, as on a phone, each has a row instead.
 */
import {
  dot,
  line,
  pointer,
  ruleX,
  ruleY,
  text,
  type Markish,
  type PlotOptions,
} from '@observablehq/plot';
import { range } from 'es-toolkit';
import type { StaircaseRow } from '../../../../projections/evolve/staircase.js';
import { printable } from '../../text/printable.js';
import { shortNames } from '../../text/short-names.js';
import { plainReason, plainVerdict } from '../../views/candidate-words.js';
import { certificationSentence, staircaseSentence } from '../../views/staircase.js';
import { Link } from '../common/links.js';
import { navigate } from '../common/navigation.js';
import { Card } from '../common/parts.js';
import { CHARACTER_PIXELS, Chart, widthOf } from './chart.js';

const VERDICT_STYLES: Partial<Record<string, { symbol: string; colour: string }>> = {
  accepted: { symbol: 'square', colour: 'var(--pass)' },
  'rejected-no-gain': { symbol: 'circle', colour: 'var(--muted)' },
  'rejected-cost': { symbol: 'triangle', colour: 'var(--fail)' },
  'quarantined-inactive': { symbol: 'diamond', colour: 'var(--limit)' },
  undecided: { symbol: 'circle', colour: 'var(--other)' },
};
const STOPPED_STYLE = { symbol: 'times', colour: 'var(--fail)' };

/** A column needs room for the longest verdict. */
const MIN_COLUMN_CHARACTERS = 14;
const AXIS_PIXELS = 100;
const ROW_PIXELS = 34;
const MAX_REASON = 300;

/** The data of both layouts. `place` counts the candidates from 1, and `level` is in tasks. */
function layoutOf(rows: readonly StaircaseRow[], maxTicks: number) {
  const top = rows[0]?.tasks ?? 1;
  const tickStep = Math.ceil(top / maxTicks);
  const points = rows.map((row, index) => {
    const { symbol, colour } = VERDICT_STYLES[row.verdict] ?? STOPPED_STYLE;
    return {
      place: index + 1,
      // A candidate that has no count yet is drawn below 0, to distinguish it from one that
      // resolved no tasks.
      level: row.resolved ?? -tickStep,
      name: row.candidate,
      word: plainVerdict(row),
      ...{ symbol, colour, fill: row.verdict === 'accepted' ? colour : 'var(--card)' },
    };
  });
  // Each candidate's step is at its parent's level, and the last step is at the winner's.
  const last = rows.find(({ winner }) => winner)?.resolved ?? rows[0]?.baselineResolved;
  const steps = [
    ...rows.map(({ parentResolved }, index) => ({ place: index + 0.5, level: parentResolved })),
    ...[0.5, 1].map((more) => ({ place: rows.length + more, level: last })),
  ];
  const generations = rows.flatMap(({ generation }, index) =>
    generation === rows[index - 1]?.generation
      ? []
      : { place: index + 0.5, name: `generation ${generation ?? ''}` },
  );
  const levels = {
    domain: [-1.6 * tickStep, top],
    ticks: range(-tickStep, top + 1, tickStep),
    grid: true,
    label: `tasks resolved, of ${top}`,
  };
  return { top, points, steps, generations, levels };
}
type Layout = ReturnType<typeof layoutOf>;
type Point = Layout['points'][number];

function placeAxis({ points }: Layout, shorten: (name: string) => string) {
  return {
    domain: [0.5, points.length + 1],
    ticks: points.map(({ place }) => place),
    tickSize: 0,
    label: null,
    tickFormat: (place: number) => shorten(points[place - 1]?.name ?? ''),
  };
}

const WORD_STYLE = { text: 'word', fill: 'var(--ink)', stroke: 'var(--card)' };

function stepsAndPoints({ steps, points }: Layout, at: { x: string; y: string }): Markish[] {
  return [
    line(steps, {
      ...at,
      curve: at.x === 'place' ? 'step-after' : 'step-before',
      stroke: 'var(--pass)',
      strokeWidth: 2.5,
      strokeOpacity: 0.55,
    }),
    dot(points, {
      ...at,
      r: 6.5,
      symbol: 'symbol',
      fill: 'fill',
      stroke: 'colour',
      strokeWidth: 2,
    }),
    dot(points, pointer({ ...at, r: 12, stroke: 'var(--ink)' })),
  ];
}

function inColumns(rows: readonly StaircaseRow[], characters: number): PlotOptions {
  const layout = layoutOf(rows, 10);
  const { points, generations, levels } = layout;
  const at = { x: 'place', y: 'level' };
  return {
    height: 320,
    marginLeft: AXIS_PIXELS,
    marginTop: 44,
    x: placeAxis(
      layout,
      shortNames(
        points.map(({ name }) => name),
        characters,
      ),
    ),
    y: { ...levels, tickFormat: (level: number) => (level < 0 ? 'unknown' : String(level)) },
    marks: [
      ruleX(generations, { x: 'place', stroke: 'var(--line)' }),
      text(generations, {
        x: 'place',
        text: 'name',
        frameAnchor: 'bottom',
        textAnchor: 'start',
        dx: 8,
        dy: -2,
        fill: 'var(--muted)',
      }),
      ...stepsAndPoints(layout, at),
      text(points, { ...at, ...WORD_STYLE, dy: -18 }),
    ],
  };
}

function inRows(rows: readonly StaircaseRow[], width: number): PlotOptions {
  const layout = layoutOf(rows, 5);
  const { top, points, generations, levels } = layout;
  const names = points.map(({ name }) => name);
  const shorten = shortNames(names, Math.floor(width / 3 / CHARACTER_PIXELS));
  const at = { x: 'level', y: 'place' };
  // Each word goes on the side of its mark that has more room.
  const isFarRight = ({ level }: Point) => level > top / 3;
  return {
    height: 56 + ROW_PIXELS * (rows.length + 0.5),
    marginLeft: widthOf(names.map(shorten)) + 10,
    marginTop: 46,
    marginBottom: 10,
    x: {
      ...levels,
      axis: 'top',
      tickFormat: (level: number) => (level < 0 ? 'n/a' : String(level)),
    },
    y: { ...placeAxis(layout, shorten), reverse: true },
    marks: [
      ruleY(generations, { y: 'place', stroke: 'var(--muted)', strokeOpacity: 0.5 }),
      ...stepsAndPoints(layout, at),
      text(points, { ...at, ...WORD_STYLE, filter: isFarRight, textAnchor: 'end', dx: -14 }),
      text(points, {
        ...at,
        ...WORD_STYLE,
        filter: (point: Point) => !isFarRight(point),
        textAnchor: 'start',
        dx: 14,
      }),
    ],
  };
}

/** How many characters fit in a candidate's column, or null if it has a row instead. */
function columnCharacters(rows: readonly StaircaseRow[], width: number): number | null {
  const characters = Math.floor((width - AXIS_PIXELS) / (rows.length + 0.5) / CHARACTER_PIXELS);
  return characters >= MIN_COLUMN_CHARACTERS ? characters : null;
}

function plotOptions(rows: readonly StaircaseRow[], width: number): PlotOptions {
  const characters = columnCharacters(rows, width);
  return characters === null ? inRows(rows, width) : inColumns(rows, characters);
}

const NOTE =
  'A candidate resolves a task when every seed passes. "accepted" is selection, not evidence: it resolved more tasks than its parent, which noise often does. Only tasks that played no part in that choice can show a gain.';

function Verdict({ row }: { row: StaircaseRow }) {
  const reason = plainReason(row);
  return (
    <li>
      <Link to={{ candidate: row.candidate }}>{printable(row.candidate)}</Link>{' '}
      <b>{plainVerdict(row)}</b>:{' '}
      {printable(reason.length > MAX_REASON ? `${reason.slice(0, MAX_REASON)}…` : reason)}
    </li>
  );
}

export function Staircase({ rows }: { rows: StaircaseRow[] }) {
  if (rows.length === 0) return null;
  return (
    <Card id="staircase" title="Staircase" note={NOTE}>
      <p>
        <b>{printable(staircaseSentence(rows))}</b>
      </p>
      {rows.map(({ holdout }) => holdout && <p>{printable(certificationSentence(holdout))}</p>)}
      <Chart
        label="The tasks that each candidate resolves. The list below has each one's verdict."
        deps={[rows]}
        draw={(width) => plotOptions(rows, width)}
        onPick={({ x, y }, width) => {
          const row = rows[Math.round(columnCharacters(rows, width) === null ? y : x) - 1];
          if (row) navigate({ candidate: row.candidate });
        }}
      />
      <p class="aside">A candidate's name or mark opens its diff.</p>
      <ul class="verdicts" aria-label="Candidates">
        {rows.map((row) => (
          <Verdict key={row.candidate} row={row} />
        ))}
      </ul>
    </Card>
  );
}
