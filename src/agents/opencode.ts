import { join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { parse } from 'jsonc-parser';
import { fields, list, text, type Fields } from '../../projections/agents/fields.js';
import type { Arm } from '../config/arms.js';
import type { Environment } from '../system/processes/child.js';
import { linkCloudLogins } from './cloud-logins.js';
import {
  findReservedFlag,
  homePath,
  linkOrCopy,
  parseVersion,
  pickKeys,
  readSettings,
  writePrivateFile,
  type Driver,
} from './driver.js';

const PLUGIN_FAILED = 'failed to load plugin';

const MODEL_OPTIONS =
  /^(variant|temperature|top_p|options|reasoningEffort|textVerbosity|thinking)$/;

const configFolder = (env: Environment) =>
  join(env.XDG_CONFIG_HOME ?? homePath(env, '.config'), 'opencode');
const inlineConfig = (env: Environment) => fields(parse(env.OPENCODE_CONFIG_CONTENT ?? '{}'));
const loginFile = (env: Environment) =>
  join(env.XDG_DATA_HOME ?? homePath(env, '.local/share'), 'opencode/auth.json');

/** The user's opencode settings, merged so that later sources override earlier ones. */
function loadConfig(env: Environment): Fields {
  const inFolder = (folder?: string) =>
    folder
      ? ['config.json', 'opencode.json', 'opencode.jsonc'].map((name) => join(folder, name))
      : [];
  const files = [
    ...inFolder(configFolder(env)),
    env.OPENCODE_CONFIG ?? '',
    ...inFolder(env.OPENCODE_CONFIG_DIR),
  ];
  return [...files.map((path) => readSettings(path, parse)), inlineConfig(env)].reduce(
    (all, each) => ({
      ...all,
      ...each,
      provider: { ...fields(all.provider), ...fields(each.provider) },
    }),
  );
}

/** Makes each `{file:PATH}` in the settings, such as that of a key, lead to the same file from any home. */
function withAbsoluteFiles(json: string, env: Environment): string {
  return json.replace(/\{file:([^}]+)\}/g, (_, path: string) => {
    const absolute = resolve(
      configFolder(env),
      path.replace(/^~(?=\/)/, () => homePath(env)),
    );
    return `{file:${absolute}}`;
  });
}

function defaultModel(
  config: Fields,
  agent = text(config.default_agent) ?? 'build',
): string | null {
  return text(fields(fields(config.agent)[agent]).model) ?? text(config.model);
}

function modelOptions({ agent, default_agent }: Fields): Fields {
  return pickKeys(fields(fields(agent)[text(default_agent) ?? 'build']), MODEL_OPTIONS);
}

function resolveModel({ model, args }: Arm, env: Environment): string | null {
  const agent = /(?:^|\0)--agent[=\0]([^\0]+)/.exec(args.join('\0'))?.[1];
  return model ?? defaultModel(loadConfig(env), agent);
}

const providerOf = (model: string | null) => model?.split('/')[0] ?? '';
const keyVariable = (provider: string) => `${provider.toUpperCase().replace(/\W/g, '_')}_API_KEY`;

/**
 * opencode logs nothing for a plugin that throws on import, so this extra plugin imports each
 * plugin again and logs any error.
 */
function probePluginSource(urls: string[]): string {
  return `export const probe = async () => {
  for (const url of ${JSON.stringify(urls)}) {
    await import(url).catch((error) => process.stderr.write('${PLUGIN_FAILED} ' + url + ': ' + error?.message + '\\n'));
  }
  return {};
};\n`;
}

