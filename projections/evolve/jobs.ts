/** The improvement loop's kinds of job, and the next job that takes a run towards its verdict. */
import type { EventData, EventType, NewEvent } from '../../ledgers/events/events.js';
import type { SchedulerState } from '../schedule/scheduler-state.js';
import { attemptsFor, formatRunKey, isConfirmed, type RunKey } from '../sweep/loop-run-tracker.js';
import { BASELINE, CONTROL, type Candidate, type Generation } from '../sweep/loop-state.js';
import { runUnderScoring } from '../sweep/scoring-view.js';
import { isGradable, needsRun, reasonUnscored, verdictOf, type Run } from '../sweep/sweep.js';

export type NewGeneration = Omit<EventData<'generation.opened'>, 'evidence'>;

export type LoopJob =
  /** `stage` is the stage that the run's spend is booked under. */
  | { do: 'launch'; runKey: RunKey; stage: string }
  | { do: 'grade'; run: Run }
  | { do: 'open'; opening: NewGeneration }
  | { do: 'check'; run: Run; generation: Generation; seat: string }
  | { do: 'activate'; candidate: Candidate; on: string[] }
  /** Stops the loop for a reason that no resume can fix. */
  | { do: 'refuse'; why: string }
  | { do: 'record'; event: NewEvent<EventType> };

/** A stable key: the same work gets the same key, however often the agenda lists it. */
export function jobKey(job: LoopJob): string {
  if (job.do === 'launch') return formatRunKey(job.runKey);
  if (job.do === 'activate') return `${job.do} ${job.candidate.arm}`;
  return 'run' in job ? `${job.do} ${job.run.id}` : job.do;
}

/** The attempt that counts for this key. */
export function countedRun({ sweep, runTracker }: SchedulerState, runKey: RunKey): Run | undefined {
  if (runKey.phase !== 'run') return attemptsFor(runTracker, runKey).at(-1);
  return sweep.cells.get(runKey)?.run ?? undefined;
}

/** Returns null once the run has finished and, if `isGraded`, has been graded. */
export function nextJobFor(
  state: SchedulerState,
  runKey: RunKey,
  stage: string,
  isGraded = true,
): LoopJob | null {
  const { scoring } = state.sweep;
  const run = countedRun(state, runKey);
  if (!run || needsRun(run, scoring)) return { do: 'launch', runKey, stage };
  const scored = runUnderScoring(run, scoring);
  // Only cells are rescored, so any other run keeps the verdict that it has.
  const hasVerdict = run.cell ? verdictOf(scored, scoring) : run.verdicts.size > 0;
  const needsGrading = isGraded && isGradable(scored) && !hasVerdict && !run.abandoned;
  return needsGrading ? { do: 'grade', run } : null;
}

/**
 * The task of the control for a holdout cell's failure. There is none until the baseline has a verdict
 * on some task, nor after a failed setup, which costs nothing and can be mended.
 */
export function holdoutControlTask(state: SchedulerState, runKey: RunKey): string | undefined {
  if (countedRun(state, runKey)?.end?.cause === 'setup') return undefined;
  const { queue, sweep } = state;
  return queue.find(({ arm, run }) => arm === BASELINE && verdictOf(run, sweep.scoring))?.task;
}

/** Like `nextJobFor`, but each failure is followed by a control. */
export function nextJobForCandidate(
  state: SchedulerState,
  runKey: RunKey,
  stage: string,
  { task, stage: controlStage } = { task: runKey.task, stage: 'search.control' },
): LoopJob | null {
  const next = nextJobFor(state, runKey, stage);
  const [failure, run] = [
    state.runTracker.failures.get(formatRunKey(runKey)),
    countedRun(state, runKey),
  ];
  if (!next || !failure || !run?.end) return next;
  if (failure.isOpen) {
    const control = { phase: CONTROL, task, arm: failure.parent, seed: 0 };
    const lastControl = countedRun(state, control);
    // A control that started before this failure says nothing about the failure.
    const coversFailure =
      lastControl && state.runTracker.controls.get(lastControl)?.includes(failure);
    const launchControl = { do: 'launch', runKey: control, stage: controlStage } as const;
    return (
      (coversFailure ? nextJobFor(state, control, launchControl.stage) : null) ?? launchControl
    );
  }
  if (!isConfirmed(failure, run)) return next;
  const reason = reasonUnscored(run, state.sweep.scoring) ?? run.end.status;
  return { do: 'record', event: { type: 'cell.abandoned', run: run.id, data: { reason } } };
}
