import { existsSync, readdirSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { parse, stringify } from 'smol-toml';
import { badInput } from '../../ledgers/errors.js';
import { isSecretName } from '../../ledgers/events/redact.js';
import { fields, text } from '../../projections/agents/fields.js';
import type { Arm } from '../config/arms.js';
import type { McpServer } from '../config/schema.js';
import type { Environment } from '../system/processes/child.js';
import { linkCloudLogins } from './cloud-logins.js';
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
  type RunAgent,
} from './driver.js';

/** Instructions go in one argument, and Linux limits that to 128 KiB. */
const MAX_INSTRUCTION_BYTES = 120_000;
const SANDBOX_FLAGS = [
  '--sandbox',
  '-s',
  '--full-auto',
  '--yolo',
  '--dangerously-bypass-approvals-and-sandbox',
];

const codexHome = (env: Environment) => env.CODEX_HOME ?? homePath(env, '.codex');
const loadConfig = (env: Environment) => readSettings(join(codexHome(env), 'config.toml'), parse);

/** The keys that choose the model, how it reasons and how it is reached. Instructions are not kept. */
const KEPT_KEYS =
  /^(model|model_(?!instructions)\w+|service_tier|oss_provider|\w+_base_url|cli_auth_credentials_store|forced_\w+|analytics|check_for_update_on_startup)$/;

/** What a throwaway home keeps of one settings file. Copies the model catalogue that it names. */
function keptSettings(name: string, home: string, env: Environment) {
  const kept = pickKeys(readSettings(join(codexHome(env), name), parse), KEPT_KEYS);
  const catalogue = text(kept.model_catalog_json)?.replace(/^~(?=\/)/, () => homePath(env));
  if (!catalogue) return kept;
  // codex resolves a relative path against the folder that holds its settings.
  const copy = `${name}.catalogue.json`;
  linkOrCopy('copy', resolve(codexHome(env), catalogue), join(home, '.codex', copy));
  return { ...kept, model_catalog_json: copy } as typeof kept;
}

function toInlineToml(value: unknown): string {
  if (!(value instanceof Map)) return JSON.stringify(value).replaceAll('\x7f', '\\u007f');
  return `{${[...(value as Map<string, unknown>)].map(([key, item]) => `${toInlineToml(key)}=${toInlineToml(item)}`).join(',')}}`;
}

/**
 * The TOML table for an MCP server. Secrets are added to `env` instead, since any user can list a
 * process's arguments.
 */
function serverTable(
  name: string,
  server: McpServer,
  env: Record<string, string>,
): Map<string, unknown> {
  // A required server that fails to start ends the run. codex would silently skip an optional
  // server.
  const table = new Map<string, unknown>([
    ['required', true],
    ['default_tools_approval_mode', 'approve'],
  ]);
  if (server.url) {
    const headers = [...(server.headers ?? [])].map(([header, value], index) => {
      const variable = `REPLAY_MCP_${name.replaceAll('-', '_')}_${index}_TOKEN`;
      env[variable] = value;
      return [header, variable] as const;
    });
    return table.set('url', server.url).set('env_http_headers', new Map(headers));
  }
  const variables = [...(server.env ?? [])];
  const secrets = variables.filter(([key]) => isSecretName(key));
  Object.assign(env, Object.fromEntries(secrets));
  return table
    .set('command', server.command)
    .set('args', server.args)
    .set('env', new Map(variables.filter(([key]) => !isSecretName(key))))
    .set(
      'env_vars',
      secrets.map(([key]) => key),
    );
}

/**
 * Throws if codex's sandbox cannot start. Every command would then fail silently, and the turn
 * would still complete.
 */
async function requireSandbox(arm: Arm, runAgent: RunAgent): Promise<void> {
  if (arm.declared.isSandboxed || findFlag(arm, ...SANDBOX_FLAGS)) return;
  const { exitCode, output } = await runAgent([
    'sandbox',
    '-c',
    'sandbox_mode=workspace-write',
    '--',
    'true',
  ]);
  // Only an error that names the sandbox counts. Any other may come from a version of codex in
  // which this subcommand differs.
  const why = output
    .split('\n')
    .find((line) => /bwrap|bubblewrap|landlock|sandbox-exec/i.test(line));
  if (exitCode === 0 || why === undefined) return;
  throw badInput(
    `arm ${arm.name}: codex's own sandbox cannot start here, so its commands would all fail: ${why}`,
    'If a wrap or a container confines it already, give the arm args: [--sandbox, danger-full-access].',
  );
}

