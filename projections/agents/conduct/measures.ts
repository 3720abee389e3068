/**
 * Measures how an agent worked: its tool calls, reads and searches. A subagent's calls count too.
 */
import type { EventData } from '../../../ledgers/events/events.js';
import { countOf, groupBy } from '../../base/collections.js';
import { callsIn, type ParsedOutput, type ToolCall, type Turn } from '../agent.js';
import { fields } from '../fields.js';
import { hasOption, operandsOf } from './shell.js';
import type { SimpleCommand } from './shell-script.js';
import { READ_TOOL, SEARCH_TOOL, shellCommandsOf, toolName } from './tools.js';

export type Measures = NonNullable<EventData<'run.finished'>['measures']>;

type Lookup = 'read' | 'narrow read' | 'search';

function isExcerpt(command: SimpleCommand | undefined): boolean {
  const program = command?.words[0];
  return (
    program === 'head' ||
    program === 'tail' ||
    (program === 'sed' && !!command && hasOption(command, 'n', 'quiet'))
  );
}

/**
 * The reads and searches in a call. Shell commands count, since codex has no tool for either and
 * the other agents use the shell too.
 */
function lookupsIn(call: ToolCall): Lookup[] {
  const { offset, limit, start_line, end_line, view_range } = fields(call.input);
  if (READ_TOOL.test(call.name)) {
    const range = offset ?? limit ?? start_line ?? end_line ?? view_range ?? null;
    return [range === null ? 'read' : 'narrow read'];
  }
  if (SEARCH_TOOL.test(call.name)) return ['search'];
  return shellCommandsOf(call).flatMap((command, at, all): Lookup[] => {
    const [program = '', verb] = command.words;
    if (command.piped || command.writes.some((path) => path !== '/dev/null')) return [];
    if (/^([ef]?grep|rg|ag|find|fd)$/.test(program) || (program === 'git' && verb === 'grep')) {
      return ['search'];
    }
    if (isExcerpt(command)) return ['narrow read'];
    if (!/^(cat|nl|less|bat)$/.test(program) || operandsOf(command).length === 0) return [];
    return [all[at + 1]?.piped && isExcerpt(all[at + 1]) ? 'narrow read' : 'read'];
  });
}

function countByTool(calls: readonly ToolCall[]): Record<string, number> {
  return Object.fromEntries(
    [...groupBy(calls, toolName)].map(([name, group]) => [name, group.length]),
  );
}

/** The calls that the agent's own permissions refused, by tool. Undefined if there are none. */
export function deniedToolsIn(transcript: readonly Turn[]): Measures['denied'] {
  const denied = callsIn(transcript).filter((call) => call.denied);
  return denied.length > 0 ? countByTool(denied) : undefined;
}

/** Empty for output that does not show its tool calls. */
export function measuresOf({ transcript, toolCalls, steps, finalContext }: ParsedOutput): Measures {
  if (toolCalls === null) return {};
  const calls = callsIn(transcript);
  const lookups = calls.flatMap(lookupsIn);
  const denied = deniedToolsIn(transcript);
  return {
    tools: countByTool(calls),
    ...(denied && { denied }),
    reads: countOf(lookups, (lookup) => lookup !== 'search'),
    narrowReads: countOf(lookups, (lookup) => lookup === 'narrow read'),
    searches: countOf(lookups, (lookup) => lookup === 'search'),
    steps,
    finalContext,
  };
}
