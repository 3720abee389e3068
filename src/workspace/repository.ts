/** Runs git on a given repository, unaffected by the user's configuration and by hooks. */
import { execFile } from 'node:child_process';
import { dirname } from 'node:path';
import { promisify } from 'node:util';
import { messageOf } from '../../ledgers/errors.js';
import { asText } from '../system/files/byte-paths.js';
import { childEnvironment } from '../system/processes/capture.js';
import { ISOLATED_GIT_ENV } from './git.js';
import type { Item } from './item.js';

export class GitFailed extends Error {}

interface GitOptions {
  /** Like the output, this has one byte in each character. */
  input?: string;
  env?: Record<string, string>;
}

const SETTINGS = ['core.hooksPath=/dev/null', 'core.fsmonitor=false', 'safe.directory=*'];

/** Returns the output, with one byte in each character. `folder` must be a repository's top. */
export async function gitOutput(
  folder: string,
  args: string[],
  { input = '', env = {} }: GitOptions = {},
) {
  const running = promisify(execFile)(
    'git',
    [...SETTINGS.flatMap((setting) => ['-c', setting]), '-C', folder, ...args],
    {
      encoding: 'latin1',
      maxBuffer: Infinity,
      env: childEnvironment(ISOLATED_GIT_ENV, {
        GIT_CEILING_DIRECTORIES: dirname(folder),
        GIT_OPTIONAL_LOCKS: '0',
        // A partial clone must not fetch what it lacks.
        GIT_ALLOW_PROTOCOL: '',
        ...env,
      }),
    },
  );
  // If git exits before it has read its input, its exit code says why.
  running.child.stdin?.on('error', () => undefined).end(input, 'latin1');
  const { stdout } = await running.catch((error: unknown) => {
    const lastLine = messageOf(error).trim().split('\n').at(-1);
    throw new GitFailed(`git ${args[0] ?? ''} failed: ${lastLine ?? ''}`);
  });
  return stdout;
}

/** Returns the output's lines, or with `-z` its records. */
export async function git(folder: string, args: string[], options?: GitOptions) {
  const output = await gitOutput(folder, args, options);
  return output.split(args.includes('-z') ? '\0' : '\n').filter(Boolean);
}

/** Empty if git fails, as it does in a folder that is no repository. */
export function tryGit(...call: Parameters<typeof git>): Promise<string[]> {
  return git(...call).catch(() => []);
}

export const isInGitFolder = ({ path }: Item) => /(^|\/)\.git(\/|$)/.test(path);

/** The repositories among the items, each as the start of its paths: empty, or ending in a slash. */
export function repositoriesIn(items: Iterable<Item>): string[] {
  return [...items].flatMap(({ path }) =>
    path === '.git' || path.endsWith('/.git') ? path.slice(0, -'.git'.length) : [],
  );
}

export const folderOf = (root: string, repository: string) =>
  `${root}/${asText(repository)}`.replace(/\/$/, '');
