import { realpathSync } from 'node:fs';
import { join } from 'node:path';
import { fields, list, text } from '../../projections/agents/fields.js';
import type { Arm } from '../config/arms.js';
import { claudeModelSettings, populateClaudeHome } from './claude-home.js';
import {
  findPluginFailure,
  SERVERS_FILE,
  serversOfPlugin,
  serversOfProject,
} from './claude-plugins.js';
import {
  findFlag,
  findReservedFlag,
  parseVersion,
  writePrivateFile,
  type Driver,
} from './driver.js';

const API_KEYS = ['ANTHROPIC_API_KEY', 'ANTHROPIC_AUTH_TOKEN'];
const OWN_RULES_FILES = ['CLAUDE.md', '.claude/CLAUDE.md', 'CLAUDE.local.md'];

function parseLogin(status: string): string | null {
  const method = /"authMethod":\s*"([\w.-]+)"/.exec(status)?.[1];
  if (method === 'claude.ai' || method === 'oauth_token') return 'subscription';
  return method?.startsWith('api_key') ? 'api-key' : (method ?? null);
}

function rulesLimit(arm: Arm) {
  const sources = /--setting-sources[= ](\S*)/.exec([...arm.argv, ...arm.args].join(' '));
  const setting =
    findFlag(arm, '--bare') ??
    (sources && !/project|local/.test(sources[0]) ? sources[0] : undefined) ??
    ['CLAUDE_CODE_DISABLE_CLAUDE_MDS'].find((name) => /^(1|true)$/.test(arm.env[name] ?? ''));
  return setting === undefined ? null : { bytes: 0, setting };
}

export const claude: Driver = {
  kind: 'claude',
  rulesFiles: [
    ...[...OWN_RULES_FILES, '.claude/rules/'].map((path) => ({ path })),
    ...['AGENTS.md', '.claude/AGENTS.md'].map((path) => ({ path, unless: OWN_RULES_FILES })),
  ],
  rulesLimit,
  serversIn: (read, plugins) => [
    ...serversOfProject(read(SERVERS_FILE)),
    ...plugins.flatMap(serversOfPlugin),
  ],
  skillFolders: ['.claude/skills'],
  costCappedBy: 'itself',
  apiKeys: () => API_KEYS,
  answerOnly: {
    args: ['--tools', '', '--strict-mcp-config', '--setting-sources', 'user'],
    // An attachment is a file that the prompt names as @path.
    env: { CLAUDE_CODE_DISABLE_CLAUDE_MDS: '1', CLAUDE_CODE_DISABLE_ATTACHMENTS: '1' },
  },

  unsupportedOption: (arm) =>
    findReservedFlag(
      arm,
      '--output-format',
      '--input-format',
      ...(arm.instructions === null
        ? []
        : ['--append-system-prompt', '--append-system-prompt-file']),
    ),

  async inspect(arm, env, runAgent) {
    const version = parseVersion(await runAgent(['--version']));
    const hasKey = API_KEYS.some((name) => env[name]);
    const login = hasKey ? 'api-key' : parseLogin((await runAgent(['auth', 'status'])).stdout);
    // claude resolves a model alias only during a run, whose output then names the model.
    return { version, login, model: arm.model ?? null };
  },

  populateHome: populateClaudeHome,
  modelSettings: (_, env) => claudeModelSettings(env),

  launch(arm, { directory, env, model, usdPerRun }) {
    const writeJobFile = (name: string, content: string) =>
      writePrivateFile(join(directory.folder, name), content);
    const servers = [...arm.mcp].map(([name, { command, args, env = [], url, headers = [] }]) => {
      const server = url
        ? { type: 'http', url, headers: Object.fromEntries(headers) }
        : { command, args, env: Object.fromEntries(env) };
      return [name, server] as const;
    });
    const { broughtServers = [] } = arm;
    const permissionFlag = findFlag(arm, '--permission-mode', '--dangerously-skip-permissions');
    const args = [
      ...['-p', '--output-format', 'stream-json', '--verbose', '--no-session-persistence'],
      // Without these an edit is denied, and the run still reports success.
      ...(permissionFlag ? [] : ['--permission-mode', 'acceptEdits', '--allowedTools', 'Bash']),
      // Without this a skill that lists allowed-tools is denied.
      ...(permissionFlag && arm.plugins.length === 0 ? [] : ['--allowedTools', 'Skill']),
      ...servers.flatMap(([name]) => ['--allowedTools', `mcp__${name}`]),
      ...broughtServers.flatMap(({ nameInTools }) => ['--allowedTools', `mcp__${nameInTools}`]),
      ...(model === null ? [] : ['--model', model]),
      ...(usdPerRun === undefined ? [] : ['--max-budget-usd', String(usdPerRun)]),
      ...(arm.instructions === null
        ? []
        : ['--append-system-prompt-file', writeJobFile('instructions.md', arm.instructions)]),
      ...(servers.length === 0
        ? []
        : [
            '--mcp-config',
            writeJobFile('mcp.json', JSON.stringify({ mcpServers: Object.fromEntries(servers) })),
          ]),
      ...arm.plugins.flatMap((path) => ['--plugin-dir', realpathSync(path)]),
    ];
    // By default claude starts without such a server if it takes more than 2 s to connect.
    const serverWait = broughtServers.length > 0 && {
      CLAUDE_CODE_MCP_STARTUP_WAIT_MS: env.CLAUDE_CODE_MCP_STARTUP_WAIT_MS ?? '30000',
    };
    // These variables are inherited when the runner was itself started from claude, so unset them.
    return { args, env: { CLAUDECODE: null, CLAUDE_CODE_ENTRYPOINT: null, ...serverWait } };
  },

  detectLoadFailure(arm, { json }) {
    const init = fields(json);
    if (init.type !== 'system' || init.subtype !== 'init') return null;
    for (const name of arm.mcp.keys()) {
      const status = text(
        list(init.mcp_servers)
          .map(fields)
          .find((server) => server.name === name)?.status,
      );
      if (status !== 'connected') {
        return `MCP server ${name} did not load (${status ?? 'not listed'})`;
      }
    }
    return findPluginFailure(arm.plugins, init);
  },
};
