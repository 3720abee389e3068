// harness-kit's suite and folder. All are made from the format's description.
import { rmSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { killedFolder, project, RIGHT } from '../support/harness-kit.js';
import { sweep } from '../support/sweep.js';

describe('a suite', () => {
  it('runs as it is, grading both halves of a task, and resumes with its ledger inside the target', () => {
    const box = project();
    expect(box.go('--reps 1 --agent reviewer --fail-fast 3 --timeout=30').status).toBe(0);
    expect(
      box
        .launches()
        .filter((line) => line.includes('--agent reviewer'))
        .map((line) => line.split('/')[1]),
    ).toEqual(['on', 'on', 'on']);
    const { stdout } = box.go('--reps 2 --agent reviewer --timeout 30 --format json');
    expect(box.launches()).toHaveLength(12);
    expect(JSON.parse(stdout).comparisons).toMatchObject([
      { arm: 'on', baseline: 'off', armRate: 1, baselineRate: 0, tasks: 3 },
    ]);
  });

  it('takes one --task, and holds its answer to each --expect', () => {
    const box = project();
    rmSync(box.path('app/eval'), { recursive: true });
    const { stderr } = box.replay([
      'run',
      '--task',
      'Where?',
      '--expect',
      'SRC/a.js|lib/',
      '--expect',
      ':3',
      ...'--target app --reps 1 --no-preflight --ledger l.jsonl'.split(' '),
    ]);
    expect(stderr).toContain('":3" is so short');
    expect(
      box
        .lines('runs')
        .map(({ task, arm, pass }) => `${task} ${arm} ${pass}`)
        .sort(),
    ).toEqual(['single off false', 'single on true']);
  });

  it('reads --budget as tokens in all, and never as dollars', () => {
    const box = project();
    expect(box.go('--budget 2.5')).toMatchObject({
      status: 1,
      stderr: expect.stringContaining('not dollars'),
    });
    expect(box.go('--budget 7000')).toMatchObject({
      status: 2,
      stderr: expect.stringContaining('7,000 context tokens in all'),
    });
    expect(box.launches()).toHaveLength(3);
    expect(sweep().go('--budget 5').stderr).toContain(
      'Set budget.usd, budget.usdPerRun or budget.tokens',
    );
  });

  it('refuses a false premise at its line, a missing target, and a task that checks nothing', () => {
    const box = project();
    expect(box.replay('run app/eval/suite.json').stderr).toContain('--target DIR');
    box.write('app/src/a.js', 'const LIMIT = MOST + MOST;');
    expect(box.go('').stderr).toMatch(
      /suite.json, line 13: tasks\[1\]: in task rename, .* before any edit/,
    );
    box.write('app/eval/suite.json', JSON.stringify({ tasks: [{ id: 'x', task: 'Do.' }] }));
    expect(box.go('').stderr).toContain('needs want, mutate or mutateMany');
    box.write(
      'app/eval/suite.json',
      JSON.stringify({ tasks: [{ id: 'x', task: 'Do.', want: 'MOST', mutatee: {} }] }),
    );
    expect(box.go('--dry-run').stderr).toContain('mutatee is ignored; did you mean "mutate"?');
    expect(box.launches()).toEqual([]);
  });
});

describe('a folder', () => {
  it('is finished in place with --out and --adopt, paying only for the rest', () => {
    const box = project();
    killedFolder(box);
    const theirs = box.read('out/find-it-on-1.result.json');
    expect(box.go('--reps 1 --out out').stderr).toContain('holds 6 runs that harness-kit made');
    expect(box.go('--reps 1 --out out --adopt --dry-run').stdout).toContain('4 done and 2 left');
    const { status, stderr } = box.go('--reps 1 --out out --adopt');
    expect([status, stderr.includes('of another')]).toEqual([0, false]);
    expect(box.cells()).toEqual(['many/off/0', 'many/on/0']);
    expect(box.read('out/find-it-on-1.result.json')).toBe(theirs);
    expect(box.read('out/many-on-1.json')).toBe(RIGHT);
    expect(
      box
        .read('out/many-on-1.result.json')
        .replace(/"wall":[\d.]+/, '"wall":0')
        .replace(/"why":.*/, ''),
    ).toBe(
      '{"id":"many","arm":"on","i":1,"steps":2,"tools":4,"reads":2,"narrow":1,"narrow_pct":50,"searches":1,"other":{"bash":1},' +
        '"inputTokens":200,"contextTokens":2220,"reasoning":10,"finalCtx":1100,"seconds":2.5,"text":"It is at src/a.js:3.",' +
        '"escaped":[],"read_outside":[],"wall":0,"code":0,"timedOut":false,"invalid":false,"correct":true,',
    );
    expect(box.go('--reps 1 --out out').status).toBe(0);
    expect(box.launches()).toHaveLength(2);
  });
});
