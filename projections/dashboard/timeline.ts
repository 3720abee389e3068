/**
 * When each run was in flight, and which runs had problems. Time advances only while a runner is
 * up. Otherwise a long gap between a kill and a resume would take up most of the chart.
 */
import { isType, type Entry } from '../../ledgers/events/events.js';
import { countOf, groupBy } from '../base/collections.js';
import { plural } from '../base/format.js';
import { cellName, isCellRun, phaseOf, type Run, type Sweep } from '../sweep/sweep.js';
import { runMark, type CellMark } from './grid.js';

/** With more runs than this, a bar would be narrower than a pixel or two, so bars are merged. */
const MAX_BARS = 1200;
const MAX_LANES = 64;
const COLUMNS = 200;
/**
 * If a run's wall time exceeds its span in the ledger by more than this, the run was recorded after
 * the fact.
 */
const LATE_RECORDING_SECONDS = 5;

interface RunSpan {
  start: number;
  end: number | null;
  isOrphan: boolean;
  /** A run on a fleet worker continues after its runner dies. */
  isOnWorker: boolean;
}

export interface TimelineStop {
  at: number;
  /** The reason in `sweep.stopped`, or `killed` if the runner recorded no stop. */
  reason: string;
  /** Seconds until the next runner started. */
  pause: number | null;
}

export interface TimelineState {
  seconds: number;
  lastMs: number | null;
  isRunning: boolean;
  spans: Map<string | null, RunSpan>;
  stops: TimelineStop[];
}

export interface TimelineBar {
  lane: number;
  start: number;
  end: number;
  /** `other` marks a run that belongs to no cell, such as a preflight. */
  mark: CellMark | 'other';
  /** For a merged bar, the share of its scored runs that passed. */
  share?: number;
  label: string;
  /** The run that a click opens. */
  cell: { task: string; arm: string; seed: number; run: string } | null;
  trouble: 'quota' | 'orphan' | 'error' | null;
}

export interface Timeline {
  seconds: number;
  lanes: number;
  bars: TimelineBar[];
  /** The bars of runs that had a problem, without those that would be drawn on top of another. */
  troubled: TimelineBar[];
  counts: Record<NonNullable<TimelineBar['trouble']>, number>;
  stops: TimelineStop[];
  /** Runs that were imported or recorded after the fact, and have no times. */
  untimed: number;
}

export function emptyTimelineState(): TimelineState {
  return { seconds: 0, lastMs: null, isRunning: false, spans: new Map(), stops: [] };
}

/** Returns the seconds since the previous call's entry, or 0 if the clock was set back. */
function advanceClock(state: TimelineState, { ts }: Entry): number {
  const ms = Date.parse(ts);
  if (Number.isNaN(ms)) return 0;
  const elapsed = Math.max(0, ms - (state.lastMs ?? ms)) / 1000;
  state.lastMs = ms;
  return elapsed;
}

export function foldTimeline(state: TimelineState, entry: Entry): void {
  const span = state.spans.get(entry.run);
  if (isType(entry, 'runner.started')) {
    if (state.isRunning) state.stops.push({ at: state.seconds, reason: 'killed', pause: null });
    const [stop, pause] = [state.stops.at(-1), advanceClock(state, entry)];
    if (stop) stop.pause ??= pause;
    for (const open of state.spans.values()) if (!open.isOnWorker) open.end ??= state.seconds;
    state.isRunning = true;
  } else if (isType(entry, 'sweep.stopped')) {
    state.stops.push({
      at: (state.seconds += advanceClock(state, entry)),
      reason: entry.data.reason,
      pause: null,
    });
    state.isRunning = false;
  } else if (isType(entry, 'run.started') && !span && !entry.data.source) {
    state.spans.set(entry.run, {
      start: (state.seconds += advanceClock(state, entry)),
      end: null,
      isOrphan: false,
      isOnWorker: Boolean(entry.data.worker),
    });
  } else if (span && entry.type === 'run.finished') {
    span.end ??= state.seconds += advanceClock(state, entry);
  } else if (span && entry.type === 'orphan.reconciled') {
    if (span.isOnWorker) state.seconds += advanceClock(state, entry);
    [span.end, span.isOrphan] = [span.end ?? state.seconds, true];
  }
}

