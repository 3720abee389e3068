/** Puts together the environment and the command with which an arm's agent starts. */
import { mkdirSync, mkdtempSync } from 'node:fs';
import { join } from 'node:path';
import type { Arm } from '../config/arms.js';
import { digestOf } from '../config/local-files.js';
import type { LoginSync } from '../system/files/login-sync.js';
import { childEnvironment, type Capture } from '../system/processes/capture.js';
import type { Command } from '../system/processes/child.js';
import type { JobDirectory } from '../system/processes/supervisor.js';
import { confineAgent, type CellContext } from './confine.js';
import { writePrivateFile, type AgentInfo, type RunAgentOptions } from './driver.js';
import { driverOf } from './index.js';

const INSPECT_TIMEOUT_SECONDS = 60;
const DIGEST_LENGTH = 12;
const XDG_HOME_VARIABLES = ['XDG_CONFIG_HOME', 'XDG_DATA_HOME', 'XDG_CACHE_HOME', 'XDG_STATE_HOME'];

export type { CellContext };

export function cellVariables({ local, task, arm, seed }: CellContext) {
  return {
    REPLAY_TASK: task.id,
    REPLAY_ARM: arm,
    REPLAY_SEED: seed?.toString(),
    REPLAY_SWEEP_DIR: local.file.folder,
  };
}

/**
 * The changes that an arm makes to the environment, where null unsets a variable. Creates the
 * throwaway home if the arm has one. `settingsVariables` would lead the agent to other settings.
 */
function prepareEnvChanges(arm: Arm, { folder }: JobDirectory) {
  const { agent, auth, home, isSandboxed } = arm.declared;
  const driver = driverOf(agent.kind);
  const armEnv = childEnvironment(arm.env);
  const throwawayFolders: Record<string, string> = {};
  const settingsVariables: string[] = [];
  if (home === 'throwaway') {
    [throwawayFolders.HOME, throwawayFolders.TMPDIR] = [join(folder, 'home'), join(folder, 'tmp')];
    for (const path of Object.values(throwawayFolders)) mkdirSync(path);
    settingsVariables.push(
      ...XDG_HOME_VARIABLES,
      ...driver.populateHome(throwawayFolders.HOME, armEnv),
    );
  }
  const unset = [
    ...(auth === 'login' ? driver.apiKeys(arm, armEnv) : []),
    // A sandbox hides the user's settings. Those that the arm itself names are what it is to test.
    ...settingsVariables.filter((name) => !isSandboxed || !arm.env[name] || arm.takesOnlyLogin),
  ];
  const changes: Record<string, string | null> = {
    ...arm.env,
    ...Object.fromEntries(unset.map((name) => [name, null])),
    ...throwawayFolders,
  };
  return { changes, settingsVariables };
}

/**
 * The user's settings for the model that a throwaway home would get now, such as `effortLevel="low"`.
 * A table of settings may hold a secret, so it is given as a digest.
 */
export function describeModelSettings(arm: Arm): string | undefined {
  const { agent, home } = arm.declared;
  if (home !== 'throwaway') return undefined;
  const settings = driverOf(agent.kind).modelSettings?.(arm, childEnvironment(arm.env)) ?? {};
  const describe = (value: unknown) =>
    typeof value === 'object' ? digestOf(value).slice(0, DIGEST_LENGTH) : JSON.stringify(value);
  const pairs = Object.entries(settings).filter(([, value]) => value !== undefined);
  return (
    pairs
      .map(([key, value]) => `${key}=${describe(value)}`)
      .sort()
      .join(' ') || undefined
  );
}

export function inspectAgent(
  arm: Arm,
  cellContext: CellContext,
  capture: Capture,
): Promise<AgentInfo> {
  const env = childEnvironment(prepareEnvChanges(arm, cellContext.directory).changes);
  function runAgent(args: string[], options: RunAgentOptions = {}) {
    const { client = [], program = arm.argv, timeoutSeconds = INSPECT_TIMEOUT_SECONDS } = options;
    // Each launch has a new home, with its own copy of the login as that is now.
    const { directory } = cellContext;
    const folder = mkdtempSync(join(directory.folder, 'inspect-'));
    const { changes, settingsVariables } = prepareEnvChanges(arm, { ...directory, folder });
    const { wrap, ...confined } = confineAgent(
      arm,
      cellContext,
      childEnvironment(changes),
      settingsVariables,
    );
    return capture({
      ...confined,
      env: { ...confined.env, ...options.env },
      argv: [...client, ...wrap, ...program, ...args],
      timeoutSeconds,
    });
  }
  return driverOf(arm.declared.agent.kind).inspect(arm, env, runAgent);
}

export interface Invocation extends Command {
  /** What goes before the agent in `argv`: the sandbox and the arm's `wrap`. */
  wrap: readonly string[];
  /** The logins of which the agent has copies. */
  logins: readonly LoginSync[];
}

interface InvocationRequest {
  prompt: string;
  phase: string;
  round: number;
  model: string | null;
  usdPerRun: number | undefined;
}

export function prepareInvocation(
  arm: Arm,
  cellContext: CellContext,
  { prompt, phase, round, model, usdPerRun }: InvocationRequest,
): Invocation {
  const { directory } = cellContext;
  const { changes, settingsVariables } = prepareEnvChanges(arm, directory);
  const launch = driverOf(arm.declared.agent.kind).launch(arm, {
    directory,
    env: childEnvironment(changes),
    model,
    usdPerRun,
  });
  const env = childEnvironment(changes, launch.env ?? {}, cellVariables(cellContext), {
    REPLAY_PHASE: phase,
    REPLAY_ROUND: String(round),
  });
  const { wrap, ...confined } = confineAgent(
    arm,
    cellContext,
    env,
    settingsVariables,
    launch.logins,
  );
  return {
    ...confined,
    wrap,
    argv: [...(launch.client ?? []), ...wrap, ...arm.argv, ...launch.args, ...arm.args],
    relaysInterrupt: launch.client !== undefined,
    // The prompt goes on stdin, never in an argument: opencode alters an argument, and all three
    // agents take a leading dash for a flag.
    stdin: writePrivateFile(join(directory.folder, 'prompt'), (launch.preamble ?? '') + prompt),
  };
}
