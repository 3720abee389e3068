/** Builds and stores the layers that a run starts from. Each layer is built once. */
import { hasBlob, putBlob } from '../../../ledgers/blobs.js';
import { systemCode } from '../../../ledgers/errors.js';
import { getOrSet } from '../../../projections/base/collections.js';
import { round } from '../../../projections/statistics/summary.js';
import { confineCommand, type TaskCommand } from '../../agents/confine.js';
import { digestOf } from '../../config/local-files.js';
import type { FilesRecipe } from '../../config/overlay.js';
import { sandboxOf } from '../../config/sandbox.js';
import type { Task } from '../../config/tasks.js';
import {
  childEnvironment,
  describeExit,
  shellOrArgv,
  type CaptureResult,
} from '../../system/processes/capture.js';
import type { Environment } from '../../system/processes/child.js';
import type { JobDirectory } from '../../system/processes/supervisor.js';
import { checkOut, type Commit } from '../../workspace/git.js';
import type { Item } from '../../workspace/item.js';
import type { Evidence } from '../../workspace/layers.js';
import { pack } from '../../workspace/pack.js';
import { describeOversize } from '../../workspace/size-limit.js';
import { digestOfItems } from '../../workspace/source-items.js';
import { relocatableRoot, scanChanges, writeTree } from '../../workspace/working-copy.js';
import type { JobContext } from '../context/context.js';
import { blankLeaks } from '../guards/leaks.js';
import { outputRecorder } from '../context/outputs.js';
import type { ReadyArm } from '../planning/experiment.js';
import type { Recipes } from '../planning/recipes.js';
import { needsFitting, warnOfLaterCommits, withArmFilesFitted } from './start-history.js';

/** The task's starting workspace could not be built, so no agent can be given the task. */
export class SetupFailed extends Error {}

const SETUP_SECONDS = 3600;

export type TaskWithRecipes = Task & { recipes: Recipes };
type CleanItems = (items: Item[]) => Item[] | Promise<Item[]>;

export interface StoredLayer {
  blob: string;
  seconds?: number;
  output?: string;
}

/**
 * Runs a setup command, or one like it. By default its environment does not name the task, because
 * tasks with the same workspace and setup share the result.
 */
export function runTaskCommand(
  context: JobContext,
  task: Task & { recipes?: Recipes },
  command: Task['setup'],
  directory: JobDirectory,
  env = childEnvironment({ REPLAY_SWEEP_DIR: context.local.file.folder }),
  role: TaskCommand['role'] = 'setup',
): Promise<CaptureResult> {
  const { capture, local } = context;
  const { run = [], wrap, inputs, timeout = SETUP_SECONDS } = command ?? {};
  const argv = shellOrArgv(typeof run === 'string' ? run : local.resolveArgs(run));
  const start = () =>
    capture({
      ...confineCommand({ local, directory, task }, { role, argv, wrap, inputs, env }),
      argv,
      timeoutSeconds: timeout,
    });
  return task.recipes?.setup?.whileRunning(start, outputRecorder(context)) ?? start();
}

function storeLayer(
  context: JobContext,
  maxBytes: number,
  description: string,
  items: Item[],
  workspace?: string,
): Promise<string> {
  const excess = describeOversize(items, maxBytes);
  if (excess !== null) {
    throw new SetupFailed(`${description} holds ${excess}; make it smaller`);
  }
  return putBlob(context.ledger.path, pack(items, workspace));
}

export function runSetup(
  context: JobContext,
  maxBytes: number,
  task: TaskWithRecipes,
  start: Evidence,
  env?: Environment,
): Promise<StoredLayer> {
  // No other job starts from the workspace as it is before the setup, so there is no base to share.
  const request = { base: undefined, sandbox: sandboxOf(context.local.file), isWrapped: false };
  return context.layers.open(start, ({ before }) =>
    context.workspaces.withWorkspace({ ...request, tree: before }, async (directory, copy) => {
      const result = await runTaskCommand(context, task, task.setup, directory, env);
      if (result.exitCode !== 0) {
        throw new SetupFailed(`setup failed, ${describeExit(result)}`);
      }
      const { setup } = task.recipes;
      if (await setup?.changedFile().catch(() => true)) {
        throw new SetupFailed('a file of its setup has changed since this runner started');
      }
      // The files of a setup's own workspace must not replace or delete those of a task's.
      const isOwnFile = ({ path, kind }: Item) =>
        task.setup?.workspace !== undefined && kind !== 'folder' && before.has(path);
      const items = (await scanChanges(copy)).filter((item) => !isOwnFile(item));
      const blob = await storeLayer(
        context,
        maxBytes,
        'what setup made',
        (await context.scrub?.(items)) ?? items,
        relocatableRoot(copy),
      );
      return { blob, seconds: round(result.seconds), output: result.output };
    }),
  );
}

