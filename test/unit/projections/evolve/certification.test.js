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

it.for(['baseline', 'g1-a'])('gives up a cell of %s that keeps crashing, for good', (arm) => {
  const loop = evolved({ a: GENERAL }, 8);
  const crashing = `h7/${arm}/1`;
  loop.trouble = (run) => cellOf(run) === crashing && CRASH;
  const ended = { stopped: 'finished', certified: false, inconclusive: [crashing] };
  expect([loop.certify(), loop.certify()]).toMatchObject([ended, ended]);
  expect(loop.launches().filter((cell) => cell === crashing)).toHaveLength(2);
});

it.for([0, 9])('gives up no cell in an outage that begins after %i runs', (runsBefore) => {
  const loop = evolved({ a: GENERAL }, 8);
  const upTo = loop.launches().length + runsBefore;
  loop.trouble = () => loop.launches().length > upTo && CRASH;
  for (let tries = 0; tries < 3; tries++) {
    expect(loop.certify()).toMatchObject({ stopped: 'blocked', comparison: null });
  }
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

it.for(['h0', 'h2'])('finishes the other cells when both sides crash on %s', (broken) => {
  const loop = evolved({ a: GENERAL });
  loop.trouble = ({ task }) => task === broken && CRASH;
  // Until some cell has a result, the crashes look like an outage, and stop the first try.
  loop.certify();
  const { stopped, inconclusive } = loop.certify();
  expect([stopped, inconclusive.length]).toEqual(['finished', 4]);
});

it('has no winner to certify when no candidate was accepted', async () => {
  expect(await errorOf(() => evolved({ a: null }).certify())).toEqual({
    code: 'bad-input',
    message: expect.stringContaining('no winner to certify'),
    hint: 'Run `replay evolve` first.',
  });
});
