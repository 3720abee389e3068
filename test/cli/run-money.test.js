import { describe, expect, it } from 'vitest';
import { sweep, tasks, until, usage } from '../support/sweep.js';

describe('a budget', () => {
  it('counts an orphan as its reservation', async () => {
    const box = sweep(
      { tasks: tasks(9), budget: { usd: 3, usdPerRun: 1 } },
      `[ -e "$OUT/go" ] || sleep 60; ${usage(1)}; echo done`,
    );
    const { child, exited } = box.begin();
    await until(() => box.launches().length === 1);
    child.kill('SIGKILL');
    await exited;
    box.write('out/go', '');
    expect(box.go()).toMatchObject({
      status: 2,
      stderr: expect.stringMatching(/\$3\.00 of \$3\.00 .* raise budget\.usd/),
    });
    expect(box.launches()).toHaveLength(3);
    expect(box.audit().money).toMatchObject({
      usd: 2,
      complete: false,
      committedUsd: 3,
      unknownCharges: 1,
    });
  });
});
