import { describe, expect, it } from 'vitest';
import { sandbox } from '../support/command.js';
import { cellOf, sweep, tasks, until, usage } from '../support/sweep.js';

describe('a sweep', () => {
  it.each(['claude', 'codex', 'opencode', 'gemini'])('has an example for %s', (agent) => {
    const box = sandbox();
    box.ok(`init --agent ${agent}`);
    const { stdout, stderr } = box.ok('run sweep.yaml --dry-run');
    expect(stdout).toMatch(/8 tasks × 2 arms × 1 seed = 16 cells/);
    expect(stderr).toContain(`${agent} is not on the PATH`);
  });

  it('gives the prompt on stdin, unchanged, and records both streams byte for byte', () => {
    const prompt = '-x "quoted" $HOME 日本語\n\n';
    const box = sweep(
      { tasks: [{ id: 'a/../b', prompt }] },
      `cat; echo oops > /dev/stderr; printf '{ "n": 1.0 }\\r\\n{ "n": 12345678901234567890 }\\ndone'`,
    );
    box.finish();
    expect(box.ok(['show', 'l.jsonl', 'a/../b/a/0', '--raw']).stdout).toBe(
      `${prompt}{ "n": 1.0 }\r\n{ "n": 12345678901234567890 }\ndone`,
    );
    expect(box.data('stream.event')).toContainEqual(
      expect.objectContaining({ fd: 2, text: 'oops' }),
    );
  });

  it('puts each line in the ledger while the agent is still running', async () => {
    const box = sweep(
      {},
      'echo first line; until [ -e "$OUT/seen" ]; do sleep 0.05; done; echo done',
    );
    const { exited } = box.begin();
    await until(() => box.holds('first line'));
    expect(box.json('--project checkpoint').inFlight).toBe(1);
    box.write('out/seen', '');
    expect((await exited).status).toBe(0);
  });

  it('shows progress with spend and time left', () => {
    const box = sweep(
      { tasks: tasks(3), budget: { usd: 9 } },
      `${usage(0.5)}; sleep 0.01; echo done`,
    );
    expect(box.finish().stderr).toMatch(
      /\[1\/3 done, .*\$0\.50 of \$9\.00, about .+ left\] t\d\/a\/0: pass/,
    );
  });
});

describe('the order', () => {
  const config = { tasks: tasks(6), arms: { a: {}, b: {}, c: {} }, seeds: 2 };
  const planned = (box, args = '') =>
    JSON.parse(box.finish(`--dry-run --format json ${args}`).stdout).cells.map(cellOf);

  it('is narrowed by flags, and the rest runs later', () => {
    const box = sweep(config);
    box.finish('--tasks t4,t1,t2 --limit 2 --arms c,b --seeds 1');
    expect(box.launches().sort()).toEqual(['t1/b/0', 't1/c/0', 't2/b/0', 't2/c/0']);
    expect(planned(box)).toHaveLength(32);
    box.finish();
    expect(new Set(box.launches()).size).toBe(36);
    expect(box.launches()).toHaveLength(36);
    expect(box.json().comparisons.map(({ baseline }) => baseline)).toEqual(['a', 'a']);
    expect(box.go('--tasks t11').stderr).toMatch(/--tasks names "t11".*did you mean "t1"/);
  });
});
