/** Interprets the tool calls of every agent in common terms. */
import { unique } from '../../base/collections.js';
import type { ToolCall } from '../agent.js';
import { fields, list, text } from '../fields.js';
import type { SimpleCommand, Variables } from './shell-script.js';
import { commandsIn } from './shell.js';

export const READ_TOOL = /^(read|read_file|read_many_files)$/i;
export const SEARCH_TOOL = /^(grep|glob|search|grep_search|search_file_content)$/i;
export const WRITE_TOOL =
  /^(write|edit|multiedit|notebookedit|patch|apply_patch|file_change|write_file|replace|delete|move)$/i;
const SHELL_TOOL = /^(bash|shell|command_execution|exec_command|run_shell_command|execute)$/i;
const PATCHED_FILE = /^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)$/gm;

/**
 * The tool's name as a user would look for it: an MCP tool with its server, and a skill with its
 * own name.
 */
export function toolName({ name, input }: ToolCall): string {
  const { server, tool, skill, name: skillName } = fields(input);
  if (name === 'mcp_tool_call') return `mcp__${text(server) ?? ''}__${text(tool) ?? ''}`;
  const invokedSkill = /^(activate_)?skill$/i.test(name) ? text(skill ?? skillName) : null;
  return invokedSkill ? `${name}:${invokedSkill}` : name || '?';
}

/** The script of a call to a shell tool. Null for any other tool. */
export function scriptOf({ name, input }: ToolCall): string | null {
  if (!SHELL_TOOL.test(name)) return null;
  const { command, cmd } = fields(input);
  const quote = (word: unknown) => `'${(text(word) ?? '').replaceAll("'", "'\\''")}'`;
  return (
    text(command ?? cmd) ??
    list(command ?? cmd)
      .map(quote)
      .join(' ')
  );
}

/** `environment` has the variables that the call's shell is known to start with. */
export function shellCommandsOf(call: ToolCall, environment?: Variables): SimpleCommand[] {
  const script = scriptOf(call);
  return script ? commandsIn(script, new Map(environment)) : [];
}

/** The folder that a shell call asks to run in, if it names one. */
export function workdirOf({ input }: ToolCall): string | null {
  const { workdir, dir_path, cwd } = fields(input);
  return text(workdir ?? dir_path ?? cwd);
}

/** The paths that a file tool names. */
export function pathsOf({ name, input }: ToolCall): string[] {
  const { file_path, filePath, notebook_path, path, changes, patchText } = fields(input);
  const patched = [...(text(patchText) ?? '').matchAll(PATCHED_FILE)].map(([, each]) => each);
  const { dir_path, include, locations } = fields(input);
  const listed = [...list(changes), ...list(locations)].map((each) => fields(each).path);
  const read = name === 'read_many_files' ? list(include) : [];
  const folder = SHELL_TOOL.test(name) ? null : dir_path;
  return unique(
    [file_path, filePath, notebook_path, path, folder, ...listed, ...read, ...patched].flatMap(
      (each) => text(each) ?? [],
    ),
  );
}
