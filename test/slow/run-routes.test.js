import { describe, expect, it } from 'vitest';
import { capture, reading, refusal, sweep, tasks } from '../support/sweep.js';

const statuses = (box) => box.runs().map(({ status }) => status);

describe('a quota refusal', () => {
  it('is waited out with --wait, as often as it takes, and uses up no retry', () => {
    const box = sweep(
      { retries: 0 },
      `if [ $(wc -l < "$OUT/run") -le 4 ]; then ${refusal({ retryAfter: 0.3 })}; else echo done; fi`,
    );
    expect(box.finish('--wait').stderr).toMatch(/waiting .* to try route/);
    const starts = box.entries().filter(({ type }) => type === 'run.started');
    box
      .data('quota.error')
      .forEach(({ resetsAt }, index) => expect(starts[index + 1].ts >= resetsAt).toBe(true));
    expect(statuses(box)).toEqual([...Array(4).fill('quota'), 'completed']);
    expect(box.json().arms[0]).toMatchObject({ retries: 0, quotaRetries: 4 });
  });

  it('is probed by one run at a time where it names no reset', () => {
    const box = sweep(
      { tasks: tasks(4), concurrency: 4 },
      `if [ $(wc -l < "$OUT/run") -le 5 ]; then sleep 0.5; ${refusal()}; else echo done; fi`,
    );
    box.finish('--wait');
    const steps = box
      .entries()
      .filter(({ type }) => /^(run\.started|run\.finished|route\.reopened)$/.test(type))
      .map(({ type }) => type);
    const first = steps.indexOf('route.reopened');
    expect(steps.slice(first, first + 4)).toEqual([
      'route.reopened',
      'run.started',
      'run.finished',
      'route.reopened',
    ]);
  });
});

describe('a route', () => {
  it('is not blocked by slow runs that were still talking, which are not run again', () => {
    const box = sweep(
      { tasks: tasks(3), timeout: 1, idle: 0.8, concurrency: 2 },
      'while :; do echo thinking; sleep 0.05; done',
    );
    box.finish();
    box.finish();
    expect(statuses(box)).toEqual(['timeout', 'timeout', 'timeout']);
    expect(box.json().arms[0]).toMatchObject({ scored: 0, unscored: 3 });
  });

  it('calls a run dead that went silent long before its limit, unless its files show work', () => {
    const box = sweep(
      { arms: { a: {}, b: {} }, timeout: 1, retries: 0, concurrency: 2 },
      'echo starting; [ $REPLAY_ARM = b ] && touch work; sleep 600',
    );
    box.go();
    expect(Object.fromEntries(box.runs().map(({ arm, status }) => [arm, status]))).toEqual({
      a: 'dead',
      b: 'timeout',
    });
  });

  it('lets a tool call run past the idle limit', () => {
    const stream = capture('claude/tool-edit');
    const box = sweep(
      reading('claude', { idle: 0.5 }),
      `head -n 3 ${stream}; sleep 1.5; tail -n +4 ${stream}`,
    );
    box.finish();
    expect(statuses(box)).toEqual(['completed']);
  });
});

describe('an agent', () => {
  it('that stays alive after its result is ended after a grace, and graded', () => {
    const box = sweep(
      reading('claude', { grace: 1.5 }),
      `cat ${capture('claude/tool-edit')}; sleep 600`,
    );
    box.finish();
    const [run] = box.runs();
    expect(run).toMatchObject({ status: 'completed', pass: true, usdComplete: true });
    expect(run.wallSeconds).toBeLessThan(1.5);
  });
});
