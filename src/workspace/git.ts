/**
 * Builds a workspace from one commit. The commit is fetched rather than cloned, so that no later
 * commit comes with it.
 */
import { execFile } from 'node:child_process';
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { childEnvironment, describeExit, type Capture } from '../system/processes/capture.js';

export interface Commit {
  repo: string;
  sha: string;
  depth: number;
}

const FETCH_SECONDS = 1800;
/** Disables user and system git configuration, so that it cannot change a commit or a diff. */
export const ISOLATED_GIT_ENV = {
  GIT_CONFIG_GLOBAL: '/dev/null',
  GIT_CONFIG_NOSYSTEM: '1',
  GIT_CONFIG_COUNT: null,
};

export function isRemote(repo: string): boolean {
  return /^[\w+.-]+:\/\/|^[^/]+:/.test(repo);
}

/** The full hash of a commit in a local repository, or null if there is no such commit. */
export async function resolveCommit(repo: string, name: string): Promise<string | null> {
  const args = [
    '-C',
    repo,
    'rev-parse',
    '--verify',
    '--quiet',
    '--end-of-options',
    `${name}^{commit}`,
  ];
  // The folder must be a repository itself, and not merely inside one.
  const env = childEnvironment({ GIT_CEILING_DIRECTORIES: join(repo, '..') });
  return promisify(execFile)('git', args, { env }).then(
    ({ stdout }) => stdout.trim(),
    () => null,
  );
}

/**
 * Checks the commit out into an empty folder. Returns null on success, and otherwise an error
 * message.
 */
export async function checkOut(
  { repo, sha, depth }: Commit,
  folder: string,
  capture: Capture,
): Promise<string | null> {
  const settings = [
    'protocol.version=2',
    'core.hooksPath=/dev/null',
    'core.autocrlf=false',
    'core.logAllRefUpdates=false',
    'gc.auto=0',
    'maintenance.auto=false',
  ];
  const steps = [
    ['init', '--quiet', '--template=', ...(sha.length > 40 ? ['--object-format=sha256'] : [])],
    ['fetch', '--quiet', '--no-tags', `--depth=${depth}`, '--', repo, sha],
    ['checkout', '--quiet', '-B', 'main', sha],
  ];
  for (const step of steps) {
    const argv = ['git', ...settings.flatMap((setting) => ['-c', setting]), ...step];
    const env = childEnvironment({ GIT_TERMINAL_PROMPT: '0' });
    const result = await capture({ argv, cwd: folder, env, timeoutSeconds: FETCH_SECONDS });
    if (result.exitCode !== 0) {
      return `git ${step[0] ?? ''} failed with ${describeExit(result)}`;
    }
  }
  // FETCH_HEAD names the source repository, where an agent could find the later commits.
  rmSync(join(folder, '.git/FETCH_HEAD'), { force: true });
  return null;
}
