/** Puts together the bubblewrap command with which a setup, an agent or a grader starts. */
import { mkdtempSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import type { ReplayError } from '../../ledgers/errors.js';
import { isWithin } from '../../projections/agents/conduct/path-accesses.js';
import { getOrSet } from '../../projections/base/collections.js';
import type { LocalFiles } from '../config/local-files.js';
import { sandboxOf, type SandboxRole } from '../config/sandbox.js';
import { findProgram } from '../system/files/programs.js';
import {
  bubblewrapCommand,
  findSandboxObstacle,
  OWN_DEVICES,
} from '../system/processes/bubblewrap.js';
import type { Environment } from '../system/processes/child.js';
import type { JobDirectory } from '../system/processes/supervisor.js';
import {
  mountOptions,
  outside,
  realPaths,
  resolveAll,
  resolveLinks,
  type Resolved,
} from './mounts.js';
import { programPaths, SYSTEM, toolchainPaths } from './toolchains.js';
import type { View } from './views.js';

/** These name folders and sockets of the user's, which are not there. */
export const UNSET_IN_SANDBOX = [
  ...['XDG_CONFIG_HOME', 'XDG_DATA_HOME', 'XDG_CACHE_HOME', 'XDG_STATE_HOME', 'XDG_RUNTIME_DIR'],
  ...['SSH_AUTH_SOCK', 'DBUS_SESSION_BUS_ADDRESS', 'TMP', 'TEMP'],
];
const TEMPORARY = ['/tmp', '/var/tmp'];

/** The sandbox's HOME has the path of the user's, so that `~` leads to toolchains and opened paths. */
export function sandboxHome(): string {
  const real = resolveLinks(homedir())?.real ?? '/';
  return ['/', ...TEMPORARY].includes(real) ? '/replay/home' : homedir();
}

/** Returns an error if the file asks for a sandbox that cannot start on this machine, or null. */
export function findSandboxProblem(local: LocalFiles): ReplayError | null {
  const { file } = local;
  const sandbox = sandboxOf(file);
  if (!sandbox) return null;
  const obstacle = findSandboxObstacle(sandbox.offline.length > 0);
  if (obstacle) {
    return file.problem(
      ['sandbox'],
      `cannot start on this machine: ${obstacle.why}`,
      `${obstacle.hint} Or take the key out, and agents run with your rights.`,
    );
  }
  const replaced = realPaths(['/', sandboxHome(), ...TEMPORARY]);
  for (const key of ['read', 'write'] as const) {
    for (const [index, path] of sandbox[key].entries()) {
      const [at, real] = [['sandbox', key, index], resolveLinks(local.absolute(path))?.real];
      if (real === undefined) {
        return file.problem(at, `there is no ${path}`, 'Paths are relative to the sweep file.');
      }
      if (replaced.includes(real)) {
        return file.problem(at, `a sandbox has its own ${path}`, 'Name what it needs in there.');
      }
    }
  }
  return null;
}

export interface SandboxedJob {
  role: SandboxRole;
  local: LocalFiles;
  directory: JobDirectory;
  env: Environment;
  view: View;
  /** The programs that the job starts, by name or by path. */
  programs: readonly string[];
  /** The folder to use as HOME. By default it is empty. */
  home?: string;
  /** Folders that the job can write to, by the path at which it sees them. */
  binds?: ReadonlyMap<string, string>;
}

/** Listing the PATH's folders takes too long to repeat for every launch. */
const toolchainCache = new WeakMap<LocalFiles['file'], Map<string, Resolved[]>>();

function installedPaths({ local, env, programs }: SandboxedJob, personal: string[]): Resolved[] {
  const cache = toolchainCache.get(local.file) ?? new Map<string, Resolved[]>();
  toolchainCache.set(local.file, cache);
  return getOrSet(cache, JSON.stringify([env, programs], withoutCellVariables), () => {
    const found = programs.flatMap((name) => findProgram(name, env.PATH) ?? []);
    return resolveAll([
      ...SYSTEM,
      ...toolchainPaths(env, homedir(), personal),
      ...found.flatMap((program) => programPaths(program, personal)),
    ]);
  });
}

function withoutCellVariables(key: string, value: unknown): unknown {
  return /^(REPLAY|OPENCODE)_/.test(key) ? undefined : value;
}

/** The mounts of the job's own folders, by path. */
function ownMounts({ directory, home, binds = new Map() }: SandboxedJob): Map<string, string[]> {
  const { folder, workspace, seenAt = workspace, overlay } = directory;
  const newFolder = () => mkdtempSync(join(folder, 'sandbox-'));
  const bind = (path: string, from: string): [string, string[]] => [path, ['--bind', from, path]];
  const realHome = resolveLinks(sandboxHome())?.real ?? sandboxHome();
  return new Map([
    ...TEMPORARY.map((path) => bind(path, newFolder())),
    bind(realHome, home ?? newFolder()),
    bind(folder, folder),
    // The job's folder holds the workspace, which is to have only one path.
    [workspace, ['--tmpfs', workspace]],
    overlay ? [seenAt, overlay] : bind(seenAt, workspace),
    ...[...binds].map(([path, from]: [string, string]) => bind(path, from)),
  ]);
}

/**
 * An argument such as `/` or `/home` does not open all that is below it. The sweep's folder may be
 * shown even if it holds HOME or the temporary folder, because those are hidden in it.
 */
function withoutWholeAreas(paths: Resolved[], local: LocalFiles, temporary: string): Resolved[] {
  const areas = realPaths(['/', homedir(), temporary, ...TEMPORARY]);
  const folder = resolveLinks(local.file.folder)?.real ?? '/';
  return outside(paths, ['/dev', '/proc']).filter(
    ({ real }) =>
      !areas.includes(real) &&
      (isWithin(real, folder) || !areas.some((area) => isWithin(area, real))),
  );
}

/** The arguments that go before the job's command, and the environment that they need. */
export function sandboxCommand(job: SandboxedJob): { prefix: string[]; env: Environment } {
  const { role, local, directory, view } = job;
  const sandbox = sandboxOf(local.file);
  const problem = findSandboxProblem(local);
  if (problem || !sandbox) throw problem ?? new Error('the sweep has no sandbox');

  const scratch = dirname(directory.folder);
  const personal = realPaths([homedir(), local.file.folder, dirname(scratch), scratch]);
  const opened = (paths: string[]) => resolveAll(paths.map((path) => local.absolute(path)));
  const shown = [
    ...installedPaths(job, personal),
    ...withoutWholeAreas(view.read, local, dirname(scratch)),
    ...opened(sandbox.read),
    // This adds only the links that lead to HOME, because the job's own HOME is mounted there.
    ...resolveAll([sandboxHome()]),
  ];
  const mounts = mountOptions({
    own: ownMounts(job),
    read: outside(shown, view.never),
    write: outside(opened(sandbox.write), view.never),
    hide: [...view.hide, ...view.never, dirname(scratch), scratch],
  });
  return {
    prefix: [
      ...bubblewrapCommand(),
      ...(sandbox.offline.includes(role) ? ['--unshare-net'] : []),
      ...[...OWN_DEVICES, ...mounts],
      ...['--chdir', directory.seenAt ?? directory.workspace, '--'],
    ],
    env: {
      // As root, tar would fail on giving files to their original owners.
      ...(process.geteuid?.() === 0 && { TAR_OPTIONS: '--no-same-owner' }),
      ...job.env,
      HOME: sandboxHome(),
      TMPDIR: '/tmp',
    },
  };
}
