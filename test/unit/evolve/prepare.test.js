import { expect, it } from 'vitest';
import { LocalFiles } from '../../../src/config/local-files.js';
import { readLoopFile } from '../../../src/config/loop-file.js';
import { requirePublicSmoke, splitTasks } from '../../../src/evolve/planning.js';
import { loadBriefing, resolveBase } from '../../../src/evolve/prepare.js';
import { loop } from '../../support/loop.js';
import { errorOf } from '../../support/source.js';

async function checkInputs(path) {
  const file = await readLoopFile(path);
  const local = new LocalFiles(file.sweep, []);
  requirePublicSmoke(file, splitTasks(file));
  await loadBriefing(file, local);
  await resolveBase(file, local, null);
}

it.for([
  [{ repo: 'nowhere' }, 'evolve.repo: there is no folder nowhere'],
  [{ repo: 'repo/skills' }, 'names no commit in a git repository'],
  [{ base: 'gone' }, 'evolve.base names no commit'],
  [{ smoke: 't0' }, 'names a private task'],
  [{ smoke: 'nothing' }, 'names no task of the loop'],
  [{ briefing: 'missing.md' }, 'evolve.briefing: cannot read missing.md'],
])('refuses the settings %j before anything is launched', async ([evolve, message]) => {
  const box = loop({ a: 'skill a t0' }, evolve);
  expect(await errorOf(checkInputs(box.path('loop.json')))).toMatchObject({
    code: 'bad-input',
    message: expect.stringContaining(message),
  });
});