export const opencode: Driver = {
  kind: 'opencode',
  rulesFiles: [{ path: 'AGENTS.md' }, { path: 'CLAUDE.md', unless: ['AGENTS.md'] }],
  // Not its own folder first, because opencode installs packages into any .opencode that it finds.
  skillFolders: ['.agents/skills', '.claude/skills', '.opencode/skills', '.opencode/skill'],
  requiredSkillKeys: ['name', 'description'],
  costCappedBy: 'runner',
  apiKeys: (arm, env) => [keyVariable(providerOf(resolveModel(arm, env)))],
  answerOnly: {
    env: {
      OPENCODE_PERMISSION: '{"*":"deny"}',
      OPENCODE_DISABLE_PROJECT_CONFIG: '1',
      OPENCODE_DISABLE_EXTERNAL_SKILLS: '1',
    },
  },

  unsupportedOption(arm) {
    if (arm.model?.includes('/') === false) {
      return { field: 'agent', why: 'it names a model as provider/model' };
    }
    return findReservedFlag(arm, '--format', '--dir', '--log-level');
  },

  async inspect(arm, env, runAgent) {
    const model = resolveModel(arm, env);
    const provider = providerOf(model);
    const storedLoginType = fields(readSettings(loginFile(env))[provider]).type;
    const configuredKey = fields(fields(fields(loadConfig(env).provider)[provider]).options).apiKey;
    // Unlike claude and codex, opencode prefers a stored login to a key in the environment.
    const hasKey =
      configuredKey ?? (storedLoginType ? storedLoginType === 'api' : env[keyVariable(provider)]);
    const login = hasKey ? 'api-key' : storedLoginType === 'oauth' ? 'subscription' : null;
    return { version: parseVersion(await runAgent(['--version'])), model, login };
  },

  populateHome(home, env) {
    const config = loadConfig(env);
    const catalogue = join(env.XDG_CACHE_HOME ?? homePath(env, '.cache'), 'opencode/models.json');
    const keptConfig = {
      agent: { build: modelOptions(config) },
      ...pickKeys(config, /^(provider|(en|dis)abled_providers|autoupdate|share)$/),
      model: defaultModel(config) ?? undefined,
    };
    linkOrCopy('link', loginFile(env), join(home, '.local/share/opencode/auth.json'));
    linkOrCopy('copy', catalogue, join(home, '.cache/opencode/models.json'));
    writePrivateFile(
      join(home, '.config/opencode/opencode.json'),
      withAbsoluteFiles(JSON.stringify(keptConfig), env),
    );
    // opencode turns a cloud's provider on when its settings or the environment name it.
    const variables = pickKeys(
      env,
      /^(AWS_PROFILE|GOOGLE_(CLOUD|VERTEX)_PROJECT|AZURE_RESOURCE_NAME)$/,
    );
    linkCloudLogins(Object.keys({ ...fields(config.provider), ...variables }), home, env);
    return ['OPENCODE_CONFIG', 'OPENCODE_CONFIG_DIR', 'OPENCODE_CONFIG_CONTENT'];
  },

  modelSettings: (_, env) => modelOptions(loadConfig(env)),

  launch(arm, { directory, env, model }) {
    const writeJobFile = (name: string, content: string) =>
      writePrivateFile(join(directory.folder, name), content);
    const inline = inlineConfig(env);
    const plugins = arm.plugins.map((path) => pathToFileURL(path).href);
    if (plugins.length > 0) {
      plugins.push(pathToFileURL(writeJobFile('probe.js', probePluginSource(plugins))).href);
    }
    const servers = [...arm.mcp].map(
      ([name, { command, args = [], env = [], url, headers = [] }]) => {
        const server = url
          ? { type: 'remote', url, headers: Object.fromEntries(headers) }
          : { type: 'local', command: [command, ...args], environment: Object.fromEntries(env) };
        return [name, server] as const;
      },
    );
    const { permission } = loadConfig(env);
    const hasExternalDirectoryRule =
      typeof permission === 'string' || 'external_directory' in fields(permission);
    const config = {
      ...inline,
      // By default opencode picks its own small model for side work, which could differ between two
      // arms.
      ...(arm.declared.home === 'throwaway' && model !== null && { model, small_model: model }),
      // If opencode has to ask for this permission, it ends the run at the first path outside the
      // workspace.
      ...(!hasExternalDirectoryRule && {
        permission: { ...fields(inline.permission), external_directory: 'deny' },
      }),
      ...(arm.instructions !== null && {
        instructions: [
          ...list(inline.instructions),
          writeJobFile('instructions.md', arm.instructions),
        ],
      }),
      ...(plugins.length > 0 && { plugin: [...list(inline.plugin), ...plugins] }),
      ...(servers.length > 0 && { mcp: { ...fields(inline.mcp), ...Object.fromEntries(servers) } }),
    };
    const args = [
      // Without --dir opencode uses $PWD, and without --title it pays for a model call to write a
      // title.
      ...['run', '--dir', '.', '--format', 'json', '--title', 'run'],
      // Only opencode's log distinguishes an exhausted quota from a hang.
      ...['--print-logs', '--log-level', servers.length > 0 ? 'WARN' : 'ERROR'],
      ...(model === null ? [] : ['-m', model]),
    ];
    return { args, env: { OPENCODE_CONFIG_CONTENT: JSON.stringify(config) } };
  },

  detectLoadFailure(arm, { fd, text: line }) {
    if (fd === 1) return null;
    const server = /message="server unavailable" key="?([\w-]+)/.exec(line)?.[1] ?? '';
    if (arm.mcp.has(server)) return `MCP server ${server} did not load`;
    if (/agent .{1,100} not found/.test(line)) return 'the agent that --agent names was not found';
    const isArmPlugin =
      line.includes(PLUGIN_FAILED) &&
      arm.plugins.some(
        (path) => line.includes(pathToFileURL(path).pathname) || line.includes(path),
      );
    return isArmPlugin ? line.slice(line.indexOf(PLUGIN_FAILED)).slice(0, 300) : null;
  },
};
