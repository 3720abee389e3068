import { countBy } from 'es-toolkit';
import { describe, expect, it } from 'vitest';
import { B_WINS, sweep, tasks, until } from '../support/sweep.js';

describe('--stop-when-decided with several seeds', () => {
  const contest = (config, script = B_WINS) =>
    sweep(
      { arms: { a: {}, b: {} }, tasks: tasks(12), seeds: 3, concurrency: 3, ...config },
      script,
    );
  const dryRun = (box, flags = '') =>
    JSON.parse(box.finish(`--dry-run --format json ${flags}`).stdout);
  const runsByArm = (box) => countBy(box.launches(), (cell) => cell.split('/')[1]);

  it('retires a decided arm, also after a kill, and a resume without the flag runs the rest', async () => {
    const hang = '[ $CELL = t3/c/1 ] && mkdir "$OUT/hung" 2>/dev/null && sleep 600';
    const box = contest({ arms: { a: {}, b: {}, c: {} } }, `${hang}; ${B_WINS}`);
    const { child, exited } = box.begin('--stop-when-decided');
    await until(() => box.launches().length === 60 && box.data('verdict').length === 59);
    child.kill('SIGKILL');
    await exited;
    expect(box.audit()).toMatchObject({ retiredArms: ['b'], resume: { run: 25 } });

    const { stdout, stderr } = box.finish('--stop-when-decided');
    expect(runsByArm(box)).toEqual({ a: 36, b: 12, c: 37 });
    expect(stderr).toContain('Retired b: b is better than a after 1 seed.');
    expect(stdout.replace(/\s+/g, ' ')).toContain(
      'both allowing for every look, 12 tasks, 1 of 3 seeds',
    );
    expect(box.data('ledger.requires')).toEqual([{ feature: 'looks' }]);
    expect(box.run('l.jsonl --gate better:b').status).toBe(0);
    expect(dryRun(box, '--stop-when-decided')).toMatchObject({ left: { run: 0 }, cells: [] });
    expect(dryRun(box).left).toMatchObject({ run: 24, usd: 12 });

    box.finish();
    expect(runsByArm(box)).toEqual({ a: 36, b: 36, c: 37 });
    expect(box.json().comparisons[0].look).toMatchObject({ seeds: 3, level: 0.032 });
  });

  it('goes seed by seed after a pilot, whose runs count', () => {
    const box = contest();
    box.finish('--pilot 2');
    box.finish('--stop-when-decided');
    expect(runsByArm(box)).toEqual({ a: 16, b: 16 });

    box.configure({ budget: { usd: 16 } });
    const { stdout, stderr } = box.finish('--dry-run --stop-when-decided');
    expect(stdout.replace(/\s+/g, ' ')).toMatch(/would launch nothing.* spares 40 cells/);
    expect(stderr + box.finish('--stop-when-decided').stderr).not.toContain('warning');
  });

  it('stops for futility, and says so wherever the sweep is shown', () => {
    const box = contest({ tasks: tasks(6), seeds: 2 }, 'echo done');
    expect(box.finish('--stop-for-futility').stdout).toMatch(
      /^b against a is inconclusive, and was stopped for futility/,
    );
    expect(box.launches()).toHaveLength(12);
    expect(box.audit().stopped.reason).toBe('futility');
    expect(box.run('tail l.jsonl --exit-when-done').status).toBe(0);
  });
});
