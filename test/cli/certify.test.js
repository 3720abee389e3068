import { rmSync } from 'node:fs';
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

it('certifies a real gain on tasks that the loop never ran, and pays for it once', () => {
  const box = evolved({ a: GENERAL });
  for (let times = 0; times < 2; times++) {
    expect(resultOf(box.certify('--format json'))).toMatchObject({
      ...{
        status: 0,
        candidate: 'g1-a',
        certified: true,
        trial: 1,
        resolved: 6,
        baselineResolved: 0,
      },
      comparison: { p: 0.03125, difference: 1 },
    });
  }
  expect(box.launches().filter((cell) => cell.startsWith('h'))).toHaveLength(24);
  expect(box.rows()).toMatchObject([{ resolved: 2, tasks: 4, holdout: { certified: true } }]);
});

it('does not certify nothing against nothing, and charges for each further trial', () => {
  const box = evolved({ special: 'skill a t0 t1 t2', general: 'skill b t0 $(seq -f h%g 0 5)' }, 7);
  expect(resultOf(box.certify('--format json'))).toMatchObject({
    status: 4,
    candidate: 'g1-special',
    certified: false,
  });
  expect(resultOf(box.certify('--candidate g1-general --format json'))).toMatchObject({
    ...{ status: 4, trial: 2, certified: false },
    comparison: { p: 0.03125, pAdjusted: 0.0625, conclusion: 'inconclusive' },
  });
  expect(box.launches().filter((cell) => /^h.*baseline/.test(cell))).toHaveLength(14);
});

it.for(['baseline', 'g1-a'])('does not certify while a cell of %s is inconclusive', (arm) => {
  const box = evolved({ a: GENERAL }, 8);
  box.write('out/before', `[ $REPLAY_TASK/$REPLAY_ARM/$REPLAY_SEED != h7/${arm}/1 ] || exit 1`);
  expect(resultOf(box.certify('--format json'))).toMatchObject({
    status: 2,
    certified: false,
    comparison: null,
  });
  rmSync(box.path('out/before'));
  expect(box.certify().status).toBe(0);
});

it('does not certify with a timeout', () => {
  const box = evolved({ a: GENERAL }, 8, { timeout: 2 });
  box.write(
    'out/before',
    '[ $REPLAY_TASK/$REPLAY_ARM != h7/baseline ] || while sleep 0.1; do echo more; done',
  );
  expect(resultOf(box.certify('--seeds 1 --format json'))).toMatchObject({
    status: 4,
    inconclusive: ['h7/baseline/0'],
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
  expect(evolved({ a: 'true' }).certify().stderr).toContain('no winner to certify');
});

it('finishes the other cells, and does not certify, when the winner crashes on one task', () => {
  const box = evolved({ a: GENERAL });
  box.write('out/before', '[ $REPLAY_TASK/$REPLAY_ARM != h2/g1-a ] || exit 1');
  box.certify();
  expect(resultOf(box.certify('--format json'))).toMatchObject({
    status: 2,
    certified: false,
    inconclusive: ['h2/g1-a/0', 'h2/g1-a/1'],
  });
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