function troubleOf({ end }: Run, { isOrphan }: RunSpan): TimelineBar['trouble'] {
  if (end?.status === 'quota') return 'quota';
  if (end?.status === 'dead' || end?.status === 'error') return 'error';
  return isOrphan && end?.status === 'interrupted' ? 'orphan' : null;
}

/** Merges consecutive runs in a lane into bars that are about `seconds` long. */
function mergeBars(bars: readonly TimelineBar[], seconds: number): TimelineBar[] {
  const ended = bars.filter(({ mark }) => mark !== 'running');
  const barGroups = groupBy(ended, ({ lane, start }) => `${lane} ${Math.floor(start / seconds)}`);
  const joined = [...barGroups.values()].flatMap((runs): TimelineBar[] => {
    const [first, last] = [runs[0], runs.at(-1)];
    const passed = countOf(runs, ({ mark }) => mark === 'pass');
    const scored = passed + countOf(runs, ({ mark }) => mark === 'fail');
    const { cell = null } =
      runs.find(({ mark }) => mark === 'fail' || mark === 'limit') ??
      runs.find((run) => run.cell) ??
      {};
    const label = `${plural(runs.length, 'run')}, of which ${passed} passed${cell ? `; opens ${cellName(cell)}` : ''}`;
    const outcome =
      scored > 0
        ? ({ mark: 'pass', share: passed / scored } as const)
        : ({ mark: 'other' } as const);
    return first && last
      ? [{ ...first, end: last.end, ...outcome, label, cell, trouble: null }]
      : [];
  });
  return [...joined, ...bars.filter(({ mark }) => mark === 'running')];
}

export function timelineOf(
  { seconds, spans, stops, isRunning }: TimelineState,
  sweep: Sweep,
  scoring: string,
  isRunnerGone: boolean,
): Timeline {
  const busyUntil: number[] = [];
  const bars: TimelineBar[] = [];
  for (const run of sweep.runs.values()) {
    const span = spans.get(run.id);
    if (!span) continue;
    const { start, end } = span;
    const recorded = (end ?? seconds) - start;
    if (!run.start.runner && (run.end?.wallSeconds ?? 0) > recorded + LATE_RECORDING_SECONDS) {
      continue;
    }

    const free = busyUntil.findIndex((until) => until <= start);
    const lane =
      free >= 0 ? free : busyUntil.length < MAX_LANES ? busyUntil.length : bars.length % MAX_LANES;
    busyUntil[lane] = end ?? Infinity;
    const { task, arm, seed } = run.start;
    const what = isCellRun(run.start)
      ? cellName(run.start) + (run.exclusion ? ' (excluded)' : '')
      : `${phaseOf(run.start)} of ${arm}`;
    const name = run.start.worker ? `${what} on ${run.start.worker}` : what;
    bars.push({
      lane,
      start,
      end: end ?? seconds,
      mark: run.cell ? runMark(sweep, run, scoring) : 'other',
      label: [name, run.end?.status ?? 'in flight', run.end?.reason?.slice(0, 120)]
        .filter(Boolean)
        .join(': '),
      cell: run.cell && { task, arm, seed, run: run.id },
      trouble: troubleOf(run, span),
    });
  }

  const column = seconds / COLUMNS;
  const troubled = bars.filter(({ trouble }) => trouble !== null);
  const barsByPosition = troubled.map(
    (bar) => [`${bar.trouble} ${bar.lane} ${Math.round(bar.end / column)}`, bar] as const,
  );
  const count = (kind: TimelineBar['trouble']) =>
    countOf(troubled, ({ trouble }) => trouble === kind);
  return {
    seconds,
    lanes: busyUntil.length,
    bars: bars.length > MAX_BARS ? mergeBars(bars, (seconds * busyUntil.length) / MAX_BARS) : bars,
    troubled: [...new Map(barsByPosition).values()],
    counts: { quota: count('quota'), orphan: count('orphan'), error: count('error') },
    stops: [
      ...stops.map((stop) => ({ ...stop })),
      ...(isRunning && isRunnerGone ? [{ at: seconds, reason: 'killed', pause: null }] : []),
    ],
    untimed: sweep.runs.size - bars.length,
  };
}
