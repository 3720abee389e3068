/**
 * Finds symbolic links that point outside a checkout. Such a link could expose private tasks to a
 * candidate.
 */
import { asText } from '../system/files/byte-paths.js';
import { parentOf, type Tree } from '../workspace/item.js';

/** The number of links that Linux follows in one path. */
const MAX_HOPS = 40;

/**
 * Resolves one path component at a time, since `..` after a link goes up from the link's target.
 */
function escapesTree(tree: Tree, link: string): boolean {
  const remainingParts = link.split('/');
  let [current, hops] = ['', 0];
  for (let part = remainingParts.shift(); part !== undefined; part = remainingParts.shift()) {
    if (part === '' || part === '.') continue;
    if (part === '..' && current === '') return true;
    const next = part === '..' ? parentOf(current) : current ? `${current}/${part}` : part;
    const item = tree.get(next);
    if (item?.kind !== 'link') current = next;
    else if (item.target.startsWith('/')) return true;
    else if (++hops > MAX_HOPS) return false;
    else remainingParts.unshift(...item.target.split('/'));
  }
  return false;
}

/**
 * A link that is unchanged from the parent, and escaped there too, is the repository owner's and is
 * allowed.
 */
export function newEscapingLinks(parent: Tree, proposed: Tree): string[] {
  return [...proposed.values()]
    .filter((item) => item.kind === 'link' && escapesTree(proposed, item.path))
    .filter((item) => item !== parent.get(item.path) || !escapesTree(parent, item.path))
    .map(({ path }) => asText(path));
}
