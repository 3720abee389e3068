import { realpathSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { fields, list, text } from '../../projections/agents/fields.js';
import {
  findFlag,
  findReservedFlag,
  homePath,
  linkOrCopy,
  parseVersion,
  pickKeys,
  readSettings,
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

export const claude: Driver = {
  kind: 'claude',
  rulesFiles: [
    ...[...OWN_RULES_FILES, '.claude/rules/'].map((path) => ({ path })),
    ...['AGENTS.md', '.claude/AGENTS.md'].map((path) => ({ path, unless: OWN_RULES_FILES })),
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

  populateHome(home, env) {
    const configFolder = env.CLAUDE_CONFIG_DIR ?? homePath(env, '.claude');
    const account = readSettings(join(env.CLAUDE_CONFIG_DIR ?? homePath(env), '.claude.json'));
    const settings = readSettings(join(configFolder, 'settings.json'));
    const provider = pickKeys(
      fields(settings.env),
      /^(ANTHROPIC_|AWS_|CLAUDE_CODE_USE_|CLOUD_ML_)/,
    );
    linkOrCopy(
      'link',
      join(configFolder, '.credentials.json'),
      join(home, '.claude/.credentials.json'),
    );
    writePrivateFile(
      join(home, '.claude.json'),
      JSON.stringify(pickKeys(account, /^(oauthAccount|primaryApiKey|hasCompletedOnboarding)$/)),
    );
    writePrivateFile(
      join(home, '.claude/settings.json'),
      JSON.stringify({ ...pickKeys(settings, /^(model|apiKeyHelper)$/), env: provider }),
    );
    return ['CLAUDE_CONFIG_DIR'];
  },

  launch(arm, { directory, model, usdPerRun }) {
    const writeJobFile = (name: string, content: string) =>
      writePrivateFile(join(directory.folder, name), content);
    const servers = [...arm.mcp].map(([name, { command, args, env = [], url, headers = [] }]) => {
      const server = url
        ? { type: 'http', url, headers: Object.fromEntries(headers) }
        : { command, args, env: Object.fromEntries(env) };
      return [name, server] as const;
    });
    const permissionFlag = findFlag(arm, '--permission-mode', '--dangerously-skip-permissions');
    const args = [
      ...['-p', '--output-format', 'stream-json', '--verbose', '--no-session-persistence'],
      // Without these an edit is denied, and the run still reports success.
      ...(permissionFlag ? [] : ['--permission-mode', 'acceptEdits', '--allowedTools', 'Bash']),
      // Without this a skill that lists allowed-tools is denied.
      ...(permissionFlag ? [] : ['--allowedTools', 'Skill']),
      ...servers.flatMap(([name]) => ['--allowedTools', `mcp__${name}`]),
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
    // These variables are inherited when the runner was itself started from claude, so unset them.
    return { args, env: { CLAUDECODE: null, CLAUDE_CODE_ENTRYPOINT: null } };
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
    const [error] = arm.plugins.length > 0 ? list(init.plugin_errors).map(fields) : [];
    if (error) return `a plugin did not load: ${text(error.message) ?? JSON.stringify(error)}`;
    const loaded = list(init.plugins).map((plugin) => fields(plugin).path);
    // claude unpacks a plugin archive somewhere else, so only a plugin folder can be checked by its
    // path.
    const missing = arm.plugins.find(
      (path) =>
        statSync(path, { throwIfNoEntry: false })?.isDirectory() &&
        !loaded.includes(realpathSync(path)),
    );
    return missing === undefined ? null : `plugin ${missing} did not load`;
  },
};
