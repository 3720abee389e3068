/** Files that a sweep file lays over a workspace: an arm's `files`, or a grader's `hidden`. */
import { statSync } from 'node:fs';
import { basename } from 'node:path';
import { asBytes } from '../system/files/byte-paths.js';
import { fileOf, type Item } from '../workspace/item.js';
import { digestOfItems, sourceItems } from '../workspace/source-items.js';
import type { LocalFiles } from './local-files.js';
import type { At } from './read.js';
import type { ArmConfig } from './schema.js';

export interface FilesRecipe {
  key: string;
  /** The digest of the items. */
  digest: string;
  /** The name used in messages. */
  name: string;
  items: () => Promise<Item[]>;
}

/** Follows the deletion of a folder with an empty one, if later items go inside it. */
function withEmptiedFolders(items: readonly Item[]): Item[] {
  return items.flatMap((item, at): Item[] => {
    const isRefilled =
      item.kind === 'gone' &&
      items.slice(at).some(({ kind, path }) => kind !== 'gone' && path.startsWith(`${item.path}/`));
    return isRefilled ? [item, { kind: 'folder', path: item.path, mode: 0o755 }] : [item];
  });
}

export async function filesRecipe(name: string, list: FilesRecipe['items']): Promise<FilesRecipe> {
  const items = async () => withEmptiedFolders(await list());
  const digest = await digestOfItems(await items());
  return { key: digest, digest, name, items };
}

/**
 * The recipe for files that are laid over a workspace. If `files` is a single folder, its contents
 * go at the workspace's root.
 */
export async function loadOverlay(
  local: LocalFiles,
  at: At,
  files: string | NonNullable<ArmConfig['files']>,
): Promise<FilesRecipe> {
  const sources = typeof files === 'string' ? new Map([['', files]]) : files;
  async function itemsAt(path: string): Promise<Item[]> {
    const source = sources.get(path);
    if (!source) return [{ kind: 'gone', path: asBytes(path) }];
    if (typeof source !== 'string') return [fileOf(asBytes(path), Buffer.from(source.text))];
    const destination = (from: string) =>
      path === '' && statSync(from).isFile() ? basename(from) : path;
    return local.withFile(path ? [...at, path] : at, source, (from) =>
      sourceItems(from, destination(from), local.isSweepOrLedgerFile),
    );
  }
  return filesRecipe(at.join('.'), async () =>
    (await Promise.all([...sources.keys()].sort().map(itemsAt))).flat(),
  );
}

/** One recipe that lays these over each other, in order. Null if there are none. */
export async function combineOverlays(...overlays: (FilesRecipe | null)[]) {
  const recipes = overlays.filter((recipe) => recipe !== null);
  if (recipes.length < 2) return recipes[0] ?? null;
  return filesRecipe(recipes.map(({ name }) => name).join(' or '), async () =>
    (await Promise.all(recipes.map(({ items }) => items()))).flat(),
  );
}