export const codex: Driver = {
  kind: 'codex',
  rulesFiles: [
    { path: 'AGENTS.md', unless: ['AGENTS.override.md'] },
    { path: 'AGENTS.override.md' },
  ],
  rulesLimit({ args }) {
    const [, bytes = 32_768] = /project_doc_max_bytes\s*=\s*(\d+)/.exec(args.join(' ')) ?? [];
    return { bytes: Number(bytes), setting: 'its setting project_doc_max_bytes' };
  },
  skillFolders: ['.agents/skills', '.codex/skills'],
  requiredSkillKeys: ['description'],
  // codex reports its usage only at the end of a run.
  costCappedBy: 'nobody',
  apiKeys: () => ['CODEX_API_KEY', 'OPENAI_API_KEY'],
  answerOnly: {
    args: [
      ...['--sandbox', 'read-only'],
      ...[
        ...['shell_tool', 'view_image', 'image_generation', 'multi_agent'].map(
          (name) => `features.${name}=false`,
        ),
        ...['web_search="disabled"', 'project_root_markers=[]'],
      ].flatMap((setting) => ['-c', setting]),
    ],
  },

  unsupportedOption(arm) {
    if (arm.plugins.length > 0) {
      return {
        field: 'plugins',
        why: 'it loads them only from CODEX_HOME; give the arm its own in env',
      };
    }
    if (Buffer.byteLength(toInlineToml(arm.instructions)) > MAX_INSTRUCTION_BYTES) {
      return {
        field: 'instructions',
        why: 'it takes at most 120 KB; lay them over the workspace as AGENTS.md with files',
      };
    }
    return findReservedFlag(arm, '--json');
  },

  async inspect(arm, env, runAgent) {
    const version = parseVersion(await runAgent(['--version']));
    // With no version, the program or its wrap cannot start at all, which the first run will
    // report.
    if (version !== null) await requireSandbox(arm, runAgent);
    const config = loadConfig(env);
    const provider = fields(fields(config.model_providers)[text(config.model_provider) ?? '']);
    const hasKey = env.CODEX_API_KEY ?? env[text(provider.env_key) ?? ''];
    const status = hasKey ? 'API key' : (await runAgent(['login', 'status'])).output;
    const login = /API key/.test(status)
      ? 'api-key'
      : /ChatGPT/.test(status)
        ? 'subscription'
        : /Not logged in/.test(status)
          ? 'none'
          : null;
    const usesKeyring = /keyring|auto/.test(text(config.cli_auth_credentials_store) ?? '');
    const needsLogin = !config.model_provider || provider.requires_openai_auth === true;
    if (
      arm.declared.home === 'throwaway' &&
      usesKeyring &&
      needsLogin &&
      (login ?? 'none') === 'none'
    ) {
      throw badInput(
        `arm ${arm.name}: codex keeps its login in the keyring under its own folder's path, so a throwaway home has none`,
        'Set cli_auth_credentials_store = "file" in its config.toml and run `codex login`, or set CODEX_API_KEY.',
      );
    }
    // A profile or a config override may select another model, so the model is then reported as
    // unknown.
    const isOverridden =
      findFlag(arm, '--profile', '-p') ??
      config.profile ??
      arm.args.find((word) => /^(--config=)?model\s*=/.test(word));
    return {
      version,
      login,
      model: arm.model ?? (isOverridden ? null : text(config.model)),
    };
  },

  populateHome(home, env) {
    const config = keptSettings('config.toml', home, env);
    const profiles = (existsSync(codexHome(env)) ? readdirSync(codexHome(env)) : [])
      .filter((name) => name.endsWith('.config.toml'))
      .map((name) => [name, keptSettings(name, home, env)] as const);
    for (const [name, profile] of profiles) {
      writePrivateFile(join(home, '.codex', name), stringify(profile));
    }
    const all = [config, ...profiles.map(([, profile]) => profile)];
    linkCloudLogins(
      all.flatMap((each) => text(each.model_provider) ?? []),
      home,
      env,
    );
    linkOrCopy('link', join(codexHome(env), 'auth.json'), join(home, '.codex/auth.json'));
    linkOrCopy(
      'copy',
      join(codexHome(env), 'models_cache.json'),
      join(home, '.codex/models_cache.json'),
    );
    // These features would download the account's own plugins and connectors into the empty home.
    const features = { plugins: false, apps: false };
    writePrivateFile(join(home, '.codex/config.toml'), stringify({ ...config, features }));
    return ['CODEX_HOME'];
  },

  modelSettings({ argv, args }, env) {
    const profile = /\0(?:--profile|-p)[=\0]([^\0]+)/.exec([...argv, ...args].join('\0'))?.[1];
    const own = profile && readSettings(join(codexHome(env), `${profile}.config.toml`), parse);
    const keys = /^(model_(?!instructions|provider|catalog)\w+|service_tier)$/;
    return pickKeys({ ...loadConfig(env), ...fields(own) }, keys);
  },

  launch(arm, { model }) {
    const env: Record<string, string> = {};
    const configOverride = (key: string, value: unknown) => ['-c', `${key}=${toInlineToml(value)}`];
    // codex's own sandbox cannot always start inside ours, which confines the commands already.
    const sandboxMode = arm.declared.isSandboxed ? 'danger-full-access' : 'workspace-write';
    const args = [
      ...['exec', '--json', '--skip-git-repo-check', '--ephemeral'],
      // Without these an edit fails, and the turn still completes.
      ...(findFlag(arm, ...SANDBOX_FLAGS) ? [] : ['--sandbox', sandboxMode]),
      ...configOverride('approval_policy', 'never'),
      ...(model === null ? [] : ['-m', model]),
      ...(arm.instructions === null
        ? []
        : configOverride('developer_instructions', arm.instructions)),
      ...[...arm.mcp].flatMap(([name, server]) =>
        configOverride(`mcp_servers.${name}`, serverTable(name, server, env)),
      ),
    ];
    return { args, env };
  },

  detectLoadFailure(arm, { fd, text: line }) {
    const server = /required MCP servers failed to initialize: ([\w-]+)/.exec(line)?.[1] ?? '';
    return fd === 2 && arm.mcp.has(server) ? `MCP server ${server} did not load` : null;
  },
};
