/** Plots when each run was in flight, with quota refusals, orphans, kills and stops. */
import { dot, pointer, rect, ruleX, text, tip, type PlotOptions } from '@observablehq/plot';
import { minBy } from 'es-toolkit';
import { countOf } from '../../../../projections/base/collections.js';
import { formatDuration, plural } from '../../../../projections/base/format.js';
import type {
  Timeline,
  TimelineBar,
  TimelineStop,
} from '../../../../projections/dashboard/timeline.js';
import { printable } from '../../text/printable.js';
import { openRun } from '../common/links.js';
import { Card, Empty, MARK_NAMES } from '../common/parts.js';
import { CHARACTER_PIXELS, Chart, opacityOf } from './chart.js';

/** The share of its lane that a bar fills, so that an outcome also shows without colour. */
const THICKNESS = {
  pass: 0.8,
  fail: 0.42,
  limit: 0.8,
  unscored: 0.16,
  running: 0.8,
  pending: 0,
  other: 0.6,
};
const FAILURE_MARKERS = {
  quota: { symbol: 'diamond', sign: '◆', name: 'refusal for quota', many: 'refusals for quota' },
  orphan: { symbol: 'triangle', sign: '▲', name: 'orphan', many: 'orphans' },
  error: { symbol: 'square', sign: '■', name: 'error or silence', many: 'errors or silences' },
};
const POINTER_STEP_PIXELS = 4;
const UNITS = [
  [3600, 'h'],
  [60, 'min'],
  [1, 's'],
] as const;

const unitFor = (seconds: number) => UNITS.find(([size]) => seconds >= 3 * size) ?? UNITS[2];

/** The bar at a place in the chart, or else one in that lane that is within 1% of the axis. */
function barAt({ bars, seconds }: Timeline, { x, y }: { x: number; y: number }) {
  const at = x * unitFor(seconds)[0];
  const distanceTo = ({ start, end }: TimelineBar) => Math.max(start - at, at - end, 0);
  const near = bars.filter(
    (bar) => bar.lane === Math.round(y) && distanceTo(bar) <= (seconds || 1) / 100,
  );
  return minBy(near, distanceTo);
}

function stopLabel({ reason, pause }: TimelineStop): string {
  const what = reason === 'killed' || reason === 'decided' ? reason : `${printable(reason)} stop`;
  return pause === null ? what : `${what}, resumed after ${formatDuration(pause)}`;
}

/**
 * Places the stops' labels on two lines, and omits a label that would overlap an earlier label on
 * both.
 */
function layOutStopLabels(stops: readonly TimelineStop[], seconds: number, width: number) {
  const lineEnds = [-Infinity, -Infinity];
  return stops.flatMap((stop) => {
    const label = stopLabel(stop);
    const length = label.length * CHARACTER_PIXELS;
    const left = Math.max(0, Math.min(width - length, (stop.at / seconds) * width - length / 2));
    const line = lineEnds.findIndex((end) => end < left);
    if (line < 0) return [];
    lineEnds[line] = left + length;
    return [{ label, line, at: ((left + length / 2) / width) * seconds }];
  });
}

/**
 * The tip is that of the nearest point. With one point for each bar, the end of a long bar would
 * belong to a short neighbour, or to none.
 */
function pointsAlong({ start, end, lane, label }: TimelineBar, step: number) {
  const count = Math.ceil((end - start) / step) || 1;
  const title = printable(label);
  return Array.from({ length: count }, (_, index) => {
    return { at: start + ((index + 0.5) / count) * (end - start), lane, title };
  });
}

