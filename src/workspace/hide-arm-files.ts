/**
 * Makes a repository show an arm's files as if they had always been that way. Each commit's tree
 * gets a replacement, as with `git replace`. Rewriting the commits would give this arm other hashes
 * than the rest, and break any prompt or grader that names one.
 */
import { appendFileSync, mkdirSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { groupBy, unique } from '../../projections/base/collections.js';
import { asText } from '../system/files/byte-paths.js';
import { parentOf, type Item } from './item.js';
import { folderOf, git, isInGitFolder, tryGit } from './repository.js';

/** Every git command reads the list of replacements, so older commits stay as they were. */
const MAX_COMMITS = 1000;
const TEMPORARY_REF = 'refs/replay/temporary';

const lines = (each: readonly string[], end = '\n') => each.map((line) => line + end).join('');

function quote(path: string): string {
  const escape = (char: string) => `\\${char.charCodeAt(0).toString(8).padStart(3, '0')}`;
  return `"${path.replace(/["\\\n]/g, escape)}"`;
}

async function gitPath(folder: string, name: string): Promise<string> {
  const [path = ''] = await git(folder, ['rev-parse', '--git-path', name]);
  return resolve(folder, asText(path));
}

/** Maps the trees of recent commits, branches and tags each to a commit that has it. */
async function treesOfHistory(folder: string): Promise<Map<string, string>> {
  const trees = new Map<string, string>();
  const all = ['--exclude=refs/notes/*', '--all'];
  for (const from of [['HEAD'], all, ['--no-walk', ...all]]) {
    for (const line of await git(folder, [
      'log',
      `-${MAX_COMMITS}`,
      '--format=%T %H',
      ...from,
      '--',
    ])) {
      trees.set(...(line.split(' ') as [string, string]));
    }
  }
  // If the project was moved into a folder, an old tree is now that folder's, and must stay.
  for (const line of await git(folder, ['ls-tree', '-z', '-r', '-d', 'HEAD'])) {
    trees.delete(line.split(/\s/)[2] ?? '');
  }
  return trees;
}

/** Applies fast-import's `edits` to each commit's tree, and returns the new trees. */
async function editTrees(folder: string, commits: string[], edits: string[], scratch: string) {
  const objects = await gitPath(folder, 'objects');
  // fast-import also makes commits, which must not reach the repository.
  const env = { GIT_OBJECT_DIRECTORY: scratch, GIT_ALTERNATE_OBJECT_DIRECTORIES: quote(objects) };
  for (const each of [scratch, objects]) mkdirSync(join(each, 'pack'), { recursive: true });
  const [emptyTree = ''] = await git(folder, ['hash-object', '-w', '-t', 'tree', '--stdin'], {
    env,
  });
  const header = lines([`commit ${TEMPORARY_REF}`, 'committer none <> 0 +0000', 'data 0']);
  const body = lines([...edits, 'ls ""', '']);
  const input = `${commits.map((sha) => `${header}from ${sha}\n${body}`).join('')}reset ${TEMPORARY_REF}\n`;
  const trees = (await git(folder, ['fast-import', '--quiet'], { input, env })).map(
    (line) => /^040000 tree (\w+)/.exec(line)?.[1] ?? emptyTree,
  );
  const pack = ['pack-objects', '--quiet', '--revs', '--local', join(objects, 'pack/pack')];
  await git(folder, pack, { input: lines(unique(trees)), env });
  return trees;
}

/** Without a commit every file is untracked, so the arm's are listed as ignored. */
async function ignore(folder: string, paths: readonly string[]): Promise<void> {
  const file = await gitPath(folder, 'info/exclude');
  mkdirSync(dirname(file), { recursive: true });
  const patterns = paths.map((path) => `/${path.replace(/[\\*?[ ]/g, '\\$&')}`);
  appendFileSync(file, `\n${lines(patterns)}`, 'latin1');
}

/** The paths of `items` are relative to `folder`. */
async function hideInRepository(folder: string, items: readonly Item[], scratch: string) {
  const own = new Set(items.filter(({ kind }) => kind !== 'folder').map(({ path }) => path));
  const isOwn = (path: string): boolean => own.has(path) || (path !== '' && isOwn(parentOf(path)));
  // The repository's configuration may name the user's own folder as its work tree.
  const env = { GIT_DIR: '.git', GIT_WORK_TREE: '.' };
  const listing = ['ls-files', '-z', '--cached', '--others', '--exclude-standard'];
  const paths = (await git(folder, listing, { env })).filter(isOwn);
  if ((await tryGit(folder, ['rev-parse', '--verify', 'HEAD'])).length === 0) {
    return ignore(folder, paths);
  }

  const update = ['update-index', '--add', '--remove', '--replace', '-z', '--stdin'];
  await git(folder, update, { env, input: lines(paths, '\0') });
  const edits = [
    ...items.filter(({ kind }) => kind === 'gone').map(({ path }) => `D ${quote(path)}`),
    ...(await git(folder, ['ls-files', '-z', '--stage'], { env })).flatMap((line) => {
      const [, modeAndBlob = '', path = ''] = /^(\d+ \w+) \d\t(.*)$/s.exec(line) ?? [];
      return isOwn(path) ? `M ${modeAndBlob} ${quote(path)}` : [];
    }),
  ];
  const history = await treesOfHistory(folder);
  const edited = await editTrees(folder, [...history.values()], edits, scratch);
  const replacements = [...history.keys()].flatMap((tree, at) =>
    tree === edited[at] ? [] : `update refs/replace/${tree} ${edited[at] ?? ''}`,
  );
  await git(folder, ['update-ref', '--stdin'], { input: lines(replacements) });
  await git(folder, ['pack-refs', '--all']);
}

/** `root` must hold the repositories, with `armItems` laid over them. */
export async function hideArmFiles(
  root: string,
  repositories: readonly string[],
  armItems: readonly Item[],
  scratch: string,
): Promise<void> {
  const innermostFirst = repositories.toSorted((a, b) => b.length - a.length);
  const byRepository = groupBy(
    armItems.filter((item) => !isInGitFolder(item)),
    ({ path }) => innermostFirst.find((repository) => path.startsWith(repository)),
  );
  for (const [index, [repository, items]] of [...byRepository].entries()) {
    if (repository === undefined) continue;
    const folder = folderOf(root, repository);
    // Where git is missing, or takes the folder for no repository, it shows nothing.
    if ((await tryGit(folder, ['rev-parse', '--git-dir'])).length === 0) continue;
    const relative = items.map((item) => ({ ...item, path: item.path.slice(repository.length) }));
    await hideInRepository(folder, relative, join(scratch, String(index)));
  }
}
