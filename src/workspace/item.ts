/**
 * The items that make up a workspace. A path is a string with one byte in each character, because a
 * file name need not be UTF-8.
 */
import { asBytes } from '../system/files/byte-paths.js';

export interface FileItem {
  kind: 'file';
  path: string;
  mode: number;
  mtimeMs: number;
  size: number;
  read: () => Iterable<Buffer>;
  /**
   * The workspace's absolute path when the file was stored. Set only if the content contains that
   * path.
   */
  root?: string;
}

export type Item =
  | FileItem
  | { kind: 'folder'; path: string; mode: number }
  | { kind: 'link'; path: string; target: string; root?: string }
  | { kind: 'gone'; path: string }
  /**
   * Changes under this path were not stored: they were too large or unreadable or, if `crowded`,
   * too many.
   */
  | { kind: 'omitted'; path: string; size: number; crowded?: boolean };

export type Tree = ReadonlyMap<string, Item>;

export function parentOf(path: string): string {
  return path.slice(0, Math.max(0, path.lastIndexOf('/')));
}

export function sizeOf(items: Iterable<Item>): number {
  let total = 0;
  for (const item of items) if (item.kind === 'file') total += item.size;
  return total;
}

export function fileOf(path: string, content: Buffer, mode = 0o644): FileItem {
  return {
    kind: 'file',
    path,
    mode,
    mtimeMs: Date.now(),
    size: content.length,
    read: () => [content],
  };
}

/** Whether the text is in the item's path, content or link target. */
export function itemContains(item: Item, text: string): boolean {
  if (`${item.path}\0${'target' in item ? item.target : ''}`.includes(asBytes(text))) return true;
  let tail: Buffer = Buffer.alloc(0);
  for (const chunk of item.kind === 'file' ? item.read() : []) {
    const bytes = tail.length > 0 ? Buffer.concat([tail, chunk]) : chunk;
    if (bytes.includes(text)) return true;
    // A match may span two chunks.
    tail = Buffer.from(bytes.subarray(-Buffer.byteLength(text)));
  }
  return false;
}

/**
 * Replaces the old workspace path in an item's content or link target with `root`, so that scripts
 * and links still work there.
 */
export function relocateItem<Each extends Item>(item: Each, root: string): Each {
  if (!('root' in item) || item.root === undefined || item.root === root) return item;
  const move = (text: string) => text.replaceAll(asBytes(item.root ?? ''), () => asBytes(root));
  if (item.kind === 'link') return { ...item, target: move(item.target) };
  const content = Buffer.from(move(Buffer.concat([...item.read()]).toString('latin1')), 'latin1');
  return { ...item, size: content.length, read: () => [content] };
}

function removeOrphans(tree: Map<string, Item>): void {
  for (const path of [...tree.keys()].sort()) {
    if (path.includes('/') && tree.get(parentOf(path))?.kind !== 'folder') tree.delete(path);
  }
}

/**
 * Applies each layer on top of the earlier ones. Every ancestor of an item becomes a folder. A
 * folder that a layer deletes and then lists again starts empty.
 */
export function applyLayers(layers: readonly (readonly Item[])[], base: Tree = new Map()): Tree {
  const tree = new Map(base);
  for (const layer of layers) {
    const removedFolders = new Set<string>();
    for (const item of layer) {
      if (item.kind === 'omitted') continue;
      if (item.kind === 'folder' && removedFolders.delete(item.path)) removeOrphans(tree);
      if (item.kind !== 'gone') {
        for (
          let path = parentOf(item.path);
          path !== '' && tree.get(path)?.kind !== 'folder';
          path = parentOf(path)
        ) {
          tree.set(path, { kind: 'folder', path, mode: 0o755 });
        }
      }
      if (item.kind !== 'folder' && tree.get(item.path)?.kind === 'folder') {
        removedFolders.add(item.path);
      }
      if (item.kind === 'gone') tree.delete(item.path);
      else tree.set(item.path, item);
    }
    if (removedFolders.size > 0) removeOrphans(tree);
  }
  return tree;
}
