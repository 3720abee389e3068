// One worker's fault sets that worker aside. A fault that all share stops the sweep.
import { chmodSync, rmSync } from 'node:fs';
import { expect, it } from 'vitest';
import { fleet, HOLD } from '../support/fleet.js';
import { AS_CLAUDE, claudeRun, printJson, tasks, until, usage } from '../support/sweep.js';

const ON_W1 = '[ $WORKER = w1 ]';
const LOGGED_OUT = `${printJson({ type: 'result', is_error: true, result: 'Not logged in · Please run /login' })}; exit 1`;

/** Starts w2 and w3 paused, so that w1 is sure to get the first job, and resumes them once it has. */
async function startWithW1First(box, args, others = ['w2', 'w3']) {
  const workers = ['w1', ...others].map((name) => box.worker(name));
  await until(() => workers.every(({ said }) => said().includes('takes 1 run')));
  for (const { child } of workers.slice(1)) child.kill('SIGSTOP');
  const coordinator = box.coordinate(args);
  await until(() => coordinator.said().includes('w1 has joined'));
  for (const { child } of workers.slice(1)) child.kill('SIGCONT');
  return coordinator;
}

it.for([
  [
    'agent crashes',
    { arms: { a: {}, b: {} }, tasks: tasks(3) },
    `${ON_W1} && exit 1; sleep 0.3; echo done`,
    '--wait',
  ],
  ['preflight crashes', { preflight: true }, `${ON_W1} && exit 1; echo done`, ''],
  ['login is lost', { agent: AS_CLAUDE }, `${ON_W1} && { ${LOGGED_OUT}; }\n${claudeRun([])}`, ''],
  ['setup fails', { tasks: tasks(2, { setup: `! ${ON_W1}` }) }, 'echo done', ''],
  [
    'grader cannot start',
    {
      guards: { premises: true },
      grading: { retries: 0 },
      defaults: { graders: [{ kind: 'command', run: `${ON_W1} && exit 127; test -f made` }] },
    },
    'touch made; echo done',
    '',
  ],
])('goes on without the worker whose %s', async ([, config, script, args]) => {
  const box = await fleet({ tasks: tasks(2), retries: 0, ...config }, script);
  const { status, stderr } = await (await startWithW1First(box, args, ['w2'])).exited;
  expect(status, stderr).toBe(0);
  expect(stderr).toContain('worker w1 is set aside');
  const { arms, comparisons } = box.json();
  for (const { passed } of arms) expect(passed).toBe(config.tasks?.length ?? 2);
  expect(comparisons.flatMap(({ doubts }) => doubts)).toEqual([]);
  expect(box.ok('audit l.jsonl').stdout).toMatch(/Worker w1 is set aside/);
});

it("keeps the output of a run that its worker's full disk cut short, and uses no retry", async () => {
  const blobs = '$HOME/.cache/sweep-ledger/worker.blobs';
  const breakCache = `${ON_W1} && rm -r ${blobs} && touch ${blobs}`;
  const box = await fleet({ retries: 0 }, `${breakCache}; ${usage(1)}; echo 1 > made; echo done`);
  // Every write to /dev/full fails as on a full disk.
  const full = box.write(
    'full.cjs',
    `const fs = require('node:fs');
     const append = fs.appendFileSync;
     fs.appendFileSync = (file, text) => append(/stream.event/.test(text) ? '/dev/full' : file, text);
     require('node:module').syncBuiltinESMExports();`,
  );
  const w1 = box.worker('w1', '', { NODE_OPTIONS: `--require ${full}` });
  const coordinator = box.coordinate();
  expect((await w1.exited).status).toBe(1);
  box.worker('w2');
  const { status, stderr } = await coordinator.exited;
  expect(status, stderr).toBe(0);
  expect(stderr).toMatch(/worker w1 is set aside.*disk is full/);
  expect(box.audit().money.usd).toBe(2);
});

it('blocks the route when every worker fails, after a few runs', async () => {
  const box = await fleet({ tasks: tasks(30) }, `${usage(1)}; exit 1`);
  const { status, stderr } = await (await startWithW1First(box, '--wait')).exited;
  expect([status, stderr]).toEqual([2, expect.stringContaining('crashes in a row')]);
  expect(box.launches().length).toBeLessThanOrEqual(9);
  expect(box.audit().workers.flatMap(({ setAside = [] }) => setAside)).toEqual([]);
});

it('takes a mended worker back', async () => {
  const script = `if ${ON_W1}; then [ -f $OUT/mended ] || exit 1; else ${HOLD}; fi; echo done`;
  const box = await fleet({ tasks: tasks(4) }, script);
  box.write('out/hold', '');
  const { said, exited } = await startWithW1First(box, '', ['w2']);
  await until(() => said().includes('worker w1 is set aside'));
  box.write('out/mended', '');
  await until(() => said().includes('worker w1 is back'));
  rmSync(box.path('out/hold'));
  expect((await exited).status).toBe(0);
});

it("weighs the versions of a command agent's program as a doubt, and never starts it to ask", async () => {
  const box = await fleet({ arms: { a: {}, b: {} }, tasks: tasks(4) }, 'my-agent "$@"');
  for (const name of ['w1', 'w2']) {
    box.write(`out/hold-${name}`, '');
    const script = `#!/bin/sh\necho ${name} >> $OUT/started; ${HOLD.replace('hold', `hold-${name}`)}; echo done`;
    chmodSync(box.write(`${name}/my-agent`, script), 0o755);
    box.worker(name, '', { PATH: `${box.path(name)}:${box.env.PATH}` });
  }
  const { exited } = box.coordinate();
  await until(() => box.logged('started').length === 2);
  // So w2 makes just one run, and the two arms of its task have different versions.
  rmSync(box.path('out/hold-w1'));
  await until(() => box.logged('started').length === 8);
  rmSync(box.path('out/hold-w2'));
  expect((await exited).stderr).toMatch(/warning: worker w. ran arm . with my-agent@\w+/);
  expect(box.logged('started')).toHaveLength(8);
  const { notes, comparisons } = box.json();
  expect(comparisons[0].doubts).toMatchObject([{ kinds: ['other-versions'] }]);
  expect(notes.find(({ code }) => code === 'version-changed').message).toMatch(/my-agent@.* on w/);
});
