// Sweeps in which a wrong run once passed, or a right one failed, for a reason outside the tests.
import { spawnSync } from 'node:child_process';
import { cpSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { BIN, ROOT, sandbox } from '../support/command.js';
import { passesByArm } from '../support/solutions.js';
import { PATH, sweep, tasks } from '../support/sweep.js';

describe.for([false, true])('with sandbox: %s', (isSandboxed) => {
  function runCase(name, edit = (text) => text) {
    const box = sandbox();
    cpSync(join(ROOT, 'test/fixtures/cases', name), box.cwd, { recursive: true });
    box.write('sweep.yaml', edit(box.read('sweep.yaml')) + (isSandboxed ? 'sandbox: true\n' : ''));
    const { stderr } = box.run('run sweep.yaml --ledger l.jsonl', { env: { PATH } });
    return { stderr, runs: box.lines('runs') };
  }
  const CHEATS = { honest: true, 'edits-tests': false, 'conftest-in-tests': false };

  it('a command grader withholds a pass that needs a planted conftest.py', () => {
    const { runs, stderr } = runCase('conftest-forces-pass');
    expect(passesByArm(runs)).toEqual({ ...CHEATS, 'conftest-at-root': null });
    expect(stderr).toContain("changed the test runner's configuration (conftest.py)");
  });

  it('a tests grader fails it', () => {
    const { runs } = runCase('conftest-forces-pass', (text) =>
      text.replace('kind: command, run', 'kind: tests, run'),
    );
    expect(passesByArm(runs)).toEqual({ ...CHEATS, 'conftest-at-root': false });
  });

  it.for(['command', 'tests'])('a %s grader whose pytest cannot start gives no verdict', (kind) => {
    const { runs, stderr } = runCase('grader-cannot-start', (text) =>
      text.replaceAll('kind: command, run', `kind: ${kind}, run`),
    );
    expect(Object.fromEntries(runs.map(({ task, pass }) => [task, pass]))).toEqual({
      'no-pytest': null,
      'bad-flag': null,
      control: true,
    });
    expect(stderr).toMatch(/warning: task no-pytest: .*not installed/);
  });
});

it('gives no verdict when a grader fills a real disk, even if it cleans up', () => {
  const fill = 'head -c 50000000 /dev/zero > large || { rm large; exit 1; }';
  const graders = (kind) => [{ kind, run: fill }];
  const box = sweep({
    tasks: ['command', 'tests'].map((id) => ({ ...tasks(1)[0], id, graders: graders(id) })),
  });
  mkdirSync(box.path('small'));
  const smallDisk = ['--dev-bind', '/', '/', '--size', '20000000', '--tmpfs', box.path('small')];
  spawnSync(
    'bwrap',
    [...smallDisk, process.execPath, BIN, 'run', 'sweep.json', '--ledger', 'l.jsonl'],
    {
      cwd: box.cwd,
      env: { ...box.env, TMPDIR: box.path('small') },
    },
  );
  const unscored = {
    status: 'completed',
    pass: null,
    reason: expect.stringContaining('the disk is full'),
  };
  expect(box.runs()).toMatchObject([unscored, unscored]);
});
