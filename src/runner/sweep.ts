/**
 * One `replay run`: cleans up after the previous runner, records the plan, and works until the
 * sweep stops.
 */
import { unique } from '../../projections/base/collections.js';
import { withDecidedArmsRetired } from '../../projections/schedule/early-stopping.js';
import { cellsInOrder } from '../../projections/schedule/run-order.js';
import { cellsLeft, runsAwaitingVerdict } from '../../projections/schedule/queue.js';
import type { SchedulerState } from '../../projections/schedule/scheduler-state.js';
import { extensionWarnings } from '../../projections/schedule/stopping-warnings.js';
import { exclusionOf, givenVerdictOf } from '../../projections/sweep/amendments.js';
import { isGradable, needsRun } from '../../projections/sweep/sweep.js';
import { sizeWarnings } from '../ui/views/sizing.js';
import type { RunnerContext, RunnerHost } from './context/context.js';
import { assertDiskSpace } from './context/failures.js';
import type { RunnerLedger } from './context/runner-ledger.js';
import { localExecutor, type FleetConnection } from './executor.js';
import { requirePremises } from './grading/premises.js';
import { getRequired, type Experiment } from './planning/experiment.js';
import { isPlanned, planOf } from './planning/plan.js';
import {
  experimentWarnings,
  findMissingProgram,
  inspectArms,
  withoutExcluded,
} from './planning/startup-checks.js';
import { runUntilStopped } from './scheduler-loop.js';
import { withRunner, withSession, type RunnerOptions, type SweepEnding } from './session.js';

/**
 * Premises are checked before any other work, so a higher concurrency would only flood the queue.
 */
const MAX_PREMISES_AT_ONCE = 256;

export type ConnectFleet = (context: RunnerContext) => Promise<FleetConnection>;

/** Whether the cell may need a run. An ungraded run may turn out to need a correction round. */
function mayRun(
  { sweep }: SchedulerState,
  { arms }: Experiment,
  cell: { task: string; arm: string; seed: number },
): boolean {
  if (exclusionOf(sweep, cell) ?? givenVerdictOf(sweep, cell)) return false;
  const run = sweep.cells.get(cell)?.run;
  const isUngraded = isGradable(run) && !run?.verdicts.has(sweep.scoring);
  return (
    needsRun(run, sweep.scoring) || (isUngraded && Boolean(arms.get(cell.arm)?.declared.rounds))
  );
}

async function executeSweep(
  context: RunnerContext,
  experiment: Experiment,
  options: RunnerOptions,
  connect?: ConnectFleet,
): Promise<SweepEnding | null> {
  const { ledger, supervisor } = context;
  const { state } = ledger;
  supervisor.throwIfHalted();
  const plan = planOf(experiment, state, options);
  extensionWarnings(state.sweep.looks, plan.looks).forEach(context.log.warn);
  const armsToRun = new Set(
    [...cellsInOrder(plan)].filter((cell) => mayRun(state, experiment, cell)).map(({ arm }) => arm),
  );
  const arms = [...experiment.arms.values()].filter(({ name }) => armsToRun.has(name));
  // Workers have their own programs and logins, so this machine's are not checked.
  const missing = connect ? null : findMissingProgram(withoutExcluded(experiment, state), arms);
  if (missing) throw missing;
  assertDiskSpace(ledger);
  (await experimentWarnings(withoutExcluded(experiment, state), state)).forEach(context.log.warn);
  const facts = await inspectArms(context, experiment, connect ? [] : arms);
  const connection = await connect?.(context);

  // A run that only needs grading still needs the tests that its task's solution passes.
  const taskOf = ({ task }: { task: string }) => getRequired(experiment.tasks, task);
  const tasks = () =>
    unique([
      ...cellsLeft(state).map(taskOf),
      ...runsAwaitingVerdict(state)
        .map(({ start }) => taskOf(start))
        .filter(({ solution }) => solution),
    ]);
  return withRunner(
    { context, experiment, facts },
    plan,
    { ...options, fleet: connection?.fleet },
    async (runner, settings) => {
      sizeWarnings(withDecidedArmsRetired(state, settings)).forEach(context.log.warn);
      const executor = (await connection?.open(runner)) ?? localExecutor(runner);
      try {
        if (state.trippedGuards.length === 0) {
          const concurrency = Math.min(settings.grading.concurrency, MAX_PREMISES_AT_ONCE);
          await requirePremises(runner, tasks(), concurrency, (task, key) =>
            executor.checkUntouched(task, key),
          );
        }
        return await runUntilStopped(runner, executor, settings);
      } finally {
        await executor.close();
      }
    },
  );
}

/** Appends nothing to the ledger of a sweep that is already finished. */
export async function continueSweep(
  ledger: RunnerLedger,
  experiment: Experiment,
  options: RunnerOptions,
  host: RunnerHost,
  connect?: ConnectFleet,
): Promise<SweepEnding> {
  const { state } = ledger;
  // A worker that reconnected late may have left costs on the server that are not recorded yet.
  const leaseCount = connect ? state.fleet.leases.size : 0;
  const isDone =
    cellsLeft(state).length + runsAwaitingVerdict(state).length + state.open.size + leaseCount ===
    0;
  if (
    isDone &&
    !experiment.local.history.hasUnrecordedFiles() &&
    state.stop?.data.reason === 'finished' &&
    isPlanned(planOf(experiment, state), state, experiment)
  ) {
    return state.stop.data;
  }

  return withSession(experiment.local, ledger, host, (context) =>
    executeSweep(context, experiment, options, connect),
  );
}
