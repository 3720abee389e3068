/**
 * Finds the paths outside its workspace that a run's tool calls read or wrote, and decides which
 * writes must stop the sweep.
 */
import { existsSync, lstatSync, realpathSync, type Stats } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, relative } from 'node:path';
import { callsIn, type ParsedOutput } from '../../../projections/agents/agent.js';
import {
  isWithin,
  pathAccessesOf,
  type PathAccess,
} from '../../../projections/agents/conduct/path-accesses.js';
import { unique } from '../../../projections/base/collections.js';

const MAX_PATHS = 50;
const DEVICE = /^\/(dev|proc)(\/|$)/;
const SYSTEM =
  /^(\/private)?\/(usr|s?bin|lib\w*|etc|dev|proc|sys|run|opt|nix|snap|System|Library|Applications|var(?!\/(tmp|folders)\/))(\/|$)/;

/** Folders where agents keep their plans and notes for one session or workspace. */
const AGENT_NOTES =
  /\/(\.claude\/(plans|projects|todos)|share\/opencode\/(plans|tool-output)|\.gemini\/tmp|\.copilot\/session-state)\//;

export interface WorkspaceBounds {
  workspace: string;
  home: string | null;
  /** Folders that belong to the run, or that the sweep file allows it to write to. */
  allowed: readonly string[];
  /** Folders that never count as scratch space, even if they are inside a temporary folder. */
  guarded: readonly string[];
  /**
   * Whether the agent ran under a wrapper. In a sandbox, a path may not name the same file as on
   * this machine.
   */
  isWrapped: boolean;
  startedMs: number;
  sweepStartedMs: number;
}

export interface Escapes {
  outside?: { reads: string[]; writes: string[] };
  /** The writes that stop the sweep. */
  harmful: string[];
}

export function isSystemPath(path: string): boolean {
  return SYSTEM.test(path);
}

function tryLstat(path: string): Stats | undefined {
  try {
    return lstatSync(path);
  } catch {
    return undefined;
  }
}

/** Resolves symbolic links in the part of the path that exists. */
export function realPath(path: string): string {
  try {
    return realpathSync(path);
  } catch {
    return path === '/' ? path : join(realPath(dirname(path)), relative(dirname(path), path));
  }
}

/**
 * Agents experiment in /tmp, which is harmless. A folder that was there before the sweep started
 * belongs to someone else, so it is not scratch space.
 */
function isScratch(path: string, { guarded, sweepStartedMs }: WorkspaceBounds): boolean {
  const temporary = [tmpdir(), '/tmp', '/var/tmp']
    .map(realPath)
    .find((folder) => isWithin(path, folder));
  if (temporary === undefined || guarded.some((folder) => isWithin(path, folder))) return false;
  const top = tryLstat(join(temporary, relative(temporary, path).split('/')[0] ?? ''));
  return !top?.isDirectory() || top.birthtimeMs >= sweepStartedMs;
}

function tookEffect(
  { path, isCertain }: PathAccess,
  bounds: WorkspaceBounds,
  hasReportedCwd: boolean,
): boolean {
  const isThisMachine =
    !bounds.isWrapped && (hasReportedCwd || existsSync(`/${path.split('/')[1] ?? ''}`));
  if (isCertain && isThisMachine) return true;
  // File times come from a coarser clock than `Date.now()`, so allow a small margin.
  return (tryLstat(path)?.ctimeMs ?? 0) >= bounds.startedMs - 20;
}

export function findEscapes({ transcript, cwd }: ParsedOutput, bounds: WorkspaceBounds): Escapes {
  const allowedFolders = [bounds.workspace, ...bounds.allowed].map(realPath);
  // In a sandbox the workspace may have a different path, which only claude's output reports.
  const toHostPath = (path: string) =>
    cwd && isWithin(path, cwd) ? join(bounds.workspace, relative(cwd, path)) : path;
  const outside = pathAccessesOf(callsIn(transcript), bounds)
    .filter(({ path }) => !DEVICE.test(path))
    .map((each) => ({ ...each, path: realPath(toHostPath(each.path)) }))
    .filter(({ path }) => !allowedFolders.some((folder) => isWithin(path, folder)));
  const pathsOf = (some: PathAccess[]) => unique(some.map(({ path }) => path)).slice(0, MAX_PATHS);
  const writes = outside.filter(({ isWrite }) => isWrite);
  return {
    outside:
      outside.length > 0
        ? { reads: pathsOf(outside.filter(({ isWrite }) => !isWrite)), writes: pathsOf(writes) }
        : undefined,
    harmful: pathsOf(
      writes.filter(
        (each) =>
          !AGENT_NOTES.test(each.path) &&
          !isScratch(each.path, bounds) &&
          tookEffect(each, bounds, cwd !== undefined),
      ),
    ),
  };
}
