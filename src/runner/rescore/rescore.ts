/** Adds a scoring to a ledger. Nothing here can launch an agent. */
import { checkBlob } from '../../../ledgers/blobs.js';
import { messageOf, ReplayError } from '../../../ledgers/errors.js';
import { unique } from '../../../projections/base/collections.js';
import { formatInteger, plural } from '../../../projections/base/format.js';
import { exclusionOf } from '../../../projections/sweep/amendments.js';
import { describeRedactedRuns, isRedacted } from '../../../projections/sweep/copies.js';
import { runUnderScoring } from '../../../projections/sweep/scoring-view.js';
import { isGradable, verdictOf, type Run } from '../../../projections/sweep/sweep.js';
import type { Settings } from '../../config/settings.js';
import type { Task } from '../../config/tasks.js';
import type { Grading } from '../../graders/grading.js';
import { currentProcessIdentity } from '../../system/processes/marks.js';
import { startingPlace } from '../../system/processes/resume-commands.js';
import type { Evidence } from '../../workspace/layers.js';
import { StartingPoints } from '../attempt/starting-point.js';
import type { RunnerContext } from '../context/context.js';
import { warnOfAssumedFiles } from '../context/outputs.js';
import { TaskGroup } from '../context/task-group.js';
import { grade } from '../grading/grade.js';
import { RecipeBuilder } from '../planning/recipes.js';
import { withTaints } from './check-taints.js';
import { findExpectedTests } from './find-expected-tests.js';
import { remeasure } from './remeasure.js';

export interface RescoreSpec {
  /** The command that finishes this rescore, which is recorded. */
  resume?: string;
  scoring: string;
  from: string;
  key: string;
  settings: Settings;
  /** Runs of any other task keep the verdict that they have. */
  tasks: Map<string, Task & { grading: Grading }>;
  /** The output format of each arm, or null if the runs are not to be remeasured. */
  streams: Map<string, string> | null;
  concurrency: number;
  force?: boolean;
}

interface ScoreCallbacks {
  onReuse: () => void;
  onKept: () => void;
  fixtureOf: (task: Task) => Promise<Evidence>;
}

const PROGRESS_MS = 2000;

async function findDamagedBlobs(ledgerPath: string, runs: readonly Run[]): Promise<string[]> {
  const problems: string[] = [];
  for (const blob of unique(runs.flatMap(({ end }) => Object.values(end?.evidence ?? {})))) {
    await checkBlob(ledgerPath, blob).catch((error: unknown) => problems.push(messageOf(error)));
  }
  return problems;
}

/**
 * Returns a function that stores a task's starting workspace. Only an imported answer, which came
 * without its workspace, needs this.
 */
function fixtureLoader(context: RunnerContext, { evidence: { maxBytes }, guards }: Settings) {
  const recipeBuilder = new RecipeBuilder(context.local, maxBytes, guards.leaks === 'blank');
  const startingPoints = new StartingPoints(context, maxBytes, guards.leaks === 'blank');
  return async (task: Task) =>
    startingPoints.prepare({ ...task, recipes: await recipeBuilder.loadRecipes(task) });
}

/** Without `--remeasure`, the new scoring keeps the measures of the scoring before it. */
async function recordMeasures(
  context: RunnerContext,
  run: Run,
  { scoring, from, streams, settings }: RescoreSpec,
): Promise<void> {
  if (run.remeasured?.has(scoring)) return;
  const { ledger } = context;
  const measured =
    streams && !isRedacted(run, 'output')
      ? await remeasure(ledger, run, streams.get(run.start.arm), settings.prices)
      : run.remeasured?.get(from);
  const data = isRedacted(run, 'output')
    ? measured
    : await withTaints(context, run, from, measured);
  if (data) {
    await ledger.append({ type: 'run.remeasured', run: run.id, data: { ...data, scoring } });
  }
}

