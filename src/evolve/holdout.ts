/**
 * Implements `replay certify`: runs a candidate and the baseline on tasks that the improvement loop
 * never saw.
 */
import { badInput } from '../../ledgers/errors.js';
import { formatList, plural } from '../../projections/base/format.js';
import { holdoutAgenda } from '../../projections/evolve/agenda.js';
import { staircaseOf } from '../../projections/evolve/verdicts.js';
import type { SchedulerState } from '../../projections/schedule/scheduler-state.js';
import { ALPHA, tasksNeeded } from '../../projections/statistics/paired.js';
import {
  BASELINE,
  HOLDOUT,
  isMeasured,
  tasksOfLoop,
  type Candidate,
  type Loop,
} from '../../projections/sweep/loop-state.js';
import type { Sweep } from '../../projections/sweep/sweep.js';
import type { LoopFile } from '../config/loop-file.js';
import type { RunnerContext } from '../runner/context/context.js';
import { assertDiskSpace } from '../runner/context/failures.js';
import { requirePremises } from '../runner/grading/premises.js';
import { getRequired, type Experiment } from '../runner/planning/experiment.js';
import { requireSameExperiment } from '../runner/planning/plan.js';
import {
  experimentWarnings,
  findMissingProgram,
  inspectArms,
} from '../runner/planning/startup-checks.js';
import { withRunner, type RunnerOptions, type SweepEnding } from '../runner/session.js';
import { loopOf } from './loop-runner.js';
import { createLoopRunner, prepareLoop, type LoopInputs } from './prepare.js';
import { requireNoPrivateTasksInBase } from './privacy.js';
import { runAgenda } from './run-agenda.js';
import { baselinePlan } from './search.js';
import { taskExposure, taskFingerprint } from './task-exposure.js';

function requireMeasuredCandidate(sweep: Sweep, loop: Loop, arm: string | undefined): Candidate {
  const candidate = loop.candidates.get(arm ?? staircaseOf(sweep, sweep.scoring).incumbent.arm);
  if (candidate && isMeasured(candidate)) return candidate;
  const measured = [...loop.candidates.values()].filter(isMeasured).map((each) => each.arm);
  throw badInput(
    arm === undefined
      ? 'no candidate has been accepted, so there is no winner to certify'
      : `"${arm}" is no measured candidate`,
    measured.length > 0
      ? `--candidate takes ${formatList(measured)}.`
      : 'Run `replay evolve` first.',
  );
}

/**
 * A trial with the same candidate, tasks and seeds as an earlier trial resumes it. `place` is the
 * trial's index among the loop's trials.
 */
export function planTrial(sweep: Sweep, loop: Loop, file: LoopFile, arm?: string, seeds?: number) {
  const candidate = requireMeasuredCandidate(sweep, loop, arm);
  const tasks = file.holdout.map(({ id }) => id).sort();
  const existingTrial = loop.holdouts.findLast(
    (each) =>
      each.arm === candidate.arm &&
      each.tasks.join('\0') === tasks.join('\0') &&
      each.seeds === (seeds ?? each.seeds),
  );
  const trial = existingTrial ?? {
    arm: candidate.arm,
    tasks,
    seeds: seeds ?? Math.max(2, loop.plan.seeds),
  };
  const place = existingTrial ? loop.holdouts.indexOf(existingTrial) : loop.holdouts.length;
  const needed = tasksNeeded(ALPHA / (place + 1));
  if (tasks.length < needed) {
    throw file.sweep.problem(
      ['tasks'],
      `holds ${plural(tasks.length, 'task')} with the tag ${HOLDOUT}, and no result on fewer than ${needed} could certify${place > 0 ? `, after ${plural(place, 'earlier trial')}` : ''}`,
      'Add tasks that the loop has not seen, each with that tag.',
    );
  }
  return { trial, place };
}

function requireUnseen(
  { tasks, local }: Experiment,
  { identities }: SchedulerState,
  loop: Loop,
): void {
  const { seen } = taskExposure(loop, identities);
  for (const task of tasks.values()) {
    const fingerprint = taskFingerprint(task.identity);
    if (!seen.includes(fingerprint)) continue;
    const duplicateId = tasksOfLoop(loop).find(
      (id) => taskFingerprint(identities.tasks.get(id)) === fingerprint,
    );
    throw local.file.problem(
      task.at('id'),
      duplicateId === undefined
        ? 'is a task of a loop that seeded this one'
        : `is ${duplicateId} under another name, and the loop has seen that`,
      'Leave it out.',
    );
  }
}

export async function certify(
  context: RunnerContext,
  start: LoopInputs,
  { trial, place }: ReturnType<typeof planTrial>,
  options: RunnerOptions,
): Promise<SweepEnding | null> {
  const { ledger, layers } = context;
  const { state } = ledger;
  const loop = loopOf({ context });
  const settings = { ...start.settings, seeds: trial.seeds };
  const { layer, checkouts, experiment } = await prepareLoop(
    context,
    { ...start, settings },
    start.file.holdout,
  );
  await layers.open({ workspace: layer.blob }, ({ before }) =>
    requireNoPrivateTasksInBase(context, start.file, loop.plan, before),
  );
  requireUnseen(experiment, state, loop);
  requireSameExperiment(experiment, state, ledger.path, true);
  const arms = [getRequired(experiment.arms, BASELINE)];
  const missing = findMissingProgram(experiment, arms);
  if (missing) throw missing;
  assertDiskSpace(ledger);
  (await experimentWarnings(experiment, state)).forEach(context.log.warn);

  const plan = baselinePlan(experiment, state);
  const { identity } = getRequired(loop.candidates, trial.arm).proposal;
  plan.arms.push(
    ...plan.arms.map((arm) => ({ ...arm, name: trial.arm, identity, injectedChars: undefined })),
  );
  const first =
    place < loop.holdouts.length
      ? []
      : [{ type: 'holdout.opened', run: null, data: trial } as const];
  const ready = { context, experiment, facts: await inspectArms(context, experiment, arms) };
  return withRunner(ready, plan, { ...options, first }, async (runner, runnerSettings) => {
    if (state.trippedGuards.length === 0) {
      await requirePremises(
        runner,
        [...experiment.tasks.values()],
        runnerSettings.grading.concurrency,
      );
    }
    return runAgenda(createLoopRunner(runner, start, checkouts, runnerSettings), holdoutAgenda);
  });
}
