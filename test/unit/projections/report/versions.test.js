// All results here are made up.
import { expect, it } from 'vitest';
import { event, finished, planned, started } from '../../../support/results.js';
import { librarySweep } from '../../../support/runner.js';
import { ledgerWith } from '../../../support/source.js';
import { tasks } from '../../../support/sweep.js';

const TASKS = Array.from({ length: 8 }, (_, index) => `t${index}`);

/** Arm b passes every task and arm a none. `describe` gives a run's worker, programs and version. */
async function reportOn(describe, argvOf = () => 'same') {
  const arms = ['a', 'b'].map((name) => ({ name, identity: { agent: 'x', argv: argvOf(name) } }));
  const runs = TASKS.flatMap((task, index) =>
    ['a', 'b'].flatMap((arm) => {
      const { worker, programs, version, settings } = describe(arm, index);
      const id = `${task}-${arm}`;
      return [
        started(id, task, arm, {
          runner: 'r',
          worker,
          agent: { kind: 'command', programs, settings },
        }),
        finished(id, 'completed', { version }),
        event('verdict', id, { pass: arm === 'b' }),
      ];
    }),
  );
  const ledger = await ledgerWith([planned(TASKS, [], 1, { arms }), ...runs]);
  const { comparisons, notes } = await ledger.report();
  const note = notes.find(({ code }) => /^(version|settings)-changed$/.test(code))?.message;
  return [comparisons[0].conclusion, note];
}

const onOwnWorker = (arm) => ({ worker: `w-${arm}`, version: arm === 'a' ? '1' : '2' });

it('names no winner that had the other version on most tasks', async () => {
  const report = reportOn((arm, task) => ({ version: arm === 'b' && task > 2 ? '2' : '1' }));
  expect(await report).toEqual(['inconclusive', expect.stringContaining('2 (5 runs')]);
});

it('names no winner when each arm ran on a worker with a version of its own', async () => {
  expect(await reportOn(onOwnWorker)).toEqual([
    'inconclusive',
    "The agent's version differs between runs: 1 (8 runs of a, on w-a) and 2 (8 runs of b, on w-b).",
  ]);
});

it('names no winner that had another effort on most tasks, unless the effort is its own', async () => {
  const from = (first) => (arm, task) =>
    arm === 'b' && task >= first ? { settings: 'e=high' } : {};
  expect(await reportOn(from(3))).toEqual([
    'inconclusive',
    expect.stringContaining("the agent's defaults (3 runs of b) and e=high (5 runs of b)"),
  ]);
  expect(await reportOn(from(0))).toEqual(['better', undefined]);
});

it('compares arms that have different agents, also on different workers', async () => {
  expect(await reportOn(onOwnWorker, (arm) => arm)).toEqual(['better', undefined]);
});

it('only notes versions that differ between arms on one machine', async () => {
  const report = reportOn((arm) => ({ version: arm }));
  expect(await report).toEqual(['better', expect.stringContaining('b (8 runs of b)')]);
});

it('keeps a winner when an update came between tasks, and so to both arms alike', async () => {
  const report = reportOn((_, task) => ({ version: task < 4 ? '1' : '2' }));
  expect(await report).toEqual(['better', expect.stringContaining('2 (8 runs of a and b)')]);
});

it.for([
  ['an earlier release recorded no programs', { version: '1' }],
  ['some runs did not get to name it', { programs: 'agent@x' }],
  ['it was built for two processors', { version: '1', programs: 'agent@y' }],
])('sees one version when %s', async ([, other]) => {
  const usual = { version: '1', programs: 'agent@x' };
  const report = reportOn((arm, task) => (arm === 'b' && task > 2 ? other : usual));
  expect(await report).toEqual(['better', undefined]);
});

it('takes the version that a command agent prints, and keeps it out of the answer', async () => {
  const box = librarySweep(
    { tasks: tasks(2) },
    `echo '{"type":"replay.version","version":"1.'$REPLAY_TASK'"}'; echo done`,
  );
  await box.finish();
  expect(
    box
      .data('run.finished')
      .map(({ version, answer }) => [version, answer])
      .sort(),
  ).toEqual([
    ['1.t0', 'done'],
    ['1.t1', 'done'],
  ]);
});
