import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { systemCode } from '../../../ledgers/errors.js';

/**
 * Whether the folder is the top of a git work tree. An empty `.git` folder does not count, because
 * codex's sandbox makes one in /tmp, and in every other writable folder, while a command runs.
 */
export function isRepositoryRoot(folder: string): boolean {
  const path = join(folder, '.git');
  try {
    return readdirSync(path).length > 0;
  } catch (error) {
    // A linked work tree or a submodule has a file there, which cannot be listed.
    return systemCode(error) !== 'ENOENT' && existsSync(path);
  }
}
