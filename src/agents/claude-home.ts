/** Fills a throwaway home with what claude needs to reach the same model in the same way. */
import { join } from 'node:path';
import { fields, text, type Fields } from '../../projections/agents/fields.js';
import type { Environment } from '../system/processes/child.js';
import { linkCloudLogins } from './cloud-logins.js';
import { homePath, linkOrCopy, pickKeys, readSettings, writePrivateFile } from './driver.js';

const ACCOUNT_KEYS = /^(oauthAccount|primaryApiKey|hasCompletedOnboarding)$/;
const MODEL_KEYS = /^(model(Overrides|Settings)?|effortLevel|alwaysThinkingEnabled|forceLogin\w+)$/;
const LOGIN_COMMAND_KEYS =
  /^(apiKeyHelper|proxyAuthHelper|awsAuthRefresh|awsCredentialExport|gcpAuthRefresh)$/;
const KEPT_VARIABLES = new RegExp(
  [
    '^(ANTHROPIC|AWS|AZURE|CLOUD_ML|CLOUDSDK|GCLOUD|GOOGLE|VERTEX)_',
    '^CLAUDE_CODE_(USE_|SKIP_\\w+_AUTH|CLIENT_|OAUTH_TOKEN|EFFORT_LEVEL|SUBAGENT_MODEL|MAX_OUTPUT_)',
    '^((HTTPS?|NO)_PROXY|NODE_EXTRA_CA_CERTS|API_TIMEOUT_MS|MAX_THINKING_TOKENS)$',
  ].join('|'),
  'i',
);

/** The commands that fetch a login are the user's own, and find their files through the real HOME. */
function loginCommands(settings: Fields, env: Environment): Fields {
  const setHome = `export HOME='${homePath(env).replaceAll("'", "'\\''")}'`;
  const commands = Object.entries(pickKeys(settings, LOGIN_COMMAND_KEYS));
  return Object.fromEntries(
    commands.map(([key, command]) => [key, text(command) && `${setHome}; ${text(command)}`]),
  );
}

const configFolder = (env: Environment) => env.CLAUDE_CONFIG_DIR ?? homePath(env, '.claude');
const loadSettings = (env: Environment) => readSettings(join(configFolder(env), 'settings.json'));

export function claudeModelSettings(env: Environment): Fields {
  const settings = loadSettings(env);
  return {
    ...pickKeys(settings, /^(model(Overrides|Settings)|effortLevel|alwaysThinkingEnabled)$/),
    ...pickKeys(
      fields(settings.env),
      /^(CLAUDE_CODE_(EFFORT_LEVEL|SUBAGENT_MODEL|MAX_OUTPUT_)|MAX_THINKING_TOKENS$)/,
    ),
  };
}

export function populateClaudeHome(home: string, env: Environment): string[] {
  const account = readSettings(join(env.CLAUDE_CONFIG_DIR ?? homePath(env), '.claude.json'));
  const settings = loadSettings(env);
  const variables = pickKeys(fields(settings.env), KEPT_VARIABLES);
  linkOrCopy(
    'link',
    join(configFolder(env), '.credentials.json'),
    join(home, '.claude/.credentials.json'),
  );
  // On macOS the login is in the keychain, which is found through HOME.
  linkOrCopy('link', homePath(env, 'Library/Keychains'), join(home, 'Library/Keychains'));
  const providers = Object.entries(pickKeys({ ...env, ...variables }, /^CLAUDE_CODE_USE_/));
  linkCloudLogins(
    providers.flatMap(([name, value]) => (/^(1|true|yes|on)$/i.test(String(value)) ? name : [])),
    home,
    env,
  );
  writePrivateFile(join(home, '.claude.json'), JSON.stringify(pickKeys(account, ACCOUNT_KEYS)));
  writePrivateFile(
    join(home, '.claude/settings.json'),
    JSON.stringify({
      ...pickKeys(settings, MODEL_KEYS),
      ...loginCommands(settings, env),
      env: variables,
    }),
  );
  return ['CLAUDE_CONFIG_DIR'];
}
