/** Makes a used working copy equal to a tree, rewriting only what differs. */
import { chmodSync, lstatSync, readdirSync, unlinkSync, type Stats } from 'node:fs';
import { attributesOf } from '../system/files/attributes.js';
import { toDiskPath } from '../system/files/byte-paths.js';
import { removeFolder } from '../system/files/remove.js';
import { yieldToEventLoop } from '../system/files/yield.js';
import { parentOf, type Item, type Tree } from './item.js';
import { untouchedTest, writeItems, type WorkingCopy } from './working-copy.js';

const FOLDER_MODE = 0o755;

/** SELinux labels every folder. Any other attribute, such as an ACL, was set by a program. */
async function hasOwnAttributes(folder: string | Buffer): Promise<boolean> {
  return (await attributesOf(folder)).some((name) => !name.startsWith('security.'));
}

/** The folders that hold, at any depth, an item that has to be written or removed. */
function foldersThatDiffer(before: Tree, after: Tree, isMoved: boolean): Set<string> {
  const folders = new Set(['']);
  const add = (path: string) => {
    for (let each = parentOf(path); !folders.has(each); each = parentOf(each)) folders.add(each);
  };
  for (const [path, item] of after) {
    if (before.get(path) !== item || (isMoved && 'root' in item)) add(path);
  }
  if (before !== after) for (const path of before.keys()) if (!after.has(path)) add(path);
  return folders;
}

/**
 * `used` is the copy as it was written, and has since been moved to `root`. A file or link stays
 * only if nothing has touched it since then. Everything else is removed, whatever its name or type.
 * Throws if that is not possible, and the copy must then be thrown away.
 *
 * `isFresh` says that no job has had the copy since its last reset, so that only the folders in
 * which the two trees differ need a look.
 */
export async function resetCopy(
  used: WorkingCopy,
  tree: Tree,
  root: string,
  seenAt?: string,
  isFresh = false,
): Promise<WorkingCopy> {
  const isMoved = (seenAt ?? root) !== (used.seenAt ?? used.root);
  const isUntouched = untouchedTest(used.written);
  const { written } = used;
  const differing = isFresh ? foldersThatDiffer(used.tree, tree, isMoved) : null;
  const isWalked = (folder: string) => differing?.has(folder) ?? true;
  const kept = new Set<string>();
  /** Folders that need their mode set, after everything in them has been written. */
  const folders: Item[] = [];
  const rootStats = lstatSync(root);
  if (!rootStats.isDirectory() || rootStats.uid !== process.geteuid?.()) {
    throw new Error('the copy has been replaced');
  }

  async function keepsFolder(item: Item & { kind: 'folder' }, stats: Stats): Promise<boolean> {
    if (!stats.isDirectory() || stats.uid !== rootStats.uid) return false;
    const diskPath = toDiskPath(root, item.path);
    if ((stats.mode & 0o7777) !== item.mode || (item.mode & 0o700) !== 0o700) {
      chmodSync(diskPath, 0o700);
      folders.push(item);
    }
    return isUntouched(item.path, stats) || !(await hasOwnAttributes(diskPath));
  }

  async function walk(folder: string): Promise<void> {
    for (const name of readdirSync(toDiskPath(root, folder), 'latin1')) {
      const path = folder === '' ? name : `${folder}/${name}`;
      const diskPath = toDiskPath(root, path);
      const [item, stats] = [tree.get(path), lstatSync(diskPath)];
      const stays =
        item?.kind === 'folder'
          ? await keepsFolder(item, stats)
          : item !== undefined &&
            item === used.tree.get(path) &&
            isUntouched(path, stats) &&
            !(isMoved && 'root' in item);
      if (stays) kept.add(path);
      if (stays && stats.isDirectory() && isWalked(path)) await walk(path);
      if (!stays && stats.isDirectory()) await removeFolder(root, path);
      else if (!stays) unlinkSync(diskPath);
    }
    await yieldToEventLoop();
  }

  chmodSync(root, FOLDER_MODE);
  if (await hasOwnAttributes(root)) throw new Error('the copy has extended attributes');
  await walk('');
  const missing = (kept.size === tree.size ? [] : [...tree.values()]).filter(
    ({ path }) => !kept.has(path) && isWalked(parentOf(path)),
  );
  const isLost = ({ kind, path }: Item) =>
    kind === 'folder' && !isWalked(path) && used.tree.get(path)?.kind === 'folder';
  if (missing.some(isLost)) throw new Error('the copy was changed while it was idle');
  for (const path of used.tree === tree ? [] : written.keys()) {
    if (!tree.has(path)) written.delete(path);
  }
  await writeItems(missing, { root, seenAt, written });
  for (const item of folders.reverse()) {
    if (item.kind === 'folder') chmodSync(toDiskPath(root, item.path), item.mode);
  }
  return { root, seenAt, tree, written };
}
