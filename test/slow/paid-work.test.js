// Ways in which work that was paid for could be lost, or paid for beyond its limit.
import { readFileSync, rmSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { expectStoredOnResume, KILLED_STORING } from '../support/killed-storing.js';
import { isAlive, sweep, tasks, until, usage } from '../support/sweep.js';

const MADE = { defaults: { graders: [{ kind: 'file', path: 'made', contains: 'work' }] } };

describe('blobs that cannot be written', () => {
  it('are found out before any run is paid for', () => {
    const box = sweep(MADE, `echo work > made; ${usage(1)}`);
    box.write('l.jsonl.blobs', 'a file is in the way');
    expect(box.go().stderr).toContain('l.jsonl.blobs');
    expect(box.launches()).toEqual([]);
  });

  it('leave a finished run its workspace, which a resume stores', () => {
    const block = 'rm -rf "$OUT/../l.jsonl.blobs"; touch "$OUT/../l.jsonl.blobs"';
    const box = sweep(MADE, `echo work > made; ${usage(1)}; [ -f "$OUT/mended" ] || { ${block}; }`);
    expect(box.go().status).not.toBe(0);
    expect(box.go().status).not.toBe(0);
    rmSync(box.path('l.jsonl.blobs'));
    box.write('out/mended', '');
    box.finish();
    expect(box.launches()).toHaveLength(1);
    expect(box.runs()).toMatchObject([{ status: 'completed', pass: true, usd: 1 }]);
    expect(box.scratch()).toEqual([]);
  });
});

it('stores the workspace of a run whose runner was killed while storing it', () => {
  expectStoredOnResume(sweep);
});

it('makes a kept run again if the ledger lacks some of its output, and counts both costs', () => {
  const box = sweep(MADE, `echo work > made; ${usage(1)}; touch "$OUT/kill"`);
  box.go('', KILLED_STORING);
  box.write('l.jsonl', box.read('l.jsonl').replace(/.*replay\.usage.*\n$/, ''));
  expect.soft(box.audit().resume).toMatchObject({ reconcile: 1, run: 1 });
  box.finish();
  expect([box.launches().length, box.audit().money.usd]).toEqual([2, 2]);
});

it.runIf(process.platform === 'linux')('stops and continues its agents with Ctrl-Z', async () => {
  const wait = 'until [ -f "$OUT/go" ]; do sleep 0.02; done';
  const script = `setsid sleep 600 & printf '%s\\n' $! $$ >> "$OUT/pids"; ${wait}; echo done`;
  const box = sweep({ tasks: tasks(2), concurrency: 2 }, script);
  const { child } = box.begin();
  const exit = new Promise((resolve) => child.once('exit', resolve));
  await until(() => box.logged('pids').length === 4);
  const pids = [child.pid, ...box.logged('pids')];
  // A shell that is stopped as it starts a command waits for that command, in state D.
  const isStopped = (pid) => /\) [TD]/.test(readFileSync(`/proc/${pid}/stat`, 'utf8'));
  try {
    for (let times = 0; times < 2; times++) {
      child.kill('SIGTSTP');
      await until(() => pids.every(isStopped), 10);
      child.kill('SIGCONT');
      await until(() => !pids.some(isStopped), 10);
    }
  } finally {
    child.kill('SIGCONT');
    box.write('out/go', '');
  }
  expect(await exit).toBe(0);
  expect(pids.filter(isAlive)).toEqual([]);
});

describe('the cap for a run', () => {
  const capped = (script) => {
    const box = sweep({ budget: { usdPerRun: 1 } }, script);
    box.go();
    return box.runs();
  };

  it('acts on the line that passes it', () => {
    const calls = Array(3).fill(usage(0.6)).join('; sleep 0.8; ');
    expect(capped(`${calls}; sleep 30`)).toMatchObject([{ status: 'capped', usd: 1.2 }]);
  });

  it('kills an agent that ignores the interrupt and goes on spending', () => {
    const [{ status, usd }] = capped(`trap '' INT; while :; do ${usage(0.6)}; sleep 0.8; done`);
    expect([status, usd]).toEqual(['capped', 1.8]);
  });

  it('spares an agent that reports its cost once, as it ends', () => {
    expect(capped(`${usage(5)}; echo done`)).toMatchObject([{ status: 'completed', pass: true }]);
  });
});
