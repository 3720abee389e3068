import { describe, expect, it } from 'vitest';
import { checkpoint } from '../../../../projections/checkpoint.js';
import { cost } from '../../../../projections/cost.js';
import { report } from '../../../../projections/report/report.js';
import { replay } from '../../../../replay/replay.js';
import { SAMPLE } from '../../../support/command.js';
import { event, ran, results } from '../../../support/results.js';
import { errorOf, ledgerWith } from '../../../support/source.js';

describe('scorings', () => {
  it('default to the newest finished one, and leave the earlier ones as they were', async () => {
    const ledger = await ledgerWith([
      ...ran('r', 't', 'completed'),
      event('verdict', 'r', { pass: false }),
    ]);
    const before = await ledger.report();
    await ledger.append([
      event('scoring.started', null, { scoring: 'fixed' }),
      event('verdict', 'r', { scoring: 'fixed', pass: true }),
    ]);
    expect((await ledger.report()).scoring).toBe('original');
    await ledger.append([
      event('scoring.finished', null, { scoring: 'fixed' }),
      ...results({ a: '1' }),
      ...ran('raw', 'u', 'completed'),
      event('verdict', 'raw', { pass: true }),
    ]);
    expect(await ledger.report()).toMatchObject({ scoring: 'fixed', arms: [{ passed: 3 }] });
    expect((await ledger.report({ scoring: 'original' })).arms[0]).toMatchObject({
      passed: 0,
      passRate: before.arms[0].passRate,
    });
  });
});

describe('tags', () => {
  const tags = ({ task }) => ({
    tags: task === 't8' ? [] : task < 't6' ? ['level=easy', 'io'] : ['level=hard'],
  });
  const lines = results({ a: '0 0 0 0 0 0 1 1 1', b: '1 1 1 1 1 1 1 1 0' }, tags);

  it('select tasks with --where', async () => {
    const ledger = await ledgerWith(lines);
    const tasks = async (where) => (await ledger.report({ where })).comparisons[0].tasks;
    expect(
      await Promise.all([['io'], ['!io'], ['level=hard'], ['level!=hard', '!io']].map(tasks)),
    ).toEqual([6, 3, 2, 1]);
    expect((await ledger.report({ where: ['io'] })).comparisons[0].conclusion).toBe('better');
    expect((await ledger.project(checkpoint({ where: ['io'] }))).planned).toBe(12);
  });

  it('group tasks with --by, under one correction for all the groups', async () => {
    const ledger = await ledgerWith(lines);
    expect((await ledger.report({ by: 'level' })).groups).toMatchObject([
      {
        group: 'level=easy',
        comparisons: [{ tasks: 6, p: 1 / 32, pAdjusted: 3 / 32, conclusion: 'inconclusive' }],
      },
      { group: 'level=hard', arms: [{ passRate: 1 }, { passRate: 1 }] },
      { group: 'no level', comparisons: [{ difference: -1 }] },
    ]);
    expect(
      (await ledger.project(cost({ by: 'tag' }))).groups.map(({ group, runs }) => [group, runs]),
    ).toEqual([
      ['io', 12],
      ['level=easy', 12],
      ['level=hard', 4],
      ['no tag', 2],
    ]);
  });
});

it.each([
  [{ where: ['kind=bugfx'] }, /no task has the tag.*\n.*kind=bugfix/],
  [{ where: ['kind=bugfix', 'kind=feature'] }, /no task meets/],
  [{ by: 'colour' }, /no task has the tag/],
  [{ baseline: 'vanila' }, /no arm "vanila".*\n.*vanilla/],
  [{ scoring: 'new' }, /no scoring "new".*\n.*original/],
])('%j is refused, with what would be right', async (options, expected) => {
  const { code, message, hint } = await errorOf(() => replay(SAMPLE, { report: report(options) }));
  expect([code, `${message}\n${hint}`]).toEqual(['bad-input', expect.stringMatching(expected)]);
});
