import { mkdirSync, readdirSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { git, sweep, tasks } from '../support/sweep.js';

describe('evidence', () => {
  function edited() {
    const box = sweep(
      { tasks: tasks(1, { workspace: 'w' }) },
      `sed s/two/2/ a > t; mv t a; rm gone; printf 'no end' > 'with space'; chmod +x script; ln -s a link; rm swap; ln -s a swap; touch empty; echo x > '日"本'; seq 5000 > rewritten`,
    );
    for (const name of ['a', 'gone', 'script', 'swap']) {
      box.write(`w/${name}`, 'one\ntwo\r\nthree\n');
    }
    box.write('w/rewritten', 'x\n'.repeat(3000));
    box.finish();
    return box;
  }

  it('as a diff is what git applies to the start to get the checkout', () => {
    const box = edited();
    const { stdout } = box.ok('show l.jsonl t0/a/0 --diff');
    expect(stdout).toContain('--- a/a\n+++ b/a\n@@ -1,3 +1,3 @@\n one\n-two\r\n+2\r\n three\n');
    git(box.path('w'), 'apply', '--whitespace=nowarn', box.write('patch', stdout));
    box.ok('show l.jsonl t0/a/0 --checkout deep/final');
    expect(git(box.cwd, 'diff', '--no-index', 'w', 'deep/final')).toBe('');
  });

  it('is checked out only into an empty folder', () => {
    const box = edited();
    mkdirSync(box.path('taken/a'), { recursive: true });
    expect(box.run('show l.jsonl t0/a/0 --checkout taken')).toMatchObject({
      status: 1,
      stderr: expect.stringMatching(/not empty/),
    });
    expect(readdirSync(box.path('taken'))).toEqual(['a']);
  });

  it('is redacted in a diff, which applies without its binary files', () => {
    const key = ['ghp', 'x'.repeat(36)].join('_');
    const box = sweep({}, `echo ${key} > made; printf '\\0' > binary`);
    box.finish();
    const { stdout } = box.ok('show l.jsonl t0/a/0 --diff');
    expect(stdout).toMatch(/^# b\/binary was added, and is left out[^]*\+\[redacted:\w+\]\n$/);
    git(box.cwd, 'apply', box.write('patch', stdout));
    expect(box.read('made')).toMatch(/^\[redacted/);
  });
});
