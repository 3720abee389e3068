import { describe, expect, it } from 'vitest';
import { sweep, usage } from '../support/sweep.js';

describe('correction rounds', () => {
  const graders = [{ kind: 'file', path: 'work', contains: ['step0', 'step1', 'step2'] }];

  it('leave a cell pending while its next round waits for the budget', () => {
    const box = sweep(
      { arms: { plain: {}, steered: { rounds: 5 } }, defaults: { graders }, budget: { usd: 1 } },
      `echo step$REPLAY_ROUND >> work; cat; echo; ${usage(1)}`,
    );
    expect(box.go('--arms steered').status).toBe(2);
    expect(box.json()).toMatchObject({ progress: { done: 0, pending: 1 }, arms: [{ scored: 0 }] });
  });
});
