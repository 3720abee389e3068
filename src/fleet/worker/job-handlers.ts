/**
 * Does each kind of job with the local runner's code, after checking that this worker's copy of the
 * arm or task matches the coordinator's.
 */
import { badInput } from '../../../ledgers/errors.js';
import type { NewEvent } from '../../../ledgers/events/events.js';
import { formatList } from '../../../projections/base/format.js';
import { applyEvents, type Identity } from '../../../projections/schedule/scheduler-state.js';
import { digestPrograms } from '../../agents/program-digests.js';
import { loadGrading } from '../../graders/grading.js';
import { Attempt } from '../../runner/attempt/attempt.js';
import { runSpecForCell, type JobRunner } from '../../runner/attempt/run-spec.js';
import { runSetup, SetupFailed } from '../../runner/attempt/starting-point.js';
import type { JobContext } from '../../runner/context/context.js';
import { grade } from '../../runner/grading/grade.js';
import { gradeUntouched } from '../../runner/grading/untouched-workspace.js';
import {
  getRequired,
  prepareArm,
  type ReadyArm,
  type ReadyTask,
} from '../../runner/planning/experiment.js';
import { RecipeBuilder } from '../../runner/planning/recipes.js';
import { findMissingProgram, inspectArms } from '../../runner/planning/startup-checks.js';
import type { Item } from '../../workspace/item.js';
import type { JobKind, JobOutcome, JobSpec } from '../protocol.js';
import { firstPathContaining } from '../secrets.js';
import type { CachedSweep } from './sweep-cache.js';

export interface Assignment {
  jobSpec: JobSpec;
  sweep: CachedSweep;
  context: JobContext;
  /**
   * Must be called before anything is launched. Throws unless the job is granted to this worker.
   */
  claim: (started?: NewEvent<'run.started'>) => Promise<void>;
}

/**
 * The workspace arrives as stored layers, and only those files of the task that the job uses have
 * been sent.
 */
function taskWithoutRecipes({ jobSpec, sweep }: Assignment): ReadyTask {
  const task = getRequired(sweep.tasks, jobSpec.task);
  return {
    ...task,
    solution: task.solution && { ...task.solution, commit: jobSpec.solutionCommit },
    recipes: { workspace: null, setup: null },
    identity: {},
    grading: { graders: [], digest: undefined },
  };
}

function jobRunnerFor(
  { jobSpec, sweep, context }: Assignment,
  task: ReadyTask,
  arms: ReadyArm[] = [],
): JobRunner {
  const { settings, redact, facts } = sweep;
  return {
    context,
    facts,
    experiment: {
      ...{ local: context.local, settings, redact },
      tasks: new Map([[task.id, task]]),
      arms: new Map(arms.map((arm) => [arm.name, arm])),
    },
    startingPoints: { prepare: () => Promise.resolve({ ...jobSpec.start }) },
  };
}

/**
 * Throws if `found` differs from the identity that the coordinator expects, or if a program is
 * missing.
 */
function requireMatchingEnvironment(
  { jobSpec, context }: Assignment,
  what: string,
  found: Identity,
  tasks: ReadyTask[],
  arms: ReadyArm[] = [],
): void {
  const fields = Object.keys({ ...jobSpec.expected, ...found }).filter(
    (field) => jobSpec.expected[field] !== found[field],
  );
  if (fields.length > 0) {
    throw badInput(
      `${what} differs here in ${formatList(fields)}`,
      'A variable or a file with a full path is not the same on both machines.',
    );
  }
  const missing = findMissingProgram(
    { local: context.local, tasks: new Map(tasks.map((task) => [task.id, task])) },
    arms,
  );
  if (missing) throw missing;
}

