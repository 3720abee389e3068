/**
 * Tries a task's graders on the untouched workspace that an agent would start from, and on the
 * task's solution if it has one.
 */
import { relative } from 'node:path';
import { NoVerdictError, type GradingSubject } from '../../graders/grader.js';
import { withPassAt } from '../../graders/grading.js';
import { graderKindOf } from '../../graders/index.js';
import { findNoTests } from '../../graders/no-tests.js';
import { itemAt } from '../../graders/trees.js';
import type { JobRunner } from '../attempt/run-spec.js';
import type { ReadyTask } from '../planning/experiment.js';
import {
  checkSolution,
  DOING_NOTHING_PASSES,
  madeUpSubject,
  mayPassUntouched,
  type TaskCheck,
} from './check-solution.js';
import { runGrader } from './grade.js';

/** The false premises that show without running any grader. */
async function inspectWorkspace(task: ReadyTask, subject: GradingSubject): Promise<TaskCheck> {
  const { premises, warnings }: TaskCheck = { premises: [], warnings: [] };
  for (const [grader, config] of task.graders.entries()) {
    const kind = graderKindOf(config);
    if (!('falsePremises' in kind || 'warnings' in kind) || config.premises === false) continue;
    await subject.files(({ before }) => {
      warnings.push(...(kind.warnings?.(config, before) ?? []));
      premises.push(
        ...(kind.falsePremises?.(config, before) ?? []).map((what) => ({ grader, what })),
      );
    });
  }
  const [patch, folder] = [task.solution?.patch, task.workspace?.folder];
  if (patch !== undefined && folder !== undefined) {
    const path = relative(subject.local.absolute(folder), subject.local.absolute(patch));
    if (await subject.files(({ before }) => itemAt(before, path))) {
      premises.push({
        what: `its solution is in the workspace, as ${path}, where agents can read it`,
      });
    }
  }
  return { premises, warnings };
}

async function gradeDoingNothing(
  { context }: JobRunner,
  { grading: { graders }, prompt }: ReadyTask,
  subject: GradingSubject,
  warnings: string[],
): Promise<TaskCheck['premises']> {
  let mayPass = !mayPassUntouched(graders);
  // Programs go last, because one failure decides the result and a judge costs money.
  const inOrder = graders.toSorted(
    (a, b) =>
      Number('content' in graderKindOf(a.config)) - Number('content' in graderKindOf(b.config)),
  );
  for (const grader of inOrder) {
    // A test command that writes no report would fail every run, so each one is tried.
    const { kind, premises } = grader.config;
    if (!mayPass && (kind !== 'tests' || premises === false)) continue;
    const finding = withPassAt(grader.config, await runGrader(context, grader, subject));
    const { pass, testRun } = finding;
    if (testRun?.results === null) {
      const what = `the test command writes no JUnit XML, TAP or JSON report on the untouched workspace. Use one of the recipes in docs/reference/graders.md, or give the task a solution to try it on. It ended with ${testRun.exit}`;
      return [{ grader: graders.indexOf(grader), what }];
    }
    const noTests = premises === false ? null : findNoTests(grader.config, finding, prompt);
    if (noTests?.isCertain) return [{ grader: graders.indexOf(grader), what: noTests.what }];
    if (noTests) warnings.push(noTests.what);
    mayPass &&= pass;
  }
  return mayPass ? [{ what: DOING_NOTHING_PASSES }] : [];
}

export async function gradeUntouched(runner: JobRunner, task: ReadyTask): Promise<TaskCheck> {
  const { context, experiment, startingPoints } = runner;
  const { settings } = experiment;
  const { solution } = task.grading;
  const checksPremises = settings.guards.premises && task.premises;
  const subject = madeUpSubject(context, task, () => startingPoints.prepare(task));
  const inspected = checksPremises
    ? await inspectWorkspace(task, subject)
    : { premises: [], warnings: [] };
  if (inspected.premises.length > 0) return inspected;
  if (solution) {
    const start = await startingPoints.prepare(task);
    const found = await checkSolution(context, task, solution, start, settings, checksPremises);
    return { ...found, warnings: [...inspected.warnings, ...found.warnings] };
  }
  try {
    return {
      ...inspected,
      premises: await gradeDoingNothing(runner, task, subject, inspected.warnings),
    };
  } catch (error) {
    if (!(error instanceof NoVerdictError)) throw error;
    return { ...inspected, noVerdict: `on the untouched workspace, ${error.message}` };
  }
}
