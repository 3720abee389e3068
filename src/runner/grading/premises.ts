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
import type { TaskCheck } from './check-solution.js';
import { expectedTestsKeys } from './grade.js';
import { gradeUntouched } from './untouched-workspace.js';

export class FalsePremisesError extends ReplayError {}

const MAX_NAMED = 12;
const HINTS = {
  premise:
    'No agent was launched. Correct the task; where it is as you mean it, set premises: false on the grader or the task.',
  solution:
    'No agent was launched. Correct the task or its solution, and try it with `replay check`. Where a grader cannot pass a solution, set premises: false on that grader.',
  leak: 'An agent could follow such a path out of its copy. Blank them in the copies with guards: { leaks: blank }, or accept them with leaks: allow. Blanking breaks a virtualenv: leave that out of the fixture, and make it in setup.',
};

interface Problem {
  kind: keyof typeof HINTS;
  at: At;
  what: string;
}

/** What the check of one task found. */
export interface CheckedTask extends Omit<TaskCheck, 'premises'> {
  problems: Problem[];
  /** Why its starting workspace could not be built, in which case nothing else was checked. */
  setupFailure?: string;
}

type Check = (task: ReadyTask, key: string) => Promise<TaskCheck>;

/**
 * Checks the tasks, and records those that are sound. Without `checksAll`, a task whose content the
 * ledger has a check of is skipped, and has no entry in the result.
 */
export async function checkTasks(
  runner: Runner,
  tasks: readonly ReadyTask[],
  concurrency: number,
  {
    checkGraders = (task) => gradeUntouched(runner, task),
    checksAll,
  }: { checkGraders?: Check; checksAll?: boolean },
): Promise<Map<ReadyTask, CheckedTask>> {
  const { context, experiment, startingPoints } = runner;
  const { ledger, layers, supervisor } = context;
  const { guards } = experiment.settings;
  const scanned = new Map<string, Promise<Leak[]>>();
  const checked = new Map<ReadyTask, CheckedTask>();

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

  async function checkTask(task: ReadyTask): Promise<CheckedTask | null> {
    const { graders, digest, solution } = task.grading;
    const checksPremises = guards.premises && task.premises;
    const testKeys = expectedTestsKeys(task);
    const checksGraders = testKeys.length > 0 || (checksPremises && graders.length > 0);
    const start = solution && checksGraders && digestOf(await startingPoints.prepare(task));
    const key = digestOf([
      ...[task.recipes.workspace?.key, task.recipes.setup?.key, digest],
      ...[guards.leaks, checksPremises, ...(start ? [task.id, solution.digest, start] : [])],
    ]);
    const hasTests = testKeys.every(
      (each) => ledger.state.expectedTests.get(each)?.start === start,
    );
    const isRecorded = () => hasTests && ledger.state.premises.has(key);
    if (!checksAll && isRecorded()) return null;

    if (start) context.log.notice(`task ${task.id}: checking its solution`);
    const leaks = await findLeaks(task);
    const { premises, ...found }: TaskCheck = checksGraders
      ? await checkGraders(task, key).catch((error: unknown) => {
          // The setup has worked by now, so it is the workers that could not finish the check.
          if (!start || !(error instanceof SetupFailed)) throw error;
          return { premises: [{ what: error.message }], warnings: [] };
        })
      : { premises: [], warnings: [] };
    const problems = premises.map(({ grader, what }): Problem => {
      const wholeTask = task.at(solution ? 'solution' : 'graders');
      const at = grader === undefined ? wholeTask : [...task.at('graders'), grader];
      return { kind: solution ? 'solution' : 'premise', at, what };
    });
    const isSound = leaks.length + problems.length === 0;
    if (isSound && !isRecorded()) {
      const data = { key, ...(found.tests?.length && { task: task.id, tests: found.tests }) };
      await ledger.append({ type: 'premises.checked', run: null, data });
    }
    return { ...found, problems: [...leaks, ...problems] };
  }

  await new TaskGroup(supervisor).forEach(tasks, concurrency, async (task) => {
    const result = await checkTask(task).catch((error: unknown) => {
      if (!(error instanceof SetupFailed)) throw error;
      return { problems: [], warnings: [], setupFailure: error.message };
    });
    if (result) checked.set(task, result);
  });
  supervisor.throwIfHalted();
  return checked;
}

/** A failed setup is no reason to refuse: the task's cells report it, and the other tasks continue. */
export async function requirePremises(
  runner: Runner,
  tasks: readonly ReadyTask[],
  concurrency: number,
  checkGraders?: Check,
): Promise<void> {
  const { context } = runner;
  const { ledger } = context;
  const checked = await checkTasks(runner, tasks, concurrency, { checkGraders });
  const all = tasks.flatMap((task) => {
    const { problems = [], warnings = [], noVerdict } = checked.get(task) ?? {};
    for (const warning of [...warnings, ...(noVerdict ? [noVerdict] : [])]) {
      context.log.warn(ledger.redact(`task ${task.id}: ${warning}`));
    }
    return problems.map((problem) => ({ ...problem, task }));
  });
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
