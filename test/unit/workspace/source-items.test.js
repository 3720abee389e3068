import { rmSync } from 'node:fs';
import { setTimeout } from 'node:timers/promises';
import { expect, it } from 'vitest';
import { cachingDigest } from '../../../src/workspace/source-items.js';
import { tempFolder } from '../../support/folder.js';

it('notices every edit, addition and deletion in a source that is checked by its stamps', async () => {
  const { cwd, path, write } = tempFolder();
  for (let index = 0; index <= 1000; index++) write(`a/${index}`, 'x');
  const digest = cachingDigest(cwd, () => false);
  const seen = [await digest()];
  expect(await digest()).toBe(seen[0]);
  for (const change of [
    () => write('a/7', 'y'),
    () => write('a/new', ''),
    () => write('new', ''),
    () => rmSync(path('a/8')),
  ]) {
    // File times move in ticks of a few milliseconds.
    await setTimeout(15);
    change();
    seen.push(await digest());
  }
  expect(new Set(seen).size).toBe(5);
});
