import { expect, it } from 'vitest';
import { chooseRun, chooseRunBeside } from '../../../../projections/dashboard/run-pair.js';

/** "PF FT" is arms a and b, with a letter for each seed: Passed, Failed or Timed out. */
const runsOf = (results) =>
  results.split(' ').flatMap((letters, column) =>
    [...letters].map((letter, seed) => {
      const arm = 'abc'[column];
      const pass = letter === 'T' ? null : letter === 'P';
      return { run: `${arm}${seed}`, arm, seed, pass, counts: true };
    }),
  );

it.each([
  ['the same seed of the compared arm', 'FF PP PP', { seed: 1 }, ['a1', 'b1']],
  ['another seed that passed', 'FF FP PP', { seed: 0 }, ['a0', 'b1']],
  ['a pass of its own arm', 'FP FF PP', { seed: 0 }, ['a0', 'a1']],
  ['a pass of any arm', 'TF FF FP', { seed: 0 }, ['a0', 'c1']],
  ['the compared arm if nothing passed', 'FF FF FF', { seed: 1 }, ['a1', 'b1']],
  ['a failure beside a pass', 'PP PF', { seed: 0 }, ['a0', 'b1']],
  ['the seed that differs, if none is asked for', 'FPF FPP', {}, ['a2', 'b2']],
  ['nothing beside the only run', 'F', {}, ['a0', undefined]],
])('shows %s', (_, results, wanted, expected) => {
  const runs = runsOf(results);
  const shown = chooseRun(runs, { arm: 'a', ...wanted }, 'b');
  expect([shown.run, chooseRunBeside(runs, shown, 'b')?.run]).toEqual(expected);
});

it('shows the attempt that counts, unless another is asked for by its id', () => {
  const [counted] = runsOf('P');
  const runs = [{ ...counted, run: 'refused', pass: null, counts: false }, counted];
  expect(chooseRun(runs, { arm: 'a', seed: 0 }).run).toBe('a0');
  expect(chooseRun(runs, { run: 'refused' }).run).toBe('refused');
});
