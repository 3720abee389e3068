import { spawnSync } from 'node:child_process';
import { describe, expect, it } from 'vitest';
import { BIN, SAMPLE, sandbox } from '../support/command.js';
import { results } from '../support/results.js';
import { sweep, tasks } from '../support/sweep.js';

const [PASSES, FAILS] = ['1 '.repeat(12), '0 '.repeat(12)];

function gated(arms, flags) {
  const box = sandbox();
  box.append(results(arms, () => ({ usd: 1 })));
  const { status, stdout, stderr } = box.run(`l.jsonl --format json ${flags}`);
  return { status, stderr, gates: stdout && JSON.parse(stdout).gates, box };
}

describe('--gate', () => {
  it('better needs every comparison, or those of the arm that it names', () => {
    const arms = { a: FAILS, b: PASSES, c: FAILS };
    const { status, stderr, gates, box } = gated(arms, '--gate better');
    expect([status, stderr]).toEqual([
      4,
      'Gate better is not met: c against a: it is inconclusive, at 0.0 points; ' +
        'a is the baseline only because it is the first arm (see --baseline)\n',
    ]);
    expect(gates).toMatchObject([
      { arm: 'b', met: true, value: 1 },
      { arm: 'c', met: false },
    ]);
    expect(box.run('l.jsonl --gate better:b').status).toBe(0);
    expect(box.run('l.jsonl --gate better:a').stderr).toContain('there is no comparison to judge');
    for (const format of ['text', 'markdown', 'html']) {
      expect(box.run(`l.jsonl --gate better --format ${format}`)).toMatchObject({
        status: 4,
        stdout: expect.stringContaining('NOT MET'),
      });
    }
    expect(
      spawnSync(
        'sh',
        [
          '-c',
          `("$0" "$1" l.jsonl --gate better --format html; echo $? >code) | true`,
          process.execPath,
          BIN,
        ],
        { cwd: box.cwd },
      ).status,
    ).toBe(0);
    expect(box.read('code')).toBe('4\n');
  });

  it('treats a sweep that stopped early with a decision as complete', () => {
    const box = sweep(
      { arms: { a: {}, b: {} }, tasks: tasks(30) },
      '[ $REPLAY_ARM = b ] && echo done || echo no',
    );
    box.finish('--stop-when-decided');
    expect(box.run('l.jsonl --gate better').status).toBe(0);
  });

  it('may be repeated, and exits 1 for a gate that does not exist', () => {
    const { status, gates, box } = gated({ a: FAILS, b: PASSES }, '--gate better --gate cost=0.5');
    expect([status, gates]).toMatchObject([4, [{ met: true }, { met: false }]]);
    expect(box.run('l.jsonl --gate best')).toMatchObject({
      status: 1,
      stderr: expect.stringContaining('there is no gate "best"'),
    });
  });
});

it('--brief prints a failed gate and exits 4, and is refused where it does not apply', () => {
  const brief = (...args) => sandbox().run([SAMPLE, '--brief', ...args]);
  expect(brief('--format', 'markdown', '--gate', 'better')).toMatchObject({
    status: 4,
    stdout: expect.stringContaining('- Gate better is not met: placebo against vanilla'),
  });
  expect(brief().stderr).toContain('--brief applies only to --format markdown');
  expect(brief('--format', 'markdown', '--project', 'cost').stderr).toContain(
    'does not apply to cost',
  );
});
