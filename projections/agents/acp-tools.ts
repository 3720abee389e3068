/** Puts an ACP tool call into the terms that the conduct measures and guards know. */
import type { KnownAgent } from './acp-agents.js';
import type { ToolCall } from './agent.js';
import { fields, list, text, type Fields } from './fields.js';

/** A call of one of these kinds is named by its kind, which means the same for every agent. */
const FILE_OR_SHELL_KIND = /^(read|edit|delete|move|search|execute)$/;
const IDENTIFIER = /^[\w.-]{1,100}$/;

/** Agents write an MCP tool as `tool (server MCP Server)`, or as the server, a separator and the tool. */
function mcpName(label: string, servers: readonly string[]): string | undefined {
  const [, tool, server] = /^(\S{1,200}) \((\S+) MCP Server\)/.exec(label) ?? [];
  if (tool && server) return `mcp__${server}__${tool}`;
  const plain = label.replace(/^(Tool: )?(mcp_{1,2})?/, '');
  return servers
    .toSorted((a, b) => b.length - a.length)
    .flatMap((name) => {
      const rest = plain.startsWith(name) ? plain.slice(name.length) : '';
      const own = /^(?:__|[-_/]|: ?)([\w-]{1,200})$/.exec(rest)?.[1];
      return own ? `mcp__${name}__${own}` : [];
    })[0];
}

function nameOf(call: Fields, servers: readonly string[], known?: KnownAgent): string {
  const [title, kind] = [text(call.title) ?? '', text(call.kind) ?? 'other'];
  const own = text(call.name) ?? known?.toolNameOf?.(call);
  // The title of a file or shell call is a path or a command, which may start like a server's name.
  const mayBeMcp = list(call.locations).length === 0 && kind !== 'execute';
  const mcp = mcpName(own ?? '', servers) ?? (mayBeMcp ? mcpName(title, servers) : undefined);
  if (mcp) return mcp;
  if (own && /^google_web_search$|skill$/i.test(own)) return own;
  if (kind === 'read' && 'pattern' in fields(call.rawInput)) return 'search';
  if (FILE_OR_SHELL_KIND.test(kind)) return kind;
  return own ?? (kind === 'other' && IDENTIFIER.test(title) ? title : kind);
}

export function hasCommand({ rawInput }: Fields): boolean {
  const { command, cmd } = fields(rawInput);
  return Boolean(command ?? cmd);
}

/** `call` has the latest value of each field that the agent has sent for the call. */
export function describeCall(
  call: Fields,
  servers: readonly string[],
  known?: KnownAgent,
): Pick<ToolCall, 'name' | 'input'> {
  const { title, rawInput, locations, permission } = call;
  const name = nameOf(call, servers, known);
  const input = {
    ...(text(title) && { title }),
    ...(name === 'execute' && !hasCommand(call) && { command: title }),
    ...(name === 'activate_skill' && { name: /^"([^"]+)"/.exec(text(title) ?? '')?.[1] }),
    ...(text(rawInput) ? { rawInput } : fields(rawInput)),
    ...(list(locations).length > 0 && { locations }),
    ...(text(permission) && { permission }),
  };
  return { name, input };
}

/** The text of what a call gave, or null if this update shows none. */
export function resultOf({ content, rawOutput }: Fields): string | null {
  const parts = list(content)
    .map(fields)
    .flatMap((part) =>
      part.type === 'diff'
        ? `[changed ${text(part.path) ?? 'a file'}]`
        : (text(fields(part.content).text) ?? []),
    );
  if (parts.length > 0) return parts.join('\n');
  if ((rawOutput ?? null) === null) return null;
  const { content: own, message } = fields(rawOutput);
  return text(rawOutput) ?? text(own) ?? text(message) ?? JSON.stringify(rawOutput);
}
