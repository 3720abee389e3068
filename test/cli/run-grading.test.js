import { describe, expect, it } from 'vitest';
import { SAYS_DONE, sweep } from '../support/sweep.js';

describe('grading', () => {
  const verdictOf = (graders, script) => {
    const box = sweep({ defaults: { graders } }, script);
    const { stderr } = box.finish();
    return { ...box.runs()[0], stderr, box };
  };

  it.each([
    [{ contains: ['is', '42'] }, true],
    [{ contains: ['is', '43'] }, false],
    [{ contains: 'IT IS' }, false],
    [{ contains: 'IT IS', ignoreCase: true }, true],
    [{ regex: '(?i)^it is \\d+$' }, true],
    [{ regex: '^\\d+$' }, false],
    [{ equals: 'It is 42' }, true],
    [{ equals: 42 }, false],
  ])('an answer against %j', (settings, pass) => {
    expect(verdictOf([{ kind: 'answer', ...settings }], 'echo It is 42').pass).toBe(pass);
  });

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

  it.each([
    [{ run: 'exit 125' }, /exit code 125/],
    [{ run: 'no-such-program' }, /exit code 127/],
    [{ run: 'kill -SEGV $$' }, /exit code 139/],
    [{ run: 'sleep 60', timeout: 0.2 }, /still running after/],
    [{ run: 'exit 3', noVerdict: 3 }, /exit code 3/],
    [{ run: 'true', wrap: ['false'] }, /its wrap did not start it/],
  ])('gives no verdict, and no fail, for %j', (grader, reason) => {
    const run = verdictOf([{ kind: 'command', ...grader }]);
    expect(run).toMatchObject({
      status: 'completed',
      pass: null,
      reason: expect.stringMatching(reason),
    });
    expect(run.stderr).toMatch(/1 finished run has no verdict/);
  });

  it('grades again on resume what had no verdict, and launches nothing', () => {
    const { box } = verdictOf([{ kind: 'command', run: 'test -e "$OUT/ready" || exit 125' }]);
    expect(box.data('grading.failed')).toHaveLength(2);
    box.write('out/ready', '');
    box.finish();
    expect(box.runs()).toMatchObject([{ pass: true }]);
    expect(box.launches()).toHaveLength(1);
  });
});
