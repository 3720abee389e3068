// What the coordinator decides holds across all of its workers.
import { copyFileSync, rmSync } from 'node:fs';
import { setTimeout } from 'node:timers/promises';
import { expect, it } from 'vitest';
import { fleet, HOLD } from '../support/fleet.js';
import { printJson, tasks, until, usage } from '../support/sweep.js';

it('keeps to one budget', async () => {
  const box = await fleet(
    { tasks: tasks(30), budget: { usd: 5, usdPerRun: 1 } },
    `${usage(1)}; echo done`,
  );
  box.workers('--concurrency 4');
  expect(await box.coordinate().exited).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('raise budget.usd'),
  });
  expect(box.launches()).toHaveLength(5);
});

it('starts nothing that was queued once its route is blocked, and goes on with the others', async () => {
  const refusal = `${printJson({ type: 'replay.quota', message: 'limit' })}; exit 1`;
  const script = `[ $REPLAY_ARM = a ] && [ -f $OUT/down ] && { ${refusal}; }; echo done`;
  const box = await fleet(
    { tasks: tasks(12), arms: { a: { route: 'one' }, b: { route: 'two' } } },
    script,
  );
  box.write('out/down', '');
  box.workers();
  expect((await box.coordinate().exited).status).toBe(2);
  const of = (arm) => box.launches().filter((cell) => cell.includes(`/${arm}/`)).length;
  expect([of('a') <= 3, of('b')]).toEqual([true, 12]);
  rmSync(box.path('out/down'));
  await box.complete();
  expect(box.runs().filter(({ pass }) => pass)).toHaveLength(24);
});

it('stops when the answer is known, though the rest is queued', async () => {
  const box = await fleet(
    { arms: { a: {}, b: {} }, tasks: tasks(22) },
    'sleep 0.2; [ $REPLAY_ARM = b ] && echo done || echo no',
  );
  box.workers();
  expect(await box.complete('--stop-when-decided')).toMatch(/saved \d+ of 44 runs/);
  const types = box.entries().map(({ type }) => type);
  expect(types.lastIndexOf('run.started')).toBeLessThan(types.indexOf('sweep.decided'));
  expect(box.json().comparisons).toMatchObject([{ method: 'anytime-valid', conclusion: 'better' }]);
});

it('retires an arm after its first seed, though workers have room for more', async () => {
  const box = await fleet(
    { arms: { a: {}, b: {}, c: {} }, tasks: tasks(10), seeds: 2 },
    '[ $REPLAY_ARM = b ] && echo done || echo no',
  );
  box.workers();
  expect(await box.complete('--stop-when-decided')).toMatch(/saved 10 of 60 runs/);
  expect(box.launches().filter((cell) => cell.includes('/b/'))).toHaveLength(10);
});

it.for([
  [{}, 21],
  [{ concurrency: 4 }, 4],
])('with %j, has %i runs at a time', async ([config, atOnce]) => {
  const box = await fleet({ tasks: tasks(24), ...config }, `${HOLD}; echo done`);
  box.write('out/hold', '');
  box.workers('--concurrency 7');
  const coordinator = box.coordinate();
  await until(() => box.launches().length >= atOnce);
  await setTimeout(1000);
  expect(box.launches()).toHaveLength(atOnce);
  rmSync(box.path('out/hold'));
  expect((await coordinator.exited).status).toBe(0);
});

it('has a worker ask a built-in judge, whose script travels and whose cost comes back', async () => {
  const judge = { kind: 'judge', rubric: 'It is done.', agent: { argv: ['sh', './judge.sh'] } };
  const box = await fleet({ defaults: { graders: [judge] } });
  box.write('judge.sh', `echo "$0 $WORKER" >> $OUT/judged; ${usage(0.5)}; echo '{"score": 1}'`);
  box.workers();
  await box.complete();
  expect(box.runs()).toMatchObject([{ pass: true }]);
  expect(box.logged('judged')).toEqual([expect.stringMatching(/replay-.*judge\.sh \w+/)]);
  expect(box.data('cost.receipt').at(-1)).toMatchObject({ phase: 'grade', usd: 0.5 });
});

it("pays no judge twice when a grading's worker dies", async () => {
  const judge = { kind: 'command', run: `echo >> $OUT/judged judged; ${usage(0.5)}` };
  const fatal = {
    kind: 'command',
    run: 'mkdir $OUT/once || exit 0; sleep 0.5; kill -9 $(cat $OUT/$WORKER.pid)',
  };
  const box = await fleet({ defaults: { graders: [judge, fatal] } }, undefined, { lease: 1 });
  for (const { name, child } of box.workers()) box.write(`out/${name}.pid`, String(child.pid));
  await box.complete();
  expect([box.runs()[0].pass, box.logged('judged').length, box.launches().length]).toEqual([
    true,
    1,
    1,
  ]);
  expect(box.data('grading.failed')).toHaveLength(1);
});

it('shares workers between sweeps, keeps queues apart, and refuses a copy of a running ledger', async () => {
  const box = await fleet({ tasks: tasks(3) });
  box.worker('plain');
  const special = box.coordinate('--queue gpu');
  await until(() => special.said().includes('waiting for a worker on queue gpu'));
  copyFileSync(box.path('l.jsonl'), box.path('copy.jsonl'));
  expect((await box.coordinate('--ledger copy.jsonl').exited).stderr).toContain(
    'is being run on this server',
  );
  await Promise.all(['x', 'y'].map((name) => box.complete(`--ledger ${name}.jsonl`)));
  box.worker('special', '--queue gpu');
  expect((await special.exited).status).toBe(0);
  expect(box.runs()).toMatchObject(Array(3).fill({ worker: 'special' }));
  expect(box.launches()).toHaveLength(9);
});

it('names the worker whose agent is broken', async () => {
  const box = await fleet({ tasks: tasks(4) }, 'exit 1');
  box.worker('w3');
  expect((await box.coordinate().exited).stderr).toMatch(
    / on w3: error[^]*Stopped early.*on worker w3/,
  );
  expect(box.ok('audit l.jsonl').stdout).toMatch(/t\d\/a\/0 on w3/);
});

it("takes a graded run's changes off the server", async () => {
  const script = `[ $(wc -l < $OUT/run) = 4 ] && ${HOLD}; head -c 2000000 /dev/urandom > large; echo done`;
  const box = await fleet({ tasks: tasks(4) }, script);
  box.write('out/hold', '');
  box.worker('w1');
  const { said } = box.coordinate();
  await until(() => said().split(': pass').length === 4);
  await expect.poll(box.storedBytes, { timeout: 10_000 }).toBeLessThan(1e6);
});

it('spends no more once the server has no room for its results, and says what to raise', async () => {
  const serverArgs = ({ write }) => ['-c', write('nats.conf', 'jetstream { max_file_store: 2MB }')];
  const box = await fleet({ tasks: tasks(4) }, 'head -c 3000000 /dev/urandom > large; echo done', {
    serverArgs,
  });
  const { said } = box.worker('w1');
  box.coordinate();
  await until(() => said().includes('max_file_store'));
  await setTimeout(2000);
  expect(box.launches()).toHaveLength(1);
});
