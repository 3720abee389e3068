/** What plugins and .mcp.json add to claude, as their files and claude's first event show it. */
import { realpathSync, statSync } from 'node:fs';
import { basename, join, resolve } from 'node:path';
import { fields, list, text, type Fields } from '../../projections/agents/fields.js';
import type { BroughtServer } from '../config/arms.js';
import { readSettings } from './driver.js';

export const SERVERS_FILE = '.mcp.json';

function serversOf(settings: Fields, prefix = ''): BroughtServer[] {
  return Object.keys(fields(settings.mcpServers ?? settings)).map((name) => ({
    name,
    nameInTools: `${prefix}${name}`.replace(/[^\w-]/g, '_'),
  }));
}

export function serversOfPlugin(path: string): BroughtServer[] {
  const folder = realpathSync(path);
  const manifest = readSettings(join(folder, '.claude-plugin/plugin.json'));
  const plugin = text(manifest.name) ?? basename(folder);
  // The manifest may hold servers, the path of a file of servers, or a list of either.
  return [SERVERS_FILE, manifest.mcpServers]
    .flat()
    .map((each) => (typeof each === 'string' ? readSettings(resolve(folder, each)) : fields(each)))
    .flatMap((settings) => serversOf(settings, `plugin_${plugin}_`));
}

/** `content` is that of a workspace's .mcp.json. claude starts nothing from one that is not JSON. */
export function serversOfProject(content: string | null): BroughtServer[] {
  try {
    return serversOf(fields(fields(JSON.parse(content ?? '{}')).mcpServers));
  } catch {
    return [];
  }
}

/** Describes a plugin, or a server of one, that claude's `init` event shows not to have loaded. */
export function findPluginFailure(paths: readonly string[], init: Fields): string | null {
  if (paths.length === 0) return null;
  const [error] = list(init.plugin_errors).map(fields);
  if (error) return `a plugin did not load: ${text(error.message) ?? JSON.stringify(error)}`;
  // The user's own plugins are listed too, with the marketplace that each came from.
  const loaded = list(init.plugins).map(fields);
  const prefixes = loaded
    .filter(({ source }) => text(source)?.endsWith('@inline'))
    .map(({ name }) => `plugin:${text(name) ?? ''}:`);
  for (const { name, status } of list(init.mcp_servers).map(fields)) {
    if (status !== 'connected' && prefixes.some((prefix) => text(name)?.startsWith(prefix))) {
      return `MCP server ${text(name) ?? ''} did not load (${text(status) ?? 'no status'})`;
    }
  }
  // claude unpacks a plugin archive somewhere else, so only a plugin folder can be checked by its
  // path.
  const missing = paths.find(
    (path) =>
      statSync(path, { throwIfNoEntry: false })?.isDirectory() &&
      !loaded.some((plugin) => plugin.path === realpathSync(path)),
  );
  return missing === undefined ? null : `plugin ${missing} did not load`;
}
