/** What `replay run` prints at its end, and how it exits. */
import { plural } from '../../../projections/base/format.js';
import { reportOf } from '../../../projections/report/report.js';
import { runsAwaitingVerdict } from '../../../projections/schedule/queue.js';
import type { SchedulerState } from '../../../projections/schedule/scheduler-state.js';
import { sizeSweep } from '../../../projections/schedule/sizing.js';
import { isEarlyStop, isPlannedStop } from '../../../projections/sweep/looks.js';
import { tasksAfterPilot } from '../../../projections/sweep/settled-prefix.js';
import { isWorthRegrading, reasonUnscored } from '../../../projections/sweep/sweep.js';
import type { SweepStopped } from '../../runner/record-sweep.js';
import type { SweepEnding } from '../../runner/session.js';
import { stoppingFlags } from '../../ui/views/audit.js';
import { view } from '../../ui/views/report.js';
import { describeSize } from '../../ui/views/sizing.js';
import { describeStop } from '../../ui/views/status.js';
import { printNoVerdictHints } from '../terminal/no-verdict-hints.js';
import { OutputClosed, printNotice, warn, type ResultFormat } from '../terminal/output.js';
import { signalExitCode } from '../terminal/signals.js';
import { commandAfterPilot } from './resume-command.js';
import { printView } from './show-view.js';

/**
 * Sets the exit code for an ending. Returns whether results should still be printed, which they are
 * not after a signal or a failure.
 */
export function applyExitCode({ reason, detail }: SweepEnding): boolean {
  const bySignal = reason === 'signal' ? signalExitCode(detail ?? '') : undefined;
  if (!isPlannedStop(reason)) process.exitCode = bySignal ?? 2;
  return !bySignal && reason !== 'failed';
}

export function ignoreClosedOutput(printing: Promise<void>): Promise<void> {
  return printing.catch((error: unknown) => {
    if (!(error instanceof OutputClosed)) throw error;
  });
}

export function printResumeHint(ending: SweepEnding, resume: string): void {
  printNotice(`Stopped early: ${describeStop(ending)}`);
  printNotice(`To resume: ${resume}`);
  if (ending.reason === 'quota') printNotice('Add --wait to have it wait for the provider.');
  if (ending.reason === 'guard') {
    printNotice(
      'Undo what was changed first. After a write outside, add --acknowledge, and list under guards.allowWrites what is harmless.',
    );
  }
}

export async function conclude(
  state: SchedulerState,
  ending: SweepStopped,
  resume: string,
  { format, budget }: { format?: ResultFormat; budget?: number },
): Promise<void> {
  const isFinished = isPlannedStop(ending.reason);
  const hasResults = [...state.sweep.runs.values()].some(({ verdicts }) => verdicts.size > 0);
  if (applyExitCode(ending) && (isFinished || hasResults || format === 'json')) {
    // The runner has folded every entry, so the report needs no second pass.
    await ignoreClosedOutput(printView(view, reportOf(state.sweep, ending, {}), format));
  }
  const ungradedRuns = runsAwaitingVerdict(state);
  const [first] = ungradedRuns;
  if (isFinished && first) {
    warn(
      `${plural(ungradedRuns.length, 'finished run has', 'finished runs have')} no verdict: ${reasonUnscored(first, state.sweep.scoring) ?? ''}`,
    );
    printNoVerdictHints(
      ungradedRuns.map((run) => isWorthRegrading(run, state.sweep.scoring)),
      `To grade those again, launching no agent: ${resume}`,
    );
  }
  if (isEarlyStop(ending.reason)) {
    printNotice(`Stopped early: ${describeStop(ending)}.`);
    printNotice(`To run the rest, resume without ${stoppingFlags(ending.reason)}.`);
  }
  if (
    ending.reason === 'finished' &&
    state.plan?.design?.pilot &&
    tasksAfterPilot(state.sweep) > 0
  ) {
    describeSize(sizeSweep(state)).forEach(printNotice);
    printNotice(`To run the rest: ${commandAfterPilot()}`);
  }
  if (isFinished) return;
  printResumeHint(ending, resume);
  if (ending.reason === 'budget' && budget !== undefined) {
    printNotice('For a suite, that limit is --budget.');
  }
}
