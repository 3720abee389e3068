// Converting harness-kit's suite, and resuming and rescoring its folder.
import { readdirSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { sha256 } from '../support/chain.js';
import { sandbox } from '../support/command.js';
import { fingerprint, killedFolder, project, RIGHT } from '../support/harness-kit.js';
import { sidecar } from '../support/suites.js';

describe('a suite', () => {
  it('converts to a sweep file that is the same experiment', () => {
    const box = project();
    box.go('--reps 1 --ledger l.jsonl');
    box.replay('init mine --from app/eval/suite.json --target app --reps 1');
    expect(box.replay('run mine/sweep.yaml --ledger l.jsonl').status).toBe(0);
    expect(box.launches()).toHaveLength(6);
  });
});

describe('a folder', () => {
  it('has answers that can be rescored after an import', () => {
    const box = project();
    killedFolder(box);
    expect(box.ok('import out --into l.jsonl').stderr).toBe('');
    const outcomes = () =>
      box.lines('runs').map(({ task, arm, status, pass }) => `${task} ${arm} ${status} ${pass}`);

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
});
