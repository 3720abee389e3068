import { createHash } from 'node:crypto';
import { lstatSync, readdirSync, statSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { fileError } from '../../../ledgers/errors.js';

const SKIPPED = ['.git', '.space', '.opencode'];

/**
 * harness-kit's digest of a folder, which covers only file names and sizes. It is used only to
 * match harness-kit's manifest.
 */
export function computeFingerprint(target: string, excluded: readonly string[]): string {
  const digest = createHash('sha256');
  function walk(folder: string): void {
    for (const name of readdirSync(folder).sort()) {
      const path = join(folder, name);
      if (SKIPPED.includes(name) || excluded.includes(path)) continue;
      const stats = lstatSync(path);
      if (stats.isDirectory()) walk(path);
      else digest.update(`${name}${(statSync(path, { throwIfNoEntry: false }) ?? stats).size}`);
    }
  }
  try {
    walk(resolve(target));
  } catch (error) {
    throw fileError(error, `read ${target}`);
  }
  return digest.digest('hex').slice(0, 16);
}
