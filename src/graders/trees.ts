/** Queries that graders make on a workspace, answered from its stored layers. */
import { posix } from 'node:path';
import { asBytes, asText } from '../system/files/byte-paths.js';
import { gitignoreMatcher } from '../system/files/patterns.js';
import type { Item, Tree } from '../workspace/item.js';

const MAX_TEXT_BYTES = 64 * 2 ** 20;
const MAX_LINKS = 8;

export function itemAt(tree: Tree, path: string): Item | undefined {
  return tree.get(asBytes(path));
}

/**
 * A file's text, with LF line endings. Null if the path is missing, not a file, or too large. Links
 * are followed within the tree.
 */
export function textAt(tree: Tree, path: string): string | null {
  let item = itemAt(tree, path);
  for (let links = 0; item?.kind === 'link' && links < MAX_LINKS; links++) {
    item = item.target.startsWith('/')
      ? undefined
      : tree.get(posix.join(posix.dirname(item.path), item.target));
  }
  return textOf(item);
}

export function textOf(item: Item | undefined): string | null {
  if (item?.kind !== 'file' || item.size > MAX_TEXT_BYTES) return null;
  return new TextDecoder().decode(Buffer.concat([...item.read()])).replaceAll('\r\n', '\n');
}

export function filesIn(tree: Tree): string[] {
  return [...tree.values()]
    .filter(({ kind, path }) => kind !== 'folder' && !path.startsWith('.git/'))
    .map(({ path }) => asText(path))
    .sort();
}

function isPattern(path: string): boolean {
  return path.includes('*');
}

function expandBraces(path: string): string[] {
  const [whole, choices] = /\{([^{}]*,[^{}]*)\}/.exec(path) ?? [];
  return whole && choices
    ? choices.split(',').flatMap((choice) => expandBraces(path.replace(whole, () => choice)))
    : [path];
}

/**
 * A plain path matches only that file or folder. A path with a `*` is a pattern, as in .gitignore.
 * `{a,b}` expands to each alternative.
 */
export function pathMatcher(written: readonly string[] = []): (path: string) => boolean {
  const paths = written.flatMap(expandBraces);
  const literalPaths = paths
    .filter((path) => !isPattern(path))
    .map((path) => `${path.replace(/^\.?\/|\/$/g, '')}/`);
  const matchesPattern = gitignoreMatcher(paths.filter(isPattern));
  return (path) =>
    literalPaths.some((start) => `${path}/`.startsWith(start)) || matchesPattern(path);
}

/** The paths that match nothing in the tree. */
export function unmatchedPaths(paths: readonly string[], tree: Tree): string[] {
  const all = [...tree.keys()].map(asText);
  return paths.filter((path) => !all.some(pathMatcher([path])));
}

export function occurrences(text: string, part: string): number {
  return text.split(part).length - 1;
}
