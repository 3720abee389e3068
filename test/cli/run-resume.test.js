import { describe, expect, it } from 'vitest';
import { sweep, tasks, until } from '../support/sweep.js';

describe('resume', () => {
  it('of a finished sweep launches nothing and appends nothing', () => {
    const box = sweep({ tasks: tasks(2), preflight: true });
    const { stdout } = box.finish();
    const before = box.read('l.jsonl');
    expect(box.finish().stdout).toBe(stdout);
    expect(box.read('l.jsonl')).toBe(before);
    expect([box.launches().length, box.logged('preflight').length]).toEqual([2, 1]);
  });

  it('grades, and does not rerun, a run that was killed between its finish and its verdict', async () => {
    const grader = {
      kind: 'command',
      run: 'test -f made && echo x >> "$OUT/graded" && { [ -e "$OUT/go" ] || sleep 60; }',
    };
    const box = sweep({ defaults: { graders: [grader] } }, 'touch made');
    const { child, exited } = box.begin();
    await until(() => box.logged('graded').length === 1);
    child.kill('SIGKILL');
    await exited;
    expect(box.audit().resume).toMatchObject({ grade: 1, run: 0, reconcile: 0 });
    box.write('out/go', '');
    box.finish();
    expect(box.runs()).toMatchObject([{ pass: true }]);
    expect(box.launches()).toHaveLength(1);
  });
});

describe('identity', () => {
  it('counts results from elsewhere only with --adopt', () => {
    const box = sweep({ tasks: tasks(2) });
    box.append([{ id: 1, task: 't0', arm: 'a', seed: 0, pass: false }]);
    expect(box.go()).toMatchObject({
      status: 1,
      stderr: expect.stringMatching(/1 result .* did not produce[^]*--adopt/),
    });
    box.finish('--adopt');
    box.finish();
    expect(box.launches()).toEqual(['t1/a/0']);
    expect(box.json().arms[0]).toMatchObject({ scored: 2, passed: 1 });
  });
});

describe('the ledger file', () => {
  it('is moved aside by --fresh, with its blobs, even when damaged', () => {
    const box = sweep({}, 'touch made; echo done');
    box.finish();
    const old = box.read('l.jsonl');
    const [, aside] = /old ledger is now (.*)/.exec(box.finish('--fresh').stderr);
    expect(box.read(aside.split('/').at(-1))).toBe(old);
    expect(box.ok(['verify', aside]).stdout).toMatch(/and 1 blob/);
    box.write('l.jsonl', old.replace('"done"', '"gone"'));
    expect(box.go().status).toBe(3);
    box.finish('--fresh');
    expect(box.launches()).toHaveLength(3);
  });

  it('refuses a second runner', async () => {
    const box = sweep({}, 'until [ -e "$OUT/go" ]; do sleep 0.05; done; echo done');
    const { exited } = box.begin();
    await until(() => box.launches().length === 1);
    for (const args of ['', '--fresh']) {
      expect(box.go(args)).toMatchObject({
        status: 1,
        stderr: expect.stringMatching(/another process is writing[^]*replay audit/),
      });
    }
    box.write('out/go', '');
    expect((await exited).status).toBe(0);
    expect(box.launches()).toHaveLength(1);
  });
});
