/**
 * A timeout is ambiguous: the agent may be too slow, or may have kept retrying through an outage.
 */
import { BASELINE, CONTROL, tasksOfLoop } from './loop-state.js';
import type { Run, Sweep } from './sweep.js';

function timedOutBySeed({ cells, loop }: Sweep, arm: string, task: string): boolean[] {
  return Array.from(
    { length: loop?.plan.seeds ?? 0 },
    (_, seed) => cells.get({ task, arm, seed })?.run?.end?.status === 'timeout',
  );
}

/** Whether a candidate or a control timed out on a task where the parent never has. */
export function isSuspectTimeout(sweep: Sweep, { start, end }: Run): boolean {
  if (end?.status !== 'timeout' || !start.stage?.startsWith('search.')) return false;
  const parent =
    start.phase === CONTROL ? start.arm : sweep.loop?.candidates.get(start.arm)?.generation.parent;
  return parent !== undefined && !timedOutBySeed(sweep, parent, start.task).includes(true);
}

/** Whether every run of the baseline timed out. Any candidate would beat such a baseline. */
export function baselineNeverFinished(sweep: Sweep): boolean {
  const tasks = sweep.loop ? tasksOfLoop(sweep.loop) : [];
  return !tasks.some((task) => timedOutBySeed(sweep, BASELINE, task).includes(false));
}
