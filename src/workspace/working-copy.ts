/** Writes a tree to disk as a working copy, and later finds what has changed in it. */
import { createHash } from 'node:crypto';
import {
  chmodSync,
  closeSync,
  fchmodSync,
  fstatSync,
  futimesSync,
  lstatSync,
  mkdirSync,
  openSync,
  symlinkSync,
  writeFileSync,
  type Stats,
} from 'node:fs';
import { asText, toDiskPath } from '../system/files/byte-paths.js';
import { gitignoreMatcher } from '../system/files/patterns.js';
import { yieldToEventLoop } from '../system/files/yield.js';
import type { SkipPath } from './file-limit.js';
import { parentOf, relocateItem, type FileItem, type Item, type Tree } from './item.js';
import { scan, stampOf, TooManyFiles, type FileStamp, type ScanEntry } from './scan.js';

export interface WorkingCopy {
  root: string;
  /** In a sandbox, the path at which programs see the copy. */
  seenAt?: string;
  tree: Tree;
  /** Each item's stamp from just after it was written, by path. */
  written: Map<string, FileStamp>;
  /** Only for an overlay: whether a path that is not in `root` is still there for programs. */
  showsThrough?: (path: string) => Promise<boolean>;
}

/**
 * The path that a stored file is searched for, to replace it wherever the file is rebuilt. A
 * sandbox's path is always the same, so nothing is replaced.
 */
export function relocatableRoot({ root, seenAt }: WorkingCopy): string | undefined {
  return seenAt === undefined ? root : undefined;
}

function writeFile(diskPath: string | Buffer, { mode, mtimeMs, read }: FileItem): Stats {
  const fd = openSync(diskPath, 'wx', mode);
  try {
    for (const chunk of read()) writeFileSync(fd, chunk);
    // Keep the modification time, because build tools depend on it.
    futimesSync(fd, mtimeMs / 1000, mtimeMs / 1000);
    const stats = fstatSync(fd);
    if ((stats.mode & 0o777) === mode) return stats;
    fchmodSync(fd, mode);
    return fstatSync(fd);
  } finally {
    closeSync(fd);
  }
}

/**
 * Writes items that do not exist yet. Nothing is overwritten and links are created last, so no write
 * can land outside the folder. `whileWritable` is called before any folder is made read-only.
 */
export async function writeItems(
  unsorted: readonly Item[],
  { root, seenAt = root, written }: Pick<WorkingCopy, 'root' | 'seenAt' | 'written'>,
  whileWritable?: () => void,
): Promise<void> {
  const items = unsorted.toSorted((a, b) => (a.path < b.path ? -1 : 1));
  for (const item of items) {
    const diskPath = toDiskPath(root, item.path);
    if (item.kind === 'folder') mkdirSync(diskPath, 0o700);
    if (item.kind === 'file') {
      written.set(item.path, stampOf(writeFile(diskPath, relocateItem(item, seenAt))));
    }
    await yieldToEventLoop();
  }
  whileWritable?.();
  for (const item of items.reverse()) {
    if (item.kind !== 'link' && item.kind !== 'folder') continue;
    const diskPath = toDiskPath(root, item.path);
    if (item.kind === 'folder') chmodSync(diskPath, item.mode);
    else symlinkSync(Buffer.from(relocateItem(item, seenAt).target, 'latin1'), diskPath);
    written.set(item.path, stampOf(lstatSync(diskPath)));
  }
}

/** Writes the tree into an empty folder. */
export async function writeTree(tree: Tree, root: string, seenAt?: string): Promise<WorkingCopy> {
  const copy = { root, seenAt, tree, written: new Map<string, FileStamp>() };
  await writeItems([...tree.values()], copy);
  return copy;
}

/**
 * Returns a test of whether an item is certainly as it was written. No program can set a ctime back,
 * but an edit in the same clock tick as the write leaves the ctime unchanged, so the items that were
 * written in the last tick always fail the test.
 */
export function untouchedTest(written: WorkingCopy['written']) {
  let lastWrittenMs = 0;
  for (const { ctimeMs } of written.values()) lastWrittenMs = Math.max(lastWrittenMs, ctimeMs);
  return (path: string, { ino, ctimeMs }: FileStamp): boolean => {
    const stamp = written.get(path);
    return stamp?.ino === ino && stamp.ctimeMs === ctimeMs && ctimeMs < lastWrittenMs;
  };
}

export function sameContent(a: FileItem, b: FileItem): boolean {
  const digestOf = ({ read }: FileItem) => {
    const digest = createHash('sha256');
    for (const chunk of read()) digest.update(chunk);
    return digest.digest('hex');
  };
  return a === b || (a.size === b.size && digestOf(a) === digestOf(b));
}

/**
 * Scans the workspace, leaving out each folder that has too many files and listing it in `crowded`.
 * There, `*` means everything else.
 */
async function scanWithinLimit(root: string, skip: SkipPath) {
  const crowded: string[] = [];
  for (;;) {
    const isLeftOut: SkipPath = (path, isFolder) =>
      (isFolder && crowded.some((each) => asText(each) === path)) || skip(path, isFolder);
    try {
      return { found: await scan(root, { skip: isLeftOut, unlock: true }), crowded };
    } catch (error) {
      if (!(error instanceof TooManyFiles)) throw error;
      if (error.folder === '') return { found: null, crowded: [...crowded, '*'] };
      crowded.push(error.folder);
    }
  }
}

/**
 * Returns the layer that turns the copy's tree into what is on disk now, ignoring the excluded
 * paths.
 */
export async function scanChanges(
  { root, seenAt = root, tree, written, showsThrough }: WorkingCopy,
  exclude: readonly string[] = [],
): Promise<Item[]> {
  const isUntouched = untouchedTest(written);

  function isUnchanged({ item, stamp }: ScanEntry): boolean {
    const old = tree.get(item.path);
    if (item.kind === 'link') {
      return old?.kind === 'link' && relocateItem(old, seenAt).target === item.target;
    }
    if (item.kind === 'folder') return old?.kind === 'folder' && old.mode === item.mode;
    if (item.kind !== 'file' || old?.kind !== 'file' || old.mode !== item.mode) return false;
    return isUntouched(item.path, stamp) || sameContent(relocateItem(old, seenAt), item);
  }

  const isExcluded = gitignoreMatcher(exclude);
  const { found, crowded } = await scanWithinLimit(root, isExcluded);
  const changes = crowded.map((path): Item => ({ kind: 'omitted', path, size: 0, crowded: true }));
  if (!found) return changes;
  const present = new Map(found.map(({ item }) => [item.path, item.kind]));
  for (const path of crowded) present.set(path, 'omitted');
  for (const { path, kind } of tree.values()) {
    if (present.has(path)) continue;
    // Deleting a folder deletes its contents, so only the topmost deleted path is recorded.
    const isTopmost = !path.includes('/') || present.get(parentOf(path)) === 'folder';
    if (!isTopmost || isExcluded(asText(path), kind === 'folder')) continue;
    if (!(await showsThrough?.(path))) changes.push({ kind: 'gone', path });
  }
  for (const each of found) {
    if (!isUnchanged(each)) changes.push(each.item);
    await yieldToEventLoop();
  }
  return changes;
}

/** The same working copy, with its changes measured against an earlier tree. */
export function rebaseCopy(copy: WorkingCopy, tree: Tree): WorkingCopy {
  if (tree === copy.tree) return copy;
  const same = [...copy.written].filter(([path]) => copy.tree.get(path) === tree.get(path));
  return { ...copy, tree, written: new Map(same) };
}
