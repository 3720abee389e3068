/** Turns a run that the improvement loop needs into a RunSpec. */
import { reservationOrObstacle } from '../../projections/evolve/decide.js';
import { PREFLIGHT } from '../../projections/sweep/health.js';
import type { RunKey } from '../../projections/sweep/loop-run-tracker.js';
import { armOfSeat, BASELINE, commitOf, PROPOSAL } from '../../projections/sweep/loop-state.js';
import { recordStartIfAdmitted, type RunSpec } from '../runner/attempt/run-spec.js';
import { getRequired } from '../runner/planning/experiment.js';
import { asInfrastructureError } from './checkouts.js';
import { EVIDENCE_FOLDER } from './commit.js';
import { loopOf, type LoopRunner } from './loop-runner.js';
import { analystPrompt, proposerPrompt } from './prompts.js';

function commonFields(runner: LoopRunner, runKey: RunKey, stage: string) {
  const admit = () => {
    const admitted = reservationOrObstacle(runner.decisionInput(), runKey, stage);
    return 'reason' in admitted ? null : admitted;
  };
  return {
    seed: runKey.seed,
    phase: runKey.phase,
    stage,
    recordStart: recordStartIfAdmitted(runner.context.ledger, admit),
  };
}

/**
 * The spec for running a task with the baseline, a candidate, or a commit that a seat wants
 * evaluated.
 */
export async function taskRunSpec(
  runner: LoopRunner,
  runKey: RunKey,
  stage: string,
  commit = commitOf(loopOf(runner), runKey.arm),
): Promise<RunSpec> {
  const { experiment, checkouts, facts, context } = runner;
  const fillsCell = runKey.phase === 'run';
  return {
    ...commonFields(runner, runKey, stage),
    task: getRequired(experiment.tasks, runKey.task),
    arm: await checkouts.armAt(commit, runKey.arm).catch(asInfrastructureError(runKey.arm)),
    facts: getRequired(facts, BASELINE),
    cell: fillsCell ? context.ledger.state.sweep.cells.get(runKey) : undefined,
    usdPerRun: experiment.settings.budget.usdPerRun,
    exclude: experiment.settings.evidence.exclude,
  };
}

/**
 * The spec for a run of a seat or the analyst. A later shot continues in the previous shot's
 * workspace.
 */
export async function seatRunSpec(
  runner: LoopRunner,
  runKey: RunKey,
  stage: string,
): Promise<RunSpec> {
  const { experiment, checkouts, facts, file, context } = runner;
  const loop = loopOf(runner);
  const generation = runKey.phase === PREFLIGHT ? undefined : loop.generations.at(-1);
  const seat = runKey.arm.slice(armOfSeat('').length);
  const { timeout, usdPerShot } = getRequired(file.seatOf, runKey.arm);
  const task = await checkouts.taskAt(commitOf(loop, generation?.parent ?? BASELINE));
  const isProposal = generation && runKey.phase === PROPOSAL;
  const previousShotRun = isProposal ? generation.shots.get(seat)?.at(-1)?.run : undefined;
  return {
    ...commonFields(runner, runKey, stage),
    task: {
      ...task,
      id: runKey.task,
      prompt: isProposal ? await proposerPrompt(runner, generation, seat) : analystPrompt(runner),
      timeoutSeconds: timeout ?? task.timeoutSeconds,
    },
    arm: getRequired(experiment.arms, runKey.arm),
    facts: getRequired(facts, runKey.arm),
    layers: {
      ...(generation && { files: generation.evidence }),
      ...context.ledger.state.sweep.runs.get(previousShotRun ?? '')?.end?.evidence,
    },
    // The sweep's folder holds the private tasks.
    env: { REPLAY_SWEEP_DIR: undefined },
    usdPerRun: usdPerShot ?? experiment.settings.budget.usdPerRun,
    exclude: [`/${EVIDENCE_FOLDER}/`],
  };
}
