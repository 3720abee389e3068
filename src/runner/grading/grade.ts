/**
 * Grades one finished run from its stored evidence alone, so that grading now and rescoring later
 * cannot disagree.
 */
import { ReplayError } from '../../../ledgers/errors.js';
import type { GraderOutput } from '../../../ledgers/events/run-fields.js';
import { nextRoundDecision } from '../../../projections/sweep/correction-rounds.js';
import { cellName, type Run } from '../../../projections/sweep/sweep.js';
import { digestOf } from '../../config/local-files.js';
import type { Task } from '../../config/tasks.js';
import { expectedOf } from '../../graders/expected-tests.js';
import {
  MissingEvidenceError,
  NoVerdictError,
  UngradableError,
  type Finding,
  type GradingSubject,
} from '../../graders/grader.js';
import {
  verdictFrom,
  withPassAt,
  type GraderFinding,
  type Grading,
  type PreparedGrader,
} from '../../graders/grading.js';
import { graderKindOf } from '../../graders/index.js';
import type { JobRunner } from '../attempt/run-spec.js';
import type { JobContext } from '../context/context.js';
import { outputRecorder } from '../context/outputs.js';
import { getRequired } from '../planning/experiment.js';
import { storingOutput } from './grader-output.js';
import { loadSubject, type SubjectOptions } from './subject.js';

export interface GradeOptions extends SubjectOptions {
  /** How many correction rounds the run's arm may have. */
  depth?: number;
  /** Reuse only the findings that were recorded in this scoring. */
  force?: boolean;
  /** Called each time a program's finding from an earlier scoring is reused. */
  onReuse?: () => void;
  /**
   * Called in place of recording a grading failure, if the run came without the evidence that a
   * grader needs.
   */
  onMissingEvidence?: () => Promise<void>;
}

/**
 * Runs one grader. Throws NoVerdict if the grader's files do not match its digest, before or after
 * it runs.
 */
export async function runGrader(
  context: JobContext,
  { config, program }: PreparedGrader,
  subject: GradingSubject,
): Promise<Finding> {
  const kind = graderKindOf(config);
  const requireUnchanged = async () => {
    if (await program?.changedFile()) {
      throw new NoVerdictError('its files have changed since this command started');
    }
  };
  try {
    context.supervisor.throwIfHalted();
    await requireUnchanged();
    const run = async () => kind.grade(config, subject);
    const finding = await (program?.whileRunning(run, outputRecorder(context)) ?? run());
    await requireUnchanged();
    return finding;
  } catch (error) {
    if (error instanceof MissingEvidenceError) throw error;
    const isGraderFailure =
      error instanceof NoVerdictError ||
      (error instanceof ReplayError && ['damage', 'bad-input'].includes(error.code));
    const Failure = error instanceof UngradableError ? UngradableError : NoVerdictError;
    throw isGraderFailure
      ? new Failure(`grader ${config.name ?? config.kind}: ${error.message}`)
      : error;
  }
}

/** The key under which the ledger holds the tests that a `tests` grader expects to pass. */
export function expectedTestsKey({ id }: Task, graderDigest: string): string {
  return digestOf([id, graderDigest]);
}

/** The keys of all the expected tests that grading a run of this task needs. */
export function expectedTestsKeys(task: Task & { grading: Grading }): string[] {
  return task.grading.graders
    .filter(({ config }) => task.solution && config.kind === 'tests')
    .map(({ digest }) => expectedTestsKey(task, digest));
}

function expectedTestsOf(
  { ledger }: JobContext,
  task: Task,
  { config, digest }: PreparedGrader,
): string[] | undefined {
  if (config.kind !== 'tests' || !task.solution) return undefined;
  const tests = ledger.state.expectedTests.get(expectedTestsKey(task, digest));
  if (tests) return expectedOf(tests);
  throw new NoVerdictError("the task's solution has not been checked, so its tests are not known");
}

export async function grade(
  context: JobContext,
  run: Run,
  task: Task & { grading: Grading },
  options: GradeOptions,
): Promise<void> {
  const { ledger } = context;
  const { scoring, depth, force } = options;
  const subject = await loadSubject(context, run, task, options);
  const results: GraderFinding[] = [];
  const outputs: GraderOutput[] = [];
  const outputsFrom = (first: number) =>
    outputs.length > first ? { graderOutputs: outputs.slice(first) } : {};

  async function runAndKeepOutput(grader: PreparedGrader): Promise<Finding> {
    const name = grader.config.name ?? grader.config.kind;
    const finding = await runGrader(context, grader, {
      ...subject,
      expectedTests: expectedTestsOf(context, task, grader),
      untouched: {
        ...subject,
        answer: () => '',
        files: (read) =>
          subject.files((trees) => read({ ...trees, changes: [], after: trees.before })),
      },
      capture: storingOutput(subject.capture, ledger.path, (output) =>
        outputs.push({ grader: name, ...output }),
      ),
    });
    if (finding.warning) {
      context.log.warn(ledger.redact(`${cellName(run.start)}: grader ${name}: ${finding.warning}`));
    }
    return finding;
  }

  try {
    for (const grader of task.grading.graders) {
      const { config, digest } = grader;
      const key = digestOf([digest, subject.key]);
      const stored = ledger.state.findings.get(key);
      const isReused = stored && (!force || stored.scoring === scoring);
      const firstOutput = outputs.length;
      const {
        pass,
        score,
        scoreOnly,
        checks = [],
      } = isReused ? stored : await runAndKeepOutput(grader);
      if (isReused) outputs.push(...(stored.graderOutputs ?? []));
      if (isReused && stored.scoring !== scoring) options.onReuse?.();
      // Record the finding immediately, so that a judge is not paid again if a later grader fails
      // or the runner is killed.
      if (!isReused && graderKindOf(config).content) {
        await ledger.append({
          type: 'grader.finished',
          run: run.id,
          data: { key, scoring, pass, score, scoreOnly, checks, ...outputsFrom(firstOutput) },
        });
      }
      const finding = { pass, score: score ?? Number(pass), scoreOnly, checks };
      results.push({ config, ...withPassAt(config, finding) });
    }
  } catch (error) {
    if (!(error instanceof NoVerdictError)) throw error;
    if (error instanceof MissingEvidenceError && options.onMissingEvidence) {
      return options.onMissingEvidence();
    }
    return ledger.append({
      type: 'grading.failed',
      run: run.id,
      data: {
        scoring,
        reason: error.message,
        ...(error instanceof UngradableError && { permanent: true }),
        ...outputsFrom(0),
      },
    });
  }
  const verdict = { scoring, graders: task.grading.digest, ...verdictFrom(results) };
  const rounds = depth ? nextRoundDecision(run, verdict, depth) : undefined;
  await ledger.append({
    type: 'verdict',
    run: run.id,
    data: { ...verdict, ...outputsFrom(0), rounds },
  });
}

/** Grades a run into the sweep's current scoring, as a runner does. */
export function gradeInCurrentScoring(
  { context, experiment, startingPoints }: JobRunner,
  run: Run,
): Promise<void> {
  const task = getRequired(experiment.tasks, run.start.task);
  return grade(context, run, task, {
    scoring: context.ledger.state.sweep.scoring,
    exclude: experiment.settings.evidence.exclude,
    depth: experiment.arms.get(run.start.arm)?.declared.rounds?.depth,
    fixture: () => startingPoints.prepare(task),
  });
}
