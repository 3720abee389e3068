import { describe, expect, it } from 'vitest';
import { SAYS_DONE, sweep } from '../support/sweep.js';

describe('grading', () => {
  const verdictOf = (graders, script) => {
    const box = sweep({ defaults: { graders } }, script);
    const { stderr } = box.finish();
    return { ...box.runs()[0], stderr, box };
  };

  it('passes a run only when all its graders do, each in a copy of its own', () => {
    const graders = [
      { kind: 'command', run: 'rm made' },
      { kind: 'command', run: 'test -f made && grep -q done' },
      { kind: 'command', run: 'echo 1 failed; exit 1' },
      SAYS_DONE,
    ];
    const { pass, score, box } = verdictOf(graders, 'touch made; echo done');
    expect({ pass, score }).toEqual({ pass: false, score: 0.75 });
    expect(box.ok('show l.jsonl t0/a/0').stdout).toMatch(/FAIL .*\n +exit code 1: 1 failed/);
  });

  it('grades again on resume what had no verdict, and launches nothing', () => {
    const { box, stderr } = verdictOf([
      { kind: 'command', run: 'test -e "$OUT/ready" || exit 125' },
    ]);
    expect(stderr).toMatch(/1 finished run has no verdict/);
    expect(box.data('grading.failed')).toHaveLength(2);
    box.write('out/ready', '');
    box.finish();
    expect(box.runs()).toMatchObject([{ pass: true }]);
    expect(box.launches()).toHaveLength(1);
  });
});
