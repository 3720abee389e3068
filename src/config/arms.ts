/** An arm as it is run: the shared settings filled in, variables expanded and instructions read. */
import { readFile } from 'node:fs/promises';
import type { LocalFiles } from './local-files.js';
import { placebo } from './placebo.js';
import type { At, SweepFile } from './read.js';
import { sandboxOf } from './sandbox.js';
import type { ArmConfig, McpServer } from './schema.js';
import { requireArm } from './settings.js';
import { requireStorableName } from './tasks.js';

/**
 * An arm as written in the sweep file, plus the settings that it inherits. Nothing is expanded or
 * read yet.
 */
export interface DeclaredArm extends ArmConfig {
  name: string;
  agent: { kind: string; model?: string; argv?: string[]; stream?: string };
  args: string[];
  env: Map<string, string | null>;
  connection: string[];
  wrap: string[];
  isSandboxed: boolean;
  /**
   * The key path at which a field of this arm is written, either in the arm or at the top of the
   * file.
   */
  at: (field: string) => At;
}

export interface BroughtServer {
  name: string;
  /** Its name as it stands in the names of its tools. */
  nameInTools: string;
}

export interface Arm {
  declared: DeclaredArm;
  name: string;
  model: string | undefined;
  /** The program and its first arguments. */
  argv: string[];
  args: string[];
  env: Record<string, string | null>;
  instructions: string | null;
  plugins: string[];
  mcp: Map<string, McpServer>;
  /** The MCP servers that its `files` and `plugins` bring. */
  broughtServers?: BroughtServer[];
  /** Set for a judge. A folder of settings that its `env` names gives it a login, and no rules. */
  takesOnlyLogin?: true;
}

const VARIABLE = /\$\$(?=\{)|\$\{(\w+)(?::-([^}]*))?\}/g;

export function declaredArm(file: SweepFile, name: string): DeclaredArm {
  const { config } = file;
  const writtenArm = config.arms.get(name) ?? {};
  const at = (field: string): At =>
    field in writtenArm || !(field in config) ? ['arms', name, field] : [field];
  if (writtenArm.placeboFor !== undefined) {
    requireArm(file, at('placeboFor'), writtenArm.placeboFor);
  }
  const armAgent = writtenArm.agent ?? config.arms.get(writtenArm.placeboFor ?? name)?.agent;
  const sameKind = (armAgent?.kind ?? config.agent?.kind) === config.agent?.kind;
  const { kind, ...agent } = { ...(sameKind && config.agent), ...armAgent };

  if (!kind) {
    throw file.problem(
      at('agent'),
      'needs a kind',
      'Give the arm, or the whole sweep, an agent: { kind: claude }.',
    );
  }
  if (kind === 'command' && !agent.argv) {
    throw file.problem(at('agent'), 'needs argv, the program and its arguments');
  }
  if (kind === 'acp' && !agent.argv) {
    throw file.problem(
      at('agent'),
      'needs argv, the command that makes the agent speak ACP',
      'For example: agent: { kind: acp, argv: [copilot, --acp] }.',
    );
  }
  if (kind !== 'command' && (agent.stream ?? kind) !== kind) {
    throw file.problem([...at('agent'), 'stream'], 'is only for an agent of kind command');
  }
  const home = writtenArm.home ?? config.home;
  if (config.sandbox && home === 'inherit') {
    throw file.problem(
      at('home'),
      'cannot be inherit in a sandbox, which hides your HOME',
      'Take it out, and name what the agent needs from there under sandbox.read.',
    );
  }
  if (kind !== 'command' && sandboxOf(file)?.offline.includes('agent')) {
    throw file.problem(
      ['sandbox', 'network'],
      `would keep ${kind} from its model, in arm ${name}`,
      'To turn it off for the rest, write network: [agent].',
    );
  }
  return {
    ...writtenArm,
    name,
    agent: { kind, ...agent },
    // Flags are specific to one kind of agent, so an arm with another kind does not inherit them.
    args: [...(sameKind || !config.agent ? (config.args ?? []) : []), ...(writtenArm.args ?? [])],
    env: new Map([...(config.env ?? []), ...(writtenArm.env ?? [])]),
    connection: [...(config.connection ?? []), ...(writtenArm.connection ?? [])],
    wrap: writtenArm.wrap ?? config.wrap ?? [],
    home: config.sandbox ? 'throwaway' : home,
    isSandboxed: Boolean(config.sandbox),
    auth: writtenArm.auth ?? config.auth,
    at,
  };
}

