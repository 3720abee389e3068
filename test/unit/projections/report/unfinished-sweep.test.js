import { describe, expect, it } from 'vitest';
import { importFiles } from '../../../../src/index.js';
import { reportDocument } from '../../../../src/ui/views/report.js';
import { planned, results } from '../../../support/results.js';
import { tempLedger, textOf } from '../../../support/source.js';

const ids = (count) => Array.from({ length: count }, (_, index) => `t${index}`);

describe('the report of an unfinished sweep', () => {
  async function partly(arms, plan = { order: ids(40) }) {
    const box = tempLedger();
    await box.append([{ id: 'plan', ...planned(ids(40), Object.keys(arms), 1, plan) }]);
    await box.append(results(arms, () => ({ usd: 1 })));
    return box;
  }

  it('is anytime-valid, with the wealth that the bets must have', async () => {
    const box = await partly({ a: '0 '.repeat(12), b: '1 '.repeat(12), c: '0 '.repeat(12) });
    const { anytime, comparisons, notes } = await box.report();
    const stakes = [0.05, 0.1, 0.2, 0.35, 0.5, 0.7, 0.85, 0.95];
    const wealthAgainst = (mean) =>
      stakes.reduce((sum, stake) => sum + (1 + (stake * (1 - mean)) / (1 + mean)) ** 12, 0) / 16;
    expect(anytime).toBe(true);
    expect(comparisons[0]).toMatchObject({
      method: 'anytime-valid',
      conclusion: 'better',
      p: expect.closeTo(1 / wealthAgainst(0), 10),
      pAdjusted: expect.closeTo(2 / wealthAgainst(0), 10),
      interval: [expect.any(Number), 1],
      measures: { usd: { ratio: 1, p: null, interval: null } },
    });
    expect(wealthAgainst(comparisons[0].interval[0])).toBeCloseTo(40, 0);
    expect(notes.map(({ code }) => code)).toEqual(['unfinished', 'anytime']);
    expect(await textOf(reportDocument(await box.report()))).toMatch(/anytime-valid\s+interval/);
  });

  it.each(['.', 'Q'])(
    'ends at the first task that is not settled (%s), whatever follows',
    async (gap) => {
      const box = await partly({ a: '0 '.repeat(30), b: `0 T ${gap} ${'1 '.repeat(27)}` });
      expect((await box.report()).comparisons).toMatchObject([
        { tasks: 1, conclusion: 'inconclusive', anytime: { settled: 2, waitingFor: 't2/b/0' } },
      ]);
    },
  );

  it('follows the recorded order, and claims nothing without one or once it is finished', async () => {
    const arms = { a: '0 '.repeat(30), b: '1 '.repeat(30) };
    const reversed = await partly(arms, { order: ids(40).reverse() });
    expect((await reversed.report()).comparisons[0].tasks).toBe(0);
    const finished = await partly({ a: '0 '.repeat(40), b: '1 '.repeat(40) });
    const imported = await partly({ a: '.', b: '.' });
    imported.write('r.csv', 'task,arm,pass\nt0,a,1\nt0,b,0\n');
    await importFiles([imported.path('r.csv')], imported.file);
    for (const box of [await partly(arms, {}), finished, imported]) {
      expect(await box.report()).toMatchObject({
        anytime: false,
        comparisons: [{ method: 'exact' }],
      });
    }
  });
});
