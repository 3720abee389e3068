/**
 * gemini has no flags for instructions, MCP servers or an extension's folder, and reads them only
 * from its home. So each run gets a GEMINI_CLI_HOME with the user's settings and the arm's.
 */
import { cpSync, existsSync, readdirSync, readFileSync, realpathSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'jsonc-parser';
import { fields, list, text, type Fields } from '../../projections/agents/fields.js';
import type { Arm } from '../config/arms.js';
import type { McpServer } from '../config/schema.js';
import type { LoginCopy } from '../system/files/login-sync.js';
import type { Environment } from '../system/processes/child.js';
import { linkCloudLogins } from './cloud-logins.js';
import {
  ANSWER_ONLY_VARIABLE,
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

const API_KEYS = ['GEMINI_API_KEY', 'GOOGLE_API_KEY'];
const TOKEN_FILE = 'oauth_creds.json';
const LOGIN_FILES = [TOKEN_FILE, 'google_accounts.json', 'gemini-credentials.json'];
const GOOGLE_LOGIN = 'oauth-personal';
/** The entries of .gemini that a run has its own of: those that are merged or copied, and sessions. */
const NOT_SHARED =
  /^(settings\.json|GEMINI\.md|oauth_creds\.json|extensions|tmp|history|projects\.json.*)$/;
/** In a folder that it does not trust, gemini starts no MCP server and reads no rules file. */
export const GEMINI_TRUST = { GEMINI_CLI_TRUST_WORKSPACE: 'true' };
const PLUGIN_PREFIX = 'arm-plugin-';

const usersFolder = (env: Environment, name = '.gemini') =>
  join(env.GEMINI_CLI_HOME || homePath(env), name);
const loadSettings = (env: Environment) =>
  readSettings(join(usersFolder(env), 'settings.json'), parse);
const entriesOf = (folder: string) => (existsSync(folder) ? readdirSync(folder) : []);
// Some users have a Python environment, which is a folder, at ~/.env.
const isFile = (path: string) => statSync(path, { throwIfNoEntry: false })?.isFile() === true;
const readIfThere = (path: string) => (isFile(path) ? readFileSync(path, 'utf8') : '');

/**
 * The user's settings outrank the environment, as they do in gemini. Left to itself, gemini rejects
 * a key with GOOGLE_GEMINI_BASE_URL, and ignores a stored login that no setting selects.
 */
function authType(arm: Arm, env: Environment): string | undefined {
  const selected = text(fields(fields(loadSettings(env).security).auth).selectedType);
  const hasLogin = existsSync(join(usersFolder(env), TOKEN_FILE));
  if (arm.declared.auth === 'login' && hasLogin) return GOOGLE_LOGIN;
  if (selected) return selected;
  if (env.GOOGLE_GENAI_USE_GCA === 'true') return GOOGLE_LOGIN;
  if (env.GOOGLE_GENAI_USE_VERTEXAI === 'true') return 'vertex-ai';
  return env.GEMINI_API_KEY ? 'gemini-api-key' : undefined;
}

/** gemini expands variables in these values, unless the dollar sign is escaped. */
const asLiterals = (values: Map<string, string> = new Map()) =>
  Object.fromEntries([...values].map(([key, value]) => [key, value.replaceAll('$', '\\$')]));

function serverSettings({ command, args, env, url, headers }: McpServer): Fields {
  const server = url
    ? { httpUrl: url, headers: asLiterals(headers) }
    : { command, args, env: asLiterals(env) };
  return { ...server, trust: true };
}

function settingsFor(arm: Arm, env: Environment): Fields {
  const settings = loadSettings(env);
  const [security, mcp] = [fields(settings.security), fields(settings.mcp)];
  const servers = [...arm.mcp].map(([name, server]) => [name, serverSettings(server)] as const);
  return {
    ...settings,
    security: { ...security, auth: { ...fields(security.auth), selectedType: authType(arm, env) } },
    mcpServers: { ...fields(settings.mcpServers), ...Object.fromEntries(servers) },
    mcp: {
      ...mcp,
      ...(list(mcp.allowed).length > 0 && { allowed: [...list(mcp.allowed), ...arm.mcp.keys()] }),
      excluded: list(mcp.excluded).filter((name) => !arm.mcp.has(text(name) ?? '')),
    },
    ...(env[ANSWER_ONLY_VARIABLE] && {
      tools: { core: [] },
      context: { memoryBoundaryMarkers: [] },
    }),
  };
}

/** Outside code, gemini would replace a word such as `@scope/name` with the file of that name. */
function escapeImports(markdown: string): string {
  return markdown.replace(/(`+)[^]*?\1|(?<=^|\s)@(?=[./A-Za-z])/g, (match) =>
    match === '@' ? '\\@' : match,
  );
}

function writeRunHome(home: string, arm: Arm, env: Environment): void {
  const [from, to] = [usersFolder(env), join(home, '.gemini')];
  const usersRules = readIfThere(join(from, 'GEMINI.md'));
  writePrivateFile(join(to, 'settings.json'), JSON.stringify(settingsFor(arm, env)));
  const rules = [usersRules, escapeImports(arm.instructions ?? '')].filter(Boolean).join('\n\n');
  if (rules) writePrivateFile(join(to, 'GEMINI.md'), rules);
  for (const name of entriesOf(from).filter((each) => !NOT_SHARED.test(each))) {
    // gemini refuses to import a file through a link.
    const isImported = usersRules.includes(`@${name}`) || usersRules.includes(`@./${name}`);
    if (isImported) {
      cpSync(join(from, name), join(to, name), { recursive: true, dereference: true });
    } else linkOrCopy('link', join(from, name), join(to, name));
  }
  for (const name of entriesOf(join(from, 'extensions'))) {
    linkOrCopy('link', join(from, 'extensions', name), join(to, 'extensions', name));
  }
  for (const [index, path] of arm.plugins.entries()) {
    linkOrCopy('link', path, join(to, 'extensions', `${PLUGIN_PREFIX}${index}`));
  }
  for (const name of ['.agents', '.env']) {
    linkOrCopy('link', usersFolder(env, name), join(home, name));
  }
}

/** gemini replaces this file when it renews the token, so a link would not carry the new one back. */
function copyLogin(home: string, env: Environment): LoginCopy[] {
  const [from, copy] = [join(usersFolder(env), TOKEN_FILE), join(home, '.gemini', TOKEN_FILE)];
  linkOrCopy('copy', from, copy);
  return existsSync(from) ? [{ original: realpathSync(from), copy }] : [];
}

export const gemini: Driver = {
  kind: 'gemini',
  rulesFiles: [{ path: 'GEMINI.md' }],
  skillFolders: ['.agents/skills', '.gemini/skills'],
  requiredSkillKeys: ['name', 'description'],
  // gemini reports its usage only at the end of a run.
  costCappedBy: 'nobody',
  apiKeys: () => API_KEYS,
  answerOnly: { env: { [ANSWER_ONLY_VARIABLE]: '1' } },

  unsupportedOption(arm) {
    if (arm.plugins.some((path) => !existsSync(join(path, 'gemini-extension.json')))) {
      return { field: 'plugins', why: 'each must be a folder with a gemini-extension.json' };
    }
    return findReservedFlag(
      arm,
      ...['--output-format', '-o', '--prompt', '-p', '--prompt-interactive', '-i', '--acp'],
      ...(arm.plugins.length > 0 ? ['--extensions', '-e'] : []),
      ...(arm.mcp.size > 0 ? ['--allowed-mcp-server-names'] : []),
    );
  },

  async inspect(arm, env, runAgent) {
    const type = authType(arm, env);
    return {
      version: parseVersion(await runAgent(['--version'])),
      model: arm.model ?? text(env.GEMINI_MODEL) ?? text(fields(loadSettings(env).model).name),
      login: type === undefined ? null : type === GOOGLE_LOGIN ? 'subscription' : 'api-key',
    };
  },

  populateHome(home, env) {
    const [from, to] = [usersFolder(env), join(home, '.gemini')];
    const settings = loadSettings(env);
    const kept = {
      ...pickKeys(settings, /^(model|modelConfigs|privacy|billing)$/),
      security: pickKeys(fields(settings.security), /^auth$/),
    };
    writePrivateFile(join(to, 'settings.json'), JSON.stringify(kept));
    for (const name of LOGIN_FILES) linkOrCopy('link', join(from, name), join(to, name));
    // Users keep their key and their cloud project here.
    const variables = [join(from, '.env'), usersFolder(env, '.env')].find(isFile);
    const providerLines = readIfThere(variables ?? '').match(
      /^(export )?(GEMINI_API_KEY|GOOGLE_\w+)=.*/gm,
    );
    if (providerLines) writePrivateFile(join(to, '.env'), providerLines.join('\n'));
    const providers = [text(fields(kept.security.auth).selectedType) ?? '', ...Object.keys(env)];
    linkCloudLogins(
      providers.filter((name) => /vertex/i.test(name)),
      home,
      env,
    );
    return ['GEMINI_CLI_HOME'];
  },

  modelSettings(_, env) {
    const { model, modelConfigs } = loadSettings(env);
    return { ...pickKeys(fields(model), /^(?!name$)/), modelConfigs };
  },

  launch(arm, { directory, env, model }) {
    const home = join(directory.folder, 'gemini-home');
    writeRunHome(home, arm, env);
    const args = [
      ...['--output-format', 'stream-json'],
      // Without this gemini has no tools to edit files or to run commands.
      ...(findFlag(arm, '--approval-mode', '--yolo', '-y') ? [] : ['--approval-mode', 'yolo']),
      ...(model === null ? [] : ['-m', model]),
    ];
    return { args, env: { GEMINI_CLI_HOME: home, ...GEMINI_TRUST }, logins: copyLogin(home, env) };
  },

  detectLoadFailure(arm, { fd, text: line }) {
    if (fd === 1) return null;
    const [, index, why] = /Skipping extension in .*?\/arm-plugin-(\d+): (.*)/.exec(line) ?? [];
    if (index) return `plugin ${arm.plugins[Number(index)]} did not load: ${why?.slice(0, 300)}`;
    return arm.plugins.length > 0 || arm.mcp.size > 0 ? geminiServerFailure(arm, line) : null;
  },
};

/** gemini says on stderr that a server failed, and not which. */
export function geminiServerFailure(arm: Arm, line: string): string | null {
  if (!line.includes('MCP issues detected')) return null;
  const servers = [...arm.mcp.keys()].join(' or ') || 'of a plugin';
  const others = arm.declared.home === 'throwaway' ? '' : ', or one in your own settings did not';
  return `MCP server ${servers} did not load${others}`;
}
