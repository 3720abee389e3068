/** Drives the improvement loop: picks the next job from the agenda, starts it, and repeats. */
import { decideLoop } from '../../projections/evolve/decide.js';
import { jobKey, type LoopJob } from '../../projections/evolve/jobs.js';
import type { RouteProbe } from '../../projections/schedule/blocks.js';
import type { SweepStop } from '../../projections/schedule/decide.js';
import type { SchedulerState } from '../../projections/schedule/scheduler-state.js';
import { armOfSeat, PROPOSAL } from '../../projections/sweep/loop-state.js';
import { Attempt } from '../runner/attempt/attempt.js';
import type { RunSpec } from '../runner/attempt/run-spec.js';
import { TaskGroup } from '../runner/context/task-group.js';
import { gradeInCurrentScoring } from '../runner/grading/grade.js';
import { checkFixtures } from '../runner/guards/guards.js';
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
  if (!generation || runKey.phase !== PROPOSAL || seatSettings.agent?.kind !== 'command')
    return spec;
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
export async function runAgenda(
  runner: LoopRunner,
  agenda: (state: SchedulerState) => LoopJob[],
  onWait: (probe: RouteProbe) => void,
): Promise<SweepStop | null> {
  const { context, experiment, busy } = runner;
  const { ledger, supervisor } = context;
  const taskGroup = new TaskGroup(supervisor);
  const fail = (error: unknown) => taskGroup.fail(error);

  while (supervisor.halted === null) {
    const step = decideLoop(runner.decisionInput(), agenda(ledger.state));
    if (step.do === 'stop') {
      const trips = await checkFixtures(experiment.tasks.values(), ledger.state);
      if (trips.length === 0) return step;
      await ledger.append(...trips);
    } else if (step.do === 'reopen') {
      await ledger
        .append({ type: 'route.reopened', run: null, data: { route: step.route } })
        .catch(fail);
    } else if (step.do === 'wait') {
      if (step.probe) onWait(step.probe);
      await taskGroup.waitForChange();
    } else {
      const key = jobKey(step);
      busy.set(key, step);
      taskGroup.start(busy, key, () => executeJob(runner, step));
    }
  }
  await taskGroup.finish();
  return null;
}
