/**
 * A working copy as the upper folder of an overlay file system, whose lower folder is an unpacked
 * start. The upper folder holds only what differs. In it, a deleted path is a "whiteout", which is
 * a character device 0:0, and a folder that was deleted and made again is marked as "opaque".
 * An upper folder cannot itself lie on an overlay, so where the temporary folder does, copies are used.
 */
import { execFileSync } from 'node:child_process';
import { linkSync, lstatSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { attributesOf } from '../system/files/attributes.js';
import { toDiskPath } from '../system/files/byte-paths.js';
import { trySandbox } from '../system/processes/bubblewrap.js';
import { applyLayers, fileOf, parentOf, type Item, type Tree } from './item.js';
import { scanChanges, writeItems, writeTree, type WorkingCopy } from './working-copy.js';

export function overlayOptions(lower: string, upper: string, work: string, at: string): string[] {
  return ['--overlay-src', lower, '--overlay', upper, work, at];
}

/** Node cannot make a device, so this one is made by `mknod`, and every whiteout is a link to it. */
export function makeWhiteout(path: string): void {
  const env = { PATH: `${process.env.PATH ?? ''}:/usr/bin:/bin` };
  execFileSync('mknod', [path, 'c', '0', '0'], { env, stdio: 'ignore' });
}

/** For a path that the upper folder's scan did not list: whether the lower folder's file shows. */
export async function showsThrough(upper: string, lower: Tree, path: string): Promise<boolean> {
  if (!lower.has(path) || lstatSync(toDiskPath(upper, path), { throwIfNoEntry: false })) {
    return false;
  }
  for (let folder = parentOf(path); folder !== ''; folder = parentOf(folder)) {
    const attributes = await attributesOf(toDiskPath(upper, folder));
    if (attributes.includes('user.overlay.opaque')) return false;
  }
  return true;
}

/** Fills the empty folder `upper`, so that `tree` is what shows when it is laid over `lower`. */
export async function writeUpper(
  tree: Tree,
  lower: WorkingCopy,
  upper: { root: string; seenAt: string; whiteout: string },
): Promise<WorkingCopy> {
  const { root, seenAt } = upper;
  const isMoved = (item: Item) => 'root' in item && seenAt !== lower.seenAt;
  const isSame = tree === lower.tree && seenAt === lower.seenAt;
  const [items, deleted] = [new Map<string, Item>(), new Set<string>()];
  const addWithParents = (path: string) => {
    for (let item = tree.get(path); item; item = tree.get(parentOf(item.path))) {
      items.set(item.path, item);
    }
  };
  for (const item of isSame ? [] : tree.values()) {
    if (item !== lower.tree.get(item.path) || isMoved(item)) addWithParents(item.path);
  }
  for (const path of isSame ? [] : lower.tree.keys()) {
    if (tree.has(path)) continue;
    if (path.includes('/') && tree.get(parentOf(path))?.kind !== 'folder') continue;
    deleted.add(path);
    addWithParents(parentOf(path));
  }
  const copy: WorkingCopy = {
    ...{ root, seenAt, tree, written: new Map() },
    showsThrough: (path) => showsThrough(root, lower.tree, path),
  };
  await writeItems([...items.values()], copy, () => {
    for (const path of deleted) linkSync(upper.whiteout, toDiskPath(root, path));
  });
  return copy;
}

/**
 * Whether overlays work in this folder, which takes bubblewrap 0.11, Linux 5.11 and a file system
 * that can hold an upper folder. Everything that a run relies on is tried, and `whiteout` is made.
 */
export async function canOverlay(folder: string, whiteout: string): Promise<boolean> {
  const subfolder = (name: string) => {
    mkdirSync(join(folder, name), { recursive: true });
    return join(folder, name);
  };
  const treeOf = (...paths: string[]) =>
    applyLayers([paths.map((path) => fileOf(path, Buffer.alloc(0)))]);
  try {
    const lower = await writeTree(treeOf('a/x', 'b', 'c', 'd'), subfolder('lower'));
    makeWhiteout(whiteout);
    const tree = applyLayers([[{ kind: 'gone', path: 'b' }]], lower.tree);
    const at = subfolder('merged');
    const copy = await writeUpper(tree, lower, { root: subfolder('upper'), seenAt: at, whiteout });
    const options = overlayOptions(lower.root, copy.root, subfolder('work'), at);
    const script = 'test ! -e b && rm -r a c && mkdir a';
    if (trySandbox([...options, '--chdir', at], script) !== null) return false;
    const gone = (await scanChanges(copy)).filter(({ kind }) => kind === 'gone');
    return String(gone.map(({ path }) => path).sort()) === 'a/x,c';
  } catch {
    return false;
  }
}
