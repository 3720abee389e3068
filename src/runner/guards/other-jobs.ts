/**
 * Tells whether a tool call read the folder of another job, which may hold hidden files, a solution
 * or another run's work. Such folders come and go during a run, so this goes by their names.
 */
import { existsSync } from 'node:fs';
import { dirname, posix } from 'node:path';
import picomatch from 'picomatch';
import type { TouchedPath } from '../../../projections/agents/conduct/touched-paths.js';
import { isJobWorkspace } from '../../system/processes/scratch.js';
import { realPath } from './escapes.js';
import { filterOf } from './reached-files.js';

const GLOB = /[*?[]/;
const SCRATCH = /^replay-\d{12}$/;
/** The entries of a scratch folder that hold a workspace. An arm's own files may be in the others. */
const JOB_ENTRY = /^(\d+|(copy|borrowed)-\d+|layer-.*|discarded)$/;
const TYPICAL_ENTRIES = ['0', 'copy-0', 'borrowed-0', 'layer-0', 'discarded'];

function matches(part: string, names: readonly string[]): boolean {
  if (!GLOB.test(part)) return names.includes(part);
  const isMatch = picomatch(part, { nonegate: true, posix: true });
  return names.some((name) => isMatch(name));
}

/** Like `matches`, but takes all numbers for the same, since the others' numbers are not known. */
function matchesAnyNumber(part: string, names: readonly string[]): boolean {
  const general = part.replace(/(\[[^\]]{0,20}\]|[\d?])+/g, '*');
  return GLOB.test(part) && matches(general, names);
}

/**
 * Returns the path that was read, or null. `likelyFiles` are files that another job's workspace
 * would have. A search from outside the scratch folders counts only if its filters let one in.
 */
export function otherJobReached(
  { path: written, search, hasFailed }: TouchedPath,
  workspace: string,
  likelyFiles: () => string[],
): string | null {
  if (!isJobWorkspace(workspace) || search?.isListing) return null;
  const path = realPath(posix.normalize(written));
  const parts = path.split('/').filter(Boolean);
  const own = dirname(workspace).split('/').filter(Boolean);
  const depth = own.length - 2;
  const [ownScratch = '', ownJob = ''] = own.slice(depth);
  if (!parts.slice(0, depth).every((part, at) => matches(part, own.slice(at, at + 1)))) return null;

  const globstar = parts.indexOf('**', depth);
  const [scratch, entry, ...inside] = parts.slice(depth, globstar < 0 ? undefined : globstar);
  const isInScratch = SCRATCH.test(scratch ?? '');
  if (scratch && !isInScratch && !matches(scratch, [ownScratch])) return null;
  if (entry && !GLOB.test(entry)) {
    if (!JOB_ENTRY.test(entry) || (scratch === ownScratch && entry === ownJob)) return null;
    // An error message may name the folder of the setup or of an earlier round, which is gone.
    if (isInScratch) return hasFailed && !GLOB.test(path) && !existsSync(path) ? null : path;
  } else if (entry && !matchesAnyNumber(entry, TYPICAL_ENTRIES)) return null;

  const levels = globstar >= 0 ? Infinity : search ? (search.maxDepth ?? Infinity) : 0;
  if (parts.length + levels <= depth + 2) return null;
  if (isInScratch) return path;
  if (filterOf(search?.exclude)(`/${ownScratch}`)) return null;
  const isNamed = !search && (globstar >= 0 || inside.length > 0);
  const filters = isNamed ? parts.slice(-1) : (search?.include ?? []);
  return filters.length === 0 || likelyFiles().some(filterOf(filters)) ? path : null;
}
