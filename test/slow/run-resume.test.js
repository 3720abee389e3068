import { spawnSync } from 'node:child_process';
import { describe, expect, it } from 'vitest';
import { BIN } from '../support/command.js';
import { isCleanedUp } from '../support/killed-storing.js';
import { AS_CLAUDE, capture, claudeRun, sweep, tasks, until, usage } from '../support/sweep.js';

describe('resume', () => {
  it('prints, from what it has folded, the very report that a replay gives', () => {
    const box = sweep(
      { tasks: tasks(4), arms: { a: {}, b: {} }, seeds: 2, agent: AS_CLAUDE, retries: 1 },
      `[ $CELL = t0/b/0 ] && exit 1; touch made; ${claudeRun([['Read', { file_path: 'made' }]])}`,
    );
    for (const args of ['--limit 2', '--stop-when-decided', '']) {
      expect(box.go(`--format json ${args}`).stdout).toBe(box.ok('l.jsonl --format json').stdout);
    }
  });

  it('retries three failed cells of 300 with three launches, and keeps their cost', () => {
    const box = sweep(
      { tasks: tasks(100), seeds: 3, retries: 0, failFast: 0, concurrency: 2 },
      `${usage(0.01)}; case $CELL in t7/a/0|t8/a/1|t9/a/2) [ -e "$OUT/fixed" ] || exit 1;; esac; echo done`,
    );
    expect(box.go().status).toBe(2);
    box.write('out/fixed', '');
    box.finish();
    expect(box.launches().slice(300).sort()).toEqual(['t7/a/0', 't8/a/1', 't9/a/2']);
    expect(box.json('--project cost')).toMatchObject({ runs: 303, usd: 3.03 });
    expect(box.json().arms[0]).toMatchObject({ scored: 300, retries: 3 });
  });

  it.each([
    [
      'text',
      `${usage(0.25, { input: 10, output: 5 })}; echo working`,
      { usd: 0.25, tokens: { input: 10 } },
    ],
    ['text', `${usage(0)}; echo working`, { usd: null }],
    [
      'claude',
      `head -n 3 ${capture('claude/tool-edit')}; echo working`,
      { usd: null, tokens: { input: 1009, output: null } },
    ],
    ['codex', 'echo working', { usd: null, tokens: null }],
  ])('books what an orphan’s %s stream shows as incomplete', async (stream, script, receipt) => {
    const box = sweep(
      { agent: { kind: 'command', argv: ['sh', './agent.sh'], stream }, retries: 0 },
      `[ -e "$OUT/go" ] && exit 1; ${script}; sleep 60`,
    );
    const { child, exited } = box.begin();
    await until(() => box.holds('working'));
    child.kill('SIGKILL');
    await exited;
    box.write('out/go', '');
    box.go();
    expect(box.data('orphan.reconciled')).toHaveLength(1);
    expect(box.data('cost.receipt')[0]).toMatchObject({ ...receipt, complete: false });
    expect(box.runs().map(({ status, attempt }) => [status, attempt])).toEqual([
      ['interrupted', 1],
      ['error', 2],
    ]);
  });

  it('goes on after a full disk, at which the runner stops cleanly', () => {
    const box = sweep({ tasks: tasks(30) }, 'seq 40; echo done');
    const limited = [
      '-c',
      'ulimit -f 200; exec "$@"',
      'sh',
      process.execPath,
      BIN,
      'run',
      'sweep.json',
      '--ledger',
      'l.jsonl',
    ];
    const full = spawnSync('/bin/sh', limited, { cwd: box.cwd, env: box.env, encoding: 'utf8' });
    expect(full.status).toBe(2);
    expect(full.stderr).toMatch(/Stopped early: .*cannot write to .*\nTo resume: replay run/);
    // A run whose agent had ended when the write failed keeps its workspace, for the resume to store.
    expect(isCleanedUp(box, [])).toBe(true);
    const { done } = box.json('--project checkpoint');
    expect(done).toBeGreaterThan(2);
    const before = box.launches().length;
    const stored = box.finish().stderr.match(/^Stored /gm)?.length ?? 0;
    expect(box.launches().length - before).toBe(30 - done - stored);
    expect(box.scratch()).toEqual([]);
    expect(box.json().arms[0].passed).toBe(30);
  });
});

describe('identity', () => {
  it('leaves its own files out of a workspace that holds them', () => {
    const box = sweep();
    const agent = { kind: 'command', argv: ['sh', '-c', 'find . -type f'] };
    box.write(
      'p/s.json',
      JSON.stringify({ agent, arms: { a: {} }, tasks: tasks(1, { workspace: '.' }) }),
    );
    box.write('p/code', '');
    for (const seeds of [1, 2]) box.ok(`run p/s.json --seeds ${seeds}`, { env: box.env });
    expect(box.ok('show p/ledgers/s.jsonl t0/a/1 --raw').stdout).toBe('./code\n');
  });
});

describe('the ledger file', () => {
  it('is temporary with --no-checkpoint, and kept only if there is something to resume', () => {
    const box = sweep({}, '[ -e "$OUT/go" ] && echo done');
    const go = (...args) => box.run(['run', 'sweep.json', ...args], { env: box.env });
    const [, kept] = /To resume: replay run sweep.json --ledger (.*)/.exec(
      go('--no-checkpoint').stderr,
    );
    box.write('out/go', '');
    expect(go('--ledger', kept).status).toBe(0);
    expect(go('--no-checkpoint').stdout).toMatch(/100\.0%/);
    expect(box.scratch()).toHaveLength(1);
    expect(box.exists('ledgers')).toBe(false);
  });
});
