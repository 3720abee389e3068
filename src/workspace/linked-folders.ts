/** Follows the links to folders inside a workspace, such as `.claude/skills` to `.agents/skills`. */
import { posix } from 'node:path';
import { parentOf, type Item, type Tree } from './item.js';

const MAX_CHAINED_LINKS = 4;

/** Where a folder really is. A link that leads to no folder of the tree is not followed. */
export function realFolder(tree: Pick<Tree, 'get'>, path: string, followed = 0): string {
  if (path === '') return '';
  const here = posix.join(realFolder(tree, parentOf(path), followed), posix.basename(path));
  const item = tree.get(here);
  if (item?.kind !== 'link' || item.target.startsWith('/') || followed === MAX_CHAINED_LINKS) {
    return here;
  }
  const target = realFolder(tree, posix.join(parentOf(here), item.target, '.'), followed + 1);
  return tree.get(target)?.kind === 'folder' ? target : here;
}

/**
 * Moves each item that lies in a linked folder to the real one. Otherwise it would replace the link,
 * and hide all else in that folder. A link that the items delete is not followed.
 */
export function throughLinks(tree: Tree, items: readonly Item[]): Item[] {
  const deleted = new Set<string>();
  const isDeleted = (path: string): boolean =>
    path !== '' && (deleted.has(path) || isDeleted(parentOf(path)));
  const remaining = { get: (path: string) => (isDeleted(path) ? undefined : tree.get(path)) };
  return items.map((item) => {
    const path =
      item.kind === 'folder'
        ? realFolder(remaining, item.path)
        : posix.join(realFolder(remaining, parentOf(item.path)), posix.basename(item.path));
    if (item.kind === 'gone') deleted.add(path);
    return path === item.path ? item : { ...item, path };
  });
}
