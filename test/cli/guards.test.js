import { describe, expect, it } from 'vitest';
import { AS_CLAUDE, claudeRun, sweep, tasks, until } from '../support/sweep.js';

it('exits 1 on a false premise, before any agent is launched', () => {
  const box = sweep({
    guards: {},
    tasks: tasks(1, { graders: [{ kind: 'answer', regex: '.*' }] }),
  });
  expect(box.go()).toMatchObject({
    status: 1,
    stderr: expect.stringMatching(/an agent that does nothing passes/),
  });
  expect(box.launches()).toEqual([]);
});

describe('outside the workspace', () => {
  function writing(config = {}, more = '') {
    const box = sweep({ agent: AS_CLAUDE, tasks: tasks(3), ...config }, '. "$OUT/calls"');
    box.write('out/calls', `${claudeRun([['Write', { file_path: box.path('out/x') }]])}\n${more}`);
    return box;
  }

  it('a write exits 2, and --acknowledge lets the sweep go on', () => {
    const box = writing();
    expect(box.go()).toMatchObject({
      status: 2,
      stderr: expect.stringMatching(/a guard tripped; run \w+ .* wrote outside its workspace/),
    });
    box.write('out/calls', claudeRun([]));
    box.finish('--acknowledge');
    expect(box.launches()).toHaveLength(3);
  });

  it("a write in an orphan's output stops the resume", async () => {
    const box = writing({ grace: 600 }, 'sleep 600');
    const { child, exited } = box.begin();
    await until(() => box.holds('total_cost_usd'));
    child.kill('SIGKILL');
    await exited;
    expect(box.go().stderr).toMatch(/wrote outside/);
    expect(box.launches()).toHaveLength(1);
  });
});
