/**
 * Estimates how long a runner still needs. Besides the agents' own time it counts making and storing
 * workspaces, and grading, which it measures from the times of the entries.
 */
import type { Entry } from '../../ledgers/events/events.js';
import { mean, median } from '../statistics/summary.js';
import { estimateRemainingTime } from './remaining-work.js';
import type { SchedulerState } from './scheduler-state.js';

const MAX_SAMPLES = 100;
/** These end work that is done once, or a wait, which later runs will not repeat. */
const ONE_OFF = ['runner.started', 'premises.checked', 'workspace.stored', 'route.reopened'];

const secondsAt = (ts: string) => Date.parse(ts) / 1000;

function addSample(samples: number[], seconds: number): void {
  if (samples.push(Math.max(0, seconds)) > MAX_SAMPLES) samples.shift();
}

function slotsOf({ runner, fleet }: SchedulerState): { runs: number; gradings: number } {
  const { concurrency = 1, grading } = runner?.data ?? {};
  return runner?.data.fleet
    ? { runs: fleet.peak || 1, gradings: fleet.peak || 1 }
    : { runs: concurrency, gradings: grading?.concurrency ?? concurrency };
}

/** All times are in seconds. */
export class TimeLeft {
  /** How long recent runs took to start once they could, to be stored, and to be graded. */
  private readonly starting: number[] = [];
  private readonly storing: number[] = [];
  private readonly grading: number[] = [];
  private readyAt = 0;
  /** When each run that no other has taken the place of ended, oldest first. */
  private freedAt: number[] = [];
  /** When the latest gradings ended, one for each that can go on at a time. */
  private gradedAt: number[] = [];
  /** When each run started, and then when it began to wait for its verdict. */
  private readonly since = new Map<string, number>();

  /** `state` must have folded the entry already. */
  record(state: SchedulerState, { type, run: id, ts }: Entry): void {
    if (type === 'stream.event') return;
    const run = state.sweep.runs.get(id ?? '');
    if (type === 'runner.started') {
      [this.freedAt, this.gradedAt] = [[], []];
      this.since.clear();
    }
    if (ONE_OFF.includes(type) || (type === 'run.finished' && !run?.cell)) {
      this.readyAt = secondsAt(ts);
    }
    if (!run?.cell || !run.start.runner || run.start.source) return;

    const [now, since] = [secondsAt(ts), this.since.get(run.id)];
    if (type === 'run.started') {
      addSample(this.starting, now - Math.max(this.freedAt.shift() ?? 0, this.readyAt));
      this.since.set(run.id, now);
    } else if (type === 'run.finished' && since !== undefined) {
      addSample(this.storing, now - since - (run.end?.wallSeconds ?? 0));
      this.freedAt.push(now);
      this.since.set(run.id, now);
    } else if ((type === 'verdict' || type === 'grading.failed') && since !== undefined) {
      const slotFreedAt =
        this.gradedAt.length >= slotsOf(state).gradings ? this.gradedAt.shift() : 0;
      addSample(this.grading, now - Math.max(since, slotFreedAt ?? 0));
      this.gradedAt.push(now);
      this.since.delete(run.id);
    }
  }

  /** Null until a run has finished. */
  estimate(state: SchedulerState, left = estimateRemainingTime(state, slotsOf(state).runs)) {
    if (left.seconds === null) return null;
    const slots = slotsOf(state);
    const rounds = (jobs: number, atOnce: number) => jobs && jobs / Math.min(jobs, atOnce);
    const average = (samples: number[]) => (samples.length > 0 ? mean(samples) : 0);
    // The median, since a start may also have waited for a quota or for a worker.
    const overhead = (median(this.starting) ?? 0) + average(this.storing);
    const runRounds = rounds(left.run, slots.runs);
    const running = left.seconds + runRounds * overhead;
    const oneGrading = average(this.grading);
    const grading = rounds(left.run + left.grade, slots.gradings) * oneGrading;
    // Grading goes on beside the runs, so the slower of the two sets the pace.
    const untilFirstGrading = left.grade > 0 || runRounds === 0 ? 0 : running / runRounds;
    return Math.max(running && running + oneGrading, untilFirstGrading + grading);
  }
}
