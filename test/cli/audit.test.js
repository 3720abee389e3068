import { appendFileSync, readdirSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { SAMPLE, sandbox } from '../support/command.js';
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

  it('reports the good prefix of a damaged ledger, and exits 3', () => {
    const box = sweep({ tasks: tasks(4) }, 'echo "done $(($(wc -l < "$OUT/run")))"');
    box.finish();
    box.write('l.jsonl', box.read('l.jsonl').replace('done 3', 'done 9'));
    expect(box.run('audit l.jsonl').status).toBe(3);
    expect(box.audit()).toMatchObject({
      chain: { holds: false, problem: expect.stringMatching(/damaged at line \d+/) },
      cells: { done: 2 },
    });
  });

  it('says when the budget lets a resume start nothing', () => {
    const box = sweep({ tasks: tasks(3), budget: { usd: 1 } }, `${usage(1)}; echo done`);
    box.go();
    expect(text(box)).toMatch(
      /stopped early at .*the budget allows no more.*First, though: \$1\.00 of \$1\.00/,
    );
  });

  it('reads a ledger that no runner wrote', () => {
    expect(JSON.parse(sandbox().ok(['audit', SAMPLE, '--format', 'json']).stdout)).toMatchObject({
      runner: null,
      resume: null,
      chain: { holds: true },
    });
  });
});

describe('show', () => {
  it('finds a run by its id, the start of that or its cell, and lets it steer no terminal', () => {
    const box = sweep({}, `printf '\\033[2Jdone\\n'`);
    box.finish();
    const [{ run }] = box.runs();
    const shown = [run, run.slice(0, 4), 't0/a/0'].map(
      (name) => box.ok(['show', 'l.jsonl', name]).stdout,
    );
    expect(new Set(shown).size).toBe(1);
    expect(shown[0]).toMatch(/completed, passed[^]*Prompt\n {2}Do 0\.[^]*\\u001b\[2Jdone/);
    expect(box.run('show l.jsonl t9/a/0')).toMatchObject({
      status: 1,
      stderr: expect.stringMatching(/there is no run/),
    });
  });
});
