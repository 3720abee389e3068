import { describe, expect, it } from 'vitest';
import { importFiles } from '../../../src/index.js';
import { librarySweep } from '../../support/runner.js';
import { B_WINS, CONTEST, tasks } from '../../support/sweep.js';

describe('a sweep that stops when decided', () => {
  const contest = (script, config) => librarySweep({ ...CONTEST, ...config }, script);

  it('waits for every comparison', async () => {
    const box = contest(B_WINS, { arms: { a: {}, b: {}, c: {} }, tasks: tasks(15) });
    await box.finish({ stopWhenDecided: true });
    expect(box.launches().filter((cell) => !cell.includes('/b/'))).toHaveLength(30);
  });

  it('keeps the figures that stopped it, through an import, another baseline, a rescore and a resume', async () => {
    const box = contest(B_WINS, {
      tasks: tasks(30).map((task, index) => ({ ...task, tags: [`half=${index % 2}`] })),
    });
    await box.finish({ stopWhenDecided: true });
    const [{ tasks: count, p }] = (await box.report()).comparisons;
    const stopped = { method: 'anytime-valid', tasks: count, p };
    expect((await box.report({ baseline: 'b' })).comparisons).toMatchObject([{ tasks: count, p }]);
    const [half] = (await box.report({ where: ['half=1'] })).comparisons;
    expect(half.anytime).toMatchObject({ of: 15, settled: half.tasks });
    expect((await box.report()).notes[0].message).toContain('That saved');

    box.write('r.csv', 'task,arm,pass\nt0,other,1\n');
    await importFiles([box.path('r.csv')], box.file);
    expect((await box.report()).comparisons).toMatchObject([
      stopped,
      { arm: 'other', method: 'exact' },
    ]);
    box.configure({ defaults: { graders: [{ kind: 'answer', contains: 'o' }] } });
    await box.rescore();
    await box.finish();
    expect((await box.report()).comparisons[0]).toMatchObject({ method: 'exact', tasks: 30 });
    expect((await box.report({ scoring: 'original' })).comparisons[0]).toMatchObject(stopped);
  });

  it('is not held up by a cell that fails on every try', async () => {
    const broken =
      '[ -e "$OUT/bad" ] || echo $CELL > "$OUT/bad"; grep -qx $CELL "$OUT/bad" && exit 9';
    const box = contest(`${broken}; ${B_WINS}`, { concurrency: 1, failFast: 0 });
    await box.finish({ stopWhenDecided: true });
    expect(box.launches().length).toBeLessThan(40);
  });
});
