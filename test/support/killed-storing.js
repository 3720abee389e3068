import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { ROOT } from './command.js';
import { usage } from './sweep.js';

/** An environment in which a runner is killed as it stores a run that has made `$OUT/kill`. */
export const KILLED_STORING = {
  NODE_OPTIONS: `--require ${join(ROOT, 'test/support/killed-storing.cjs')}`,
};

/** Kills a runner while it stores a run, and resumes. `makeSweep` takes the arguments of `sweep`. */
export function expectStoredOnResume(makeSweep) {
  const graders = [{ kind: 'file', path: 'made', contains: 'work' }];
  const box = makeSweep(
    { defaults: { graders, workspace: 'fixture' } },
    `rm old; echo work > made; ${usage(1)}; touch "$OUT/kill"`,
  );
  box.write('fixture/old', 'old');
  box.write('fixture/same', 'same');
  box.go('', KILLED_STORING);
  expect(box.data('run.finished')).toEqual([]);
  expect(box.audit()).toMatchObject({
    unscored: [{ next: 'store' }],
    resume: { store: 1, reconcile: 0, run: 0 },
  });
  box.finish();
  expect(box.launches()).toHaveLength(1);
  expect(box.runs()).toMatchObject([{ status: 'completed', pass: true, usd: 1 }]);
  expect(box.ok('show l.jsonl t0/a/0 --diff').stdout.match(/^diff.*/gm)).toEqual([
    'diff --git a/made b/made',
    'diff --git a/old b/old',
  ]);
}

/**
 * Whether a killed runner's watchdog has removed all but the workspaces that are kept for a resume.
 * The `earlier` scratch folders are left to the next resume, if the kill came while they were removed.
 */
export function isCleanedUp({ env, scratch }, earlier) {
  try {
    return scratch().every((folder) => {
      if (earlier.includes(folder)) return true;
      const names = readdirSync(join(env.TMPDIR, folder));
      const notes = names.filter((name) => name.endsWith('.kept'));
      return notes.length > 0 && names.length <= 2 * notes.length;
    });
  } catch {
    // The watchdog has just removed a folder.
    return false;
  }
}
