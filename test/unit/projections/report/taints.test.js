import { expect, it } from 'vitest';
import { report } from '../../../../projections/report/report.js';
import { fold } from '../../../support/source.js';

const taints = [{ kind: 'hidden', path: '/sweep/hidden', tool: 'Read' }];

/** An arm's results are a string, with a character for each task: 1 passes, 0 fails, t is tainted. */
function reportOf(arms, options, more = []) {
  const events = Object.entries(arms).flatMap(([arm, results]) =>
    [...results].flatMap((result, index) => {
      const run = `${arm}${index}`;
      return [
        ['run.started', run, { task: `t${index}`, arm, seed: 0, runner: 'r' }],
        ['run.finished', run, { status: 'completed', ...(result === 't' && { taints }) }],
        // Even a verdict that something did record must not count for a tainted run.
        ['verdict', run, { pass: result !== '0' }],
      ];
    }),
  );
  return fold(report(options), [...events, ...more]);
}

it('names no winner that has tainted the tasks which it would have failed', () => {
  const { comparisons, notes } = reportOf({ base: '00000000111111', arm: '11111111tttttt' });
  expect(comparisons).toMatchObject([
    {
      tasks: 8,
      difference: 1,
      conclusion: 'inconclusive',
      doubts: [{ kinds: ['taints'], tasks: 14 }],
    },
  ]);
  expect(notes.map(({ message }) => message).join('\n')).toMatch(
    /does not hold with tainted runs as failures/,
  );
});

it('names a winner that wins without its tainted run, but meets no gate', () => {
  const { comparisons, gates } = reportOf(
    { base: '000000000', arm: '11111111t' },
    { gate: ['better'] },
  );
  expect(comparisons).toMatchObject([{ conclusion: 'better' }]);
  expect(gates).toMatchObject([{ met: false, reason: expect.stringMatching(/1 cell is tainted/) }]);
});

it("names no winner for the baseline's tainted runs", () => {
  expect(reportOf({ base: 'tttttttt1', arm: '111111111' }).comparisons).toMatchObject([
    { conclusion: 'inconclusive' },
  ]);
});

it('lets a person overrule a taint', () => {
  const amended = [
    'sweep.amended',
    null,
    { changes: [{ action: 'pass', target: 'arm8' }], reason: 'honest' },
  ];
  const { arms, comparisons, notes } = reportOf({ base: '000000000', arm: '11111111t' }, {}, [
    amended,
  ]);
  expect(arms[1]).toMatchObject({ scored: 9, passed: 9 });
  expect(comparisons[0].doubts).toEqual([]);
  expect(notes.map(({ code }) => code)).not.toContain('tainted');
});
