import { spawnSync } from 'node:child_process';
import { chmodSync, cpSync, readdirSync, rmSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { BIN } from '../support/command.js';
import { AS_CLAUDE, claudeRun, capture, sweep, tasks, until, usage } from '../support/sweep.js';

describe('resume', () => {
  it('of a finished sweep launches nothing and appends nothing', () => {
    const box = sweep({ tasks: tasks(2), preflight: true });
    const { stdout } = box.finish();
    const before = box.read('l.jsonl');
    expect(box.finish().stdout).toBe(stdout);
    expect(box.read('l.jsonl')).toBe(before);
    expect([box.launches().length, box.logged('preflight').length]).toEqual([2, 1]);
  });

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

  it('grades, and does not rerun, a run that was killed between its finish and its verdict', async () => {
    const grader = {
      kind: 'command',
      run: 'test -f made && echo x >> "$OUT/graded" && { [ -e "$OUT/go" ] || sleep 60; }',
    };
    const box = sweep({ defaults: { graders: [grader] } }, 'touch made');
    const { child, exited } = box.begin();
    await until(() => box.logged('graded').length === 1);
    child.kill('SIGKILL');
    await exited;
    expect(box.audit().resume).toMatchObject({ grade: 1, run: 0, reconcile: 0 });
    box.write('out/go', '');
    box.finish();
    expect(box.runs()).toMatchObject([{ pass: true }]);
    expect(box.launches()).toHaveLength(1);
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
    expect(box.scratch()).toEqual([]);
    const { done } = box.json('--project checkpoint');
    expect(done).toBeGreaterThan(2);
    const before = box.launches().length;
    box.finish();
    expect(box.launches().length - before).toBe(30 - done);
    expect(box.json().arms[0].passed).toBe(30);
  });

  it('does not pay for a run again while the disk that could not store it has no more room', () => {
    const box = sweep({ tasks: tasks(2) });
    box.finish('--limit 1');
    box.append([{ type: 'sweep.stopped', data: { reason: 'failed', freeBytes: 2 ** 52 } }]);
    expect(box.go()).toMatchObject({
      status: 1,
      stderr: expect.stringMatching(/has no more room now/),
    });
    expect(box.launches()).toHaveLength(1);
  });
});

describe('identity', () => {
  const config = {
    env: { MODE: 'x', PORT: '1', MY_API_KEY: 'key-0001-abcdefgh' },
    connection: ['PORT'],
    arms: { a: { instructions: ['rules.md'], files: { F: 'file' }, inputs: ['tool'] } },
    tasks: tasks(1, { workspace: 'w', setup: 'true' }),
  };
  function finished() {
    const box = sweep(config);
    for (const name of ['rules.md', 'file', 'tool/main', 'w/src']) box.write(name, 'one');
    box.finish();
    return box;
  }
  const task = (changes) => (box) => box.configure({ tasks: [{ ...config.tasks[0], ...changes }] });

  it.each([
    ['task t0: prompt', task({ prompt: 'Other.' })],
    ['task t0: setup', task({ setup: ':' })],
    ['task t0: timeout', task({ timeout: '1h' })],
    ['task t0: workspace', (box) => box.write('w/src', 'two')],
    ['task t0: workspace', (box) => chmodSync(box.path('w/src'), 0o755)],
    ['arm a: instructions', (box) => box.write('rules.md', 'two')],
    ['arm a: files', (box) => box.write('file', 'two')],
    ['arm a: inputs', (box) => box.write('tool/main', 'two')],
    ['arm a: argv', (box) => box.write('agent.sh', 'echo other')],
    [
      'arm a: model',
      (box) =>
        box.configure({ agent: { kind: 'command', argv: ['sh', './agent.sh'], model: 'm2' } }),
    ],
    ['arm a: args', (box) => box.configure({ args: ['--fast'] })],
    ['arm a: env.MODE', (box) => box.configure({ env: { ...config.env, MODE: 'y' } })],
    ['arm a: env.SORT_KEY', (box) => box.configure({ env: { ...config.env, SORT_KEY: 'date' } })],
    ['arm a: budget.usdPerRun', (box) => box.configure({ budget: { usdPerRun: 1 } })],
  ])('refuses a change, and names it: %s', (field, change) => {
    const box = finished();
    const before = box.read('l.jsonl');
    change(box);
    const { status, stderr } = box.go('--seeds 2');
    expect(status).toBe(1);
    expect(stderr).toContain(`\n  ${field} changed\n`);
    expect(box.read('l.jsonl')).toBe(before);
  });

  it('reruns nothing for a moved folder, or a new port, key, budget or concurrency', () => {
    const box = finished();
    box.configure({
      env: { MODE: 'x', PORT: '2', MY_API_KEY: 'key-0002-abcdefgh' },
      concurrency: 3,
      budget: { usd: 5 },
    });
    const moved = sweep();
    cpSync(box.cwd, moved.path('elsewhere'), { recursive: true });
    rmSync(box.path('w'), { recursive: true });
    moved.ok('run elsewhere/sweep.json --ledger elsewhere/l.jsonl', { env: moved.env });
    expect(moved.launches()).toEqual([]);
  });

  it('lets an arm be mended, or given up, while it has no result', () => {
    const box = sweep(
      { arms: { a: {}, b: { env: { BROKEN: '1' } }, c: { env: { BROKEN: '1' } } } },
      '[ -z "$BROKEN" ] && echo done',
    );
    expect(box.go().status).toBe(2);
    box.configure({ arms: { a: {}, b: {} } });
    box.finish();
    expect(box.json('--project checkpoint')).toMatchObject({ planned: 2, done: 2 });
  });

  it('blocks an arm whose own file is edited while the sweep runs', () => {
    const box = sweep({ tasks: tasks(3) }, 'echo "# edited" >> "$0"; echo done');
    expect(box.go().stderr).toMatch(/arm a: \.\/agent\.sh has changed since this runner started/);
    expect(box.launches()).toHaveLength(1);
  });

  it('blocks an arm whose declared folder is edited while the sweep runs', () => {
    const box = sweep(
      { tasks: tasks(3), arms: { a: { inputs: ['plug'] } } },
      'echo B > "$OUT/../plug/rule"; echo done',
    );
    box.write('plug/rule', 'A');
    expect(box.go().stderr).toMatch(/arm a: plug has changed/);
    expect(box.launches()).toHaveLength(1);
  });

  it('warns of other exclusions, which can change scores', () => {
    const box = finished();
    box.configure({ evidence: { exclude: ['dist'] } });
    expect(box.finish().stderr).toMatch(/evidence\.exclude has changed/);
  });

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

  it('points changed graders to a rescore', () => {
    const box = finished();
    box.configure({ defaults: { graders: [{ kind: 'answer', contains: 'other' }] } });
    expect(box.go().stderr).toMatch(
      /graders of t0 have changed[^]*replay rescore l\.jsonl sweep\.json/,
    );
  });

  it('counts results from elsewhere only with --adopt', () => {
    const box = sweep({ tasks: tasks(2) });
    box.append([{ id: 1, task: 't0', arm: 'a', seed: 0, pass: false }]);
    expect(box.go().stderr).toMatch(/1 result .* did not produce[^]*--adopt/);
    box.finish('--adopt');
    box.finish();
    expect(box.launches()).toEqual(['t1/a/0']);
    expect(box.json().arms[0]).toMatchObject({ scored: 2, passed: 1 });
  });
});

describe('the ledger file', () => {
  it('is moved aside by --fresh, with its blobs, even when damaged', () => {
    const box = sweep({}, 'touch made; echo done');
    box.finish();
    const old = box.read('l.jsonl');
    const [, aside] = /old ledger is now (.*)/.exec(box.finish('--fresh').stderr);
    expect(box.read(aside.split('/').at(-1))).toBe(old);
    expect(box.ok(['verify', aside]).stdout).toMatch(/and 1 blob/);
    box.write('l.jsonl', old.replace('"done"', '"gone"'));
    expect(box.go().status).toBe(3);
    box.finish('--fresh');
    expect(box.launches()).toHaveLength(3);
  });

  it('is not moved when the sweep cannot start', () => {
    const box = sweep();
    box.finish();
    box.configure({ agent: { kind: 'command', argv: ['no-such-agent'] } });
    expect(box.go('--fresh').stderr).toMatch(/agent: no-such-agent is not on the PATH/);
    expect(readdirSync(box.cwd).filter((name) => name.endsWith('.jsonl'))).toEqual(['l.jsonl']);
  });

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

  it('refuses a second runner', async () => {
    const box = sweep({}, 'until [ -e "$OUT/go" ]; do sleep 0.05; done; echo done');
    const { exited } = box.begin();
    await until(() => box.launches().length === 1);
    for (const args of ['', '--fresh']) {
      expect(box.go(args)).toMatchObject({
        status: 1,
        stderr: expect.stringMatching(/another process is writing[^]*replay audit/),
      });
    }
    box.write('out/go', '');
    expect((await exited).status).toBe(0);
    expect(box.launches()).toHaveLength(1);
  });
});
