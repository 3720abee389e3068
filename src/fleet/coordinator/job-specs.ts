/**
 * Builds the JobSpec that a worker gets: the job's files by hash, and the ledger events that the
 * job depends on.
 */
import { blobsOf, type EventType, type NewEvent } from '../../../ledgers/events/events.js';
import manifest from '../../../package.json' with { type: 'json' };
import { unique } from '../../../projections/base/collections.js';
import { roundsOf, runToCorrect } from '../../../projections/sweep/correction-rounds.js';
import type { Cell, Run } from '../../../projections/sweep/sweep.js';
import { digestOf } from '../../config/local-files.js';
import { graderKindOf } from '../../graders/index.js';
import type { Runner } from '../../runner/attempt/run-spec.js';
import { expectedTestsKeys } from '../../runner/grading/grade.js';
import { storeSolution } from '../../runner/grading/solution-layer.js';
import { loadSubject } from '../../runner/grading/subject.js';
import { getRequired, type ReadyTask } from '../../runner/planning/experiment.js';
import type { Evidence } from '../../workspace/layers.js';
import type { JobKind, JobSpec } from '../protocol.js';
import type { FileBundle } from './file-bundle.js';

/**
 * Rebuilds the events of a run and its earlier rounds. `finalEnd` is the run's `run.finished` data
 * including the answer, which the schedule leaves out.
 */
function historyOf(run: Run, finalEnd = run.end): NewEvent<EventType>[] {
  return roundsOf(run).flatMap((round) => {
    const { id, start, attempt, correction, remeasured = [] } = round;
    const end = round === run ? finalEnd : round.end;
    return [
      { type: 'run.started', run: id, data: { ...start, attempt } } as const,
      ...(end ? [{ type: 'run.finished', run: id, data: end } as const] : []),
      ...(correction ? [{ type: 'verdict', run: id, data: correction } as const] : []),
      ...[...remeasured].map(([, data]) => ({ type: 'run.remeasured', run: id, data }) as const),
    ];
  });
}

/**
 * If so, the worker uploads a run's output for the graders, which saves reading it from the ledger.
 */
function gradersReadOutput({ graders }: ReadyTask): boolean {
  return graders.some((grader) => graderKindOf(grader).readsTranscript?.(grader));
}

export class JobSpecBuilder {
  constructor(
    private readonly runner: Runner,
    private readonly fileBundle: FileBundle,
  ) {}

  /** The fields that every kind of job has. `earlierRun` is a run whose workspace the job opens. */
  private async baseSpec(
    kind: JobKind,
    task: ReadyTask,
    start: Evidence,
    earlierRun?: Run,
  ): Promise<JobSpec> {
    const { fileBundle } = this;
    const { sweep, firstStartedAt } = this.runner.context.ledger.state;
    const [startLayers, earlierRunLayers] = [
      Object.values(start),
      Object.values(earlierRun?.end?.evidence ?? {}),
    ];
    for (const layer of unique([...startLayers, ...earlierRunLayers])) {
      // The worker that made these changes withheld its own secrets, and could not know the
      // coordinator's.
      if (earlierRun?.start.worker && layer === earlierRun.end?.evidence?.changes) continue;
      await fileBundle.requireNoSecret(layer, task.id);
    }
    return {
      ...{
        version: manifest.version,
        kind,
        spec: fileBundle.sweepFileBlob,
        task: task.id,
        start,
        since: firstStartedAt,
      },
      bundle: getRequired(fileBundle.tasks, task.id),
      expected: { graders: task.grading.digest ?? '' },
      layers: unique([...startLayers, ...earlierRunLayers]),
      history: [],
      solutionCommit: task.grading.solution?.sha,
      scoring: sweep.scoring,
    };
  }

  async forRun(kind: 'run' | 'preflight', cell: Cell, start: Evidence): Promise<JobSpec> {
    const { experiment, context } = this.runner;
    const [task, arm] = [
      getRequired(experiment.tasks, cell.task),
      getRequired(experiment.arms, cell.arm),
    ];
    return {
      ...(await this.baseSpec(kind, task, start, runToCorrect(cell))),
      bundle: getRequired(this.fileBundle.arms, arm.name),
      expected: arm.identity,
      history: cell.run ? historyOf(cell.run) : [],
      cell: {
        arm: arm.name,
        seed: cell.seed,
        route: arm.route,
        keepsOutput: kind === 'run' && gradersReadOutput(task),
      },
      served: context.ledger.state.servedBy.get(arm.name),
    };
  }

  async forGrading(
    run: Run,
    start: Evidence,
    outputs: ReadonlyMap<string, string>,
  ): Promise<JobSpec> {
    const { experiment, context } = this.runner;
    const { ledger } = context;
    const task = getRequired(experiment.tasks, run.start.task);
    const jobSpec = await this.baseSpec('grade', task, start, run);
    const subject = await loadSubject(context, run, task, {
      ...{ scoring: jobSpec.scoring, exclude: [] },
      fixture: () => Promise.resolve(start),
    });
    // Send the recorded findings, so that no judge is paid twice.
    const findings = task.grading.graders.flatMap(({ digest }) => {
      const data = ledger.state.findings.get(digestOf([digest, subject.key]));
      return data ? ({ type: 'grader.finished', run: run.id, data } as const) : [];
    });
    const uploadedOutputs = roundsOf(run).flatMap(({ id }) =>
      outputs.has(id) ? [[id, getRequired(outputs, id)] as const] : [],
    );
    return {
      ...jobSpec,
      layers: unique([...jobSpec.layers, ...findings.flatMap(blobsOf)]),
      history: [
        ...historyOf(run, await ledger.readFinish(run.id)),
        ...findings,
        ...this.expectedTests(task),
      ],
      graded: {
        run: run.id,
        // Only a run imported from another tool can have had a prompt that differs from the task's.
        prompt: run.start.runner && !run.start.source ? null : await subject.prompt(),
        outputs: Object.fromEntries(uploadedOutputs),
      },
    };
  }

  async forSetup(task: ReadyTask, start: Evidence): Promise<JobSpec> {
    const { key, digest = '' } = task.recipes.setup ?? {};
    return { ...(await this.baseSpec('setup', task, start)), expected: { setup: digest }, key };
  }

  async forPremises(task: ReadyTask, start: Evidence): Promise<JobSpec> {
    const { context, experiment } = this.runner;
    const jobSpec = {
      ...(await this.baseSpec('premises', task, start)),
      history: this.expectedTests(task),
    };
    const { solution } = task.grading;
    // A command needs the worker's tools, but a commit needs this machine's repository.
    if (!solution || solution.program) return jobSpec;
    const data = await storeSolution(
      context,
      task,
      solution,
      start,
      experiment.settings.evidence.maxBytes,
    );
    if (!data) return jobSpec;
    await this.fileBundle.requireNoSecret(data.blob, task.id);
    return {
      ...jobSpec,
      layers: [...jobSpec.layers, data.blob],
      history: [...jobSpec.history, { type: 'workspace.stored', run: null, data }],
    };
  }

  /** The event that tells a worker which tests the ledger expects of the task's runs. */
  private expectedTests(task: ReadyTask): NewEvent<EventType>[] {
    const { expectedTests } = this.runner.context.ledger.state;
    const tests = expectedTestsKeys(task).flatMap((key) => expectedTests.get(key) ?? []);
    return tests.map((each) => ({
      type: 'premises.checked',
      run: null,
      data: { key: each.key, tests: [each] },
    }));
  }
}
