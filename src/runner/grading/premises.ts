/**
 * Before any agent is paid for, checks that each task's workspace is what its graders assume, and
 * that no path leads out of it.
 */
import { ReplayError } from '../../../ledgers/errors.js';
import { getOrSet } from '../../../projections/base/collections.js';
import { formatList } from '../../../projections/base/format.js';
import { digestOf } from '../../config/local-files.js';
import type { At } from '../../config/read.js';
import type { Runner } from '../attempt/run-spec.js';
import { SetupFailed } from '../attempt/starting-point.js';
import { TaskGroup } from '../context/task-group.js';
import { blankLeaks, type Leak } from '../guards/leaks.js';
import type { ReadyTask } from '../planning/experiment.js';
import { gradeUntouched, type UntouchedResult } from './untouched-workspace.js';

export class FalsePremisesError extends ReplayError {}

const MAX_NAMED = 12;
const HINTS = {
  premise:
    'No agent was launched. Correct the task; where it is as you mean it, set premises: false on the grader or the task.',
  leak: 'An agent could follow such a path out of its copy. Blank them in the copies with guards: { leaks: blank }, or accept them with leaks: allow. Blanking breaks a virtualenv: leave that out of the fixture, and make it in setup.',
};

interface Problem {
  kind: keyof typeof HINTS;
  at: At;
  what: string;
}

export async function requirePremises(
  runner: Runner,
  tasks: readonly ReadyTask[],
  concurrency: number,
  checkUntouched: (task: ReadyTask, key: string) => Promise<UntouchedResult> = (task) =>
    gradeUntouched(runner, task),
): Promise<void> {
  const { context, experiment, startingPoints } = runner;
  const { ledger, layers, supervisor } = context;
  const { guards } = experiment.settings;
  const scanned = new Map<string, Promise<Leak[]>>();
  const problems = new Map<ReadyTask, Problem[]>();

  async function findLeaks(task: ReadyTask): Promise<Problem[]> {
    const workspace =
      guards.leaks === 'refuse' ? await startingPoints.storeWorkspace(task) : undefined;
    if (workspace === undefined) return [];
    const leaks = await getOrSet(scanned, workspace, () =>
      layers.open({ workspace }, async ({ before }) => (await blankLeaks(before.values())).leaks),
    );
    const what = `paths lead out of its workspace: ${formatList(
      leaks.map(({ where, path }) => `${path} in ${where}`),
      3,
    )}`;
    return leaks.length > 0 ? [{ kind: 'leak', at: task.at('workspace'), what }] : [];
  }

  async function findFalsePremises(task: ReadyTask, key: string): Promise<Problem[]> {
    const { premises, warnings } = await checkUntouched(task, key);
    for (const warning of warnings) context.log.warn(ledger.redact(`task ${task.id}: ${warning}`));
    return premises.map(({ grader, what }) => ({
      kind: 'premise',
      at: [...task.at('graders'), ...(grader === undefined ? [] : [grader])],
      what,
    }));
  }

  await new TaskGroup(supervisor).forEach(tasks, concurrency, async (task) => {
    const checksPremises = guards.premises && task.premises;
    const key = digestOf([
      task.recipes.workspace?.key,
      task.recipes.setup?.key,
      task.grading.digest,
      guards.leaks,
      checksPremises,
    ]);
    if (ledger.state.premises.has(key)) return;
    try {
      const found = [
        ...(await findLeaks(task)),
        ...(checksPremises && task.graders.length > 0 ? await findFalsePremises(task, key) : []),
      ];
      if (found.length > 0) problems.set(task, found);
      else if (!ledger.state.premises.has(key)) {
        await ledger.append({ type: 'premises.checked', run: null, data: { key } });
      }
    } catch (error) {
      // A failed setup is reported by the task's cells, and the other tasks continue.
      if (!(error instanceof SetupFailed)) throw error;
    }
  });
  supervisor.throwIfHalted();

  const all = tasks.flatMap((task) =>
    (problems.get(task) ?? []).map((problem) => ({ ...problem, task })),
  );
  if (all.length === 0) return;
  const lines = all
    .slice(0, MAX_NAMED)
    .map(
      ({ at, what, task }) => context.local.file.problem(at, `in task ${task.id}, ${what}`).message,
    );
  if (all.length > MAX_NAMED) lines.push(`and ${all.length - MAX_NAMED} more`);
  throw new FalsePremisesError(
    'bad-input',
    ledger.redact(lines.join('\n  ')),
    [...new Set(all.map(({ kind }) => HINTS[kind]))].join(' '),
  );
}
