import { expect, it } from 'vitest';
import { holdout, TASKS } from '../../../support/loop.js';
import { CRASH, simulatedLoop, TIMEOUT } from '../../../support/simulated-loop.js';
import { errorOf } from '../../../support/source.js';
import { cellOf } from '../../../support/sweep.js';

const holdoutIds = (count) => holdout(count).map(({ id }) => id);
const GENERAL = { passes: ['t0', 't1', ...holdoutIds(10)] };

function evolved(seats, count = 6) {
  const loop = simulatedLoop(seats, { config: { tasks: [...TASKS, ...holdout(count)] } });
  expect(loop.evolve().reason).toBe('finished');
  expect(loop.launches().join()).not.toMatch(/h\d/);
  return loop;
}

it('does not certify a candidate that gains nothing on the holdout, and multiplies p by the number of trials', () => {
  const loop = evolved(
    { special: { passes: ['t0', 't1', 't2'] }, general: { passes: ['t0', ...holdoutIds(6)] } },
    7,
  );
  expect(loop.certify()).toMatchObject({
    stopped: 'finished',
    candidate: 'g1-special',
    certified: false,
  });
  expect(loop.certify({ candidate: 'g1-general' })).toMatchObject({
    stopped: 'finished',
    trial: 2,
    certified: false,
    comparison: { p: 0.03125, pAdjusted: 0.0625, conclusion: 'inconclusive' },
  });
  expect(loop.launches().filter((cell) => /^h.*baseline/.test(cell))).toHaveLength(14);
});

it.for(['baseline', 'g1-a'])('does not certify while a cell of %s is inconclusive', (arm) => {
  const loop = evolved({ a: GENERAL }, 8);
  loop.trouble = (run) => cellOf(run) === `h7/${arm}/1` && CRASH;
  expect(loop.certify()).toMatchObject({ stopped: 'blocked', certified: false, comparison: null });
  loop.trouble = () => null;
  expect(loop.certify()).toMatchObject({ stopped: 'finished', certified: true });
});

it('does not certify with a timeout', () => {
  const loop = evolved({ a: GENERAL }, 8);
  loop.trouble = ({ task, arm }) => task === 'h7' && arm === 'baseline' && TIMEOUT;
  expect(loop.certify({ seeds: 1 })).toMatchObject({
    stopped: 'finished',
    certified: false,
    inconclusive: ['h7/baseline/0'],
  });
});

it('finishes the other cells, and does not certify, when the winner crashes on one task', () => {
  const loop = evolved({ a: GENERAL });
  loop.trouble = ({ task, arm }) => task === 'h2' && arm === 'g1-a' && CRASH;
  loop.certify();
  expect(loop.certify()).toMatchObject({
    stopped: 'blocked',
    certified: false,
    inconclusive: ['h2/g1-a/0', 'h2/g1-a/1'],
  });
});

it('has no winner to certify when no candidate was accepted', async () => {
  expect(await errorOf(() => evolved({ a: null }).certify())).toEqual({
    code: 'bad-input',
    message: expect.stringContaining('no winner to certify'),
    hint: 'Run `replay evolve` first.',
  });
});
