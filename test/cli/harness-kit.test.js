// harness-kit's suite and folder. All are made from the format's description.
import { readdirSync, rmSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { sha256 } from '../support/chain.js';
import { sandbox } from '../support/command.js';
import { results } from '../support/results.js';
import { fingerprint, killedFolder, project, RIGHT } from '../support/harness-kit.js';
import { sidecar } from '../support/suites.js';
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

  it('converts to a sweep file that is the same experiment', () => {
    const box = project();
    box.go('--reps 1 --ledger l.jsonl');
    box.replay('init mine --from app/eval/suite.json --target app --reps 1');
    expect(box.replay('run mine/sweep.yaml --ledger l.jsonl').status).toBe(0);
    expect(box.launches()).toHaveLength(6);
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
  it('imports with its failures unscored, and its answers can be rescored', () => {
    const box = project();
    killedFolder(box);
    expect(box.ok('import out --into l.jsonl').stderr).toBe('');
    const outcomes = () =>
      box.lines('runs').map(({ task, arm, status, pass }) => `${task} ${arm} ${status} ${pass}`);
    expect(outcomes()).toEqual([
      'find-it off completed true',
      'find-it on completed false',
      'many off quota null',
      'many on dead null',
      'rename off timeout null',
      'rename on completed true',
    ]);
    expect(box.lines('runs')[0]).toMatchObject({
      toolCalls: 4,
      wallSeconds: 3.1,
      usd: 0.02,
      tokens: { input: 200, cacheRead: 2000 },
      outside: { reads: ['/etc/hosts'] },
    });
    expect(box.read('l.jsonl')).not.toContain('/somewhere');
    expect(box.ok('import out --into l.jsonl').stdout).toContain('added 0 runs');

    const { stderr } = box.replay('rescore l.jsonl app/eval/suite.json --target app');
    expect(outcomes().slice(0, 2)).toEqual([
      'find-it off completed false',
      'find-it on completed true',
    ]);
    expect([outcomes()[5], stderr]).toEqual([
      'rename on completed true',
      expect.stringMatching(/^warning: 1 imported run came without[^\n]*\n$/),
    ]);
    expect(box.launches()).toEqual([]);
  });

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

  it('warns of a sidecar that its stream contradicts, and refuses to adopt into another target', () => {
    const box = project();
    killedFolder(box);
    box.write(
      'out/rename-on-1.result.json',
      sidecar('rename', 'on', 1, { correct: true, contextTokens: 5 }),
    );
    expect(box.ok('import out --into l.jsonl').stderr).toContain(
      'it states contextTokens as 5, but its stream gives 2220',
    );
    box.write('app/new.txt', 'x');
    expect(box.go('--reps 1 --ledger l.jsonl --adopt')).toMatchObject({
      status: 1,
      stderr: expect.stringContaining('of another target'),
    });
    expect(box.go('--reps 1 --out out --adopt').status).toBe(1);
    expect([box.launches(), box.exists('out/ledger.jsonl')]).toEqual([[], false]);
    expect(box.replay('rescore l.jsonl app/eval/suite.json --target app').stderr).toContain(
      'of another target',
    );
  });

  it('neither repeats nor overwrites what that tool added to it later', () => {
    const box = project();
    box.go('--reps 1 --tasks find-it --out out');
    for (const i of [1, 2]) {
      box.write(`out/find-it-on-${i}.json`, RIGHT.replace('It is', `Theirs is, in ${i},`));
      box.write(`out/find-it-on-${i}.result.json`, sidecar('find-it', 'on', i, { correct: true }));
    }
    expect(box.go('--reps 2 --tasks find-it --out out').stderr).toContain(
      'holds 1 run that harness-kit made',
    );
    expect(box.go('--reps 2 --tasks find-it --out out --adopt').status).toBe(0);
    expect(box.cells()).toEqual(['find-it/off/0', 'find-it/off/1', 'find-it/on/0']);
    const theirs = readdirSync(box.path('out')).filter(
      (name) => /^find/.test(name) && box.read(`out/${name}`).includes('Theirs is'),
    );
    expect(theirs.sort()).toEqual([
      expect.stringMatching(/^find-it-on-1.json.\w+.kept$/),
      'find-it-on-2.json',
    ]);
  });

  it('is exported with its manifest, and imports back to the same figures', () => {
    const [box, back] = [project(), sandbox()];
    box.go('--reps 2 --ledger l.jsonl');
    box.ok('export l.jsonl --to harness-kit --out out');
    expect(JSON.parse(box.read('out/run-manifest.json'))).toMatchObject({
      v: 1,
      reps: 2,
      timeoutMs: 600000,
      fingerprint: fingerprint(box),
      suiteHash: sha256(box.read('app/eval/suite.json')),
    });
    expect(back.ok(['import', box.path('out'), '--into', 'l.jsonl']).stderr).toBe('');
    const figures = (each) =>
      each
        .json()
        .arms.map(({ arm, passed, scored, usd, medians }) => [
          arm,
          passed,
          scored,
          usd,
          medians.tokens,
        ]);
    expect(figures(back)).toEqual(figures(box));
  });

  it('is exported from any two arms and any names, and refuses a third', () => {
    const [box, back] = [sandbox(), sandbox()];
    box.append(results({ old: '1T ?C', new: '01 11' }, ({ task }) => ({ task: `../${task}` })));
    expect(box.ok('export l.jsonl --to harness-kit --out out').stderr).toContain(
      'old is written as off',
    );
    expect(readdirSync(box.cwd).sort()).toEqual(['l.jsonl', 'l.jsonl.lock', 'out']);
    back.ok(['import', box.path('out'), '--into', 'l.jsonl']);
    const outcomes = (each) =>
      each
        .lines('runs')
        .map(({ task, seed, status, pass }) => `${task} ${seed} ${status} ${pass}`)
        .sort();
    expect(outcomes(back)).toEqual(outcomes(box));
    box.append(results({ third: '1' }));
    expect(box.run('export l.jsonl --to harness-kit --out more').stderr).toContain(
      'harness-kit has two arms',
    );
    expect(box.exists('more')).toBe(false);
  });
});
