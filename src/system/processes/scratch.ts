/**
 * A runner's scratch folder, and the claims on the job folders in it. A run is graded in the folder
 * that its agent worked in, which may be in the scratch folder of another runner, dead or alive.
 */
import {
  existsSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readlinkSync,
  realpathSync,
  rmdirSync,
  rmSync,
  symlinkSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, normalize } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { badInput, systemCode } from '../../../ledgers/errors.js';
import { rescueLogins } from '../files/login-sync.js';
import { removeTree } from '../files/remove.js';
import { isRepositoryRoot } from '../files/repository-root.js';
import { keptPaths } from './kept-folders.js';
import { isAlive, type ProcessIdentity } from './marks.js';

const JOB_WORKSPACE = /^(\/[^\0]+)?\/replay-\d{12}\/\d+\/workspace$/;
/** `7.owner` is a link whose target is the JSON of the owner of job folder `7`. */
export const OWNER = '.owner';
/** `borrowed-3` is a link to a job folder that this runner has claimed in another's scratch folder. */
export const BORROWED = 'borrowed-';
/** Another process may be paused, so it is not waited for without end. */
const MAX_WAIT_MS = 5000;
const POLL_MS = 1;

export interface Owner {
  scratch: string;
  process: ProcessIdentity;
}

function isInRepository(folder: string): boolean {
  return isRepositoryRoot(folder) || (folder !== '/' && isInRepository(dirname(folder)));
}

function temporaryFolders(): string[] {
  return [tmpdir(), '/tmp', '/var/tmp']
    .filter((folder) => existsSync(folder))
    .map((folder) => realpathSync(folder));
}

/**
 * Finds a temporary folder outside any git repository. An agent would read the instruction files of
 * an enclosing repository, and git would act on it.
 */
export function scratchParent(): string {
  const outside = temporaryFolders().find((folder) => !isInRepository(folder));
  if (outside !== undefined) return outside;
  throw badInput('there is no temporary folder outside a git repository', 'Set TMPDIR to one.');
}

/** A ledger may be untrusted, so only a path that a runner could have chosen is used again. */
export function isJobWorkspace(path: string): boolean {
  return JOB_WORKSPACE.test(path) && normalize(path) === path;
}

/** The owner of a job folder, unless it has none or the owner is known to be dead. */
function liveOwnerOf(folder: string): Owner | null {
  try {
    const owner = JSON.parse(readlinkSync(folder + OWNER)) as Owner;
    return isAlive(owner.process) === false ? null : owner;
  } catch {
    return null;
  }
}

/** Removes `folder` and its parents up to `top`, as far as they are empty. */
function removeEmptyFolders(folder: string, top = folder): void {
  try {
    for (let each = folder; each.length >= top.length; each = dirname(each)) rmdirSync(each);
  } catch {
    // The folder is still in use, and its last user will remove it.
  }
}

/** Makes another runner's scratch folder again. Returns the topmost folder that had to be made. */
function restoreScratch(scratch: string): string {
  const parent = dirname(scratch);
  const isTemporary = temporaryFolders().some((folder) => parent.startsWith(`${folder}/`));
  if ((!isTemporary && !existsSync(parent)) || isInRepository(parent)) {
    throw badInput(`${parent} is not a temporary folder`);
  }
  const top = mkdirSync(scratch, { recursive: true, mode: 0o700 }) ?? scratch;
  if (lstatSync(scratch).uid !== process.geteuid?.() || realpathSync(scratch) !== scratch) {
    throw badInput(`${scratch} is not this user's own folder`);
  }
  return top;
}

/**
 * Takes a job folder for `owner`, and returns the function that gives it up once it has been
 * removed. Throws if the folder cannot be made, or another process keeps it.
 */
export async function claimJobFolder(folder: string, owner: Owner): Promise<() => void> {
  const scratch = dirname(folder);
  const isBorrowed = scratch !== owner.scratch;
  const deadline = performance.now() + MAX_WAIT_MS;
  for (;;) {
    const top = isBorrowed ? restoreScratch(scratch) : null;
    try {
      symlinkSync(JSON.stringify(owner), folder + OWNER);
      return () => {
        rmSync(folder + OWNER, { force: true });
        if (top !== null) removeEmptyFolders(scratch, top);
      };
    } catch (error) {
      // ENOENT means that the folder's last user removed it just now.
      const code = systemCode(error);
      if (code !== 'EEXIST' && !(code === 'ENOENT' && isBorrowed)) throw error;
    }
    const holder = liveOwnerOf(folder);
    if (!holder) rmSync(folder + OWNER, { force: true });
    if (holder?.scratch !== owner.scratch && performance.now() > deadline) {
      throw badInput(`another process is using ${folder}`);
    }
    await sleep(POLL_MS);
  }
}

function entriesOf(folder: string): string[] {
  try {
    return readdirSync(folder);
  } catch {
    return [];
  }
}

async function removeEntry(path: string): Promise<void> {
  if (lstatSync(path, { throwIfNoEntry: false })?.isDirectory()) await removeTree(path);
  else rmSync(path, { force: true });
}

/**
 * Removes a runner's scratch folder and the job folders that it has borrowed. A job folder in which
 * another runner is grading is left to that runner, and a kept workspace stays with its note.
 */
export async function removeScratch(scratch: string): Promise<void> {
  const isInUse = (folder: string) => (liveOwnerOf(folder)?.scratch ?? scratch) !== scratch;
  if (!lstatSync(scratch, { throwIfNoEntry: false })?.isDirectory()) return;
  rescueLogins(scratch);
  const kept = keptPaths(scratch);
  for (const name of entriesOf(scratch)) {
    const path = join(scratch, name);
    const stats = lstatSync(path, { throwIfNoEntry: false });
    const borrowed = name.startsWith(BORROWED) && stats?.isSymbolicLink() && readlinkSync(path);
    if (kept.has(borrowed || path)) {
      // The rest of a job folder may hold a copy of the agent's login.
      for (const other of stats?.isDirectory() ? entriesOf(path) : []) {
        if (other !== 'workspace') await removeEntry(join(path, other));
      }
      continue;
    }
    if (borrowed && isJobWorkspace(`${borrowed}/workspace`) && !isInUse(borrowed)) {
      rescueLogins(dirname(borrowed));
      await removeTree(borrowed);
      rmSync(borrowed + OWNER, { force: true });
      removeEmptyFolders(dirname(borrowed));
    }
    if (isInUse(name.endsWith(OWNER) ? path.slice(0, -OWNER.length) : path)) continue;
    await removeEntry(path);
  }
  removeEmptyFolders(scratch);
}
