import { describe, expect, it } from 'vitest';
import { B_WINS, CONTEST, sweep, tasks, until } from '../support/sweep.js';

describe('--stop-when-decided', () => {
  const contest = (script, config = {}) => sweep({ ...CONTEST, ...config }, script);

  it('stops equal arms only within a margin', () => {
    const box = contest('echo done');
    box.finish('--stop-when-decided --margin 0.4');
    expect(box.launches().length).toBeLessThan(60);
    expect(box.ok('l.jsonl').stdout).toMatch(/^b is within 40\.0 points of a/);
    expect(box.finish('--stop-when-decided --margin 0.01').stderr).toMatch(/cannot be reached/);
    expect(box.launches()).toHaveLength(60);
  });

  it('is not misled by the runs that finish first, and survives a kill', async () => {
    const first = 'mkdir "$OUT/first" 2>/dev/null && sleep 600';
    const box = contest(`${first}; ${B_WINS}`);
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
    expect(notes.find(({ code }) => code === 'crashes').message).toContain(
      'does not hold with crashes',
    );
    expect(box.json().notes[0].message).toContain('Those left failed on every try');
  });
});
