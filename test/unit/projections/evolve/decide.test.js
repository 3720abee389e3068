import { expect, it } from 'vitest';
import { auditOf } from '../../../../projections/audit.js';
import { recoveryHints } from '../../../../src/evolve/recovery.js';
import { auditDocument } from '../../../../src/ui/views/audit.js';
import {
  CRASH,
  LOST_LOGIN,
  QUOTA,
  SILENCE,
  simulatedLoop,
  TIMEOUT,
} from '../../../support/simulated-loop.js';
import { errorOf, textOf } from '../../../support/source.js';

const SEATS = { a: { passes: ['t0'] } };

/** From a candidate's first run of this phase until `isOver` is set, every run ends in `ending`. */
function outageFrom(loop, phase, ending) {
  const outage = { hasBegun: false, isOver: false, isOn: () => outage.hasBegun && !outage.isOver };
  loop.trouble = (run) => {
    outage.hasBegun ||= run.phase === phase && run.arm !== 'baseline';
    return outage.isOn() && ending;
  };
  return outage;
}

async function auditText({ state }) {
  const reading = { head: '', entries: 0, chain: { holds: true }, lastEntryAt: null, runner: null };
  return (await textOf(auditDocument({ ...reading, ...auditOf(state) }))).replace(/\s+/g, ' ');
}

it.for([
  ['run', 'a crash', CRASH, 'blocked'],
  ['run', 'silence', SILENCE, 'blocked'],
  ['run', 'a quota', QUOTA, 'quota'],
  ['run', 'a lost login', LOST_LOGIN, 'blocked'],
  ['smoke', 'a crash', CRASH, 'blocked'],
])('blames no candidate when every %s ends in %s', async ([phase, , ending, reason]) => {
  const loop = simulatedLoop(SEATS);
  const outage = outageFrom(loop, phase, ending);
  for (let resumes = 0; resumes < 3; resumes++) expect(loop.evolve().reason).toBe(reason);
  expect(loop.verdicts()).toEqual({ 'g1-a': 'undecided' });
  expect(await auditText(loop)).toContain('finish generation 1');
  outage.isOver = true;
  expect(loop.evolve().reason).toBe('finished');
  expect(loop.verdicts()).toEqual({ 'g1-a': 'accepted' });
});

it('waits for an outage to end, if it may wait', () => {
  const loop = simulatedLoop(SEATS);
  const outage = outageFrom(loop, 'run', CRASH);
  expect(loop.evolve({ onWait: () => (outage.isOver = true) }).reason).toBe('finished');
  expect(loop.verdicts()).toEqual({ 'g1-a': 'accepted' });
});

it('forgives a failure that does not repeat, and gives up a cell whose failure does', () => {
  const loop = simulatedLoop({
    flaky: { passes: ['t0'] },
    broken: { passes: ['t0', 't1'] },
    silent: {},
  });
  const flakes = [CRASH];
  loop.trouble = ({ task, arm }) =>
    task === 't3' &&
    (arm === 'g1-flaky' ? flakes.pop() : { 'g1-broken': CRASH, 'g1-silent': SILENCE }[arm]);
  expect(loop.evolve().reason).toBe('finished');
  expect(loop.verdicts()).toEqual({
    'g1-flaky': 'accepted',
    'g1-broken': 'rejected-incomplete',
    'g1-silent': 'rejected-incomplete',
  });
  expect(loop.launches().filter((cell) => cell === 't3/g1-broken/0')).toHaveLength(2);
  const launched = loop.launches().length;
  expect(loop.evolve().reason).toBe('finished');
  expect(loop.launches()).toHaveLength(launched);
});

it('tells a judge that is down from one that a candidate breaks', () => {
  const loop = simulatedLoop({ good: { passes: ['t0'] }, poisonous: {} });
  const outage = outageFrom(loop, 'run', null);
  loop.graderTrouble = ({ task, arm }) =>
    outage.isOn() || (task === 't3' && arm === 'g1-poisonous');
  expect(loop.evolve().reason).toBe('blocked');
  expect(loop.verdicts()).toEqual({ 'g1-good': 'undecided', 'g1-poisonous': 'undecided' });
  outage.isOver = true;
  expect(loop.evolve().reason).toBe('finished');
  expect(loop.verdicts()).toEqual({ 'g1-good': 'accepted', 'g1-poisonous': 'rejected-incomplete' });
  expect(new Set(loop.launches()).size).toBe(loop.launches().length);
});

it.for(['smoke', 'run'])('blames no candidate when every %s times out', (phase) => {
  const loop = simulatedLoop(SEATS, { config: { retries: 0 } });
  const outage = outageFrom(loop, phase, TIMEOUT);
  expect(loop.evolve().reason).toBe('blocked');
  expect(loop.verdicts()).toEqual({ 'g1-a': 'undecided' });
  outage.isOver = true;
  expect(loop.evolve().reason).toBe('finished');
  expect(loop.verdicts()).toEqual({ 'g1-a': 'accepted' });
});

it('lets a timeout stand after one control, and pays for it once', () => {
  const loop = simulatedLoop({ a: {} });
  loop.trouble = ({ task, arm }) => task === 't3' && arm === 'g1-a' && TIMEOUT;
  expect(loop.evolve().reason).toBe('finished');
  expect(loop.verdicts()).toEqual({ 'g1-a': 'rejected-no-gain' });
  expect(loop.launches('control')).toEqual(['t3/baseline/0']);
  expect(new Set(loop.launches()).size).toBe(loop.launches().length);
});

it('measures nothing against a baseline that always timed out', () => {
  const loop = simulatedLoop(SEATS);
  loop.trouble = () => TIMEOUT;
  expect(loop.evolve()).toEqual({ reason: 'failures', detail: expect.stringContaining('--fresh') });
  expect(loop.launches('proposal')).toEqual([]);
});

it.for(['smoke', 'run'])('goes on without a candidate whose every %s is refused', async (phase) => {
  const loop = simulatedLoop({ ...SEATS, greedy: { passes: ['t1'] } });
  loop.trouble = (run) => run.phase === phase && run.arm === 'g1-greedy' && QUOTA;
  loop.evolve();
  expect(loop.evolve().reason).toBe('quota');
  expect(recoveryHints(loop.state.sweep, 'l.jsonl').join()).toContain('--withdraw g1-greedy');
  expect(await errorOf(loop.withdraw('g1-x'))).toEqual({
    code: 'bad-input',
    message: '--withdraw names "g1-x", which is no undecided candidate',
    hint: expect.stringContaining('g1-greedy'),
  });
  for (let times = 0; times < 2; times++) {
    await loop.withdraw('g1-greedy');
    expect(loop.evolve().reason).toBe('finished');
  }
  expect(loop.verdicts()).toEqual({ 'g1-a': 'accepted', 'g1-greedy': 'rejected-incomplete' });
  expect((await errorOf(loop.withdraw('g1-a'))).code).toBe('bad-input');
});
