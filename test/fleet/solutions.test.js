import { expect, it } from 'vitest';
import { fleet } from '../support/fleet.js';
import { AGENT, ARMS, PASSES, passesByArm, TASK, writeTask } from '../support/solutions.js';
import { git } from '../support/sweep.js';

it("checks each form of solution on a worker, grades by the ledger's tests, and sends the output back", async () => {
  // The second grader gives no verdict at first, so the first one's finding is sent out again.
  const once = {
    kind: 'command',
    run: '[ -z "$REPLAY_ARM" ] || ! mkdir $OUT/$REPLAY_ARM || exit 125',
  };
  const tasks = [
    { ...TASK, graders: [...TASK.graders, once] },
    { ...TASK, id: 'run', solution: { run: 'sh $REPLAY_SWEEP_DIR/solve.sh' } },
    {
      ...TASK,
      id: 'commit',
      workspace: { repo: 'repo', commit: 'main~' },
      solution: { commit: 'main' },
    },
  ];
  const box = writeTask(
    await fleet({ guards: {}, arms: ARMS, defaults: {}, tasks, concurrency: 1 }, AGENT),
  );
  box.write('solve.sh', 'echo value=right > code');
  box.write('repo/readme', '');
  git(box.path('repo'), 'init', '-qb', 'main');
  for (const value of ['wrong', 'right']) {
    box.write('repo/code', `value=${value}\n`);
    git(box.path('repo'), 'add', '.');
    git(box.path('repo'), 'commit', '-qm', value);
  }
  box.worker('w1');
  await box.complete();

  const runs = box.runs();
  for (const { id } of tasks) {
    expect(passesByArm(runs.filter(({ task }) => task === id))).toEqual(PASSES);
  }
  expect(box.logged('tests')).toHaveLength(3 * (6 + 4));
  expect(box.data('lease.granted').filter(({ kind }) => kind === 'premises')).toHaveLength(3);
  box.ok('verify l.jsonl');
  expect(box.ok('show l.jsonl t/idle/0 --grader-output').stdout).toMatch(
    /not ok 1 fixed[^]*line 2000/,
  );
});

it('runs a setup with its own workspace once on a worker, and lays it over each task', async () => {
  const setup = { run: 'cat * > installed; echo changed > lock', workspace: 'locks' };
  const tasks = ['one', 'two'].map((id) => ({ id, prompt: 'Do.', workspace: id, setup }));
  const graders = [{ kind: 'command', run: '[ "$(cat installed lock)" = "v1$REPLAY_TASK" ]' }];
  const box = await fleet({ tasks, defaults: { graders } });
  box.write('locks/lock', 'v1');
  for (const { id } of tasks) box.write(`${id}/lock`, id);
  box.worker('w1');
  await box.complete();

  expect(box.runs().map(({ pass }) => pass)).toEqual([true, true]);
  expect(box.data('lease.granted').filter(({ kind }) => kind === 'setup')).toHaveLength(1);
});
