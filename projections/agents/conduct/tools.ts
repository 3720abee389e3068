/** Interprets the tool calls of claude, codex and opencode in common terms. */
import type { ToolCall } from '../agent.js';
import { fields, list, text } from '../fields.js';
import type { SimpleCommand, Variables } from './shell-script.js';
import { commandsIn } from './shell.js';

export const READ_TOOL = /^read$/i;
export const SEARCH_TOOL = /^(grep|glob)$/i;
export const WRITE_TOOL = /^(write|edit|multiedit|notebookedit|patch|apply_patch|file_change)$/i;
const SHELL_TOOL = /^(bash|shell|command_execution|exec_command)$/i;
const PATCHED_FILE = /^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)$/gm;

/**
 * The tool's name as a user would look for it: an MCP tool with its server, and a skill with its
 * own name.
 */
export function toolName({ name, input }: ToolCall): string {
  const { server, tool, skill, name: skillName } = fields(input);
  if (name === 'mcp_tool_call') return `mcp__${text(server) ?? ''}__${text(tool) ?? ''}`;
  const invokedSkill = /^skill$/i.test(name) ? text(skill ?? skillName) : null;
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

/** The paths that a file tool names. */
export function pathsOf({ input }: ToolCall): string[] {
  const { file_path, filePath, notebook_path, path, changes, patchText } = fields(input);
  const patched = [...(text(patchText) ?? '').matchAll(PATCHED_FILE)].map(([, each]) => each);
  const changed = list(changes).map((change) => fields(change).path);
  return [file_path, filePath, notebook_path, path, ...changed, ...patched].flatMap(
    (each) => text(each) ?? [],
  );
}
