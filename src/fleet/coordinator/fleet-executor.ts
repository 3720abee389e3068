/** The Executor that sends a sweep's work to fleet workers. */
import { hasBlob } from '../../../ledgers/blobs.js';
import { badInput } from '../../../ledgers/errors.js';
import type { EventData, EventType, NewEvent } from '../../../ledgers/events/events.js';
import { countOf, getOrSet } from '../../../projections/base/collections.js';
import { formatList } from '../../../projections/base/format.js';
import { reservationIfAllowed, type Backlog } from '../../../projections/schedule/decide.js';
import { isSetAside } from '../../../projections/schedule/review-workers.js';
import { problemInOutcome } from '../../../projections/schedule/worker-health.js';
import { agentVersionOf } from '../../../projections/sweep/agent-versions.js';
import { activeLeases, launchesAgent } from '../../../projections/sweep/fleet-state.js';
import { workOf } from '../../../projections/sweep/set-aside.js';
import type { Cell, Run } from '../../../projections/sweep/sweep.js';
import { Attempt } from '../../runner/attempt/attempt.js';
import { runSpecForCell, type Runner } from '../../runner/attempt/run-spec.js';
import {
  SetupFailed,
  StartingPoints,
  type StoredLayer,
} from '../../runner/attempt/starting-point.js';
import type { Executor, Work } from '../../runner/executor.js';
import { unusableSolution, type TaskCheck } from '../../runner/grading/check-solution.js';
import { SolutionFailed } from '../../runner/grading/solution-layer.js';
import { getRequired, type ReadyTask } from '../../runner/planning/experiment.js';
import type { Evidence } from '../../workspace/layers.js';
import { ignoreNatsFailure } from '../nats-link.js';
import type { JobOutcome, JobSpec, RequestOf } from '../protocol.js';
import type { Coordinator } from './coordinator.js';
import type { FileBundle } from './file-bundle.js';
import { JobSpecBuilder } from './job-specs.js';

/**
 * How many unclaimed jobs to queue: enough that no free worker waits, and few enough that the run
 * order and the budget are hardly affected.
 */
const LOOKAHEAD = 16;
/**
 * How many cells may wait for a setup. The limit is high so that many setups can run concurrently.
 */
const SETUP_LOOKAHEAD = 512;
const NO_FACTS = { version: null, model: null, login: null };

function isBadOutcome(outcome: JobOutcome): boolean {
  return Boolean(outcome.failure ?? problemInOutcome(outcome));
}

export class FleetExecutor implements Executor {
  private readonly runner: Runner;
  private readonly jobSpecs: JobSpecBuilder;
  /** Cells that this executor has been given and no worker has claimed yet. */
  private readonly waiting = new Map<Cell, 'for a setup' | 'for a worker'>();
  private readonly versionsByArm = new Map<string, Set<string>>();
  private readonly waitingGradings = new Set<Run>();

  constructor(
    runner: Runner,
    fileBundle: FileBundle,
    private readonly coordinator: Coordinator,
  ) {
    const { context, experiment } = runner;
    const { evidence, guards } = experiment.settings;
    const startingPoints = new StartingPoints(
      context,
      evidence.maxBytes,
      guards.leaks === 'blank',
      (task, start) => this.setUp(getRequired(experiment.tasks, task.id), start),
    );
    const facts = new Map([...experiment.arms.keys()].map((arm) => [arm, NO_FACTS]));
    this.runner = { ...runner, startingPoints, facts };
    this.jobSpecs = new JobSpecBuilder(this.runner, fileBundle);
  }

  backlog(): Backlog {
    const queued = countOf(this.waiting.values(), (why) => why === 'for a worker');
    return {
      cells: new Set(this.waiting.keys()),
      isFull: {
        runs: queued >= LOOKAHEAD || this.waiting.size >= SETUP_LOOKAHEAD,
        gradings: this.waitingGradings.size >= LOOKAHEAD,
      },
    };
  }

  inheritedWork(): ReturnType<Executor['inheritedWork']> {
    const { fleet, sweep } = this.runner.context.ledger.state;
    return activeLeases(fleet).flatMap((lease) => {
      const run = sweep.runs.get(lease.run ?? '');
      const cell = run && sweep.cells.get(run.start);
      if (!run || !cell) return [];
      const work: Work = launchesAgent(lease)
        ? { do: run.cell ? 'run' : 'preflight', cell }
        : { do: 'grade', run };
      const { dispatcher, roster } = this.coordinator;
      return { work, done: dispatcher.awaitOutcome(lease).then(() => roster.review()) };
    });
  }

  async execute(work: Work): Promise<void> {
    await (work.do === 'grade'
      ? this.grade(work.run).finally(() => this.waitingGradings.delete(work.run))
      : this.attempt(work.do, work.cell).finally(() => this.waiting.delete(work.cell)));
    await this.coordinator.roster.review();
  }

  private async attempt(kind: 'run' | 'preflight', cell: Cell): Promise<void> {
    const { runner, waiting } = this;
    const { state } = runner.context.ledger;
    const task = getRequired(runner.experiment.tasks, cell.task);
    const { setup } = task.recipes;
    waiting.set(cell, setup && !state.layers.has(setup.key) ? 'for a setup' : 'for a worker');
    let start: Evidence;
    try {
      start = await runner.startingPoints.prepare(
        task,
        getRequired(runner.experiment.arms, cell.arm),
      );
    } catch (error) {
      if (!(error instanceof SetupFailed)) throw error;
      // A local attempt hits the same setup failure, and records it without launching anything.
      return new Attempt(runner, runSpecForCell(runner, cell, kind === 'preflight')).execute();
    }
    waiting.set(cell, 'for a worker');
    await this.coordinator.dispatcher.submit({
      jobSpec: await this.jobSpecs.forRun(kind, cell, start),
      isWanted: () => reservationIfAllowed(state, cell) !== null,
      startEvents: (claim) => this.runStartEvents(cell, claim),
      onClaim: () => waiting.delete(cell),
    });
    if (cell.run?.end?.status === 'completed') this.warnOfOtherVersion(cell.run);
  }

