/** Finds commits in a workspace that came after the one checked out, and so may hold the answer. */
import { formatList, plural } from '../../projections/base/format.js';
import { asText } from '../system/files/byte-paths.js';
import { folderOf, tryGit } from './repository.js';

const EVERY_OBJECT = [
  '--batch-all-objects',
  '--unordered',
  '--batch-check=%(objecttype) %(objectname)',
];

/**
 * Looks at every commit that the repository stores, since one that only the reflog leads to, or
 * nothing at all, is as easy to read as a branch.
 */
async function laterCommitsIn(folder: string): Promise<{ sha: string; refs: string }[]> {
  const [head, headTime] = await tryGit(folder, ['log', '-1', '--format=%H%n%ct']);
  if (head === undefined) return [];
  const earlier = new Set(await tryGit(folder, ['rev-list', head, '--glob=refs/notes', '--']));
  const others = (await tryGit(folder, ['cat-file', ...EVERY_OBJECT]))
    .flatMap((line) => (line.startsWith('commit ') ? line.slice('commit '.length) : []))
    .filter((sha) => !earlier.has(sha));
  if (others.length === 0) return [];
  const describe = ['log', '--no-walk', '--stdin', '--format=%h|%ct|%P|%D'];
  return (await tryGit(folder, describe, { input: `${others.join('\n')}\n` }))
    .map((line) => line.split('|'))
    .filter(([, time, parents]) => Number(time) >= Number(headTime) || parents?.includes(head))
    .map(([sha = '', , , refs = '']) => ({ sha, refs: asText(refs) }));
}

/** Such as ".git has 2 later commits, such as 1a2b3c4 (main)". Null if no repository has any. */
export async function describeLaterCommits(
  root: string,
  repositories: readonly string[],
): Promise<string | null> {
  for (const repository of repositories) {
    const commits = await laterCommitsIn(folderOf(root, repository));
    const example = commits.find(({ refs }) => refs) ?? commits[0];
    if (!example) continue;
    const count = plural(commits.length, 'later commit');
    return `${asText(repository)}.git has ${count}, ${commits.length > 1 ? 'such as ' : ''}${example.sha} (${example.refs || 'on no branch'})`;
  }
  return null;
}

/** One warning for all these tasks, or none. `found` is what `describeLaterCommits` returned. */
export function laterCommitsWarnings(
  tasks: readonly { id: string; found: string | null }[],
): string[] {
  const affected = tasks.filter(({ found }) => found !== null);
  const ids = formatList(
    affected.map(({ id }) => id),
    3,
  );
  return affected
    .slice(0, 1)
    .map(
      ({ found }) =>
        `an agent may find the answer in the git history of ${ids}: ${found ?? ''}; workspace: { repo, commit } leaves later commits out`,
    );
}
