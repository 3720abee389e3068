/** Puts the sandbox, if the sweep has one, and the `wrap` before a command. */
import {
  copyFileSync,
  cpSync,
  mkdtempSync,
  readdirSync,
  realpathSync,
  statSync,
  unlinkSync,
} from 'node:fs';
import { homedir } from 'node:os';
import { isAbsolute, join, relative } from 'node:path';
import { isWithin } from '../../projections/agents/conduct/path-accesses.js';
import type { Arm } from '../config/arms.js';
import type { LocalFiles } from '../config/local-files.js';
import { fillPlaceholders } from '../config/placeholders.js';
import { sandboxOf } from '../config/sandbox.js';
import type { Task } from '../config/tasks.js';
import { realPaths } from '../sandbox/mounts.js';
import { sandboxCommand, sandboxHome, UNSET_IN_SANDBOX } from '../sandbox/sandbox.js';
import { REGISTRY_SETTINGS } from '../sandbox/toolchains.js';
import { agentView, graderView, setupView, type Uses } from '../sandbox/views.js';
import { LoginSync, type LoginCopy } from '../system/files/login-sync.js';
import type { Command, Environment } from '../system/processes/child.js';
import type { JobDirectory } from '../system/processes/supervisor.js';
import { homePath } from './driver.js';

/** Where a command runs, and for which cell. */
export interface CellContext {
  local: LocalFiles;
  directory: JobDirectory;
  task: Task;
  arm?: string;
  seed?: number;
}

export interface Confinement extends Omit<Command, 'argv'> {
  /** The arguments that go before the command's own. */
  wrap: string[];
}

/** The workspace's path as a command sees it. */
export function workspacePathOf({ workspace, seenAt }: JobDirectory): string {
  return seenAt ?? workspace;
}

function resolveWrap(
  wrap: readonly string[],
  env: Environment,
  { local, directory, task, arm = '', seed }: CellContext,
): string[] {
  const folders = {
    workspace: workspacePathOf(directory),
    run: directory.folder,
    home: sandboxOf(local.file) ? sandboxHome() : homePath(env),
    sweep: local.file.folder,
  };
  return fillPlaceholders(
    local.resolveArgs(wrap),
    { ...folders, task: task.id, arm, seed: String(seed ?? '') },
    task.vars,
  );
}

function without(env: Environment, names: readonly string[]): Environment {
  return Object.fromEntries(Object.entries(env).filter(([name]) => !names.includes(name)));
}

export interface TaskCommand {
  /** A `predicate` is a proposer's own code, so it does not get the files that it names. */
  role: 'setup' | 'grader' | 'predicate';
  argv: readonly string[];
  wrap?: readonly string[];
  inputs?: readonly string[];
  env: Environment;
}

export function confineCommand(cellContext: CellContext, command: TaskCommand): Confinement {
  const { local, directory, task } = cellContext;
  const { role, argv, inputs = [], env } = command;
  const wrap = resolveWrap(command.wrap ?? [], env, cellContext);
  if (!sandboxOf(local.file)) return { wrap, cwd: directory.workspace, env, isSandboxed: false };
  const settings = role === 'setup' ? REGISTRY_SETTINGS.map((path) => join(homedir(), path)) : [];
  const uses: Uses = {
    commands: [wrap, argv].map((run) => ({
      run,
      variables: { REPLAY_TASK: env.REPLAY_TASK ?? null },
    })),
    listed: [...inputs.map((path) => local.absolute(path)), ...settings],
  };
  const views = {
    setup: () => setupView(local, uses),
    grader: () => graderView(local, uses, task),
    predicate: () => agentView(local, { commands: [{ run: wrap }], listed: uses.listed }),
  };
  const sandboxed = sandboxCommand({
    ...{ local, directory, view: views[role]() },
    role: role === 'setup' ? 'setup' : 'graders',
    env: without(env, UNSET_IN_SANDBOX),
    programs: [...wrap.slice(0, 1), ...argv.slice(0, 1)],
  });
  const cwd = directory.workspace;
  return { wrap: [...sandboxed.prefix, ...wrap], cwd, env: sandboxed.env, isSandboxed: true };
}