/**
 * Expands `${NAME}` and `${NAME:-default}` from the environment. Names that `keep` accepts stay as
 * written.
 */
export function expandVariables(
  file: SweepFile,
  at: At,
  text: string,
  keep: (name: string) => boolean = () => false,
): string {
  return text.replace(VARIABLE, (whole, name?: string, fallback?: string) => {
    if (name === undefined) return '$';
    const value = keep(name) ? whole : process.env[name] || fallback;
    if (value !== undefined) return value;
    throw file.problem(
      at,
      `needs the variable ${name}, which is not set`,
      `Set it, or write \${${name}:-default}.`,
    );
  });
}

async function loadInstructions(local: LocalFiles, arm: DeclaredArm): Promise<string | null> {
  const { file } = local;
  if (arm.placeboFor !== undefined) {
    const target = declaredArm(file, arm.placeboFor);
    if (arm.instructions) {
      throw file.problem(arm.at('placeboFor'), 'may not stand beside instructions');
    }
    if (target.placeboFor !== undefined) {
      throw file.problem(
        arm.at('placeboFor'),
        'names a placebo, which has no instructions to match',
      );
    }
    const text = await loadInstructions(local, target);
    return text === null ? null : placebo(text.length);
  }
  const parts: string[] = [];
  for (const [index, source] of (arm.instructions ?? []).entries()) {
    const at = [...arm.at('instructions'), index];
    const text =
      typeof source === 'string'
        ? await local.withFile(at, source, (path) => readFile(path, 'utf8'))
        : source.text;
    if (text.trim() === '') throw file.problem(at, 'is empty, so the arm would test nothing');
    parts.push(text.replaceAll('\r\n', '\n').trim());
  }
  return parts.length > 0 ? parts.join('\n\n') : null;
}

/**
 * Expands an arm's environment variables and MCP servers, the two places that can hold its secrets.
 */
export function resolveConnections(local: LocalFiles, arm: DeclaredArm): Pick<Arm, 'env' | 'mcp'> {
  const { file } = local;
  // A coordinator may lack a variable that only its workers have. A variable that affects a run
  // must still be set on the coordinator, because it is part of the arm's identity.
  const isLeftToWorkers = (text: string) =>
    file.runsOnFleet &&
    [...text.matchAll(VARIABLE)].some(
      ([, name, fallback]) => name && !process.env[name] && fallback === undefined,
    );
  const expandValue = (field: string, text: string) =>
    isLeftToWorkers(text)
      ? ''
      : local.resolveArgs([expandVariables(file, arm.at(field), text)]).join('');
  const expandValues = (map?: Map<string, string>) =>
    map && new Map([...map].map(([key, text]) => [key, expandValue('mcp', text)]));
  const servers = [...(arm.mcp ?? [])].map(
    ([key, { command, args = [], env, url, headers }]): [string, McpServer] => [
      key,
      {
        command: command && local.resolveArgs([command])[0],
        args: local.resolveArgs(args),
        env: expandValues(env),
        url: url && expandValue('mcp', url),
        headers: expandValues(headers),
      },
    ],
  );
  return {
    env: Object.fromEntries(
      [...arm.env].map(([key, text]) => [key, text && expandValue('env', text)]),
    ),
    mcp: new Map(servers),
  };
}

export async function loadArm(local: LocalFiles, name: string): Promise<Arm> {
  const arm = declaredArm(local.file, name);
  requireStorableName(local.file, ['arms', name], name);
  return {
    declared: arm,
    name,
    model: arm.agent.model,
    argv: local.resolveArgs(arm.agent.argv ?? [arm.agent.kind]),
    args: local.resolveArgs(arm.args),
    ...resolveConnections(local, arm),
    instructions: await loadInstructions(local, arm),
    plugins: (arm.plugins ?? []).map((path) => local.absolute(path)),
  };
}

/**
 * The values of the variables that the file lists under `secrets`, renamed to end in `_SECRET` so
 * that the redactor removes them.
 */
export function declaredSecrets(
  { config }: SweepFile,
  ...environments: Record<string, string | null | undefined>[]
) {
  return environments.map((env) =>
    Object.fromEntries((config.secrets ?? []).map((name) => [`${name}_SECRET`, env[name]])),
  );
}
