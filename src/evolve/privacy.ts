/**
 * Guards against a proposer seeing private tasks by other ways than its prompt and evidence pack.
 */
import { readFileSync } from 'node:fs';
import { relative, resolve } from 'node:path';
import { ReplayError } from '../../ledgers/errors.js';
import { isWithin } from '../../projections/agents/conduct/path-accesses.js';
import { formatList } from '../../projections/base/format.js';
import type { LoopPlan, Problem } from '../../projections/sweep/loop-state.js';
import type { Run } from '../../projections/sweep/sweep.js';
import type { LoopFile } from '../config/loop-file.js';
import type { Task } from '../config/tasks.js';
import { loadGrading } from '../graders/grading.js';
import type { RunnerContext } from '../runner/context/context.js';
import { realPath } from '../runner/guards/escapes.js';
import { asBytes, asText } from '../system/files/byte-paths.js';
import type { Tree } from '../workspace/item.js';
import { readContent } from './commit.js';
import { loopOf, type LoopRunner } from './loop-runner.js';

export const PRIVACY = 'privacy';
const PRIVATE_READ = { stage: PRIVACY, reason: 'its proposer read where private tasks are kept' };
/** A shorter prompt may occur by chance. */
const MIN_DISTINCTIVE_LENGTH = 24;
const MAX_SEARCHED_BYTES = 16 * 2 ** 20;

type PublicTasks = Pick<LoopPlan, 'public'>;

/** The parts that a private or holdout task has and no public task has. */
function onlyPrivate(
  file: LoopFile,
  split: PublicTasks,
  partsOf: (task: Task) => string[],
): string[] {
  const all = [...file.tasks, ...file.holdout];
  const shared = new Set(all.filter(({ id }) => split.public.includes(id)).flatMap(partsOf));
  return all.flatMap(partsOf).filter((part) => !shared.has(part));
}

async function findPrivatePaths(
  context: RunnerContext,
  file: LoopFile,
  split: PublicTasks,
): Promise<string[]> {
  const pathsByTask = new Map<Task, string[]>();
  for (const task of [...file.tasks, ...file.holdout]) {
    const local = context.local.withSweepFile(file.sweep);
    // A task whose files do not exist yet is refused later, when it is about to be run.
    await loadGrading(local, task).catch((error: unknown) => {
      if (!(error instanceof ReplayError)) throw error;
    });
    const { folder } = task.workspace ?? {};
    pathsByTask.set(task, [
      ...local.usedPaths.values(),
      ...(folder ? [local.absolute(folder)] : []),
    ]);
  }
  const { path: ledgerPath } = context.ledger;
  const loopPaths = [file.sweep.path, ledgerPath, `${ledgerPath}.blobs`].map((path) =>
    resolve(path),
  );
  return [...loopPaths, ...onlyPrivate(file, split, (task) => pathsByTask.get(task) ?? [])].map(
    realPath,
  );
}

function privatePromptsOf(file: LoopFile, split: PublicTasks): string[] {
  return onlyPrivate(file, split, ({ prompt }) => [prompt.trim()]).filter(
    ({ length }) => length >= MIN_DISTINCTIVE_LENGTH,
  );
}

/** Every proposer gets the whole base commit, so the commit must not contain private tasks. */
export async function requireNoPrivateTasksInBase(
  context: RunnerContext,
  file: LoopFile,
  split: PublicTasks,
  base: Tree,
): Promise<void> {
  const repo = realPath(context.local.absolute(file.evolve.repo));
  const tracked = (await findPrivatePaths(context, file, split))
    .map((privatePath) => relative(repo, privatePath))
    .filter((path) => base.has(asBytes(path)));
  const privateTexts = [...privatePromptsOf(file, split), readFileSync(file.sweep.path)];
  const quotingFiles = [...base.values()].filter((item) => {
    const isSearched =
      item.kind === 'file' && item.size <= MAX_SEARCHED_BYTES && !item.path.startsWith('.git/');
    const content = isSearched ? readContent(item) : null;
    return privateTexts.some((text) => content?.includes(text));
  });
  const paths = [...new Set([...tracked, ...quotingFiles.map(({ path }) => asText(path))])];
  if (paths.length === 0) return;
  throw file.sweep.problem(
    ['evolve', 'repo'],
    `holds private tasks, in ${formatList(paths, 5)}, and every proposer gets a copy of it`,
    "Keep the loop's file, its ledger and the tasks' fixtures and graders out of the base commit.",
  );
}

/**
 * Detects only the reads that a proposer's tool calls name. Preventing such reads takes a sandbox.
 */
export async function privateReadProblems(runner: LoopRunner, { end }: Run): Promise<Problem[]> {
  if (end?.taints) return [PRIVATE_READ];
  if (!end?.outside?.reads.length) return [];
  const privatePaths = await findPrivatePaths(runner.context, runner.file, loopOf(runner).plan);
  const hasRead = end.outside.reads.some((path) =>
    privatePaths.some((privatePath) => isWithin(realPath(path), privatePath)),
  );
  return hasRead ? [PRIVATE_READ] : [];
}
