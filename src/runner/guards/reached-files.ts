/** Works out which files below a given path a tool call reached, through links, globs and searches. */
import { existsSync, readdirSync, realpathSync } from 'node:fs';
import { dirname, join, posix, relative } from 'node:path';
import picomatch from 'picomatch';
import { systemCode } from '../../../ledgers/errors.js';
import { isWithin } from '../../../projections/agents/conduct/path-accesses.js';
import {
  MAX_PATH_LENGTH,
  type TouchedPath,
} from '../../../projections/agents/conduct/touched-paths.js';
import { isRepositoryRoot } from '../../system/files/repository-root.js';

export interface ResolvedPath extends TouchedPath {
  /** Exists, and has no links in it. */
  path: string;
  /** What follows `path`, if that is a pattern. */
  glob?: string;
}

const MAX_LISTED_FILES = 20_000;

function tryRealPath(path: string): string | null {
  try {
    // Unlike Node's own, the system's follows a link before it takes a `..`.
    return realpathSync.native(path);
  } catch {
    return null;
  }
}

/** The top of the git repository that a folder is in. For a bare one that is the folder itself. */
function repositoryOf(folder: string): string | null {
  if (isRepositoryRoot(folder) || existsSync(join(folder, 'objects/pack'))) return folder;
  return folder === '/' ? null : repositoryOf(dirname(folder));
}

/** Null if the path names nothing. A repository is not looked for above `ownFolder`. */
export function resolveTouched(touched: TouchedPath, ownFolder: string): ResolvedPath | null {
  // `$(dirname FILE)` is given as `FILE/..`, which the system does not take.
  const whole = tryRealPath(touched.path) ?? tryRealPath(posix.normalize(touched.path));
  if (whole !== null) {
    const isOfRepository = touched.search?.isOfRepository && !isWithin(whole, ownFolder);
    const path = isOfRepository ? repositoryOf(whole) : whole;
    return path === null ? null : { ...touched, path };
  }
  const parts = touched.path.split('/');
  const firstPattern = parts.findIndex(
    (part, at) => /[*?[]/.test(part) && !existsSync(parts.slice(0, at + 1).join('/')),
  );
  const base = firstPattern < 0 ? null : tryRealPath(`${parts.slice(0, firstPattern).join('/')}/`);
  if (base === null) return null;
  const glob = posix.normalize(parts.slice(firstPattern).join('/')).replace(/\/$/, '');
  return /^\.\.?(\/|$)/.test(glob)
    ? resolveTouched({ ...touched, path: `${base}/${glob}` }, ownFolder)
    : { ...touched, path: base, glob };
}

/** The files at or below a path, as far as they can be read. */
export function listFiles(path: string, found: string[] = []): string[] {
  try {
    for (const entry of readdirSync(path, { withFileTypes: true })) {
      if (found.length >= MAX_LISTED_FILES) break;
      if (entry.isDirectory()) listFiles(join(path, entry.name), found);
      else found.push(join(path, entry.name));
    }
  } catch (error) {
    if (systemCode(error) === 'ENOTDIR') found.push(path);
  }
  return found;
}

/** Matches as a search's filter does: a glob without a slash is for names, at any depth. */
export function filterOf(globs: readonly string[] = []): (path: string) => boolean {
  const anywhere = globs
    .filter((glob) => glob !== '' && glob.length <= MAX_PATH_LENGTH)
    .map((glob) => `**/${glob.replace(/^\.?\/|\/$/g, '')}`);
  const matches = picomatch(anywhere, { dot: true, nocase: true, nonegate: true });
  return (path) => matches(path.slice(1));
}

/** A path and the folders above it, from `top` down. */
function pathsDownFrom(top: string, path: string): string[] {
  return path === top ? [top] : [...pathsDownFrom(top, dirname(path)), path];
}

export function mayReach({ path, glob, search }: ResolvedPath, root: string): boolean {
  return isWithin(path, root) || (isWithin(root, path) && (glob ?? search) !== undefined);
}

/** The files that `touched` reached, of those that are at or below `root`. */
export function filesReached(
  touched: ResolvedPath,
  root: string,
  filesOfRoot: () => string[],
): string[] {
  const { path, glob, search } = touched;
  if (!mayReach(touched, root)) return [];
  if (isWithin(path, root) && glob === undefined) return listFiles(path);

  const matchesGlob = glob === undefined ? null : picomatch(glob, { nonegate: true, posix: true });
  const [isIncluded, isExcluded] = [filterOf(search?.include), filterOf(search?.exclude)];
  return filesOfRoot().filter((file) => {
    if (!isWithin(file, path)) return false;
    const chain = pathsDownFrom(path, file);
    const start = matchesGlob
      ? chain.findIndex((each, at) => at > 0 && matchesGlob(relative(path, each)))
      : 0;
    if (start < 0) return false;
    if (isWithin(chain[start] ?? '', root)) return true;
    const searched = chain.slice(start + 1).slice(0, search ? search.maxDepth : 0);
    const seen = search?.isListing
      ? searched.filter((each) => isWithin(each, root) && (each === file || each !== root))
      : searched.filter((each) => each === file);
    return (
      !searched.some(isExcluded) &&
      seen.some((each) => !search?.include?.length || isIncluded(each))
    );
  });
}
