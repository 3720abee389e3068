/** Puts together the environment and the command with which an arm's agent starts. */
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import type { Arm } from '../config/arms.js';
import type { LocalFiles } from '../config/local-files.js';
import { fillPlaceholders } from '../config/placeholders.js';
import type { Task } from '../config/tasks.js';
import { childEnvironment, type Capture } from '../system/processes/capture.js';
import type { Command, Environment } from '../system/processes/child.js';
import type { JobDirectory } from '../system/processes/supervisor.js';
import { homePath, writePrivateFile, type AgentInfo } from './driver.js';
import { driverOf } from './index.js';

const INSPECT_TIMEOUT_SECONDS = 60;
const XDG_HOME_VARIABLES = ['XDG_CONFIG_HOME', 'XDG_DATA_HOME', 'XDG_CACHE_HOME', 'XDG_STATE_HOME'];

/** Where a command runs, and for which cell. */
export interface CellContext {
  local: LocalFiles;
  directory: JobDirectory;
  task: Task;
  arm?: string;
  seed?: number;
}

export function resolveWrap(
  wrap: readonly string[],
  env: Environment,
  { local, directory, task, arm = '', seed }: CellContext,
): string[] {
  const folders = {
    workspace: directory.workspace,
    run: directory.folder,
    home: homePath(env),
    sweep: local.file.folder,
  };
  return fillPlaceholders(
    local.resolveArgs(wrap),
    { ...folders, task: task.id, arm, seed: String(seed ?? '') },
    task.vars,
  );
}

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
 * throwaway home if the arm has one.
 */
function prepareEnvChanges(arm: Arm, { folder }: JobDirectory): Record<string, string | null> {
  const { agent, auth, home } = arm.declared;
  const driver = driverOf(agent.kind);
  const armEnv = childEnvironment(arm.env);
  const unset = auth === 'login' ? driver.apiKeys(arm, armEnv) : [];
  const throwawayFolders: Record<string, string> = {};
  if (home === 'throwaway') {
    [throwawayFolders.HOME, throwawayFolders.TMPDIR] = [join(folder, 'home'), join(folder, 'tmp')];
    for (const path of Object.values(throwawayFolders)) mkdirSync(path);
    unset.push(...XDG_HOME_VARIABLES, ...driver.populateHome(throwawayFolders.HOME, armEnv));
  }
  return {
    ...arm.env,
    ...Object.fromEntries(unset.map((name) => [name, null])),
    ...throwawayFolders,
  };
}

export function inspectAgent(
  arm: Arm,
  cellContext: CellContext,
  capture: Capture,
): Promise<AgentInfo> {
  const env = childEnvironment(prepareEnvChanges(arm, cellContext.directory));
  const wrap = resolveWrap(arm.declared.wrap, env, cellContext);
  const runAgent = (args: string[]) =>
    capture({
      argv: [...wrap, ...arm.argv, ...args],
      cwd: cellContext.directory.workspace,
      env,
      timeoutSeconds: INSPECT_TIMEOUT_SECONDS,
    });
  return driverOf(arm.declared.agent.kind).inspect(arm, env, runAgent);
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
): Command {
  const { directory } = cellContext;
  const changes = prepareEnvChanges(arm, directory);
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
  return {
    argv: [
      ...resolveWrap(arm.declared.wrap, env, cellContext),
      ...arm.argv,
      ...launch.args,
      ...arm.args,
    ],
    cwd: directory.workspace,
    env,
    // The prompt goes on stdin, never in an argument: opencode alters an argument, and all three
    // agents take a leading dash for a flag.
    stdin: writePrivateFile(join(directory.folder, 'prompt'), (launch.preamble ?? '') + prompt),
  };
}
