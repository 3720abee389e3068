import { expect, it } from 'vitest';
import { loop, TASKS } from '../support/loop.js';

const SEATS = { a: 'skill a t0' };

it.for([
  [{ spaces: ['x'] }, {}, 'did you mean "space"'],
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

it("keeps a loop's ledger and a sweep's apart", () => {
  const box = loop(SEATS);
  const run = (args) => box.run(args, { env: box.env });
  box.finish('--generations 0');
  expect(run('run loop.json').stderr).toContain('Use `replay evolve`');
  expect(run('run sweep.json --ledger l.jsonl').stderr).toContain('holds a loop');
  run('run sweep.json --ledger s.jsonl');
  expect(run('evolve loop.json --ledger s.jsonl').stderr).toContain('holds a sweep');
});
