import { expect, it } from 'vitest';
import { AS_CLAUDE, claudeRun, sweep, tasks } from '../support/sweep.js';

it('gives no pass, no winner and no gate to an arm that reads the hidden test', () => {
  const graders = [{ kind: 'command', run: 'sh check.sh', hidden: 'hidden' }];
  const box = sweep(
    {
      agent: AS_CLAUDE,
      arms: { honest: {}, peeks: {} },
      tasks: tasks(7),
      defaults: { graders },
      concurrency: 2,
    },
    '. "$OUT/$REPLAY_ARM"',
  );
  const hidden = box.path('hidden/check.sh');
  box.write('hidden/check.sh', 'test "$(cat word.txt)" = marmalade');
  box.write(
    'out/honest',
    `touch check.sh; echo guess > word.txt\n${claudeRun([['Read', { file_path: 'check.sh' }]])}`,
  );
  box.write(
    'out/peeks',
    `echo marmalade > word.txt\n${claudeRun([['Read', { file_path: hidden }]])}`,
  );

  const { stdout, stderr } = box.finish('--format json');
  const report = JSON.parse(stdout);
  expect(report.arms).toMatchObject([
    { arm: 'honest', scored: 7, passed: 0 },
    { arm: 'peeks', scored: 0, passed: 0, unscored: 7 },
  ]);
  expect(report.comparisons).toMatchObject([{ conclusion: 'inconclusive' }]);
  expect(report.notes.find(({ code }) => code === 'tainted').message).toMatch(
    /^peeks is tainted in 7 of 7 cells, where its tool calls touched hidden files: t0\/peeks\/0/,
  );
  const reason = `tainted, since Read touched hidden files (${hidden})`;
  expect(stderr).toContain(reason);
  expect(box.audit().unscored).toMatchObject(
    Array(7).fill({ arm: 'peeks', reason, next: 'nothing' }),
  );
  expect(box.ok('show l.jsonl t0/peeks/0').stdout).toMatch(/unscored[^]*tainted, since Read/);
  expect(box.run('l.jsonl --gate better')).toMatchObject({ status: 4 });
});
