/** Reads the user's own files and folders as items. They are never modified. */
import { createHash } from 'node:crypto';
import { lstatSync, realpathSync, statSync } from 'node:fs';
import { basename, dirname, join, relative } from 'node:path';
import { badInput } from '../../ledgers/errors.js';
import { sha256 } from '../../ledgers/events/line.js';
import { compareText } from '../../projections/base/collections.js';
import { asBytes, toDiskPath } from '../system/files/byte-paths.js';
import { yieldToEventLoop } from '../system/files/yield.js';
import type { Item } from './item.js';
import { fileAt, scan, stampOf, type FileStamp } from './scan.js';

/** These change whenever the tool that owns them runs, and are not part of what the user wrote. */
const INCIDENTAL = /(^|\/)(\.git|__pycache__|\.DS_Store)(\/|$)/;

/** A larger source is checked by its stamps before it is listed again, which takes half as long. */
const MIN_STAMPS = 1000;

const GIT_REF = /^((?:.*\/)?\.git\/)(HEAD|packed-refs|refs\/(?:heads|tags)\/.+)$/s;

/**
 * Makes an absolute link into the source folder relative. Otherwise it would lead an agent out of
 * its copy and into the original.
 */
function makeLinkRelative(item: Item, roots: string[]): Item {
  if (item.kind !== 'link') return item;
  const root = roots.map(asBytes).find((each) => `${item.target}/`.startsWith(`${each}/`));
  return root === undefined
    ? item
    : { ...item, target: relative(dirname(join(root, item.path)), item.target) || '.' };
}

/** The `.git` file of a worktree or submodule, which points at the user's own repository. */
function isGitPointer(item: Item): boolean {
  if (basename(item.path) !== '.git' || item.kind === 'folder') return false;
  const target =
    item.kind === 'file'
      ? Buffer.concat([...item.read()])
          .toString()
          .replace('gitdir: ', '')
      : '/';
  return target.startsWith('/') || join(dirname(item.path), target).startsWith('..');
}

/**
 * Lists a file, or a folder's contents, as items under the path `into`. `skip` is called with each
 * full path.
 */
export async function sourceItems(
  source: string,
  into = '',
  skip: (path: string, isFolder: boolean) => boolean = () => false,
): Promise<Item[]> {
  const [real, stats] = [realpathSync(source), statSync(source)];
  if (stats.isFile()) return [fileAt(real, asBytes(into), stats)];
  if (!stats.isDirectory()) throw badInput(`${source} is neither a file nor a folder`);
  const found = await scan(real, { skip: (path, isFolder) => skip(join(source, path), isFolder) });
  const items = found
    .map(({ item }) => makeLinkRelative(item, [source, real]))
    .filter((item) => !isGitPointer(item));
  if (into === '') return items;
  const placed = items.map((item) => ({ ...item, path: `${asBytes(into)}/${item.path}` }));
  return [{ kind: 'folder', path: asBytes(into), mode: 0o755 }, ...placed];
}

/**
 * The branches and tags of each repository among the items, whether its refs are loose or packed.
 */
function refsIn(items: readonly Item[]): [string, string][] {
  const [packed, loose] = [new Map<string, string>(), new Map<string, string>()];
  for (const item of items) {
    const [, repository, name] = GIT_REF.exec(item.path) ?? [];
    if (name === undefined || item.kind !== 'file') continue;
    const text = Buffer.concat([...item.read()])
      .toString()
      .trim();
    if (name !== 'packed-refs') loose.set(item.path, text);
    for (const [, sha = '', ref = ''] of text.matchAll(/^(\w+) (refs\/(?:heads|tags)\/.+)$/gm)) {
      packed.set(`${repository ?? ''}${ref}`, sha);
    }
  }
  return [...new Map([...packed, ...loose])].sort(([a], [b]) => compareText(a, b));
}

/**
 * Digests only what a git clone would also keep: names, content, links, the executable bit and
 * history.
 */
export async function digestOfItems(items: readonly Item[]): Promise<string> {
  const digest = createHash('sha256').update(JSON.stringify(refsIn(items)));
  for (const item of items) {
    if (item.kind === 'folder' || INCIDENTAL.test(item.path)) continue;
    const detail =
      item.kind === 'file'
        ? [item.size, (item.mode & 0o100) > 0]
        : 'target' in item
          ? item.target
          : null;
    digest.update(JSON.stringify([item.kind, item.path, detail]));
    for (const chunk of item.kind === 'file' ? item.read() : []) digest.update(chunk);
    await yieldToEventLoop();
  }
  return digest.digest('hex');
}

/** Whether no path has changed its stamp. A folder's stamp changes when it gains or loses a name. */
async function areUntouched(root: string, stamps: [string, FileStamp][]): Promise<boolean> {
  for (const [index, [path, { ino, ctimeMs }]] of stamps.entries()) {
    const stats = lstatSync(toDiskPath(root, path), { throwIfNoEntry: false });
    if (stats?.ino !== ino || stats.ctimeMs !== ctimeMs) return false;
    if (index % 256 === 0) await yieldToEventLoop();
  }
  return true;
}

/**
 * Returns a function that gives the source's current digest. It rereads the content only if a
 * file's stamp has changed.
 */
export function cachingDigest(
  source: string,
  skip: (path: string, isFolder: boolean) => boolean,
): () => Promise<string> {
  let last: { stamp: string; digest: Promise<string> } | undefined;
  let stamps: [string, FileStamp][] = [];
  const formatStamp = ({ ino, size, ctimeMs }: FileStamp) => `${ino} ${size} ${ctimeMs}`;
  return async () => {
    const [root, stats, known] = [realpathSync(source), statSync(source), last];
    if (known && stamps.length > MIN_STAMPS && (await areUntouched(root, stamps))) {
      return known.digest;
    }
    const found = await scan(root, {
      skip: (path, isFolder) => skip(`${source}/${path}`, isFolder),
    });
    const stamp = stats.isFile()
      ? formatStamp(stats)
      : found.map((each) => `${each.item.path} ${formatStamp(each.stamp)}`).join('\n');
    const stampHash = sha256(stamp);
    if (last?.stamp !== stampHash) {
      last = { stamp: stampHash, digest: sourceItems(source, '', skip).then(digestOfItems) };
    }
    stamps = [
      ['', stampOf(stats)],
      ...found.map(({ item, stamp }): [string, FileStamp] => [item.path, stamp]),
    ];
    return last.digest;
  };
}
