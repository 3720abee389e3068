import { appendFileSync, readdirSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { sweep, tasks, until, usage } from '../support/sweep.js';

/** Two runs finish, one crashes, and the fourth is still going. */
async function underWay() {
  const box = sweep(
    { tasks: tasks(6), budget: { usd: 20, usdPerRun: 2 }, grading: { concurrency: 2 } },
    `${usage(1)}; case $(($(wc -l < "$OUT/run"))) in 3) echo out of memory >&2; exit 1;; 4) echo waiting; sleep 600;; esac; echo done`,
  );
  const running = box.begin();
  await until(() => box.holds('waiting'));
  return { box, ...running };
}

const text = (box) => box.run('audit l.jsonl').stdout.replace(/\s+/g, ' ');

describe('audit', () => {
  it('tells a running sweep from a killed one, and says just what resume then does', async () => {
    const { box, child, exited } = await underWay();
    expect(box.audit().runner).toMatchObject({ alive: true, pid: child.pid });
    expect(text(box)).toMatch(/^sweep is running/);
    child.kill('SIGKILL');
    await exited;
    appendFileSync(box.path('l.jsonl'), '{"seq":');

    const [bytes, files] = [box.read('l.jsonl'), readdirSync(box.cwd)];
    expect(box.audit()).toMatchObject({
      chain: { holds: true, tornBytes: 7 },
      stopped: null,
      lastEntryAt: JSON.parse(bytes.split('\n').at(-2)).ts,
      runner: { alive: false },
      cells: { planned: 6, done: 2, inFlight: 1, pending: 3 },
      money: {
        usd: 3,
        complete: false,
        lost: { usd: 1, runs: 1 },
        unknownCharges: 2,
        committedUsd: 6,
      },
      unscored: [{ status: 'error', reason: 'exit code 1: out of memory' }, { status: null }],
      resume: {
        reconcile: 1,
        grade: 0,
        run: 4,
        usd: 4,
        command: 'replay run sweep.json --ledger l.jsonl',
      },
    });
    expect(text(box)).toMatch(
      /^sweep was killed.*out of memory.*A resume will close 1 orphan and run 4 cells, for about \$4\.00/,
    );
    expect(box.ok('audit l.jsonl').stdout.split('\n').length).toBeLessThanOrEqual(24);
    expect([box.read('l.jsonl'), readdirSync(box.cwd)]).toEqual([bytes, files]);

    box.finish();
    expect(box.launches()).toHaveLength(4 + 4);
    expect(text(box)).toMatch(/^sweep finished at .*A resume will launch nothing/);
  });
});
