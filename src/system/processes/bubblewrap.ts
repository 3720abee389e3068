/** Finds bubblewrap, and finds out whether it can start a sandbox on this machine. */
import { spawnSync } from 'node:child_process';
import { getOrSet } from '../../../projections/base/collections.js';
import { findProgram } from '../files/programs.js';

/** There is no `--new-session`, because every command already has a session without a terminal. */
const ISOLATION = [
  ...['--unshare-user-try', '--unshare-pid', '--unshare-ipc', '--die-with-parent'],
  ...['--cap-drop', 'ALL'],
];
export const OWN_DEVICES = ['--dev', '/dev', '--proc', '/proc'];
const TRIAL_TIMEOUT_MS = 30_000;

export function bubblewrapCommand(): string[] {
  return [findProgram('bwrap', process.env.PATH) ?? 'bwrap', ...ISOLATION];
}

/** Runs a script in a sandbox that shows all files. Returns null if it works, or else the error. */
export function trySandbox(options: readonly string[], script: string): string | null {
  const [program = '', ...isolation] = bubblewrapCommand();
  const { status, stderr, error } = spawnSync(
    program,
    [...isolation, '--ro-bind', '/', '/', ...OWN_DEVICES, ...options, '/bin/sh', '-c', script],
    { env: { PATH: process.env.PATH }, cwd: '/', encoding: 'utf8', timeout: TRIAL_TIMEOUT_MS },
  );
  return status === 0 ? null : (error?.message ?? (stderr.trim() || `exit code ${status}`));
}

const trials = new Map<string, string | null>();

/** Why no sandbox can start here and what to do about it, or null if one can. */
export function findSandboxObstacle(isOffline = false): { why: string; hint: string } | null {
  if (process.platform !== 'linux') {
    return { why: 'it needs Linux', hint: 'Run the sweep in a Linux VM or on Linux workers.' };
  }
  const program = findProgram('bwrap', process.env.PATH);
  if (program === undefined) {
    return {
      why: 'bwrap is not on the PATH',
      hint: 'Install bubblewrap, as with `apt install bubblewrap` or `dnf install bubblewrap`.',
    };
  }
  const why = getOrSet(trials, `${program} ${String(isOffline)}`, () =>
    trySandbox(isOffline ? ['--unshare-net'] : [], ':'),
  );
  const hint =
    'bubblewrap needs user namespaces, which Ubuntu 24.04 and most containers forbid by default; docs/guides/running.md#the-sandbox says how to allow them.';
  return why === null ? null : { why, hint };
}