async function handleRun(assignment: Assignment): Promise<JobOutcome> {
  const { jobSpec, context, sweep, claim } = assignment;
  const { state } = context.ledger;
  const { arm: name = '', seed = 0, route = '' } = jobSpec.cell ?? {};
  const task = taskWithoutRecipes(assignment);
  const ready = await prepareArm(context.local, name, route, [task]);
  // This run has its own copy of the arm's files, so there is no need to watch them for changes.
  const arm = { ...ready, changedFile: () => Promise.resolve(null) };
  requireMatchingEnvironment(assignment, `arm ${name}`, arm.identity, [], [arm]);
  const jobRunner = jobRunnerFor(assignment, task, [arm]);
  // A worker may run for weeks, and its agent be updated or mended meanwhile.
  const programs = await digestPrograms(arm, context.local.file.folder);
  if (!sweep.facts.has(name) || sweep.inspectedPrograms.get(name) !== programs) {
    const facts = await inspectArms(context, jobRunner.experiment, [arm]);
    sweep.facts.set(name, getRequired(facts, name));
    sweep.inspectedPrograms.set(name, programs);
  }

  const coordinates = { task: task.id, arm: name, seed };
  const cell = state.sweep.cells.get(coordinates) ?? {
    ...coordinates,
    run: null,
    runs: 0,
    failures: 0,
  };
  async function recordStart(started: NewEvent<'run.started'>): Promise<boolean> {
    await claim(started);
    applyEvents(state, [started]);
    return true;
  }
  await new Attempt(jobRunner, {
    ...runSpecForCell(jobRunner, cell, jobSpec.kind === 'preflight'),
    recordStart,
  }).execute();
  return {};
}

async function claimTaskWithGraders(assignment: Assignment): Promise<ReadyTask> {
  const baseTask = taskWithoutRecipes(assignment);
  const task = {
    ...baseTask,
    setup: null,
    grading: await loadGrading(assignment.context.local, baseTask),
  };
  requireMatchingEnvironment(
    assignment,
    `task ${task.id}`,
    { graders: task.grading.digest ?? '' },
    [task],
  );
  await assignment.claim();
  return task;
}

async function handleGrading(assignment: Assignment): Promise<JobOutcome> {
  const { jobSpec, context, sweep } = assignment;
  const run = getRequired(context.ledger.state.sweep.runs, jobSpec.graded?.run ?? '');
  await grade(context, run, await claimTaskWithGraders(assignment), {
    scoring: jobSpec.scoring,
    exclude: sweep.settings.evidence.exclude,
    depth: sweep.file.config.arms.get(run.start.arm)?.rounds?.depth,
    fixture: () => Promise.resolve(jobSpec.start),
  });
  return {};
}

async function handlePremises(assignment: Assignment): Promise<JobOutcome> {
  const task = await claimTaskWithGraders(assignment);
  return gradeUntouched(jobRunnerFor(assignment, task), task);
}

function isLinkOrText(item: Item): boolean {
  if (item.kind !== 'file') return item.kind === 'link';
  const [firstChunk] = item.read();
  return firstChunk?.includes(0) === false;
}

async function handleSetup(assignment: Assignment): Promise<JobOutcome> {
  const { jobSpec, context, sweep, claim } = assignment;
  const baseTask = { ...taskWithoutRecipes(assignment), workspace: null, graders: [] };
  const task = {
    ...baseTask,
    recipes: await new RecipeBuilder(context.local, Infinity, false).loadRecipes(baseTask),
  };
  requireMatchingEnvironment(
    assignment,
    `task ${task.id}`,
    { setup: task.recipes.setup?.digest ?? '' },
    [task],
  );
  function scrub(items: readonly Item[]): Promise<Item[]> {
    const path = firstPathContaining(items.filter(isLinkOrText), context.local.file.folder);
    if (path === undefined) return context.scrub?.(items) ?? Promise.resolve([...items]);
    throw new SetupFailed(
      `setup made ${path}, which points into $REPLAY_SWEEP_DIR, and on a worker that is gone after the setup; have it copy the files`,
    );
  }
  await claim();
  try {
    const layer = await runSetup(
      { ...context, scrub },
      sweep.settings.evidence.maxBytes,
      task,
      jobSpec.start,
    );
    await context.ledger.append({
      type: 'workspace.stored',
      run: null,
      data: { key: jobSpec.key ?? '', ...layer },
    });
    return {};
  } catch (error) {
    if (!(error instanceof SetupFailed)) throw error;
    return { setup: error.message };
  }
}

export const JOB_HANDLERS: Record<JobKind, (assignment: Assignment) => Promise<JobOutcome>> = {
  run: handleRun,
  preflight: handleRun,
  grade: handleGrading,
  premises: handlePremises,
  setup: handleSetup,
};
