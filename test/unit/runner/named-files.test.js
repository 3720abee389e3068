// The files that a grader, a setup or an agent names, over the life of a ledger.
import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { rescoringDocument } from '../../../src/ui/views/rescoring.js';
import { ROOT } from '../../support/command.js';
import { librarySweep } from '../../support/runner.js';
import { errorOf, textOf } from '../../support/source.js';
import { SAYS_DONE, tasks } from '../../support/sweep.js';

const USES = {
  grader: [
    (run) => ({ defaults: { graders: [{ kind: 'command', run }] } }),
    /graders of t0.* changed/,
  ],
  setup: [(setup) => ({ defaults: { setup, graders: [SAYS_DONE] } }), /task t0: setup changed/],
  agent: [
    (run) => ({ agent: { kind: 'command', argv: ['sh', '-c', run] } }),
    /arm a: scripts changed/,
  ],
};

describe.each(Object.entries(USES))('a %s', (_, [using, refusal]) => {
  it('may write to a file that it names, but what it reads or sources may not be edited', async () => {
    const box = librarySweep({
      ...using('cd "$REPLAY_SWEEP_DIR"; bash -euo pipefail g.sh want.txt calls.txt results'),
      tasks: tasks(2),
      concurrency: 2,
    });
    box.write('g.sh', '. ./lib.sh; echo $$ >> "$2"; mkdir -p "$3"; echo > "$3/$$"; echo done');
    for (const name of ['lib.sh', 'want.txt', 'calls.txt']) box.write(name, '');
    await box.finish();
    await box.finish({ seeds: 2 });
    expect(box.data('grading.failed')).toEqual([]);
    expect(
      box
        .data('file.written')
        .map(({ path }) => path)
        .sort(),
    ).toEqual(['calls.txt', 'results']);

    for (const name of ['g.sh', 'lib.sh', 'want.txt']) {
      const text = box.read(name);
      box.write(name, `${text}\n# edited`);
      expect(await errorOf(box.go())).toMatchObject({
        message: expect.stringMatching(refusal),
        hint: expect.stringContaining(`Changed: ${name}.`),
      });
      box.write(name, text);
    }
    await box.finish({ seeds: 2 });
    expect(await box.runs()).toHaveLength(4);
  });
});

it('lets a new task bring its own file for an agent, and then protects that', async () => {
  const box = librarySweep(USES.agent[0]('cat "$REPLAY_SWEEP_DIR/answers/$REPLAY_TASK"'));
  box.write('answers/t0', 'done');
  await box.finish();
  box.write('answers/t1', 'done');
  box.configure({ tasks: tasks(2) });
  await box.finish();
  box.write('answers/t1', 'edited');
  expect((await errorOf(box.go())).message).toMatch(/scripts changed/);
});

it('says in the result of a rescore how many findings were reused', async () => {
  const box = librarySweep({
    ...USES.grader[0]('bash -o errexit $REPLAY_SWEEP_DIR/g.sh'),
    seeds: 2,
  });
  box.write('g.sh', 'exit 1');
  await box.finish();
  const same = await box.rescore();
  expect(same).toMatchObject({ reused: 2, reusedHint: expect.stringContaining('--force') });
  expect(await textOf(rescoringDocument(same))).toMatch(/2 findings were reused[^]*--force/);
  box.write('g.sh', 'exit 0');
  expect(await box.rescore()).toMatchObject({ reused: 0, reusedHint: null, flips: { length: 2 } });
  await box.finish();
});

describe('a sweep stored with version 1 digests', () => {
  function stored() {
    const box = librarySweep();
    cpSync(join(ROOT, 'test/fixtures/version-1-digests'), box.cwd, { recursive: true });
    return box;
  }

  it('pays for nothing again', async () => {
    const box = stored();
    await box.finish();
    expect(await box.rescore()).toMatchObject({ reused: 2 });
    expect(['run', 'graded', 'setup'].map(box.logged)).toEqual([['b'], ['b'], []]);
    expect((await box.report()).notes.map(({ code }) => code)).not.toContain('mixed-graders');
    expect(box.warnings.join()).toMatch(/without a digest of agent-lib.sh/);
  });

  it('is protected after a resume, even one with nothing to run', async () => {
    const box = stored();
    await box.finish({ arms: ['a'] });
    for (const name of ['agent-lib.sh', 'setup.sh', 'g.sh']) {
      const text = box.read(name);
      box.write(name, `${text}\n# edited`);
      expect((await errorOf(box.go())).hint).toContain(`Changed: ${name}.`);
      box.write(name, text);
    }
    expect(box.launches()).toEqual([]);
  });
});
