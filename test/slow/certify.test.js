import { expect, it } from 'vitest';
import { holdout, loop, TASKS } from '../support/loop.js';

const GENERAL = 'skill a t0 t1 $(seq -f h%g 0 9)';

function evolved(seats, count = 6, config = {}) {
  const box = loop(seats, {}, { tasks: [...TASKS, ...holdout(count)], ...config });
  box.finish();
  expect(box.launches().join()).not.toMatch(/h\d/);
  return box;
}
const resultOf = ({ status, stdout }) => ({ status, ...JSON.parse(stdout) });

it('takes --candidate and --seeds, and exits 2 in an outage and 4 if it does not certify', () => {
  const box = evolved({ a: GENERAL, b: 'skill b t0' });
  const args = '--candidate g1-b --seeds 1 --format json';
  box.write('out/before', 'exit 1');
  expect(resultOf(box.certify(args))).toMatchObject({
    status: 2,
    certified: false,
    comparison: null,
  });
  box.write('out/before', '[ $REPLAY_TASK/$REPLAY_ARM != h5/g1-b ] || exit 1');
  expect(resultOf(box.certify(args))).toMatchObject({
    status: 4,
    candidate: 'g1-b',
    seeds: 1,
    certified: false,
    inconclusive: ['h5/g1-b/0'],
  });
});

it('refuses what could not certify, before it spends', () => {
  const box = evolved({ a: GENERAL, out: 'touch outside' }, 5);
  const refusal = (args) => {
    const { status, stderr } = box.certify(args);
    return status === 1 && stderr;
  };
  expect(refusal()).toContain('no result on fewer than 6 could certify');
  box.configure(
    {},
    { tasks: [...TASKS, ...holdout(5), { ...TASKS[0], id: 'again', tags: ['holdout'] }] },
  );
  expect(refusal()).toContain('is t0 under another name');
  box.configure(
    {},
    { tasks: [{ ...TASKS[0], tags: ['holdout'] }, ...TASKS.slice(1), ...holdout(6)] },
  );
  expect(refusal()).toContain('t0 would be taken out');
  box.configure({}, { tasks: [...TASKS, ...holdout(6)], env: { KNOB: '1' } });
  expect(refusal()).toContain('env.KNOB changed');
  expect(refusal('--candidate g1-out')).toContain('is no measured candidate');
  expect(box.launches().join()).not.toMatch(/h\d/);
});

it('takes no task of a loop that seeded this one as a holdout, under any name', () => {
  const first = evolved({ a: 'skill a t1' });
  const tasks = [...TASKS.slice(1), ...holdout(6), { ...TASKS[0], id: 'new', tags: ['holdout'] }];
  const box = loop(
    { b: GENERAL },
    { repo: first.repo, seedFrom: first.path('l.jsonl') },
    { tasks },
  );
  box.finish();
  expect(box.certify()).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('a loop that seeded'),
  });
});
