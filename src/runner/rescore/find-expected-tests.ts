/** Before a rescore, tries each task's solution against the `tests` graders that are new. */
import { pick } from 'es-toolkit';
import { hasBlob } from '../../../ledgers/blobs.js';
import { exclusionOf } from '../../../projections/sweep/amendments.js';
import { digestOf } from '../../config/local-files.js';
import type { Settings } from '../../config/settings.js';
import type { Task } from '../../config/tasks.js';
import type { Grading } from '../../graders/grading.js';
import type { Evidence } from '../../workspace/layers.js';
import type { RunnerContext } from '../context/context.js';
import { TaskGroup } from '../context/task-group.js';
import { checkSolution } from '../grading/check-solution.js';
import { expectedTestsKeys } from '../grading/grade.js';

/** Each solution is applied to the workspace that its task's runs started from, as it is stored. */
export async function findExpectedTests(
  context: RunnerContext,
  tasks: ReadonlyMap<string, Task & { grading: Grading }>,
  settings: Settings,
  concurrency: number,
): Promise<void> {
  const { ledger, local, log, supervisor } = context;
  const { sweep, expectedTests } = ledger.state;
  const starts = new Map<string, Evidence>();
  for (const { cell, end } of sweep.runs.values()) {
    if (!cell || !end?.evidence || exclusionOf(sweep, cell)) continue;
    starts.set(cell.task, pick(end.evidence, ['workspace', 'setup']));
  }
  await new TaskGroup(supervisor).forEach(starts, concurrency, async ([id, start]) => {
    const task = tasks.get(id);
    const solution = task?.grading.solution;
    if (!solution || expectedTestsKeys(task).every((key) => expectedTests.has(key))) return;
    // The rescore names lost blobs itself, and grades the other tasks.
    for (const blob of Object.values(start)) if (!(await hasBlob(ledger.path, blob))) return;

    const { premises, warnings, tests } = await checkSolution(
      context,
      task,
      solution,
      start,
      settings,
      false,
    );
    for (const warning of warnings) log.warn(ledger.redact(`task ${id}: ${warning}`));
    if (premises[0]) {
      throw local.file.problem(
        task.at('solution'),
        ledger.redact(`in task ${id}, ${premises[0].what}`),
        'Nothing was graded. Correct the task or its solution, and try it with `replay check`.',
      );
    }
    const data = { key: digestOf(tests), task: id, tests };
    await ledger.append({ type: 'premises.checked', run: null, data });
  });
  supervisor.throwIfHalted();
}
