/** Limits the number of files in a workspace, because all of them are listed in memory. */
import { lstatSync, readdirSync } from 'node:fs';
import { systemCode } from '../../ledgers/errors.js';
import { formatInteger } from '../../projections/base/format.js';
import { asText, toDiskPath } from '../system/files/byte-paths.js';
import { yieldToEventLoop } from '../system/files/yield.js';

/** Folders and links count too. */
const MAX_FILES = 500_000;

export type SkipPath = (path: string, isFolder: boolean) => boolean;

/**
 * Returns null if the workspace is within the limit. Otherwise returns the deepest folder that
 * holds most of the files, which may be the root, ''. It keeps no list of files, and stops counting
 * at the limit.
 */
export async function findCrowdedFolder(root: string, skip: SkipPath): Promise<string | null> {
  let total = 0;
  let crowded: string | null = null;
  async function count(folder: string): Promise<void> {
    const before = total;
    try {
      for (const name of readdirSync(toDiskPath(root, folder), 'latin1')) {
        const path = folder === '' ? name : `${folder}/${name}`;
        const isFolder = lstatSync(toDiskPath(root, path)).isDirectory();
        if (skip(asText(path), isFolder)) continue;
        if (++total > MAX_FILES) break;
        await (isFolder ? count(path) : yieldToEventLoop());
      }
    } catch (error) {
      // Unreadable paths are handled by `scan`.
      if (!systemCode(error)) throw error;
    }
    if (total - before > MAX_FILES / 2) crowded ??= folder;
  }
  await count('');
  return total > MAX_FILES ? crowded : null;
}

export function describeTooManyFiles(folder: string): string {
  return `more than ${formatInteger(MAX_FILES)} files${folder && `, mostly in ${asText(folder)}`}`;
}
