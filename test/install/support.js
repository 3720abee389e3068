import { cpSync, existsSync, mkdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { ROOT } from '../support/command.js';
import { git } from '../support/sweep.js';

/** Without what `npm run` has set for this checkout. */
export const NPM_ENV = Object.fromEntries(
  Object.entries(process.env).filter(
    ([name]) => !/^npm_(package|lifecycle|config_(local_)?prefix)/.test(name),
  ),
);

/** The working tree as a repository, so that what is not committed yet is tested too. */
export function repository(box, name = 'source') {
  const folder = box.path(name);
  for (const path of git(ROOT, 'ls-files', '-co', '--exclude-standard').split('\n')) {
    if (!existsSync(join(ROOT, path))) continue;
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    cpSync(join(ROOT, path), join(folder, path));
  }
  for (const args of [
    ['init', '-q'],
    ['add', '.'],
    ['commit', '-qm', 'all'],
  ]) {
    git(folder, ...args);
  }
  return `git+file://${folder}`;
}