export class StartingPoints {
  /**
   * Each layer's blob, by key. Failures are cached too, so that a failed build is not repeated for
   * every cell.
   */
  private readonly blobs = new Map<string, Promise<string>>();
  private readonly checked = new Map<string, Promise<void>>();
  private readonly needsFitting = new Map<string, Promise<boolean>>();

  constructor(
    private readonly context: JobContext,
    private readonly maxBytes: number,
    private readonly blanksLeaks: boolean,
    private readonly setUp = (task: TaskWithRecipes, start: Evidence) =>
      runSetup(context, maxBytes, task, start),
  ) {}

  async storeWorkspace({
    recipes: { workspace },
  }: {
    recipes: Pick<Recipes, 'workspace'>;
  }): Promise<string | undefined> {
    const clean = async (items: Item[]) =>
      this.blanksLeaks ? (await blankLeaks(items)).items : items;
    if (!workspace) return undefined;
    return this.storeOnce(workspace.key, () =>
      'commit' in workspace
        ? this.storeCommit(workspace.commit, clean)
        : this.storeFiles(workspace, clean),
    );
  }

  /**
   * Returns the blobs that a run of this task and arm starts from, and builds any that are not
   * stored yet.
   */
  async prepare(task: TaskWithRecipes, arm?: ReadyArm): Promise<Evidence> {
    const { setup } = task.recipes;
    const workspace = await this.storeWorkspace(task);
    const start: Evidence = workspace === undefined ? {} : { workspace };
    if (setup) {
      start.setup = await this.storeOnce(setup.key, async () => {
        const own = await this.storeWorkspace({ recipes: { workspace: setup.workspace ?? null } });
        return this.setUp(task, own === undefined ? { ...start } : { workspace: own });
      });
      await getOrSet(this.checked, setup.key, () =>
        warnOfLaterCommits(this.context, task.id, start),
      );
    }
    return arm?.overlay
      ? { ...start, files: await this.storeOverlay(arm.name, arm.overlay, start) }
      : start;
  }

  /** The layer depends on the start if that has a repository, or a link on the files' way. */
  private async storeOverlay(arm: string, overlay: FilesRecipe, start: Evidence): Promise<string> {
    const { context, maxBytes } = this;
    const files = await this.storeOnce(overlay.key, () => this.storeFiles(overlay));
    const key = digestOf([overlay.key, start]);
    if (
      !(await getOrSet(this.needsFitting, key, () => needsFitting(context, { ...start, files })))
    ) {
      return files;
    }
    return this.storeOnce(key, () =>
      withArmFilesFitted(context, arm, { ...start, files }, async (items) => ({
        blob: await storeLayer(context, maxBytes, overlay.name, items),
      })),
    );
  }

  private storeOnce(key: string, make: () => Promise<StoredLayer>): Promise<string> {
    const { ledger } = this.context;
    return getOrSet(this.blobs, key, async () => {
      const stored = ledger.state.layers.get(key);
      if (stored !== undefined && (await hasBlob(ledger.path, stored))) return stored;
      const layer = await make();
      // If a worker built the layer, the worker has already recorded it.
      if (ledger.state.layers.get(key) !== layer.blob) {
        await ledger.append({ type: 'workspace.stored', run: null, data: { key, ...layer } });
      }
      return layer.blob;
    });
  }

  private async storeFiles(
    { digest, name, items }: FilesRecipe,
    clean: CleanItems = (all) => all,
  ): Promise<StoredLayer> {
    const changedError = new SetupFailed(`${name} has changed since this runner started`);
    try {
      const blob = await storeLayer(this.context, this.maxBytes, name, await clean(await items()));
      // Check the digest after storing, so that an edit made while the files were being read is
      // caught too.
      if ((await digestOfItems(await items())) !== digest) throw changedError;
      return { blob };
    } catch (error) {
      throw systemCode(error) === 'ENOENT' ? changedError : error;
    }
  }

  private storeCommit(commit: Commit, clean: CleanItems): Promise<StoredLayer> {
    return this.context.supervisor.withJobDirectory(async ({ workspace }) => {
      const empty = await writeTree(new Map(), workspace);
      const problem = await checkOut(commit, workspace, this.context.capture);
      if (problem !== null) throw new SetupFailed(problem);
      return {
        blob: await storeLayer(
          this.context,
          this.maxBytes,
          `commit ${commit.sha}`,
          await clean(await scanChanges(empty)),
        ),
      };
    });
  }
}