function plotOptions(
  { bars, troubled, lanes, seconds: total }: Timeline,
  stops: TimelineStop[],
  width: number,
): PlotOptions {
  const seconds = total || 1;
  const [perUnit, unit] = unitFor(seconds);
  const pixel = seconds / width;
  const thickness = (bar: TimelineBar) => THICKNESS[bar.mark] / 2;
  const box = {
    x1: (bar: TimelineBar) => bar.start / perUnit,
    x2: (bar: TimelineBar) => Math.max(bar.end - pixel, bar.start + pixel) / perUnit,
    y1: (bar: TimelineBar) => bar.lane - thickness(bar),
    y2: (bar: TimelineBar) => bar.lane + thickness(bar),
  };
  const isOutlined = ({ mark }: TimelineBar) => mark === 'running' || mark === 'limit';
  const colour = ({ mark }: TimelineBar) => `var(--${mark})`;
  const labels = layOutStopLabels(stops, seconds, width - 32);
  const at = (stop: { at: number }) => stop.at / perUnit;
  const marginTop = 8 + 16 * Math.max(0, ...labels.map(({ line }) => line + 1));
  return {
    height: marginTop + 30 + Math.min(280, Math.max(60, lanes * 20)),
    marginTop,
    marginLeft: 16,
    marginRight: 16,
    marginBottom: 30,
    x: {
      domain: [0, seconds / perUnit],
      ticks: width / 110,
      tickFormat: (value: number) => (value ? `${value} ${unit}` : '0'),
      label: null,
      grid: true,
    },
    y: { domain: [lanes - 0.5, -0.5], axis: null },
    marks: [
      rect(
        bars.filter((bar) => !isOutlined(bar)),
        { ...box, fill: colour, fillOpacity: opacityOf, r: 1.5 },
      ),
      rect(
        bars.filter(({ mark }) => mark === 'limit'),
        { ...box, stroke: colour, fill: colour, fillOpacity: 0.15, r: 1.5 },
      ),
      rect(
        bars.filter(({ mark }) => mark === 'running'),
        { ...box, stroke: colour, strokeDasharray: '3 2', r: 1.5 },
      ),
      ruleX(stops, { x: at, stroke: 'var(--ink)', strokeWidth: 1.5, strokeDasharray: '4 3' }),
      ...[0, 1].map((line) =>
        text(
          labels.filter((label) => label.line === line),
          { x: at, text: 'label', frameAnchor: 'top', dy: -16 - 16 * line, fill: 'var(--ink)' },
        ),
      ),
      dot(troubled, {
        x: (bar: TimelineBar) => bar.end / perUnit,
        y: 'lane',
        r: 5,
        symbol: ({ trouble }: TimelineBar) => FAILURE_MARKERS[trouble ?? 'error'].symbol,
        fill: 'var(--ink)',
        stroke: 'var(--card)',
        strokeWidth: 1,
      }),
      tip(
        [...bars, ...troubled].flatMap((bar) => pointsAlong(bar, POINTER_STEP_PIXELS * pixel)),
        pointer({ x: at, y: 'lane', title: 'title', maxRadius: 12 }),
      ),
    ],
  };
}

export function TimelinePlot({ timeline }: { timeline: Timeline }) {
  const { bars, counts, untimed, seconds } = timeline;
  const stops = timeline.stops.filter(({ reason }) => reason !== 'finished');
  const kills = countOf(stops, ({ reason }) => reason === 'killed');
  const failureLegend = (['quota', 'orphan', 'error'] as const)
    .filter((kind) => counts[kind] > 0)
    .map((kind) => ({
      sign: FAILURE_MARKERS[kind].sign,
      words: plural(counts[kind], FAILURE_MARKERS[kind].name, FAILURE_MARKERS[kind].many),
    }));
  if (kills > 0) failureLegend.push({ sign: '┆', words: plural(kills, 'kill') });
  const isMerged = bars.some(({ share }) => share !== undefined);
  const marks = (['pass', 'fail', 'limit', 'unscored', 'running'] as const).filter(
    (mark) => !isMerged && bars.some((bar) => bar.mark === mark),
  );
  const note =
    'Each bar is a run, and opens it. Time in which no runner was going is left out.' +
    (isMerged
      ? ' Here the bars are joined into blocks, in stronger colour where more passed. A block opens its first failure, or else its first run.'
      : '') +
    (untimed > 0
      ? ` ${plural(untimed, 'run was', 'runs were')} imported or recorded afterwards, without times.`
      : '');
  return (
    <Card id="timeline" title="Timeline" note={note}>
      {bars.length === 0 ? (
        <Empty>No run has been timed.</Empty>
      ) : (
        <Chart
          label={[`Runs over ${formatDuration(seconds)}`, ...stops.map(stopLabel)].join('; ')}
          deps={[timeline]}
          draw={(width) => plotOptions(timeline, stops, width)}
          onPick={(place) => {
            const cell = barAt(timeline, place)?.cell;
            if (cell) openRun(cell);
          }}
        />
      )}
      <p class="legend">
        {marks.map((mark) => (
          <span>
            <i class={`swatch ${mark}`} /> {MARK_NAMES[mark]}
          </span>
        ))}
        {!isMerged && bars.some(({ mark }) => mark === 'other') && (
          <span>
            <i class="swatch other" /> preflight, proposal or smoke run
          </span>
        )}
        {failureLegend.map(({ sign, words }) => (
          <span>
            <b aria-hidden>{sign}</b> {words}
          </span>
        ))}
      </p>
    </Card>
  );
}