  private runStartEvents(
    cell: Cell,
    { started, worker }: RequestOf<'claim'>,
  ): NewEvent<EventType>[] {
    if (!started) throw badInput('it names no run');
    const { ledger, supervisor } = this.runner.context;
    const [{ run }, { task, arm, seed }] = [started, cell];
    const data = {
      ...(started.data as EventData<'run.started'>),
      task,
      arm,
      seed,
      worker,
      runner: supervisor.mark,
    };
    return [
      { type: 'run.started', run, data },
      { type: 'cost.reserved', run, data: reservationIfAllowed(ledger.state, cell) ?? {} },
    ];
  }

  private warnOfOtherVersion(run: Run): void {
    const [{ start }, version] = [run, agentVersionOf(run)];
    const versions = getOrSet(this.versionsByArm, start.arm, () => new Set());
    if (!version || versions.has(version)) return;
    if (versions.size > 0) {
      this.runner.context.log.warn(
        `worker ${start.worker ?? ''} ran arm ${start.arm} with ${version}, and other runs have ${formatList([...versions])}; the report weighs the mix of versions as a doubt`,
      );
    }
    versions.add(version);
  }

  private async grade(run: Run): Promise<void> {
    const { context, experiment, startingPoints } = this.runner;
    const { ledger } = context;
    const { dispatcher, ingester } = this.coordinator;
    const task = getRequired(experiment.tasks, run.start.task);
    const fail = (reason: string) =>
      ledger.append({
        type: 'grading.failed',
        run: run.id,
        data: { scoring: ledger.state.sweep.scoring, reason },
      });
    this.waitingGradings.add(run);
    for (const blob of Object.values(run.end?.evidence ?? {})) {
      if (!(await hasBlob(ledger.path, blob))) return fail(`blob ${blob} is missing`);
    }
    let fixture: Evidence;
    try {
      fixture = run.end?.evidence ?? (await startingPoints.prepare(task));
    } catch (error) {
      if (!(error instanceof SetupFailed)) throw error;
      return fail(error.message);
    }
    await dispatcher.submit({
      jobSpec: await this.jobSpecs.forGrading(run, fixture, ingester.outputs),
      key: task.grading.digest,
      onClaim: () => this.waitingGradings.delete(run),
    });
    if (run.verdicts.size > 0 && !run.correction) {
      await ingester.removeRunBlobs(run).catch(ignoreNatsFailure);
    }
  }

  /**
   * Waits for the same job if an earlier runner has handed it out, and otherwise submits the job.
   * Submits it again if its worker is lost, or is set aside for how the job went.
   */
  private async submitUntilAnswered<Answer>(
    jobSpec: JobSpec,
    key: string,
    extractAnswer: (outcome: JobOutcome) => Answer | undefined,
  ): Promise<Answer> {
    const { context, experiment } = this.runner;
    const { dispatcher, roster } = this.coordinator;
    for (let failures = 0; ;) {
      const heldLease = activeLeases(context.ledger.state.fleet).find(
        (lease) => lease.key === key && lease.kind === jobSpec.kind,
      );
      let worker = heldLease?.worker ?? '';
      const outcome = await (heldLease
        ? dispatcher.awaitOutcome(heldLease)
        : dispatcher.submit({ jobSpec, key, onClaim: (name) => (worker = name) }));
      await roster.review();
      if (isSetAside(context.ledger.state, worker, workOf(jobSpec.kind)) && isBadOutcome(outcome)) {
        continue;
      }
      const answer = extractAnswer(outcome);
      if (answer !== undefined) return answer;
      if (outcome.failure && ++failures > experiment.settings.retries) {
        throw new SetupFailed(`no worker got through its ${jobSpec.kind}: ${outcome.failure}`);
      }
    }
  }

  private async setUp(task: ReadyTask, start: Evidence): Promise<StoredLayer> {
    const { ledger } = this.runner.context;
    const key = task.recipes.setup?.key ?? '';
    const missingLayer = ledger.state.layers.get(key);
    return this.submitUntilAnswered(
      await this.jobSpecs.forSetup(task, start),
      key,
      ({ setup, failure }) => {
        if (setup) throw new SetupFailed(setup);
        const blob = ledger.state.layers.get(key);
        return blob === undefined || (blob === missingLayer && failure) ? undefined : { blob };
      },
    );
  }

  async checkUntouched(task: ReadyTask, key: string): Promise<TaskCheck> {
    let jobSpec: JobSpec;
    try {
      jobSpec = await this.jobSpecs.forPremises(
        task,
        await this.runner.startingPoints.prepare(task),
      );
    } catch (error) {
      if (!(error instanceof SolutionFailed)) throw error;
      return unusableSolution(error);
    }
    return this.submitUntilAnswered(
      jobSpec,
      key,
      ({ premises, warnings = [], tests, noVerdict }) =>
        premises && { premises, warnings, tests, noVerdict },
    );
  }

  close(): Promise<void> {
    return this.coordinator.close();
  }
}
