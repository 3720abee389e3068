// Converting and resuming an ab-bench-v2 corpus.
import { describe, expect, it } from 'vitest';
import { CORPUS, repository, TASKS } from '../support/ab-bench.js';
import { sha256 } from '../support/chain.js';
import { checkpointLine } from '../support/suites.js';

describe('a corpus', () => {
  it('converts to a sweep file that is the same experiment', () => {
    const box = repository();
    const flags = '--arms vanilla,package-rdp,placebo,package-recursive --seeds 1';
    expect(box.go(flags).status).toBe(0);
    const launched = box.launches().length;
    expect(box.replay(`init mine --from ${CORPUS} ${flags}`).stdout).toContain(
      '2 tasks and 4 arms',
    );
    expect(box.replay('run mine/sweep.yaml --ledger l.jsonl').status).toBe(0);
    expect(box.launches()).toHaveLength(launched);
    expect(box.replay(`init mine --from ${CORPUS}`).stderr).toContain('would be overwritten');
  });

  it('finishes what that tool left in a checkpoint, paying only for the rest', () => {
    const box = repository();
    box.write(
      'c.jsonl',
      checkpointLine('small-fix', 'vanilla', 0) +
        checkpointLine('small-fix', 'package', 0, {
          bucket: 'validation_failed',
          reason: 'exit 1',
        }) +
        checkpointLine('unclear', 'vanilla', 0, {
          bucket: 'task_limit',
          reason: 'timeout after 180s',
        }),
    );
    box.ok('import c.jsonl --into l.jsonl');
    expect(box.go('--arms vanilla,package --seeds 1').stderr).toContain('--adopt');
    expect(box.go('--arms vanilla,package --seeds 1 --adopt').status).toBe(0);
    expect(
      box
        .launches()
        .map((line) => line.split(' ')[0])
        .sort(),
    ).toEqual(['small-fix/package/0', 'unclear/package/0']);
    const codes = box.json().notes.map(({ code }) => code);
    expect([codes.includes('mixed-graders'), codes.includes('extended')]).toEqual([true, false]);
    const { arms } = box.json();
    box.replay(`rescore l.jsonl ${CORPUS}`);
    expect(box.json()).toMatchObject({ scoring: 'rescore-1', arms });
  });

  it("checks a checkpoint's name against the flags, and gives capability no partial credit", () => {
    const box = repository();
    box.write(CORPUS, TASKS.replace('"limit = 5"', '"limit = 6"'));
    const key = sha256(
      '["made-up","claude-sonnet-4-6",1,["vanilla","package"],1,180,"claude",["small-fix"]]',
    ).slice(0, 16);
    box.write(`${key}.jsonl`, checkpointLine('small-fix', 'vanilla', 0));
    box.ok(`import ${key}.jsonl --into l.jsonl`);
    const flags = '--arms vanilla,package --seeds 1 --limit 1 --adopt';
    expect(box.go(`${flags} --model other --dry-run`).stderr).toContain('of another model, budget');
    expect(box.go(flags).stderr).not.toContain('of another');
    expect(box.json().arms[1].axisMedians).toEqual({ capability: 0, discipline: 1 });
  });
});
