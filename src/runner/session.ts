/**
 * The steps around every runner's work: record its start, close the orphaned runs of earlier
 * runners, and record why it stopped.
 */
import { messageOf } from '../../ledgers/errors.js';
import type { EventData, EventType, NewEvent } from '../../ledgers/events/events.js';
import { redactValue } from '../../ledgers/events/redact.js';
import { formatInteger, plural } from '../../projections/base/format.js';
import type { SchedulerSettings } from '../../projections/schedule/decide.js';
import { requirementsOfPlan } from '../../projections/schedule/plan-looks.js';
import { cellsLeft } from '../../projections/schedule/queue.js';
import type { Plan } from '../../projections/schedule/scheduler-state.js';
import type { LocalFiles } from '../config/local-files.js';
import { currentProcessIdentity } from '../system/processes/marks.js';
import { startingPlace } from '../system/processes/resume-commands.js';
import { Halted } from '../system/processes/supervisor.js';
import { storeKeptWorkspaces } from './attempt/kept-workspace.js';
import { abandonWorkers, reconcileOrphans } from './attempt/orphans.js';
import type { Runner } from './attempt/run-spec.js';
import { StartingPoints } from './attempt/starting-point.js';
import { withRunnerContext, type RunnerContext, type RunnerHost } from './context/context.js';
import { requireWritableBlobs, stopForFailure } from './context/failures.js';
import type { RunnerLedger } from './context/runner-ledger.js';
import { warnOfAssumedFiles } from './context/outputs.js';
import { FalsePremisesError } from './grading/premises.js';
import { areTripsUndone } from './guards/guards.js';
import { isPlanned } from './planning/plan.js';
import { changedSettingsWarnings } from './planning/settings-warnings.js';

export interface RunnerOptions {
  concurrency: number;
  preflight: boolean;
  wait?: boolean;
  adopt?: boolean;
  acknowledge?: boolean;
  stopWhenDecided?: boolean;
  stopForFutility?: boolean;
  margin?: number;
  fleet?: SchedulerSettings['fleet'];
  /** The command that resumes this sweep. */
  resume?: string;
}

export type SweepEnding = EventData<'sweep.stopped'>;

/**
 * Records the plan and the runner's start, closes orphans, and then calls `work`. The events in
 * `first` are appended in the same write, ahead of the start.
 */
export async function withRunner<Result>(
  { context, experiment, facts }: Omit<Runner, 'startingPoints'>,
  plan: Plan,
  { first = [], ...options }: RunnerOptions & { first?: NewEvent<EventType>[] },
  work: (runner: Runner, settings: SchedulerSettings) => Promise<Result>,
): Promise<Result> {
  const { ledger, supervisor, log } = context;
  const { state } = ledger;
  const { retries, grading, evidence, guards } = experiment.settings;
  const orphanReason = state.stop
    ? 'its runner stopped before it could record the end'
    : 'its runner was killed';
  const settings = {
    ...options,
    acknowledge: options.acknowledge ?? (areTripsUndone(experiment, state) || undefined),
    mark: supervisor.mark,
    scratch: supervisor.scratch,
    process: currentProcessIdentity(),
    startedIn: options.resume === undefined ? undefined : startingPlace(ledger.path),
    retries,
    grading: { concurrency: grading.concurrency ?? options.concurrency, retries: grading.retries },
  };
  await requireWritableBlobs(ledger);
  await storeKeptWorkspaces(context, plan);
  if (!options.fleet) await abandonWorkers(ledger);
  await ledger.append(
    ...first,
    ...requirementsOfPlan(state.sweep, plan),
    ...(isPlanned(plan, state, experiment)
      ? []
      : [{ type: 'sweep.planned', run: null, data: plan } as const]),
    {
      type: 'runner.started',
      run: null,
      data: { ...settings, digests: context.local.history.toStored('new') },
    },
  );
  warnOfAssumedFiles(context);
  log.notice(
    `${plan.name ?? ''}: ${formatInteger(cellsLeft(state).length)} of ${plural(state.queue.length, 'cell')} to run, in ${ledger.path}`,
  );
  for (const [arm, { version, model, login }] of facts) {
    if (version) {
      log.notice(
        `arm ${arm}: version ${version}, model ${model ?? 'its default'}, login ${login ?? 'unknown'}`,
      );
    }
  }
  // In a fleet, the settings are each worker's own.
  const localArms = options.fleet ? [] : [...experiment.arms.values()];
  for (const warning of changedSettingsWarnings(state.sweep, localArms)) log.warn(warning);
  await reconcileOrphans(ledger, experiment, orphanReason);
  const startingPoints = new StartingPoints(context, evidence.maxBytes, guards.leaks === 'blank');
  return work({ context, experiment, facts, startingPoints }, settings);
}

/**
 * Runs `work`, which returns null if it was halted. Once the runner has recorded its start, a
 * `sweep.stopped` event records how it ended.
 */
export function withSession(
  local: LocalFiles,
  ledger: RunnerLedger,
  host: RunnerHost,
  work: (context: RunnerContext) => Promise<SweepEnding | null>,
): Promise<SweepEnding> {
  return withRunnerContext(local, ledger, host, async (context) => {
    const hasStarted = () => ledger.state.runner?.data.mark === context.supervisor.mark;
    let ending: SweepEnding | null = null;
    try {
      ending = await work(context);
    } catch (thrown) {
      if (thrown instanceof FalsePremisesError) {
        await ledger.append({
          type: 'sweep.stopped',
          run: null,
          data: { reason: 'premises', detail: thrown.message },
        });
      }
      if (!(thrown instanceof Halted)) {
        if (thrown instanceof FalsePremisesError || !hasStarted()) throw thrown;
        ending = stopForFailure(thrown, ledger.path);
      }
    }
    const stop = redactValue(
      ending ?? { reason: 'signal', detail: context.supervisor.halted },
      ledger.redact,
    );
    if (!hasStarted()) return stop;
    return ledger.append({ type: 'sweep.stopped', run: null, data: stop }).then(
      () => stop,
      (error: unknown) => ({ reason: 'failed', detail: messageOf(error) }),
    );
  });
}
