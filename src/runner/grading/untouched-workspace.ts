/** Tries a task's graders on the untouched workspace that an agent would start from. */
import { NoVerdictError, type GradingSubject } from '../../graders/grader.js';
import { graderKindOf } from '../../graders/index.js';
import type { JobRunner } from '../attempt/run-spec.js';
import type { ReadyTask } from '../planning/experiment.js';
import { runGrader } from './grade.js';
import { graderTools } from './subject.js';

export interface UntouchedResult {
  /**
   * The false premises. `grader` is the grader's index, and is absent if the premise concerns all
   * the graders together.
   */
  premises: { grader?: number; what: string }[];
  warnings: string[];
}

/** A run with an empty answer, no tool calls and no changes. */
function doNothingSubject({ context, startingPoints }: JobRunner, task: ReadyTask): GradingSubject {
  return {
    ...graderTools(context, { task, arm: '', seed: 0 }, null),
    prompt: () => Promise.resolve(task.prompt),
    answer: () => '',
    transcript: () => Promise.resolve([]),
    files: async (read) => context.layers.open(await startingPoints.prepare(task), read),
  };
}

async function passesAllGraders(
  { context }: JobRunner,
  task: ReadyTask,
  subject: GradingSubject,
): Promise<boolean> {
  const { graders } = task.grading;
  if (graders.length === 0 || graders.some(({ config }) => config.premises === false)) return false;
  // Programs go last, because one failure decides the result and a judge costs money.
  const inOrder = graders.toSorted(
    (a, b) =>
      Number('content' in graderKindOf(a.config)) - Number('content' in graderKindOf(b.config)),
  );
  for (const grader of inOrder) {
    if (!(await runGrader(context, grader, subject)).pass) return false;
  }
  return true;
}

export async function gradeUntouched(runner: JobRunner, task: ReadyTask): Promise<UntouchedResult> {
  const subject = doNothingSubject(runner, task);
  const { premises, warnings }: UntouchedResult = { premises: [], warnings: [] };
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
  try {
    if (premises.length === 0 && (await passesAllGraders(runner, task, subject))) {
      premises.push({ what: 'an agent that does nothing passes' });
    }
  } catch (error) {
    if (!(error instanceof NoVerdictError)) throw error;
    warnings.push(`on the untouched workspace, ${error.message}`);
  }
  return { premises, warnings };
}
