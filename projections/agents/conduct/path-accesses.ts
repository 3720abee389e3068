/** The paths that a run's tool calls name, and whether they read or write them. */
import type { ToolCall } from '../agent.js';
import { fields, text } from '../fields.js';
import { fileUsesOf } from './file-uses.js';
import { pathsOf, shellCommandsOf, WRITE_TOOL } from './tools.js';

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
}

export function isWithin(path: string, folder: string): boolean {
  return path === folder || path.startsWith(folder.endsWith('/') ? folder : `${folder}/`);
}

/**
 * The absolute path, or null if it depends on something that the call does not show, such as a
 * variable.
 */
function resolvePath(written: string, cwd: string | null, home: string | null): string | null {
  const path = written.replace(/^(~|\$HOME|\$\{HOME\})(?=\/|$)/, () => home ?? '$');
  if (/[$`]|^~/.test(path) || (cwd === null && !path.startsWith('/'))) return null;
  const parts: string[] = [];
  for (const part of (path.startsWith('/') ? path : `${cwd ?? ''}/${path}`).split('/')) {
    if (part === '..') parts.pop();
    else if (part !== '' && part !== '.') parts.push(part);
  }
  return `/${parts.join('/')}`;
}

export function pathAccessesOf(
  calls: readonly ToolCall[],
  { workspace, home }: RunFolders,
): PathAccess[] {
  const accesses: PathAccess[] = [];
  /**
   * claude's shell keeps its working directory between calls, unless that directory is outside the
   * workspace.
   */
  let persistentCwd: string | null = workspace;
  for (const call of calls) {
    const addAccesses = (paths: string[], isWrite: boolean, cwd: string | null) => {
      for (const written of paths) {
        const path = resolvePath(written, cwd, home);
        // codex does not show which folder a command runs in.
        const isGuess = call.name === 'command_execution' && !/^[/~$]/.test(written);
        if (path !== null) accesses.push({ path, isWrite, isCertain: !call.failed && !isGuess });
      }
    };
    addAccesses(pathsOf(call), WRITE_TOOL.test(call.name), workspace);

    let cwd: string | null =
      call.name === 'Bash'
        ? persistentCwd
        : resolvePath(text(fields(call.input).workdir) ?? '.', workspace, home);
    const cwdStack: (string | null)[] = [];
    for (const command of shellCommandsOf(call)) {
      const { reads, writes } = fileUsesOf(command);
      addAccesses([...reads, ...command.reads], false, cwd);
      addAccesses([...writes, ...command.writes], true, cwd);
      const [program = '', to = '~'] = command.words;
      if (program === '(') cwdStack.push(cwd);
      else if (program === ')') cwd = cwdStack.pop() ?? null;
      else if (/^(cd|pushd|popd)$/.test(program)) {
        cwd = program === 'popd' || to.startsWith('-') ? null : resolvePath(to, cwd, home);
      }
    }
    if (call.name === 'Bash') {
      persistentCwd = cwd === null || isWithin(cwd, workspace) ? cwd : workspace;
    }
  }
  return accesses;
}
