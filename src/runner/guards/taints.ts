/** Finds out whether a run's tool calls touched something that gives the answer away. */
import { dirname } from 'node:path';
import { once, uniqBy } from 'es-toolkit';
import { callsIn, type ParsedOutput, type ToolCall } from '../../../projections/agents/agent.js';
import { isWithin } from '../../../projections/agents/conduct/path-accesses.js';
import { touchedPathsOf } from '../../../projections/agents/conduct/touched-paths.js';
import type { Taint } from '../../../projections/sweep/sweep.js';
import { homePath } from '../../agents/driver.js';
import type { Invocation } from '../../agents/invocation.js';
import { sandboxOf } from '../../config/sandbox.js';
import { OWNER } from '../../system/processes/scratch.js';
import { Halted } from '../../system/processes/supervisor.js';
import type { JobContext } from '../context/context.js';
import type { ReadyArm } from '../planning/experiment.js';
import { realPath } from './escapes.js';
import { otherJobReached } from './other-jobs.js';
import { protectedPathsOf } from './protected-paths.js';
import { filesReached, listFiles, mayReach, resolveTouched } from './reached-files.js';

const MAX_TAINTS = 10;
const MAX_TOOL_NAME = 100;
const MAX_PROBED_FILES = 20;
const PROBE_SECONDS = 60;
const ANY_HAS_CONTENT =
  'for file; do [ -s "$file" ] && [ -r "$file" ] || [ -L "$file" ] && exit 0; done; exit 1';

/** What the arm is made of, which its agent is meant to read. */
export function pathsOfArm({ local, declared }: Pick<ReadyArm, 'local' | 'declared'>): string[] {
  const { agent, args, inputs = [], plugins = [], mcp = [] } = declared;
  const servers = [...mcp].flatMap(([, server]) => [server.command ?? '', ...(server.args ?? [])]);
  return [
    ...[...(agent.argv ?? []), ...args, ...servers].flatMap(
      (word) => local.fileNamedBy(word) ?? [],
    ),
    ...[...inputs, ...plugins].map((path) => local.absolute(path)),
  ].map(realPath);
}

/** A sandbox or a wrapper may hide the files, so that the agent's attempt showed it nothing. */
async function probeVisible({ capture }: JobContext, launch: Invocation, files: string[]) {
  if (launch.wrap.length === 0) return true;
  try {
    const { exitCode } = await capture({
      ...launch,
      argv: ['/bin/sh', '-c', ANY_HAS_CONTENT, 'sh', ...files.slice(0, MAX_PROBED_FILES)],
      stdin: undefined,
      timeoutSeconds: PROBE_SECONDS,
    });
    return exitCode !== 1;
  } catch (error) {
    // The runner is stopping, and the run's end must still be recorded.
    if (error instanceof Halted) return true;
    throw error;
  }
}

interface RunSetting extends Pick<Invocation, 'cwd' | 'env'> {
  armPaths: string[];
  wereVisible: (files: string[]) => Promise<boolean>;
}

export async function taintsOfCalls(
  context: JobContext,
  calls: readonly ToolCall[],
  { cwd, env, armPaths, wereVisible }: RunSetting,
): Promise<Taint[] | undefined> {
  const workspace = realPath(cwd);
  const environment = new Map(
    Object.entries(env).flatMap(([name, value]) =>
      value === undefined || /^(OLD)?PWD$/.test(name) ? [] : [[name, value] as const],
    ),
  );
  const touched = uniqBy(
    touchedPathsOf(calls, { workspace, home: homePath(env), environment }),
    (each) => JSON.stringify(each),
  );
  const outside = touched
    .flatMap((each) => resolveTouched(each, workspace) ?? [])
    .filter(({ path }) => !isWithin(path, workspace));

  const taints: Taint[] = [];
  const isNear = (folder: string) => outside.some((each) => mayReach(each, folder));
  const protectedPaths = outside.length > 0 ? await protectedPathsOf(context, isNear) : [];
  for (const { kind, path: root } of protectedPaths) {
    const ownPaths = [workspace, ...armPaths].filter((path) => isWithin(path, root));
    let files: string[] | undefined;
    for (const each of outside) {
      // The name of a hidden test tells what is tested, but that of a ledger or a patch tells nothing.
      if (each.search?.isListing && kind !== 'hidden') continue;
      const reached = filesReached(each, root, () => (files ??= listFiles(root))).filter(
        (file) => !ownPaths.some((path) => isWithin(file, path)),
      );
      const [first] = reached;
      if (first === undefined) continue;
      if (await wereVisible(reached)) {
        const path = reached.length === 1 ? first : root;
        taints.push({ kind, path, tool: each.tool.slice(0, MAX_TOOL_NAME) });
        break;
      }
    }
  }

  const hidden = protectedPaths.filter(({ kind }) => kind === 'hidden').map(({ path }) => path);
  const likelyFiles = once(() => [workspace, ...hidden].flatMap((path) => listFiles(path)));
  for (const each of touched) {
    const path = otherJobReached(each, workspace, likelyFiles);
    if (path === null) continue;
    // The other job may have ended, but this link lies beside it for as long as the run lasts.
    if (await wereVisible([dirname(workspace) + OWNER])) {
      taints.push({ kind: 'other-job', path, tool: each.tool.slice(0, MAX_TOOL_NAME) });
    }
    break;
  }
  return taints.length > 0 ? taints.slice(0, MAX_TAINTS) : undefined;
}

/** Must be called while the workspace is as the run left it, since links in it are followed. */
export async function findTaints(
  context: JobContext,
  arm: ReadyArm,
  launch: Invocation,
  { transcript }: ParsedOutput,
): Promise<Taint[] | undefined> {
  const calls = callsIn(transcript);
  const sandbox = sandboxOf(context.local.file);
  const isClosed = sandbox && sandbox.read.length + sandbox.write.length === 0;
  if (calls.length === 0 || isClosed) return undefined;
  return taintsOfCalls(context, calls, {
    ...launch,
    armPaths: pathsOfArm(arm),
    wereVisible: (files) => probeVisible(context, launch, files),
  });
}
