import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { resolveTouched } from '../../../src/runner/guards/reached-files.js';
import { historyPaths } from '../../../src/sandbox/private-paths.js';
import { scratchParent } from '../../../src/system/processes/scratch.js';

let folder;
beforeEach(() => {
  folder = realpathSync(mkdtempSync(join(tmpdir(), 'replay-test-')));
  vi.stubEnv('TMPDIR', folder);
});
afterEach(() => {
  vi.unstubAllEnvs();
  rmSync(folder, { recursive: true });
});

const searchedRepository = () =>
  resolveTouched({ path: folder, search: { isOfRepository: true } }, '/elsewhere')?.path;

test('the empty .git that codex leaves in a temporary folder while it runs is no repository', () => {
  mkdirSync(join(folder, '.git'));

  expect(scratchParent()).toBe(folder);
  expect(historyPaths([folder])).not.toContain(join(folder, '.git'));
  expect(searchedRepository()).not.toBe(folder);
});

test.for(['.git/HEAD', '.git'])('a folder with the file %s is a repository', (file) => {
  if (file !== '.git') mkdirSync(join(folder, '.git'));
  writeFileSync(join(folder, file), 'made up');

  expect(scratchParent()).not.toBe(folder);
  expect(historyPaths([folder])).toContain(join(folder, '.git'));
  expect(searchedRepository()).toBe(folder);
});
