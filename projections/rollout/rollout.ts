/**
 * Produces `tangle.rollout.v1` lines for each run that has ended. A verdict may be recorded long
 * after the run's output, so a first pass folds the sweep. The second pass then keeps in memory
 * only the output of runs that are still open.
 */
import type { Entry } from '../../ledgers/events/events.js';
import { ByteBudget } from '../agents/byte-budget.js';
import { getOrSet } from '../base/collections.js';
import { defineProjection } from '../base/projection.js';
import { wholeSweep } from '../sweep/fold-sweep.js';
import { PROPOSAL } from '../sweep/loop-state.js';
import { sweepUnderScoring } from '../sweep/scoring-view.js';
import { taskFilter, type ScoringOptions, type SelectionOptions } from '../sweep/selection.js';
import type { Run, Sweep } from '../sweep/sweep.js';
import type { BufferedRun } from './conversation.js';
import { cellLines, proposerLabels, proposerLine } from './labels.js';
import { baseRolloutLine, ledgerIdOf, type RolloutContext, type RolloutLine } from './line.js';

export type { RolloutLine };

/** One run's lines. A proposer's shot has none until its candidate has been measured. */
export interface RunLines {
  run: string;
  lines: RolloutLine[];
}

interface State extends RolloutContext {
  proposers: ReturnType<typeof proposerLabels>;
  /** Runs whose lines are still to be written. */
  pendingRunIds: Set<string>;
  openRuns: Map<string, BufferedRun>;
}

/** The ended runs that have rollout lines, or may get them later. */
export function runsWithLines(sweep: Sweep, options: SelectionOptions): Run[] {
  const isSelected = taskFilter(sweep, options);
  return [...sweep.runs.values()].filter(
    ({ start, cell, end }) =>
      end && (cell !== null || start.phase === PROPOSAL) && isSelected(start.task),
  );
}

function linesOf(state: State, run: Run, output: BufferedRun, endEntry: Entry): RolloutLine[] {
  const [line, label] = [
    baseRolloutLine(state, run, output, endEntry),
    state.proposers.get(run.id),
  ];
  if (run.cell) return cellLines(line, state.sweep, run, output);
  return label ? [proposerLine(line, state.sweep, state.scoring, label)] : [];
}

function rolloutProjection<Row>(
  options: SelectionOptions & ScoringOptions,
  rowsOf: (lines: RunLines) => Row[],
  runIds?: ReadonlySet<string>,
) {
  return defineProjection({
    prepare: wholeSweep,
    reads: ['ledger.opened', 'run.started', 'stream.event', 'run.finished', 'orphan.reconciled'],
    init(recordedSweep: Sweep): State {
      const { sweep, scoring } = sweepUnderScoring(recordedSweep, options);
      const pendingIds = runsWithLines(sweep, options)
        .map(({ id }) => id)
        .filter((id) => runIds?.has(id) !== false);
      const proposers = proposerLabels(sweep, scoring);
      return {
        sweep,
        scoring,
        proposers,
        pendingRunIds: new Set(pendingIds),
        openRuns: new Map(),
        ledgerId: '',
      };
    },
    fold(state, entry, emit: (row: Row) => void) {
      if (entry.type === 'ledger.opened') state.ledgerId ||= ledgerIdOf(entry);
      const run = state.sweep.runs.get(entry.run ?? '');
      if (!run || !state.pendingRunIds.has(run.id)) return state;

      if (entry.type === 'run.started') {
        getOrSet(state.openRuns, run.id, () => ({
          prompt: entry.data.prompt ?? null,
          stdout: [],
          byteBudget: new ByteBudget(),
        }));
      }
      const output = state.openRuns.get(run.id);
      if (!output) return state;
      if (
        entry.type === 'stream.event' &&
        entry.data.fd === 1 &&
        output.byteBudget.admits(entry.data)
      ) {
        output.stdout.push(entry.data);
      }
      if (entry.type === 'run.finished' || entry.type === 'orphan.reconciled') {
        output.stdout.sort((a, b) => a.n - b.n);
        for (const row of rowsOf({ run: run.id, lines: linesOf(state, run, output, entry) })) {
          emit(row);
        }
        state.openRuns.delete(run.id);
        state.pendingRunIds.delete(run.id);
      }
      return state;
    },
    result: (): void => undefined,
  });
}

export function rollout(options: SelectionOptions & ScoringOptions = {}) {
  return rolloutProjection(options, ({ lines }) => lines);
}

/** Like `rollout`, but only for the given runs, and with one row for each run. */
export function rolloutByRun(
  options: SelectionOptions & ScoringOptions,
  runIds: ReadonlySet<string>,
) {
  return rolloutProjection(options, (lines) => [lines], runIds);
}
