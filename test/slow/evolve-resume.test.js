import { expect, it } from 'vitest';
import { loop, loopText, TASKS } from '../support/loop.js';

const SEATS = { a: 'skill a t0' };

it('does not resume a loop whose fixed settings have changed, and leaves its ledger as it was', () => {
  const box = loop(SEATS);
  box.finish('--generations 0');
  const before = box.read('l.jsonl');
  for (const [evolve, config, message] of [
    [{ splitSeed: 1 }, {}, 'the split would change'],
    [{ public: 3 }, {}, 'the split would change'],
    [{ base: 'main' }, {}, 'it began at HEAD'],
    [{}, { seeds: 2 }, 'seeds: it has 1'],
    [{}, { tasks: TASKS.slice(1) }, 't0 would be taken out'],
    [{}, { timeout: 5 }, 'timeout changed'],
    [{}, { env: { KNOB: '1' } }, 'env.KNOB changed'],
    [{ setup: 'true' }, {}, 'candidate changed'],
  ]) {
    box.write('loop.json', loopText(SEATS, evolve, config));
    expect(box.go()).toMatchObject({ status: 1, stderr: expect.stringContaining(message) });
    expect(box.read('l.jsonl')).toBe(before);
  }
});

it('starts afresh beside its old rollout file, and moves no ledger if it cannot start', () => {
  const box = loop(SEATS);
  box.finish('--rollout r.jsonl');
  expect(box.finish('--rollout r.jsonl --fresh').stderr).toContain('The old ledger is now');
  const ledger = box.read('l.jsonl');
  box.write('notes.txt', 'mine\n');
  expect(box.go('--rollout notes.txt --fresh').stderr).toContain('would be lost');
  box.configure({ seats: { a: { agent: { kind: 'command', argv: ['no-such-agent'] } } } });
  expect(box.go('--fresh').stderr).toContain('no-such-agent is not on the PATH');
  expect(box.read('l.jsonl')).toBe(ledger);
});
