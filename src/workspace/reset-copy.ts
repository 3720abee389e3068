/** Makes a used working copy equal to a tree, rewriting only what differs. */
import { chmodSync, lstatSync, readdirSync, unlinkSync, type Stats } from 'node:fs';
import { attributesOf } from '../system/files/attributes.js';
import { toDiskPath } from '../system/files/byte-paths.js';
import { removeFolder } from '../system/files/remove.js';
import { yieldToEventLoop } from '../system/files/yield.js';
import type { Item, Tree } from './item.js';
import { untouchedTest, writeItems, type WorkingCopy } from './working-copy.js';

const FOLDER_MODE = 0o755;

/** SELinux labels every folder. Any other attribute, such as an ACL, was set by a program. */
async function hasOwnAttributes(folder: string | Buffer): Promise<boolean> {
  return (await attributesOf(folder)).some((name) => !name.startsWith('security.'));
}

/**
 * `used` is the copy as it was written, and has since been moved to `root`. A file or link stays
 * only if nothing has touched it since then. Everything else is removed, whatever its name or type.
 * Throws if that is not possible, and the copy must then be thrown away.
 */
export async function resetCopy(
  used: WorkingCopy,
  tree: Tree,
  root: string,
  seenAt?: string,
): Promise<WorkingCopy> {
  const isMoved = (seenAt ?? root) !== (used.seenAt ?? used.root);
  const isUntouched = untouchedTest(used.written);
  const { written } = used;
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
      if (stats.isDirectory()) await (stays ? walk(path) : removeFolder(root, path));
      else if (!stays) unlinkSync(diskPath);
    }
    await yieldToEventLoop();
  }

  chmodSync(root, FOLDER_MODE);
  if (await hasOwnAttributes(root)) throw new Error('the copy has extended attributes');
  await walk('');
  const missing = kept.size === tree.size ? [] : [...tree.values()];
  for (const path of used.tree === tree ? [] : written.keys()) {
    if (!tree.has(path)) written.delete(path);
  }
  await writeItems(
    missing.filter(({ path }) => !kept.has(path)),
    { root, seenAt, written },
  );
  for (const item of folders.reverse()) {
    if (item.kind === 'folder') chmodSync(toDiskPath(root, item.path), item.mode);
  }
  return { root, seenAt, tree, written };
}
