/** Turns commits into what the runner needs: a task for a seat, and an arm for a candidate. */
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { badInput, ReplayError } from '../../ledgers/errors.js';
import { getOrSet } from '../../projections/base/collections.js';
import { BASELINE } from '../../projections/sweep/loop-state.js';
import { digestOf } from '../config/local-files.js';
import type { LoopFile } from '../config/loop-file.js';
import { routesOf } from '../config/routes.js';
import type { Setup } from '../config/schema.js';
import type { Task } from '../config/tasks.js';
import { runTaskCommand } from '../runner/attempt/starting-point.js';
import type { RunnerContext } from '../runner/context/context.js';
import { prepareArm, type ReadyArm, type ReadyTask } from '../runner/planning/experiment.js';
import { RecipeBuilder, type WorkspaceRecipe } from '../runner/planning/recipes.js';
import { findMissingProgram } from '../runner/planning/startup-checks.js';
import { describeExit } from '../system/processes/capture.js';
import type { JobDirectory } from '../system/processes/supervisor.js';
import { checkOut } from '../workspace/git.js';
import { METADATA_FOLDER } from './commit.js';
import type { Repository } from './repository.js';

const SHOT_SECONDS = 1800;

/** A commit cannot be run. `stage` names the check that failed. */
export class UnusableCommit extends ReplayError {
  constructor(
    readonly stage: string,
    message: string,
    hint?: string,
  ) {
    super('bad-input', message, hint);
  }
}

export function commitRecipe(repo: string, sha: string): WorkspaceRecipe {
  const key = digestOf(['candidate', sha]);
  return { key, identity: key, commit: { repo, sha, depth: 1 } };
}

function withDefaultWrap({ sweep }: LoopFile, command: Setup | null | undefined): Task['setup'] {
  return command ? { ...command, wrap: command.wrap ?? sweep.config.wrap ?? [] } : null;
}

/** A task whose workspace is the repository at a commit. */
async function taskAt(
  context: RunnerContext,
  file: LoopFile,
  workspace: WorkspaceRecipe,
): Promise<ReadyTask> {
  const task: Task = {
    ...{
      id: '',
      prompt: '',
      tags: [],
      graders: [],
      workspace: null,
      vars: new Map(),
      premises: false,
    },
    setup: withDefaultWrap(file, file.evolve.setup),
    timeoutSeconds: SHOT_SECONDS,
    at: (field) => ['evolve', field],
  };
  const { setup } = await new RecipeBuilder(context.local, Infinity, false).loadRecipes(task);
  return {
    ...task,
    recipes: {
      workspace,
      setup: setup && { ...setup, key: digestOf([workspace.key, setup.digest]) },
    },
    identity: {},
    grading: { graders: [], digest: undefined },
  };
}

export class Checkouts {
  private readonly arms = new Map<string, Promise<ReadyArm>>();
  private checkoutCount = 0;

  constructor(
    private readonly context: RunnerContext,
    private readonly file: LoopFile,
    readonly repository: Repository,
  ) {}

  taskAt(commit: string): Promise<ReadyTask> {
    return taskAt(this.context, this.file, commitRecipe(this.repository.folder, commit));
  }

  /** A digest of the commit's files, excluding the metadata folder. */
  async contentDigest(commit: string): Promise<string> {
    const entries = await this.repository.listRootEntries(commit);
    return digestOf(entries.filter((entry) => !entry.endsWith(`\t${METADATA_FOLDER}`)));
  }

  private async run(
    stage: 'setup' | 'verify',
    task: ReadyTask,
    directory: JobDirectory,
  ): Promise<void> {
    const command = withDefaultWrap(this.file, this.file.evolve[stage]);
    const result = command && (await runTaskCommand(this.context, task, command, directory));
    if (result && result.exitCode !== 0) {
      throw new UnusableCommit(stage, `it failed with ${describeExit(result)}`);
    }
  }

  /** Checks the commit out, sets it up, and makes the arm that runs it from there. */
  private async build(commit: string, directory: JobDirectory): Promise<ReadyArm> {
    const { context, file, repository } = this;
    const source = { repo: repository.folder, sha: commit, depth: 1 };
    const problem = await checkOut(source, directory.workspace, context.capture);
    if (problem !== null) throw new UnusableCommit('checkout', problem);
    const task = await this.taskAt(commit);
    await this.run('setup', task, directory);
    try {
      const local = context.local.withSweepFile(file.sweep, directory.workspace);
      const route = routesOf(file.sweep).get(BASELINE) ?? BASELINE;
      const arm = await prepareArm(local, BASELINE, route, [...file.tasks, ...file.holdout]);
      const missing = findMissingProgram({ local, tasks: new Map() }, [arm]);
      if (missing) throw missing;
      const candidate = `1:${digestOf([await this.contentDigest(commit), task.recipes.setup?.digest])}`;
      return { ...arm, identity: { ...arm.identity, candidate } };
    } catch (error) {
      throw error instanceof ReplayError
        ? new UnusableCommit('arm', error.message, error.hint)
        : error;
    }
  }

  /**
   * Returns the identity of the commit's arm, or throws UnusableCommit. Uses a temporary checkout,
   * so nothing that verification writes reaches a run.
   */
  verify(commit: string): Promise<ReadyArm['identity']> {
    return this.context.supervisor.withJobDirectory(async (directory) => {
      const { identity } = await this.build(commit, directory);
      await this.run('verify', await this.taskAt(commit), directory);
      return identity;
    });
  }

  /** All runs of a commit share one folder, for as long as this runner lasts. */
  async armAt(commit: string, name: string): Promise<ReadyArm> {
    const arm = await getOrSet(this.arms, commit, () => {
      const folder = join(this.context.supervisor.scratch, `candidate-${this.checkoutCount++}`);
      const workspace = join(folder, 'workspace');
      mkdirSync(workspace, { recursive: true });
      return this.build(commit, { folder, workspace });
    });
    return { ...arm, name };
  }
}

/**
 * An error handler for a commit that is known to work. Its failure is reported as a problem with
 * the environment, and no candidate is blamed.
 */
export function asInfrastructureError(what: string): (error: unknown) => never {
  return (error) => {
    if (!(error instanceof UnusableCommit)) throw error;
    if (error.stage === 'arm') throw error;
    throw badInput(
      `evolve.${error.stage === 'checkout' ? 'repo' : error.stage} does not work on ${what}: ${error.message}`,
      'Mend that, and repeat the command. No candidate is blamed for it.',
    );
  };
}
