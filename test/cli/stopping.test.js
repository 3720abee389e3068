import { describe, expect, it } from 'vitest';
import { B_WINS, CONTEST, sweep } from '../support/sweep.js';

describe('--stop-when-decided', () => {
  it('stops, says why and what it saved, stays stopped, and can be finished', () => {
    const box = sweep(CONTEST, B_WINS);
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
      notes: [{ code: 'decided' }, { code: 'anytime' }, { code: 'looks' }],
    });
    expect(box.audit().stopped.reason).toBe('decided');
    expect(box.run('tail l.jsonl --exit-when-done').status).toBe(0);

    box.finish('--stop-when-decided');
    expect(box.launches()).toHaveLength(launched);
    box.finish();
    expect(box.json()).toMatchObject({
      anytime: false,
      comparisons: [{ tasks: 30 }],
      notes: [{ code: 'looks' }],
    });
  });

  it.each([
    ['--margin 0.1', /Add --stop-when-decided/],
    ['--stop-when-decided --margin 5', /0\.05 for 5 points/],
    ['--stop-when-decided --arms a', /only one arm/],
  ])('refuses %s', (flags, message) => {
    const box = sweep(CONTEST, B_WINS);
    expect(box.go(flags)).toMatchObject({ status: 1, stderr: expect.stringMatching(message) });
    expect(box.exists('l.jsonl')).toBe(false);
  });
});
