import { expect, it } from 'vitest';
import { loop, seat, TASKS } from '../support/loop.js';

const SEATS = { a: 'skill a t0' };

it.for([
  [{ spaces: ['x'] }, {}, 'did you mean "space"'],
  [{ repo: 'nowhere' }, {}, 'evolve.repo: there is no folder nowhere'],
  [{ repo: 'repo/skills' }, {}, 'names no commit in a git repository'],
  [{ base: 'gone' }, {}, 'evolve.base names no commit'],
  [{ public: 4 }, {}, 'needs to be below 4'],
  [{ smoke: 't0' }, {}, 'names a private task'],
  [{ smoke: 'nothing' }, {}, 'names no task of the loop'],
  [{ briefing: 'missing.md' }, {}, 'evolve.briefing: cannot read missing.md'],
  [{ seats: { a: { agent: 'claude' } } }, {}, 'evolve.seats.a.agent needs a model'],
  [{ seats: { a: {} } }, {}, 'evolve.seats.a.agent needs a kind'],
  [{ seats: { 'a b': seat('true') } }, {}, 'may hold up to 40 letters'],
  [{ seats: { a: seat('true', { merge: true }) } }, {}, 'needs a seat that does not merge'],
  [
    { seats: { a: { agent: { kind: 'command', argv: ['no-such-program'] } } } },
    {},
    'is not on the PATH',
  ],
  [{ verify: 'exit 1' }, {}, 'evolve.verify does not work on the base commit'],
  [{ setup: 'exit 1' }, {}, 'evolve.setup does not work on the base commit'],
  [
    { candidate: { instructions: ['{candidate}/none.md'] } },
    {},
    'evolve.candidate.instructions[0]: cannot read',
  ],
  [{}, { agent: { kind: 'command', argv: ['true'] } }, 'needs to use {candidate}'],
  [{}, { budget: { usd: 5 } }, 'needs usdPerRun'],
  [{}, { defaults: {} }, 'graders is missing'],
  [{}, { arms: { a: {} } }, 'has arms, as a sweep does'],
  [{}, { tasks: TASKS.map((task) => ({ ...task, tags: ['public'] })) }, "the loop's own draw"],
])('refuses %j %j before anything is launched', ([evolve, config, message]) => {
  const box = loop(SEATS, evolve, config);
  expect(box.go()).toMatchObject({ status: 1, stderr: expect.stringContaining(message) });
  expect([...box.launches(), ...box.logged('proposal')]).toEqual([]);
});

it('shows its plan and split without writing, and draws the same split anywhere', () => {
  const [box, other] = [loop(SEATS), loop(SEATS, {}, { tasks: TASKS.toReversed() })];
  const planOf = (each) => JSON.parse(each.finish('--dry-run --format json').stdout);
  expect(planOf(box)).toMatchObject({
    public: ['t1', 't2'],
    private: ['t0', 't3'],
    baseline: { cells: 4, done: 0 },
  });
  expect(planOf(other).public).toEqual(['t1', 't2']);
  expect(box.exists('l.jsonl')).toBe(false);
  other.configure({ splitSeed: 1 });
  expect(planOf(other).public).not.toEqual(['t1', 't2']);
});

it.for([
  [{ splitSeed: 1 }, {}, 'the split would change'],
  [{ public: 3 }, {}, 'the split would change'],
  [{ base: 'main' }, {}, 'it began at HEAD'],
  [{}, { seeds: 2 }, 'seeds: it has 1'],
  [{}, { tasks: TASKS.slice(1) }, 't0 would be taken out'],
  [{}, { timeout: 5 }, 'timeout changed'],
  [{}, { env: { KNOB: '1' } }, 'env.KNOB changed'],
  [{ setup: 'true' }, {}, 'candidate changed'],
])('does not resume with %j %j', ([evolve, config, message]) => {
  const box = loop(SEATS);
  box.finish('--generations 0');
  const before = box.read('l.jsonl');
  box.configure(evolve, config);
  expect(box.go()).toMatchObject({ status: 1, stderr: expect.stringContaining(message) });
  expect(box.read('l.jsonl')).toBe(before);
});

it("keeps a loop's ledger and a sweep's apart", () => {
  const box = loop(SEATS);
  const run = (args) => box.run(args, { env: box.env });
  box.finish('--generations 0');
  expect(run('run loop.json').stderr).toContain('Use `replay evolve`');
  expect(run('run sweep.json --ledger l.jsonl').stderr).toContain('holds a loop');
  run('run sweep.json --ledger s.jsonl');
  expect(run('evolve loop.json --ledger s.jsonl').stderr).toContain('holds a sweep');
});
