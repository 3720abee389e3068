import { expect, it } from 'vitest';
import { schedulerProjection } from '../../../../projections/schedule/scheduler-state.js';
import { requireSameExperiment } from '../../../../src/runner/planning/plan.js';

/** Resumes a sweep with one result, whose task and arm had the identities in `before`. */
function resume(before, now) {
  const state = schedulerProjection.init();
  state.sweep.cells.add({
    task: 't',
    arm: 'a',
    seed: 0,
    run: { start: { task: 't', arm: 'a' }, end: { status: 'completed' } },
  });
  state.identities.tasks.set('t', before.task);
  state.identities.arms.set('a', before.arm);
  const experiment = {
    local: { history: { edited: new Set() } },
    tasks: new Map([['t', { id: 't', identity: now.task }]]),
    arms: new Map([['a', { name: 'a', identity: now.arm, declared: { connection: [] } }]]),
  };
  return () => requireSameExperiment(experiment, state, 'l.jsonl');
}

const off = { task: { setup: '1:a' }, arm: {} };
const on = { task: { setup: '1:b' }, arm: { sandbox: '1:a', home: '1:a' } };

it.for([
  ['the sandbox was turned on', off, on],
  ['the sandbox was turned off', on, off],
  ["the sandbox's options changed", on, { task: off.task, arm: { ...on.arm, sandbox: '1:b' } }],
  [
    'the sandbox was turned on\n  arm a: args changed',
    off,
    { ...on, arm: { ...on.arm, args: '1:a' } },
  ],
])('says that %s', ([changes, before, now]) => {
  expect(resume(before, now)).toThrow(new RegExp(`different experiment\n  ${changes}$`));
});
