import { expect, it } from 'vitest';
import { readLoopFile } from '../../../src/config/loop-file.js';
import { loopText, seat, TASKS } from '../../support/loop.js';
import { errorOf, tempFolder } from '../../support/source.js';

const SEATS = { a: 'skill a t0' };
const read = (evolve, config) =>
  readLoopFile(tempFolder().write('loop.json', loopText(SEATS, evolve, config)));

it.for([
  [{ spaces: ['x'] }, {}, 'did you mean "space"'],
  [{ public: 4 }, {}, 'needs to be below 4'],
  [{ seats: { a: { agent: 'claude' } } }, {}, 'evolve.seats.a.agent needs a model'],
  [{ seats: { a: {} } }, {}, 'evolve.seats.a.agent needs a kind'],
  [{ seats: { 'a b': seat('true') } }, {}, 'may hold up to 40 letters'],
  [{ seats: { a: seat('true', { merge: true }) } }, {}, 'needs a seat that does not merge'],
  [{}, { agent: { kind: 'command', argv: ['true'] } }, 'needs to use {candidate}'],
  [{}, { budget: { usd: 5 } }, 'needs usdPerRun'],
  [{}, { defaults: {} }, 'graders is missing'],
  [{}, { arms: { a: {} } }, 'has arms, as a sweep does'],
  [{}, { tasks: TASKS.map((task) => ({ ...task, tags: ['public'] })) }, "the loop's own draw"],
])('refuses %j %j before anything is launched', async ([evolve, config, message]) => {
  expect(await errorOf(read(evolve, config))).toMatchObject({
    code: 'bad-input',
    message: expect.stringContaining(message),
  });
});
