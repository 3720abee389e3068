/** What a run changed, file by file. */
import { posix } from 'node:path';
import { messageOf, ReplayError } from '../../ledgers/errors.js';
import type { Redact } from '../../ledgers/events/redact.js';
import { unique } from '../../projections/base/collections.js';
import type { Run } from '../../projections/sweep/sweep.js';
import { asText } from '../system/files/byte-paths.js';
import { gitignoreMatcher } from '../system/files/patterns.js';
import type { Log } from '../system/log.js';
import type { Item } from './item.js';
import { LayerCache, type WorkspaceTrees } from './layers.js';
import { sameContent } from './working-copy.js';

export interface FileChange {
  path: string;
  change: 'added' | 'changed' | 'deleted' | 'not stored';
  before: Item | undefined;
  after: Item | undefined;
  /** True if only the file's mode changed. */
  isSameContent: boolean;
}

/** Caches and other files that tests or agents leave in a workspace as a side effect. */
const isIncidentalFile = gitignoreMatcher([
  '__pycache__/',
  '.pytest_cache/',
  '.mypy_cache/',
  '.ruff_cache/',
  '.DS_Store',
  '**/node_modules/.*',
  '/.claude/settings.local.json',
  '/.opencode/node_modules/',
  '/.opencode/package*.json',
  '/.opencode/bun.lock',
  '/.opencode/.gitignore',
]);

/** The changed files and links, sorted by path. Changes under the top-level .git are left out. */
export function fileChanges({ before, changes, after }: WorkspaceTrees): FileChange[] {
  const asFile = (item?: Item) => (item?.kind === 'folder' ? undefined : item);
  const omitted = new Set(changes.filter(({ kind }) => kind === 'omitted').map(({ path }) => path));
  const paths = unique([
    ...changes.map(({ path }) => path),
    ...[...before.keys()].filter((path) => !after.has(path)),
  ]);
  return paths
    .filter((path) => !/^\.git(\/|$)/.test(path))
    .sort()
    .flatMap((path): FileChange[] => {
      const [old, now] = [asFile(before.get(path)), asFile(after.get(path))];
      const change = omitted.has(path)
        ? 'not stored'
        : !old
          ? 'added'
          : now
            ? 'changed'
            : 'deleted';
      const isSameContent = old?.kind === 'file' && now?.kind === 'file' && sameContent(old, now);
      return old || now || omitted.has(path)
        ? [{ path: asText(path), change, before: old, after: now, isSameContent }]
        : [];
    });
}

/** The changed files, without caches and other incidental files. */
export function significantChanges(workspaces: WorkspaceTrees): FileChange[] {
  return fileChanges(workspaces).filter(({ path }) => !isIncidentalFile(path));
}

/**
 * Like `significantChanges`, but also without installed packages and new files that match the
 * starting .gitignore. The starting version is used because the agent cannot edit it. An ignored
 * file that already existed, such as .env, still counts.
 */
export function authoredChanges(workspaces: WorkspaceTrees): FileChange[] {
  const rules = workspaces.before.get('.gitignore');
  const patterns =
    rules?.kind === 'file'
      ? Buffer.concat([...rules.read()])
          .toString()
          .split(/\r?\n/)
      : [];
  const isIgnored = gitignoreMatcher(['node_modules/', ...patterns]);
  // An existing file in an ignored folder is build output, which the next build rewrites.
  const isBuildOutput = (path: string) =>
    path.includes('/') && isIgnored(posix.dirname(path), true);
  return significantChanges(workspaces).filter(({ path, before }) =>
    before ? !isBuildOutput(path) : !isIgnored(path),
  );
}

/** Lists a run's changed paths. Returns null if no workspace was stored, or its blobs are lost. */
export async function loadChanges(
  ledgerPath: string,
  { end }: Run,
  redact: Redact,
  warn: Log['warn'],
) {
  if (!end?.evidence) return null;
  if (!end.evidence.changes) return [];
  const layers = new LayerCache(ledgerPath);
  try {
    return (await layers.open(end.evidence, fileChanges)).map(({ path, change }) => ({
      path: redact(path),
      change,
    }));
  } catch (error) {
    if (!(error instanceof ReplayError)) throw error;
    warn(`its changes cannot be listed: ${messageOf(error)}`);
    return null;
  } finally {
    layers.close();
  }
}
