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
  const items = async () => (await Promise.all([...sources.keys()].sort().map(itemsAt))).flat();
  const digest = await digestOfItems(await items());
  return { key: digest, digest, name: at.join('.'), items };
}
