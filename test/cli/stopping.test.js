import { describe, expect, it } from 'vitest';
import { sandbox } from '../support/command.js';
import { planned, results } from '../support/results.js';
import { sweep, tasks, until, usage } from '../support/sweep.js';

const ids = (count) => Array.from({ length: count }, (_, index) => `t${index}`);

describe('the report of an unfinished sweep', () => {
  function partly(arms, plan = { order: ids(40) }) {
    const box = sandbox();
    box.append([{ id: 'plan', ...planned(ids(40), Object.keys(arms), 1, plan) }]);
    box.append(results(arms, () => ({ usd: 1 })));
    return box;
  }

  it('is anytime-valid, with the wealth that the bets must have', () => {
    const box = partly({ a: '0 '.repeat(12), b: '1 '.repeat(12), c: '0 '.repeat(12) });
    const { anytime, comparisons, notes } = box.json();
    const stakes = [0.05, 0.1, 0.2, 0.35, 0.5, 0.7, 0.85, 0.95];
    const wealthAgainst = (mean) =>
      stakes.reduce((sum, stake) => sum + (1 + (stake * (1 - mean)) / (1 + mean)) ** 12, 0) / 16;
    expect(anytime).toBe(true);
    expect(comparisons[0]).toMatchObject({
      method: 'anytime-valid',
      conclusion: 'better',
      p: expect.closeTo(1 / wealthAgainst(0), 10),
      pAdjusted: expect.closeTo(2 / wealthAgainst(0), 10),
      interval: [expect.any(Number), 1],
      measures: { usd: { ratio: 1, p: null, interval: null } },
    });
    expect(wealthAgainst(comparisons[0].interval[0])).toBeCloseTo(40, 0);
    expect(notes.map(({ code }) => code)).toEqual(['unfinished', 'anytime']);
    expect(box.ok('l.jsonl').stdout).toMatch(/anytime-valid\s+interval/);
  });

  it.each(['.', 'Q'])(
    'ends at the first task that is not settled (%s), whatever follows',
    (gap) => {
      const box = partly({ a: '0 '.repeat(30), b: `0 T ${gap} ${'1 '.repeat(27)}` });
      expect(box.json().comparisons).toMatchObject([
        { tasks: 1, conclusion: 'inconclusive', anytime: { settled: 2, waitingFor: 't2/b/0' } },
      ]);
    },
  );

  it('follows the recorded order, and claims nothing without one or once it is finished', () => {
    const arms = { a: '0 '.repeat(30), b: '1 '.repeat(30) };
    expect(partly(arms, { order: ids(40).reverse() }).json().comparisons[0].tasks).toBe(0);
    const finished = partly({ a: '0 '.repeat(40), b: '1 '.repeat(40) });
    const imported = partly({ a: '.', b: '.' });
    imported.write('r.csv', 'task,arm,pass\nt0,a,1\nt0,b,0\n');
    imported.ok('import r.csv --into l.jsonl');
    for (const box of [partly(arms, {}), finished, imported]) {
      expect(box.json()).toMatchObject({ anytime: false, comparisons: [{ method: 'exact' }] });
    }
  });
});