async function scoreRun(
  context: RunnerContext,
  run: Run,
  { scoring, from, tasks, settings, force }: RescoreSpec,
  { onReuse, onKept, fixtureOf }: ScoreCallbacks,
): Promise<void> {
  const needsVerdict = () =>
    isGradable(runUnderScoring(run, scoring)) && !run.verdicts.has(scoring);
  const task = tasks.get(run.start.task);
  const earlier = verdictOf(runUnderScoring(run, from), from);
  const copyEarlierVerdict =
    earlier &&
    (() =>
      context.ledger.append({
        type: 'verdict',
        run: run.id,
        data: { from, ...earlier, scoring, rounds: undefined },
      }));
  if (!task && needsVerdict()) await copyEarlierVerdict?.();
  const isCurrent = !force && earlier?.graders === task?.grading.digest;
  if (exclusionOf(context.ledger.state.sweep, run.start)) {
    // An excluded run is not graded. A verdict of other graders is not copied either, because after
    // an undo it would count as this scoring's.
    if (isCurrent && needsVerdict()) await copyEarlierVerdict?.();
    return;
  }
  // The same graders gave that verdict while the evidence was whole.
  if (isRedacted(run) && isCurrent && needsVerdict()) await copyEarlierVerdict?.();
  const onMissingEvidence = copyEarlierVerdict
    ? () => copyEarlierVerdict().then(onKept)
    : undefined;
  for (let tries = 0; task && needsVerdict() && tries <= settings.grading.retries; tries++) {
    await grade(context, run, task, {
      scoring,
      force,
      onReuse,
      onMissingEvidence,
      exclude: settings.evidence.exclude,
      fixture: () => fixtureOf(task),
    });
    if (run.ungradableIn?.has(scoring)) return;
  }
}

/**
 * Returns the number of findings reused, and a message for each missing or damaged blob. A run that
 * needs such a blob gets no verdict.
 */
export async function addScoring(
  context: RunnerContext,
  rescore: RescoreSpec,
): Promise<{ blobProblems: string[]; reused: number }> {
  const { ledger, supervisor, log } = context;
  const { scoring, from, key, resume } = rescore;
  await findExpectedTests(context, rescore.tasks, rescore.settings, rescore.concurrency);
  const worker = {
    mark: supervisor.mark,
    scratch: supervisor.scratch,
    process: currentProcessIdentity(),
  };
  const startedIn = resume === undefined ? undefined : startingPlace(ledger.path);
  const digests = context.local.history.toStored('new');
  await ledger.append({
    type: 'scoring.started',
    run: null,
    data: { scoring, from, key, worker, resume, startedIn, digests },
  });
  if (!rescore.force) warnOfAssumedFiles(context);

  const runs = [...ledger.state.sweep.runs.values()].filter(({ end }) => end);
  const blobProblems = await findDamagedBlobs(ledger.path, runs);
  let [done, kept, lastProgressMs] = [0, 0, performance.now()];
  const reused: Run[] = [];
  const fixtureOf = fixtureLoader(context, rescore.settings);
  await new TaskGroup(supervisor).forEach(runs, rescore.concurrency, async (run) => {
    await recordMeasures(context, run, rescore).catch((error: unknown) => {
      if (!(error instanceof ReplayError) || error.code !== 'damage') throw error;
      blobProblems.push(error.message);
    });
    if (run.cell) {
      await scoreRun(context, run, rescore, {
        onReuse: () => reused.push(run),
        onKept: () => kept++,
        fixtureOf,
      });
    }
    done++;
    if (performance.now() - lastProgressMs < PROGRESS_MS) return;
    lastProgressMs = performance.now();
    log.notice(`${scoring}: ${formatInteger(done)} of ${plural(runs.length, 'run')}`);
  });
  supervisor.throwIfHalted();
  await ledger.append({ type: 'scoring.finished', run: null, data: { scoring } });
  const redacted = describeRedactedRuns(runs);
  if (redacted) log.warn(redacted);
  if (kept > 0) {
    log.warn(
      `${plural(kept, 'imported run')} came without the answer or workspace that the graders need, and kept the earlier verdict`,
    );
  }
  if (reused.length > 0) {
    log.notice(
      `On ${plural(new Set(reused).size, 'run')}, a program that seems unchanged was not run again. ` +
        'If you edited something that it reads, list that under inputs, or use --force.',
    );
  }
  return { blobProblems: unique(blobProblems), reused: reused.length };
}
