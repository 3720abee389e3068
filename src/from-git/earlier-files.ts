/**
 * A second `init` writes the hidden tests, rules, skills and setups again. The user may have edited
 * them, and a ledger that has results resumes only with the files that it had.
 */
import { cpSync, existsSync, mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { join, relative } from 'node:path';
import { formatList } from '../../projections/base/format.js';
import type { Log } from '../system/log.js';

const REWRITTEN_FOLDERS = ['hidden', 'rules', 'skills', 'setups'];
export const BACKUP_PREFIX = 'earlier-';

/** The files in `backup` that `folder` now lacks, or has with other content. */
function replacedFiles(backup: string, folder: string): string[] {
  return readdirSync(backup, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => relative(backup, join(entry.parentPath, entry.name)))
    .filter((path) => {
      const now = join(folder, path);
      return !existsSync(now) || !readFileSync(now).equals(readFileSync(join(backup, path)));
    })
    .sort();
}

/** Copies the files aside before `rewrite`, and keeps the copy only if one of them was replaced. */
export async function keepingEarlierFiles<Result>(
  folder: string,
  log: Log,
  rewrite: () => Promise<Result>,
): Promise<Result> {
  const backup = mkdtempSync(join(folder, BACKUP_PREFIX));
  for (const name of REWRITTEN_FOLDERS.filter((each) => existsSync(join(folder, each)))) {
    cpSync(join(folder, name), join(backup, name), { recursive: true, verbatimSymlinks: true });
  }
  try {
    return await rewrite();
  } finally {
    const replaced = replacedFiles(backup, folder);
    if (replaced.length === 0) rmSync(backup, { recursive: true });
    else {
      log.warn(
        `${formatList(replaced, 3)} in ${relative('.', folder)} had to be replaced or removed. To keep your edits, or to resume a sweep that has results, copy the files back from ${relative('.', backup)}`,
      );
    }
  }
}
