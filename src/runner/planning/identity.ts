/** A digest for each field that affects a run, so that a resume can name what has changed. */
import { isCredential } from '../../../ledgers/events/redact.js';
import type { Identity } from '../../../projections/schedule/scheduler-state.js';
import { expandVariables, type Arm } from '../../config/arms.js';
import { loadCommandDigest, type CommandDigest } from '../../config/commands/command-digest.js';
import { digestOf, type LocalFiles } from '../../config/local-files.js';
import { fillKnownPlaceholders } from '../../config/placeholders.js';
import { sandboxIdentity } from '../../config/sandbox.js';
import type { Task } from '../../config/tasks.js';
import type { ArmFiles } from './arm-files.js';
import type { Recipes } from './recipes.js';

/**
 * Increase this with any change to how a field is digested. Digests of different versions are not
 * compared.
 */
const DIGEST_VERSION = '1:';

/** An empty field has no digest, so that a field added in a later release changes no identity. */
function identityOf(fields: Record<string, unknown>): Identity {
  const isEmpty = (value: unknown) =>
    value === undefined || value === null || (Array.isArray(value) && value.length === 0);
  const nonEmpty = Object.entries(fields).filter(([, value]) => !isEmpty(value));
  return Object.fromEntries(
    nonEmpty.map(([field, value]) => [field, DIGEST_VERSION + digestOf(value)]),
  );
}

export function changedFields(before: Identity, now: Identity): string[] {
  return Object.keys({ ...before, ...now }).filter(
    (field) =>
      before[field] !== now[field] && (before[field] ?? DIGEST_VERSION).startsWith(DIGEST_VERSION),
  );
}

export function taskIdentity(task: Task, { workspace, setup }: Recipes): Identity {
  return identityOf({
    prompt: task.prompt,
    workspace: workspace?.identity,
    setup: setup?.digest,
    'setup.workspace': setup?.workspace?.identity,
    timeout: task.timeoutSeconds,
    vars: task.vars.size > 0 ? task.vars : null,
  });
}

async function declaredIdentity(
  local: LocalFiles,
  arm: Arm,
  files: ArmFiles['digests'],
): Promise<Identity> {
  const { agent, args, env, connection, wrap, home, plugins, inputs, mcp, at } = arm.declared;
  const isExcluded = (name: string, text?: string | null) =>
    isCredential(name, text) ||
    [...connection, ...(local.file.config.secrets ?? [])].includes(name);
  const isUnexpanded = (name: string) =>
    isExcluded(name, process.env[name]) || /^(PATH|HOME|PWD|TMPDIR)$/.test(name);
  const portableValue = (text: string) =>
    local.toPortable(expandVariables(local.file, at('env'), text, isUnexpanded));
  const variables = (map: Map<string, string | null> = new Map()) =>
    [...map]
      .filter(([name, text]) => !isExcluded(name, text))
      .map(([name, text]) => [`env.${name}`, text === null ? false : portableValue(text)] as const);

  const servers: [string, unknown][] = [];
  for (const [name, server] of mcp ?? []) {
    const words = await local.digestArgs(
      [...at('mcp'), name],
      [server.command ?? '', ...(server.args ?? [])],
    );
    // The port is left out. Like an API key, it says how to reach a server and not which server it
    // is.
    const url = server.url && portableValue(server.url).replace(/:\d+(?=\/|$)/, '');
    servers.push([`mcp.${name}`, [words, url, new Map(variables(server.env))]]);
  }
  return identityOf({
    agent: [agent.kind, agent.stream ?? (agent.kind === 'command' ? 'text' : agent.kind)],
    argv: await local.digestArgs([...at('agent'), 'argv'], agent.argv ?? []),
    model: agent.model,
    args: await local.digestArgs(at('args'), args),
    instructions: arm.instructions,
    ...files,
    plugins: await local.digestPaths(at('plugins'), plugins),
    inputs: await local.digestPaths(at('inputs'), inputs),
    wrap: await local.digestArgs(at('wrap'), wrap),
    sandbox: sandboxIdentity(local.file, 'agent'),
    rounds: arm.declared.rounds,
    home: home === 'throwaway' || null,
    'budget.usdPerRun': local.file.config.budget?.usdPerRun,
    ...Object.fromEntries([...variables(env), ...servers]),
  });
}

/** `scripts` covers the files that the arm's commands name or load, and that no other field covers. */
export async function loadArmIdentity(
  local: LocalFiles,
  arm: Arm,
  files: ArmFiles['digests'],
): Promise<{ identity: Identity; scripts: CommandDigest }> {
  const { agent, args, wrap, mcp = [], at } = arm.declared;
  const [declared, covered] = await local.withPathsUsedBy((each) =>
    declaredIdentity(each, arm, files),
  );
  const variables = { ...arm.env, REPLAY_ARM: arm.name };
  const scripts = await loadCommandDigest(local, {
    at: at('agent'),
    owner: `arm ${arm.name}`,
    covered,
    version1: () => Promise.resolve(''),
    commands: [
      {
        variables,
        wrap: fillKnownPlaceholders(wrap, { sweep: local.file.folder, arm: arm.name }),
        run: [...(agent.argv ?? [agent.kind]), ...args],
      },
      ...[...mcp].map(([, server]) => ({
        variables,
        run: [server.command ?? '', ...(server.args ?? [])],
      })),
    ],
  });
  return { scripts, identity: { ...declared, ...identityOf({ scripts: scripts.digest || null }) } };
}

/** Whether the identity's `model` field is the digest of this model name. */
export function hasModel(identity: Identity, model: string | null): boolean {
  return model !== null && identity.model === identityOf({ model }).model;
}