describe('--stop-when-decided', () => {
  const WINS = `${usage(0.5)}; [ $REPLAY_ARM = b ] && echo done || echo no`;
  const contest = (script = WINS, config = {}) =>
    sweep({ arms: { a: {}, b: {} }, tasks: tasks(30), concurrency: 3, ...config }, script);

  it('stops, says why and what it saved, stays stopped, and can be finished', () => {
    const box = contest();
    const { stderr } = box.finish('--stop-when-decided');
    const launched = box.launches().length;
    expect(launched).toBeLessThan(40);
    expect(stderr).toMatch(/with 30 tasks, stopping early is unlikely to pay/);
    expect(stderr).toContain(`saved ${60 - launched} of 60 runs`);
    expect(stderr).toContain(`about $${((60 - launched) / 2).toFixed(2)}`);
    const [{ comparisons }] = box.data('sweep.decided');
    const { settled, interval } = comparisons[0];
    expect(box.json()).toMatchObject({
      progress: { done: launched, inFlight: 0 },
      comparisons: [{ method: 'anytime-valid', conclusion: 'better', tasks: settled, interval }],
      notes: [{ code: 'decided' }, { code: 'anytime' }],
    });
    expect(box.audit().stopped.reason).toBe('decided');
    expect(box.run('tail l.jsonl --exit-when-done').status).toBe(0);

    box.finish('--stop-when-decided');
    expect(box.launches()).toHaveLength(launched);
    box.finish();
    expect(box.json()).toMatchObject({
      anytime: false,
      comparisons: [{ tasks: 30 }],
      notes: [{ code: 'two-chances' }],
    });
  });

  it('stops equal arms only within a margin', () => {
    const box = contest('echo done');
    box.finish('--stop-when-decided --margin 0.4');
    expect(box.launches().length).toBeLessThan(60);
    expect(box.ok('l.jsonl').stdout).toMatch(/^b is within 40\.0 points of a/);
    expect(box.finish('--stop-when-decided --margin 0.01').stderr).toMatch(/cannot be reached/);
    expect(box.launches()).toHaveLength(60);
  });

  it('waits for every comparison', () => {
    const box = contest(WINS, { arms: { a: {}, b: {}, c: {} }, tasks: tasks(15) });
    box.finish('--stop-when-decided');
    expect(box.launches()).toHaveLength(45);
  });

  it('is not misled by the runs that finish first, and survives a kill', async () => {
    const first = 'mkdir "$OUT/first" 2>/dev/null && sleep 600';
    const box = contest(`${first}; ${WINS}`);
    const { child, exited } = box.begin('--stop-when-decided --limit 25');
    await until(() => box.launches().length === 50);
    child.kill('SIGKILL');
    await exited;
    expect(box.data('sweep.decided')).toEqual([]);
    box.finish('--stop-when-decided');
    expect(box.data('sweep.decided')).toHaveLength(1);
  });

  it('does not stop on an arm that crashes where it would fail', () => {
    const box = contest(
      `case $REPLAY_ARM$REPLAY_TASK in b*[0-6]) exit 7;; b*) echo done;; *[0-6]) echo done;; *) echo no;; esac`,
      {
        tasks: tasks(60),
        failFast: 0,
        retries: 0,
      },
    );
    expect(box.go('--stop-when-decided').status).toBe(2);
    expect(box.data('sweep.decided')).toEqual([]);
    const before = box.entries().findLast(({ type }) => type === 'run.started').seq;
    const { comparisons, notes } = box.json(`--until ${before}`);
    expect(comparisons[0]).toMatchObject({ difference: 1, conclusion: 'inconclusive' });
    expect(notes.find(({ code }) => code === 'limits').message).toContain(
      'once unscored cells count as failures',
    );
    expect(box.json().notes[0].message).toContain('Those left failed on every try');
  });

  it('keeps the figures that stopped it, through an import, another baseline, a rescore and a resume', () => {
    const box = contest(WINS, {
      tasks: tasks(30).map((task, index) => ({ ...task, tags: [`half=${index % 2}`] })),
    });
    box.finish('--stop-when-decided');
    const [{ tasks: count, p }] = box.json().comparisons;
    const stopped = { method: 'anytime-valid', tasks: count, p };
    expect(box.json('--baseline b').comparisons).toMatchObject([{ tasks: count, p }]);
    const [half] = box.json('--where half=1').comparisons;
    expect(half.anytime).toMatchObject({ of: 15, settled: half.tasks });
    expect(box.json().notes[0].message).toContain('That saved');

    box.write('r.csv', 'task,arm,pass\nt0,other,1\n');
    box.ok('import r.csv --into l.jsonl');
    expect(box.json().comparisons).toMatchObject([stopped, { arm: 'other', method: 'exact' }]);
    box.configure({ defaults: { graders: [{ kind: 'answer', contains: 'o' }] } });
    box.ok('rescore l.jsonl sweep.json', { env: box.env });
    box.finish();
    expect(box.json().comparisons[0]).toMatchObject({ method: 'exact', tasks: 30 });
    expect(box.json('--scoring original').comparisons[0]).toMatchObject(stopped);
  });

  it('is not held up by a cell that fails on every try', () => {
    const broken =
      '[ -e "$OUT/bad" ] || echo $CELL > "$OUT/bad"; grep -qx $CELL "$OUT/bad" && exit 9';
    const box = contest(`${broken}; ${WINS}`, { concurrency: 1, failFast: 0 });
    box.finish('--stop-when-decided');
    expect(box.launches().length).toBeLessThan(40);
  });

  it.each([
    ['--margin 0.1', /Add --stop-when-decided/],
    ['--stop-when-decided --margin 5', /0\.05 for 5 points/],
    ['--stop-when-decided --arms a', /only one arm/],
  ])('refuses %s', (flags, message) => {
    const box = contest();
    expect(box.go(flags)).toMatchObject({ status: 1, stderr: expect.stringMatching(message) });
    expect(box.exists('l.jsonl')).toBe(false);
  });
});
