/** Whether a sweep is still running, for commands that wait for it to end. */
import type { Entry, EventData } from '../../ledgers/events/events.js';
import { defineProjection } from '../base/projection.js';
import { applyAmendments } from './apply-amendments.js';
import { emptySweep, foldIntoSweep, SWEEP_EVENTS } from './fold-sweep.js';
import { isCellFinished } from './settled-prefix.js';
import type { Sweep } from './sweep.js';

export interface SweepStatus {
  sweep: Sweep;
  /** The process of the runner that has started and not recorded a stop, if there is one. */
  runner: EventData<'runner.started'>['process'];
  /** Null until the sweep has ended. */
  end: EventData<'sweep.stopped'> | null;
}

interface State {
  sweep: Sweep;
  runner: EventData<'runner.started'> | null;
  lastEntry: Entry | null;
}

/**
 * Another harness may never record that its sweep ended. Such a sweep is done when every cell is
 * finished and the last run's verdict has arrived.
 */
function isDone({ sweep: recordedSweep, lastEntry }: State): boolean {
  const sweep = applyAmendments(recordedSweep);
  const cells = [...sweep.cells.values()];
  const mayBeGraded =
    lastEntry?.type === 'run.finished' &&
    sweep.runs.get(lastEntry.run ?? '')?.end?.status === 'completed';
  return (
    cells.length > 0 &&
    !mayBeGraded &&
    cells.every((cell) => isCellFinished(sweep, cell, sweep.scoring))
  );
}

export const sweepStatus = defineProjection({
  reads: [...SWEEP_EVENTS, 'import.finished'],
  init: (): State => ({ sweep: emptySweep(), runner: null, lastEntry: null }),
  fold(state, entry) {
    foldIntoSweep(state.sweep, entry);
    if (entry.type === 'runner.started') state.runner = entry.data;
    state.lastEntry = entry;
    return state;
  },
  result(state): SweepStatus {
    const { sweep, runner, lastEntry } = state;
    // A runner appends its plan just before `runner.started`, so a plan as the last entry means
    // that the sweep is resuming.
    const stop = lastEntry?.type === 'sweep.planned' ? null : sweep.stopped;
    return {
      sweep,
      runner: stop ? undefined : runner?.process,
      end: stop ?? (!runner && isDone(state) ? { reason: 'finished' } : null),
    };
  },
});
