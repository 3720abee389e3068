/** The repository that tasks are made from. It is only ever read. */
import { existsSync, realpathSync, renameSync } from 'node:fs';
import { basename, dirname, posix, relative, resolve } from 'node:path';
import { badInput } from '../../ledgers/errors.js';
import { getOrSet } from '../../projections/base/collections.js';
import { asText } from '../system/files/byte-paths.js';
import { removeTree } from '../system/files/remove.js';
import { textFile } from '../system/input/input-file.js';
import { childEnvironment, describeExit, type Capture } from '../system/processes/capture.js';
import { git, gitOutput, tryGit } from '../workspace/repository.js';

const CLONE_SECONDS = 3600;
export const LINK_MODE = '120000';
export const SUBMODULE_MODE = '160000';

export interface Repository {
  /** The top of the checkout, or the folder of a bare repository. */
  folder: string;
  isBare: boolean;
  /** Whether the older history is missing, as after `git clone --depth`. */
  isShallow: boolean;
  /** The subfolder that the user named, or `.`. Only changes within it become tasks. */
  subfolder: string;
  name: string;
}

export const repositoryName = (location: string) =>
  basename(location.replace(/\/?(\.git)?\/?$/, '')).replace(/.*:/, '') || 'repository';

export async function openRepository(path: string): Promise<Repository> {
  const hint = 'Give --from-git the folder or URL of a git repository.';
  if (!existsSync(path)) throw badInput(`there is no folder ${path}`, hint);
  const given = realpathSync(path);
  const ask = async (question: string) =>
    (await tryGit(given, ['rev-parse', question], { env: { GIT_CEILING_DIRECTORIES: '' } }))
      .map(asText)
      .at(0);
  const top = await ask('--show-toplevel');
  const folder = top ?? (await ask('--absolute-git-dir'));
  if (folder === undefined) throw badInput(`${path} is not in a git repository`, hint);
  if ((await tryGit(folder, ['rev-parse', '--verify', 'HEAD'])).length === 0) {
    throw badInput(`${path} has no commits on its current branch`, 'Tasks are made from history.');
  }
  const subfolder = (top && relative(top, given)) ?? '';
  return {
    folder,
    isBare: !top,
    isShallow: (await ask('--is-shallow-repository')) === 'true',
    subfolder: subfolder || '.',
    name: repositoryName(folder),
  };
}

/** Clones with the user's own git settings, which may hold the credentials. A finished clone stays. */
export async function cloneOnce(url: string, folder: string, capture: Capture): Promise<void> {
  if (existsSync(folder)) {
    const [cloned = ''] = await tryGit(folder, ['config', 'remote.origin.url']);
    if (asText(cloned) === url) return;
    throw badInput(`${folder} is a clone of another URL`, 'Delete it, or name another folder.');
  }
  const partial = resolve(`${folder}.partial`);
  await removeTree(partial);
  const result = await capture({
    argv: ['git', 'clone', '--quiet', '--bare', '--single-branch', '--', url, partial],
    cwd: dirname(partial),
    env: childEnvironment({ GIT_TERMINAL_PROMPT: '0' }),
    timeoutSeconds: CLONE_SECONDS,
  });
  if (result.exitCode !== 0) {
    throw badInput(
      `git clone failed with ${describeExit(result)}`,
      'Check the URL, or clone the repository yourself and name its folder.',
    );
  }
  renameSync(partial, folder);
}

/** The files of one commit. */
export class Snapshot {
  private readonly contents = new Map<string, Promise<Buffer>>();

  private constructor(
    private readonly folder: string,
    private readonly entries: ReadonlyMap<string, { mode: string; blob: string }>,
  ) {}

  static async load({ folder }: Repository, commit: string): Promise<Snapshot> {
    const entries = (await git(folder, ['ls-tree', '-r', '-z', commit])).map((line) => {
      const [, mode = '', blob = '', path = ''] = /^(\d+) \w+ (\w+)\t(.*)$/s.exec(line) ?? [];
      return [asText(path), { mode, blob }] as const;
    });
    return new Snapshot(folder, new Map(entries.filter(([, { mode }]) => mode !== SUBMODULE_MODE)));
  }

  get paths(): string[] {
    return [...this.entries.keys()];
  }

  has(...parts: string[]): boolean {
    return this.entries.has(posix.join(...parts));
  }

  modeOf(path: string): string | undefined {
    return this.entries.get(path)?.mode;
  }

  /** Empty if there is no such file. For a link, this is its target. */
  async bytes(...parts: string[]): Promise<Buffer> {
    const blob = this.entries.get(posix.join(...parts))?.blob;
    if (blob === undefined) return Buffer.alloc(0);
    return getOrSet(this.contents, blob, async () =>
      Buffer.from(await gitOutput(this.folder, ['cat-file', 'blob', blob]), 'latin1'),
    );
  }

  async text(...parts: string[]): Promise<string> {
    const path = posix.join(...parts);
    return textFile(path, path, await this.bytes(path)).text;
  }
}

/** The folders above a path in a repository, nearest first. The last is `.`. */
export function foldersAbove(path: string): string[] {
  const folder = posix.dirname(path);
  return folder === '.' ? ['.'] : [folder, ...foldersAbove(folder)];
}
