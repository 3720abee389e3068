/**
 * Tracks which tasks have influenced a loop, directly or through the loops that seeded it. Tasks
 * are compared by content, so renaming a task does not hide it.
 */
import { unique } from '../../projections/base/collections.js';
import type { Identity, SchedulerState } from '../../projections/schedule/scheduler-state.js';
import { tasksOfLoop, type Loop } from '../../projections/sweep/loop-state.js';
import { digestOf } from '../config/local-files.js';

export function taskFingerprint({ prompt, workspace, vars }: Identity = {}): string {
  return digestOf([prompt, workspace, vars]);
}

/**
 * Fingerprints of the tasks that candidates were measured on (`seen`), and of the public tasks that
 * proposers were given (`shown`).
 */
export function taskExposure(loop: Loop, { tasks }: SchedulerState['identities']) {
  const seeded = [...loop.seeded.values()];
  const fingerprints = (ids: string[]) => ids.map((id) => taskFingerprint(tasks.get(id)));
  return {
    seen: unique([...fingerprints(tasksOfLoop(loop)), ...seeded.flatMap(({ seen }) => seen)]),
    shown: unique([...fingerprints(loop.plan.public), ...seeded.flatMap(({ shown }) => shown)]),
  };
}
