/** Turns a task's solution into the layer of changes that an agent with that solution would leave. */
import { join } from 'node:path';
import { hasBlob, putBlob } from '../../../ledgers/blobs.js';
import { writePrivateFile } from '../../agents/driver.js';
import { digestOf } from '../../config/local-files.js';
import { repositoryOf, type LoadedSolution } from '../../graders/solution.js';
import type { Task } from '../../config/tasks.js';
import { childEnvironment, describeExit } from '../../system/processes/capture.js';
import { checkOut, isRemote, ISOLATED_GIT_ENV, resolveCommit } from '../../workspace/git.js';
import { applyLayers, type Item, type Tree } from '../../workspace/item.js';
import type { Evidence } from '../../workspace/layers.js';
import { pack } from '../../workspace/pack.js';
import { sameContent, scanChanges, writeTree } from '../../workspace/working-copy.js';
import { runSetup, SetupFailed } from '../attempt/starting-point.js';
import type { JobContext } from '../context/context.js';

export class SolutionFailed extends Error {}

const APPLY_SECONDS = 600;
/** For a patch whose line endings or spaces were changed, and one without `a/` and `b/`. */
const LENIENT_FLAGS = ['--ignore-whitespace', '-p0'];

function applyPatch(context: JobContext, start: Evidence, patch: Buffer): Promise<string> {
  return context.supervisor.withJobDirectory(({ folder, workspace }) =>
    context.layers.open(start, async ({ before }) => {
      const copy = await writeTree(before, workspace);
      const stdin = writePrivateFile(join(folder, 'patch'), patch);
      const apply = (...flags: string[]) =>
        context.capture({
          argv: ['git', 'apply', '--whitespace=nowarn', ...flags],
          cwd: workspace,
          env: childEnvironment(ISOLATED_GIT_ENV),
          stdin,
          timeoutSeconds: APPLY_SECONDS,
        });
      const exact = await apply();
      let isApplied = exact.exitCode === 0;
      for (const flag of LENIENT_FLAGS) isApplied ||= (await apply(flag)).exitCode === 0;
      if (!isApplied) {
        throw new SolutionFailed(`its patch does not apply; git apply gave ${describeExit(exact)}`);
      }
      return putBlob(context.ledger.path, pack(await scanChanges(copy), workspace));
    }),
  );
}

function withCommit<Result>(
  context: JobContext,
  repo: string,
  sha: string,
  read: (tree: Tree) => Promise<Result>,
): Promise<Result> {
  return context.supervisor.withJobDirectory(async ({ workspace }) => {
    const empty = await writeTree(new Map(), workspace);
    const problem = await checkOut({ repo, sha, depth: 1 }, workspace, context.capture);
    if (problem !== null) throw new SolutionFailed(problem);
    return read(applyLayers([await scanChanges(empty, ['/.git'])]));
  });
}

function isSameItem(a: Item | undefined, b: Item): boolean {
  if (a?.kind === 'file' && b.kind === 'file') return a.mode === b.mode && sameContent(a, b);
  if (a?.kind === 'link' && b.kind === 'link') return a.target === b.target;
  return a?.kind === b.kind;
}

/**
 * The difference between the workspace's commit and the solution's. Files that neither commit has,
 * such as those that setup made, stay as they are.
 */
async function diffCommits(context: JobContext, task: Task, sha: string): Promise<string> {
  const repo = repositoryOf(context.local, task) ?? '';
  const name = task.workspace?.commit ?? 'HEAD';
  const base = isRemote(repo) ? name : await resolveCommit(repo, name);
  if (base === null) throw new SolutionFailed('its workspace is not a git repository');
  return withCommit(context, repo, base, (before) =>
    withCommit(context, repo, sha, (after) => {
      const deleted = [...before.values()]
        .filter(({ path, kind }) => kind !== 'folder' && !after.has(path))
        .map(({ path }): Item => ({ kind: 'gone', path }));
      const changed = [...after.values()].filter(
        (item) => !isSameItem(before.get(item.path), item),
      );
      return putBlob(context.ledger.path, pack([...deleted, ...changed]));
    }),
  );
}

/** Runs the solution's command as a second setup, which is told the task's id. */
async function runCommand(
  context: JobContext,
  task: Task,
  start: Evidence,
  program: NonNullable<LoadedSolution['program']>,
  maxBytes: number,
): Promise<string> {
  const { run = [], wrap = [] } = task.solution ?? {};
  const setup = { run, wrap };
  const env = childEnvironment({
    REPLAY_SWEEP_DIR: context.local.file.folder,
    REPLAY_TASK: task.id,
  });
  const recipes = { workspace: null, setup: { ...program, key: program.digest } };
  try {
    return (await runSetup(context, maxBytes, { ...task, setup, recipes }, start, env)).blob;
  } catch (error) {
    if (!(error instanceof SetupFailed)) throw error;
    throw new SolutionFailed(error.message.replace(/\bsetup\b/, 'command'));
  }
}

/**
 * Stores the layer, unless the ledger has it already. Returns the data of its `workspace.stored`
 * event, or null for a solution that is only an answer.
 */
export async function storeSolution(
  context: JobContext,
  task: Task,
  { digest, patch, sha, program }: LoadedSolution,
  start: Evidence,
  maxBytes: number,
): Promise<{ key: string; blob: string } | null> {
  const { ledger } = context;
  const key = digestOf([task.id, digest, start]);
  const stored = ledger.state.layers.get(key);
  if (stored !== undefined && (await hasBlob(ledger.path, stored))) return { key, blob: stored };
  const blob = await (patch
    ? applyPatch(context, start, patch)
    : sha
      ? diffCommits(context, task, sha)
      : program && runCommand(context, task, start, program, maxBytes));
  if (blob === undefined) return null;
  await ledger.append({ type: 'workspace.stored', run: null, data: { key, blob } });
  return { key, blob };
}
