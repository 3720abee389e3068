/** Drives the improvement loop: picks the next job from the agenda, starts it, and repeats. */
import { decideLoop } from '../../projections/evolve/decide.js';
import { jobKey, type LoopJob } from '../../projections/evolve/jobs.js';
import type { SweepStop } from '../../projections/schedule/decide.js';
import type { SchedulerState } from '../../projections/schedule/scheduler-state.js';
import { armOfSeat, PROPOSAL } from '../../projections/sweep/loop-state.js';
import { Attempt } from '../runner/attempt/attempt.js';
import type { RunSpec } from '../runner/attempt/run-spec.js';
import { TaskGroup } from '../runner/context/task-group.js';
import { decideAndAct } from '../runner/decide-and-act.js';
import { gradeInCurrentScoring } from '../runner/grading/grade.js';
import { checkActivation } from './activation.js';
import { EvaluationHandler } from './evaluations.js';
import { openGeneration } from './evidence-pack.js';
import { loopOf, type LoopRunner } from './loop-runner.js';
import { checkShot } from './proposal.js';
import { seatRunSpec, taskRunSpec } from './run-specs.js';

async function buildRunSpec(
  runner: LoopRunner,
  { runKey, stage }: Extract<LoopJob, { do: 'launch' }>,
): Promise<RunSpec> {
  const seatSettings = runner.file.seatOf.get(runKey.arm);
  if (!seatSettings) return taskRunSpec(runner, runKey, stage);
  const spec = await seatRunSpec(runner, runKey, stage);
  const generation = loopOf(runner).generations.at(-1);
  if (!generation || runKey.phase !== PROPOSAL || seatSettings.agent?.kind !== 'command') {
    return spec;
  }
  const shot = {
    generation,
    seat: runKey.arm.slice(armOfSeat('').length),
    allowed: seatSettings.evaluations ?? 0,
  };
  return {
    ...spec,
    createOutputHandler: (directory, copy, start) =>
      new EvaluationHandler(runner, shot, { directory, copy, start }),
  };
}

async function executeJob(runner: LoopRunner, job: LoopJob): Promise<void> {
  switch (job.do) {
    case 'launch':
      return new Attempt(runner, await buildRunSpec(runner, job)).execute();
    case 'grade':
      return gradeInCurrentScoring(runner, job.run);
    case 'open':
      return openGeneration(runner, job.opening);
    case 'check':
      return checkShot(runner, job.run, job.generation, job.seat);
    case 'activate':
      return checkActivation(runner, job.candidate, job.on);
    case 'refuse':
      throw new Error('a refusal is always an obstacle');
    case 'record':
      return runner.context.ledger.append(job.event);
  }
}

/** Returns why the loop stopped, or null if the supervisor was halted. */
export function runAgenda(
  runner: LoopRunner,
  agenda: (state: SchedulerState) => LoopJob[],
): Promise<SweepStop | null> {
  const { context, busy } = runner;
  const group = new TaskGroup(context.supervisor);
  return decideAndAct<LoopJob>(runner, group, {
    decide: () => decideLoop(runner.decisionInput(), agenda(context.ledger.state)),
    act(job): undefined {
      const key = jobKey(job);
      busy.set(key, job);
      group.start(busy, key, () => executeJob(runner, job));
    },
  });
}
