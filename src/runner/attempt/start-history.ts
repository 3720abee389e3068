/** What the git repositories in a run's starting workspace show the agent. */
import { join } from 'node:path';
import { applyLayers, type Item, type Tree } from '../../workspace/item.js';
import type { Evidence } from '../../workspace/layers.js';
import { scanChanges, writeTree, type WorkingCopy } from '../../workspace/working-copy.js';
import { GitFailed, isInGitFolder, repositoriesIn } from '../../workspace/repository.js';
import { hideArmFiles } from '../../workspace/hide-arm-files.js';
import { describeLaterCommits, laterCommitsWarnings } from '../../workspace/later-commits.js';
import { throughLinks } from '../../workspace/linked-folders.js';
import type { JobContext } from '../context/context.js';

/** Whether the arm's files, the layer `files`, must be fitted to this start. */
export function needsFitting({ layers }: JobContext, { files = '', ...start }: Evidence) {
  return layers.open(
    { ...start, changes: files },
    ({ before, changes }) =>
      repositoriesIn(before.values()).length > 0 ||
      throughLinks(before, changes).some((item, at) => item !== changes[at]),
  );
}

/** Writes out only the files that git needs, and `more`, since the rest may be many. */
function withRepositories<Result>(
  { supervisor }: JobContext,
  tree: Tree,
  more: readonly Item[],
  work: (copy: WorkingCopy, scratch: string) => Result | Promise<Result>,
): Promise<Result> {
  const needed = [...tree.values()].filter(
    (item) => isInGitFolder(item) || /(^|\/)\.git(ignore|attributes)$/.test(item.path),
  );
  return supervisor.withJobDirectory(async ({ workspace, folder }) =>
    work(await writeTree(applyLayers([needed, more]), workspace), join(folder, 'objects')),
  );
}

/** For a task with a setup, which may have cloned a repository or cut one down. */
export async function warnOfLaterCommits(context: JobContext, task: string, start: Evidence) {
  const found = await context.layers.open(start, ({ before }) => {
    const repositories = repositoriesIn(before.values());
    return repositories.length === 0
      ? null
      : withRepositories(context, before, [], ({ root }) =>
          describeLaterCommits(root, repositories),
        );
  });
  laterCommitsWarnings([{ id: task, found }]).forEach(context.log.warn);
}

/**
 * Calls `store` with the arm's files, placed through the start's links, and with the changes to
 * `.git` that keep them from showing.
 */
export function withArmFilesFitted<Result>(
  context: JobContext,
  arm: string,
  { files = '', ...start }: Evidence,
  store: (items: Item[]) => Promise<Result>,
): Promise<Result> {
  return context.layers.open({ ...start, changes: files }, ({ before, changes: given }) => {
    const changes = throughLinks(before, given);
    const after = applyLayers([changes], before);
    return withRepositories(context, after, changes, async (copy, scratch) => {
      try {
        await hideArmFiles(copy.root, repositoriesIn(after.values()), changes, scratch);
      } catch (error) {
        if (!(error instanceof GitFailed)) throw error;
        context.log.warn(`the files of arm ${arm} will show in git, since ${error.message}`);
        return store([...changes]);
      }
      return store([...changes, ...(await scanChanges(copy))]);
    });
  });
}