function armUses(arm: Arm, local: LocalFiles, wrap: string[]): Uses {
  const { agent, args, env, mcp = [], inputs = [] } = arm.declared;
  const words = [
    ...[...(agent.argv ?? []), ...args, ...arm.declared.wrap, ...env.values()],
    ...[...mcp].flatMap(([, each]) => [
      each.command,
      ...(each.args ?? []),
      ...(each.env?.values() ?? []),
    ]),
  ];
  const servers = [...arm.mcp.values()].map(({ command, args = [] }) =>
    command ? [command, ...args] : [],
  );
  return {
    commands: [wrap, [...arm.argv, ...arm.args], ...servers].map((run) => ({
      run,
      variables: { ...arm.env, REPLAY_ARM: arm.name },
    })),
    listed: [
      ...words.flatMap((word) => local.fileNamedBy(word ?? '') ?? []),
      ...inputs.map((path) => local.absolute(path)),
      ...arm.plugins,
      ...(local.candidate ? [local.candidate] : []),
    ],
  };
}

/**
 * Replaces the links to the user's login files in a throwaway home with copies. A link to a folder
 * stays, except in a sandbox, which shows only the folders that the sweep file opens.
 */
function copyLogins(folder: string, isSandboxed: boolean): LoginCopy[] {
  return readdirSync(folder, { withFileTypes: true }).flatMap((entry) => {
    const copy = join(folder, entry.name);
    if (!entry.isSymbolicLink()) return entry.isDirectory() ? copyLogins(copy, isSandboxed) : [];
    const original = realpathSync(copy);
    const isFile = statSync(original).isFile();
    if (isFile || isSandboxed) unlinkSync(copy);
    if (!isFile) return [];
    copyFileSync(original, copy);
    return { original, copy };
  });
}

/**
 * An arm may set a variable such as CODEX_HOME to settings of its own. The agent writes there, so
 * each run gets a copy of the folder.
 */
function copyOwnSettings(paths: readonly string[], { folder }: JobDirectory): [string, string][] {
  const home = realPaths([homedir()]);
  return realPaths(paths)
    .filter((path) => statSync(path).isDirectory() && !home.some((each) => isWithin(each, path)))
    .map((path) => {
      const copy = mkdtempSync(join(folder, 'settings-'));
      cpSync(path, copy, { recursive: true, verbatimSymlinks: true });
      return [path, copy];
    });
}

/**
 * In a sandbox, `env.HOME` is a throwaway home. `settingsVariables` are those by which the agent
 * finds its settings.
 */
export function confineAgent(
  arm: Arm,
  cellContext: CellContext,
  env: Environment,
  settingsVariables: readonly string[],
  driversLogins: readonly LoginCopy[] = [],
): Confinement & { logins: LoginSync[] } {
  const { local, directory } = cellContext;
  const wrap = resolveWrap(arm.declared.wrap, env, cellContext);
  const cwd = directory.workspace;
  const home = homePath(env);
  const homeLogins =
    arm.declared.home === 'throwaway' ? copyLogins(home, arm.declared.isSandboxed) : [];
  function syncing(copies: LoginCopy[]) {
    const logins = [...copies, ...driversLogins].map(
      (copy) => new LoginSync(copy, directory.folder),
    );
    return { logins, companions: logins.map((login) => () => login.start()) };
  }
  if (!sandboxOf(local.file)) {
    return { wrap, cwd, env, isSandboxed: false, ...syncing(homeLogins) };
  }

  const ownEnv = arm.takesOnlyLogin ? {} : arm.env;
  const ownSettings = ['HOME', ...settingsVariables]
    .flatMap((name) => ownEnv[name] ?? [])
    .filter((path) => isAbsolute(path));
  const copies = copyOwnSettings(ownSettings, directory);
  const logins = homeLogins.flatMap((login) => [
    login,
    ...copies
      .filter(([path]) => isWithin(login.original, path))
      .map(([path, copy]) => ({ ...login, copy: join(copy, relative(path, login.original)) })),
  ]);
  const uses = armUses(arm, local, wrap);
  const sandboxed = sandboxCommand({
    ...{ role: 'agent', local, directory, home },
    env: without(
      env,
      UNSET_IN_SANDBOX.filter((name) => !arm.env[name]),
    ),
    view: agentView(local, { ...uses, listed: [...uses.listed, ...ownSettings] }),
    programs: uses.commands.flatMap(({ run }) => run.slice(0, 1)),
    binds: new Map(copies),
  });
  return {
    wrap: [...sandboxed.prefix, ...wrap],
    cwd,
    env: { ...sandboxed.env, HOME: ownEnv.HOME ?? sandboxed.env.HOME },
    isSandboxed: true,
    ...syncing(logins),
  };
}
