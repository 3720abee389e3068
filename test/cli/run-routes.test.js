import { describe, expect, it } from 'vitest';
import { refusal, sweep, tasks, usage } from '../support/sweep.js';

const statuses = (box) => box.runs().map(({ status }) => status);

describe('a quota refusal', () => {
  it('blocks its route at once, even with exit 0, while other routes go on', () => {
    const box = sweep(
      { tasks: tasks(4), arms: { a: {}, sameRoute: {}, other: { agent: { model: 'm2' } } } },
      `if [ -z "$REPLAY_MODEL" ] && [ ! -e "$OUT/go" ]; then ${usage(0.3)}; ${refusal({ resetsAt: '2031-01-02T03:04:05Z' })}; else echo done; fi`,
    );
    const { status, stderr } = box.go('--seeds 1');
    expect(status).toBe(2);
    expect(stderr).toMatch(
      /Plan is spent \(resets at 2031-01-02T03:04:05.000Z\)\nTo resume: replay run sweep.json --ledger l.jsonl --seeds 1\n/,
    );
    expect(statuses(box).sort()).toEqual([...Array(4).fill('completed'), 'quota']);
    expect(box.json('--project cost').usd).toBe(0.3);
    expect(box.json('--project dead-route').routes.filter(({ blocked }) => blocked)).toHaveLength(
      1,
    );

    box.write('out/go', '');
    box.finish();
    expect(box.json().arms.map(({ passRate }) => passRate)).toEqual([1, 1, 1]);
    expect(box.audit().unscored).toMatchObject([{ status: 'quota', reason: 'Plan is spent' }]);
  });
});
