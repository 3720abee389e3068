/** The paths that a run's tool calls name, and whether they read or write them. */
import type { ToolCall } from '../agent.js';
import { fileUsesOf } from './file-uses.js';
import type { SimpleCommand, Variables } from './shell-script.js';
import { operandsOf } from './shell.js';
import { pathsOf, shellCommandsOf, workdirOf, WRITE_TOOL } from './tools.js';

export interface PathAccess {
  /** Absolute, and without `..`. */
  path: string;
  isWrite: boolean;
  /** False if the call failed, or the folder that it ran in is a guess. */
  isCertain: boolean;
}

export interface RunFolders {
  workspace: string;
  home: string | null;
  /** The variables that the agent's shell starts with, as far as they are known. */
  environment?: Variables;
}

export function isWithin(path: string, folder: string): boolean {
  return path === folder || path.startsWith(folder.endsWith('/') ? folder : `${folder}/`);
}

/**
 * The absolute path, or null if it depends on something that the call does not show, such as a
 * variable.
 */
function resolvePath(written: string, cwd: string | null, home: string | null): string | null {
  const path = absolutePath(written, cwd, home);
  if (path === null || /[$`]/.test(path)) return null;
  const parts: string[] = [];
  for (const part of path.split('/')) {
    if (part === '..') parts.pop();
    else if (part !== '' && part !== '.') parts.push(part);
  }
  return `/${parts.join('/')}`;
}

/** Keeps `..`, globs and unknown variables. Null if it is not known where the path starts. */
export function absolutePath(written: string, cwd: string | null, home: string | null) {
  const path = written
    .replace(/^(~|\$HOME|\$\{HOME\})(?=\/|$)/, () => home ?? '$')
    .replace(/^(\$PWD|\$\{PWD\})(?=\/|$)/, '.');
  if (path.startsWith('/')) return path;
  return cwd === null || /^[$~]/.test(path) ? null : `${cwd}/${path}`;
}

export interface LocatedCall {
  call: ToolCall;
  /** Its shell commands, each with the folder that it runs in, or null if that is not known. */
  commands: { command: SimpleCommand; cwd: string | null }[];
}

/** Follows the agent's shell from folder to folder. */
export function locateCalls(
  calls: readonly ToolCall[],
  { workspace, home, environment }: RunFolders,
): LocatedCall[] {
  /**
   * claude's shell keeps its working directory between calls, unless that directory is outside the
   * workspace.
   */
  let persistentCwd: string | null = workspace;
  return calls.map((call) => {
    let cwd: string | null =
      call.name === 'Bash' ? persistentCwd : resolvePath(workdirOf(call) ?? '.', workspace, home);
    let previous: string | null = null;
    const outerFolders: (string | null)[] = [];
    const commands: LocatedCall['commands'] = [];
    for (const command of shellCommandsOf(call, environment)) {
      if (command.isElsewhere) continue;
      const [program = '', ...args] = command.words;
      commands.push({ command, cwd });
      if (program === '(' || program === 'pushd') outerFolders.push(cwd);
      if (program === ')' || program === 'popd') cwd = outerFolders.pop() ?? null;
      else if (program === 'cd' || program === 'pushd') {
        const [folder = program === 'cd' ? '~' : '$'] = operandsOf(command);
        [cwd, previous] = [args.at(-1) === '-' ? previous : resolvePath(folder, cwd, home), cwd];
      }
    }
    if (call.name === 'Bash') {
      persistentCwd = cwd === null || isWithin(cwd, workspace) ? cwd : workspace;
    }
    return { call, commands };
  });
}

export function pathAccessesOf(calls: readonly ToolCall[], folders: RunFolders): PathAccess[] {
  return locateCalls(calls, folders).flatMap(({ call, commands }) => {
    const accesses = (paths: string[], isWrite: boolean, cwd: string | null) =>
      paths.flatMap((written) => {
        const path = resolvePath(written, cwd, folders.home);
        // codex does not show which folder a command runs in.
        const isGuess = call.name === 'command_execution' && !/^[/~]|^\$\{?HOME/.test(written);
        return path === null ? [] : { path, isWrite, isCertain: !call.failed && !isGuess };
      });
    return [
      ...accesses(pathsOf(call), WRITE_TOOL.test(call.name), folders.workspace),
      ...commands.flatMap(({ command, cwd }) => {
        const { reads, writes } = fileUsesOf(command);
        return [
          ...accesses([...reads, ...command.reads], false, cwd),
          ...accesses([...writes, ...command.writes], true, cwd),
        ];
      }),
    ];
  });
}
