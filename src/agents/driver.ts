/**
 * A driver inspects and launches one kind of agent. The agent's output is parsed by the readers in
 * projections/agents.
 */
import {
  copyFileSync,
  existsSync,
  mkdirSync,
  readFileSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import { fields, type Fields } from '../../projections/agents/fields.js';
import type { StoredLine } from '../../projections/agents/output.js';
import type { Arm, BroughtServer } from '../config/arms.js';
import type { LoginCopy } from '../system/files/login-sync.js';
import type { CaptureResult } from '../system/processes/capture.js';
import type { Environment } from '../system/processes/child.js';
import type { JobDirectory } from '../system/processes/supervisor.js';

/** What an agent reports about itself before any run. A field is null if the agent does not say. */
export interface AgentInfo {
  version: string | null;
  /** The digests of its programs, for an agent that gives no version. */
  programs?: string;
  model: string | null;
  /** `subscription`, `api-key` or `none`. */
  login: string | null;
}

export interface LaunchOptions {
  directory: JobDirectory;
  env: Environment;
  /** The model that the arm asks for, or else the model in the agent's own settings. */
  model: string | null;
  usdPerRun: number | undefined;
}

export interface LaunchSpec {
  args: string[];
  env?: Record<string, string | null>;
  /** Text to put before the prompt. */
  preamble?: string;
  /**
   * A command of ours that starts the agent and talks to it. It runs outside the sandbox and the
   * wrap, and gets them and the agent's command as its last arguments.
   */
  client?: string[];
  /** Copies of the user's login that the driver has made, to keep in sync while the agent runs. */
  logins?: LoginCopy[];
}

export interface RunAgentOptions extends Pick<LaunchSpec, 'client'> {
  /** Another program to run where the agent would. */
  program?: string[];
  env?: Record<string, string>;
  timeoutSeconds?: number;
}

/** For an `answerOnly` that takes more than flags: `launch` finds this variable in its `env`. */
export const ANSWER_ONLY_VARIABLE = 'REPLAY_ANSWER_ONLY';

/** Runs the agent's program with these arguments. */
export type RunAgent = (args: string[], options?: RunAgentOptions) => Promise<CaptureResult>;

/** A file of rules that an agent reads from its workspace without being asked. */
export interface RulesFile {
  /** Relative to the workspace. A path that ends in `/` stands for the files in that folder. */
  path: string;
  /** The agent skips the file if the workspace also has one of these. */
  unless?: readonly string[];
}

export interface Driver {
  kind: string;
  /** The rules files that the agent reads, the usual one first. Empty if they are not known. */
  rulesFiles: readonly RulesFile[];
  /** How many bytes of a rules file the agent reads, and the setting that says so, if any does. */
  rulesLimit?(arm: Arm): { bytes: number; setting: string } | null;
  /** The MCP servers that the agent starts from these files of a workspace, and these plugins. */
  serversIn?(read: (path: string) => string | null, plugins: readonly string[]): BroughtServer[];
  /**
   * The folders of the workspace in which the agent looks for skills. An arm's `skills` go in the
   * first.
   */
  skillFolders: readonly [string, ...string[]];
  /** The agent skips a skill whose SKILL.md lacks one of these keys in its front matter. */
  requiredSkillKeys?: readonly string[];
  /** Who stops a run at `budget.usdPerRun`. */
  costCappedBy: 'itself' | 'runner' | 'nobody';
  /** What makes the agent answer from its prompt alone: with no tools, and no rules from any folder. */
  answerOnly?: { args?: string[]; env?: Record<string, string> };
  /** An option of the arm that this agent cannot honour, or null. */
  unsupportedOption(arm: Arm): { field: string; why: string } | null;
  /** The environment variables whose API key would override a stored login. */
  apiKeys(arm: Arm, env: Environment): string[];
  /**
   * Finds the agent's version, model and login without spending anything. Throws if no run of the
   * arm could work.
   */
  inspect(arm: Arm, env: Environment, runAgent: RunAgent): Promise<AgentInfo>;
  /**
   * Puts the login and the model catalogue into an empty home, and returns the names of the
   * variables to unset.
   */
  populateHome(home: string, env: Environment): string[];
  /** Of what `populateHome` copies, the settings that change how the model works. */
  modelSettings?(arm: Arm, env: Environment): Fields;
  launch(arm: Arm, options: LaunchOptions): LaunchSpec;
  /**
   * Describes the failure if this line of output shows that a plugin or MCP server did not load, or
   * that a `command` agent's report is malformed.
   */
  detectLoadFailure(arm: Arm, line: StoredLine): string | null;
}

export function homePath(env: Environment, ...path: string[]): string {
  return join(env.HOME ?? homedir(), ...path);
}

/**
 * Reads an agent's own settings file. A missing or invalid file reads as empty, and is left for the
 * agent to report.
 */
export function readSettings(path: string, parse: (text: string) => unknown = JSON.parse): Fields {
  try {
    return fields(parse(readFileSync(path, 'utf8')));
  } catch {
    return {};
  }
}

export function pickKeys(settings: Fields, keys: RegExp): Fields {
  return Object.fromEntries(Object.entries(settings).filter(([key]) => keys.test(key)));
}

export function writePrivateFile(path: string, content: string | Buffer): string {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, content, { mode: 0o600 });
  return path;
}

/**
 * Does nothing if `from` is missing. Link a login file instead of copying it: each launch turns such
 * a link in a throwaway home into a copy that is kept in sync with the user's file.
 */
export function linkOrCopy(how: 'link' | 'copy', from: string, to: string): void {
  if (!existsSync(from)) return;
  mkdirSync(dirname(to), { recursive: true });
  (how === 'link' ? symlinkSync : copyFileSync)(from, to);
}

export function parseVersion({ exitCode, stdout }: CaptureResult): string | null {
  return exitCode === 0 ? (/\d+\.\d+[\w.+-]*/.exec(stdout)?.[0] ?? null) : null;
}

export function findFlag({ argv, args }: Arm, ...flags: string[]): string | undefined {
  return flags.find((flag) =>
    [...argv, ...args].some((word) => word === flag || word.startsWith(`${flag}=`)),
  );
}

/** Finds a flag that would change the format of the output, or hide the model from the ledger. */
export function findReservedFlag(arm: Arm, ...flags: string[]) {
  const [model, other] = [findFlag(arm, '--model', '-m'), findFlag(arm, ...flags)];
  if (model) return { field: 'args', why: `${model} belongs in agent.model` };
  return other ? { field: 'args', why: `${other} is set by the runner` } : null;
}
