// `replay check`, and the same check in a run, a rescore and a loop.
import { chmodSync, rmSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { loop, TASKS } from '../support/loop.js';
import {
  AGENT,
  ARMS,
  FIX,
  PASSES,
  passesByArm,
  TASK,
  TESTS_GRADER,
  writeTask,
} from '../support/solutions.js';
import { git, sweep, usage } from '../support/sweep.js';

const sweepOf = (tasks, more) =>
  writeTask(sweep({ guards: {}, arms: ARMS, defaults: {}, tasks, ...more }, AGENT));

function check(box, file = 'sweep.json') {
  const { status, stdout, stderr } = box.run(`check ${file} --format json`, { env: box.env });
  const { tasks, ...rest } = JSON.parse(stdout || JSON.stringify({ tasks: [], stderr }));
  return { status, ...rest, tasks: Object.fromEntries(tasks.map((each) => [each.task, each])) };
}

const GREPS = { kind: 'command', run: 'grep -q right code' };

describe('replay check', () => {
  it('tries each form of solution, sets flaky tests aside, and needs no agent', () => {
    const box = sweepOf(
      [
        TASK,
        {
          ...TASK,
          id: 'commit',
          workspace: { repo: 'repo', commit: 'main~' },
          setup: 'touch made',
          solution: { commit: 'main' },
          graders: [
            TESTS_GRADER,
            { kind: 'command', run: '[ -f made -a ! -e old -a -x new/tool ]' },
          ],
        },
        { ...TASK, id: 'run', solution: { run: 'sh $REPLAY_SWEEP_DIR/solve/$REPLAY_TASK.sh' } },
        {
          id: 'answer',
          prompt: 'Say.',
          solution: { answer: '42' },
          graders: [{ kind: 'answer', equals: '42' }],
        },
      ],
      { agent: 'claude', arms: { a: { instructions: 'missing.md' } } },
    );
    box.write('solve/run.sh', 'echo value=right > code');
    const commit = () =>
      ['add -A', 'commit -qm x'].forEach((args) => git(box.path('repo'), ...args.split(' ')));
    for (const name of ['code', 'readme', 'old']) box.write(`repo/${name}`, 'value=wrong\n');
    git(box.path('repo'), 'init', '-qb', 'main');
    commit();
    box.write('repo/code', 'value=right\n');
    chmodSync(box.write('repo/new/tool', ''), 0o755);
    rmSync(box.path('repo/old'));
    commit();

    const { status, ok, tasks } = check(box);
    const sets = {
      ok: true,
      failToPass: ['fixed'],
      passToPass: ['kept'],
      flaky: ['flaky'],
      failing: ['broken'],
    };
    expect({ status, ok, tasks }).toMatchObject({
      status: 0,
      ok: true,
      tasks: { t: sets, commit: sets, run: sets, answer: { ok: true } },
    });
    expect(box.ok('check sweep.json --tasks t', { env: box.env }).stdout).toContain(
      '1 test is flaky, and set aside: flaky',
    );
    expect([box.exists('ledgers'), box.scratch()]).toEqual([false, []]);
  });

  it('says what is wrong with each broken task', () => {
    const cases = {
      stale: [{ solution: { patch: 'stale.patch' } }, /patch does not apply/],
      crashes: [{ solution: { run: 'echo oops; exit 3' } }, /command failed, exit code 3: oops/],
      wrong: [{ solution: { run: 'true' } }, /solution fails .*fixed.*makes no failing test pass/],
      'wrong-command': [{ solution: { run: 'true' }, graders: [GREPS] }, /solution fails: grep/],
      'wrong-answer': [
        { solution: { answer: '41' }, graders: [{ kind: 'answer', equals: '42' }] },
        /solution fails: equals/,
      ],
      trivial: [{ graders: [{ kind: 'command', run: 'true' }] }, /does nothing passes/],
      flaky: [
        { graders: [{ kind: 'command', run: 'mkdir $OUT/once' }] },
        /flaky: it passed its solution in 1 of 3/,
      ],
      silent: [{ graders: [{ kind: 'tests', run: 'true' }] }, /reported no test results/],
      'silent-unsolved': [
        { solution: null, graders: [{ kind: 'tests', run: 'false' }] },
        /writes no JUnit XML/,
      ],
      'no-runner': [
        { graders: [{ kind: 'tests', run: 'no-such-runner' }] },
        /no verdict.*exit code 127/,
      ],
      'no-setup': [{ setup: 'exit 9' }, /setup failed, exit code 9/],
      ungraded: [{ graders: [] }, /no graders/],
      visible: [
        { workspace: 'leaky', solution: { patch: 'leaky/fix.patch' } },
        /agents can read it/,
      ],
    };
    const box = sweepOf(Object.entries(cases).map(([id, [task]]) => ({ ...TASK, id, ...task })));
    box.write('stale.patch', FIX.replace('-value=wrong', '-other'));
    box.write('leaky/fix.patch', FIX);
    const { status, ok, tasks } = check(box);
    expect([status, ok]).toEqual([1, false]);
    for (const [id, [, reason]] of Object.entries(cases)) {
      expect(tasks[id]).toMatchObject({ ok: false, reason: expect.stringMatching(reason) });
    }
  });

  it('applies a patch as editors and shells save it', () => {
    const forms = {
      crlf: FIX.replaceAll('\n', '\r\n'),
      powershell: Buffer.from(`\ufeff${FIX.replaceAll('\n', '\r\n')}`, 'utf16le'),
      bom: `\ufeff${FIX}`,
      coloured: FIX.replace(/.+/g, '\x1b[1m$&\x1b[m'),
      unended: FIX.trimEnd(),
      bare: `diff --git code code\n${FIX.replace(/ [ab]\//g, ' ')}`,
    };
    const tasks = Object.keys(forms).map((id) => ({
      ...TASK,
      id,
      solution: { patch: id },
      graders: [{ kind: 'command', run: 'grep -qx value=right code' }],
    }));
    const box = sweepOf(tasks, { grading: { repeats: 1 } });
    for (const [name, content] of Object.entries(forms)) box.write(name, content);
    expect(Object.values(check(box).tasks).map(({ ok, reason }) => ok || reason)).toEqual(
      tasks.map(() => true),
    );
  });

  it('calls a judge once for each side, and says what that cost', () => {
    const judge = { kind: 'command', run: `${usage(0.25)}; grep -q right code` };
    expect(check(sweepOf([{ ...TASK, graders: [judge] }]))).toMatchObject({
      ok: true,
      judgeUsd: 0.5,
    });
  });

  it('asks a built-in judge once, and only about a solution that passes all else', () => {
    const argv = ['sh', '-c', `${usage(0.25)}; grep -q +value=right && echo '{"pass": true}'`];
    const judge = { kind: 'judge', rubric: 'It is right.', agent: { kind: 'command', argv } };
    const box = sweepOf([
      { ...TASK, graders: [judge] },
      { ...TASK, id: 'unsound', graders: [judge, { kind: 'command', run: 'false' }] },
    ]);
    expect(check(box)).toMatchObject({
      tasks: { t: { ok: true }, unsound: { ok: false } },
      judgeUsd: 0.25,
    });
  });

  it.for([
    [{}, 'needs a patch, a commit, a run or an answer'],
    [{ patch: 'fix.patch', run: 'true' }, 'only one of'],
    [{ patch: 'missing.patch' }, 'missing.patch'],
    [{ commit: 'main' }, 'names no commit'],
  ])('refuses the solution %j at its line', ([solution, message]) => {
    const { status, stderr } = check(sweepOf([{ ...TASK, solution }]));
    expect([status, stderr]).toEqual([
      1,
      expect.stringMatching(`sweep.json.*solution.*${message}`),
    ]);
  });
});

describe('the check before spending', () => {
  it('refuses a task whose solution fails', () => {
    const box = sweepOf([{ ...TASK, solution: { run: 'true' } }]);
    expect(box.go()).toMatchObject({
      status: 1,
      stderr: expect.stringContaining('its solution fails'),
    });
    expect(box.launches()).toEqual([]);
  });

  it('is made once, and its tests hold for a resume and a rescore', () => {
    const box = sweepOf([TASK]);
    expect(box.finish('--arms right,idle').stderr).toContain('flaky, and set aside: flaky');
    box.finish();
    expect(passesByArm(box.runs())).toEqual(PASSES);
    expect(box.logged('tests')).toHaveLength(6 + 4);

    rmSync(box.path('w'), { recursive: true });
    box.ok('rescore l.jsonl sweep.json --force', { env: box.env });
    expect(passesByArm(box.runs())).toEqual(PASSES);
    expect(box.logged('tests')).toHaveLength(6 + 4 + 4);
    expect(box.data('premises.checked')).toMatchObject([
      { task: 't', tests: [{ failToPass: ['fixed'], flaky: ['flaky'] }] },
    ]);
  });

  it('is made by a rescore that brings a tests grader, and again after the solution is edited', () => {
    const box = sweepOf([{ ...TASK, solution: undefined, graders: [GREPS] }]);
    box.finish();
    box.configure({ tasks: [{ ...TASK, graders: [GREPS] }] });
    box.finish();

    box.configure({ tasks: [TASK] });
    const rescore = () => box.run('rescore l.jsonl sweep.json', { env: box.env });
    expect(rescore().status).toBe(0);
    expect(passesByArm(box.runs())).toEqual(PASSES);

    box.write('fix.patch', FIX.replace('-value=wrong', '-other'));
    expect(box.go().stderr).toContain('the graders of t have changed');
    expect(rescore()).toMatchObject({
      status: 1,
      stderr: expect.stringContaining('does not apply'),
    });
    expect(box.launches()).toHaveLength(4);
  });

  it('finds the expected tests even where premises are waived', () => {
    const box = sweepOf([TASK], { guards: { premises: false } });
    box.finish();
    expect(passesByArm(box.runs())).toEqual(PASSES);
  });

  it('holds in a loop', () => {
    const graders = [
      { kind: 'tests', run: 'echo 1..2; echo not ok 1 broken; grep -q done && echo ok 2 says' },
    ];
    const tasks = TASKS.map((task) => ({ ...task, solution: { answer: 'done' }, graders }));
    const box = loop(
      { all: 'skill all t0 t1 t2 t3' },
      { generations: 1 },
      { tasks, guards: {}, grading: { repeats: 1 } },
    );
    expect(check(box, 'loop.json').status).toBe(0);
    box.finish();
    expect(box.data('premises.checked').map(({ tests }) => tests[0].failToPass)).toEqual(
      tasks.map(() => ['says']),
    );
    expect(box.runs().filter(({ pass }) => pass)).toHaveLength(4);
  });
});
