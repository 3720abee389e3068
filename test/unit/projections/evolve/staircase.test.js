import { expect, it } from 'vitest';
import { staircase } from '../../../../projections/evolve/staircase.js';
import { exportLedger, importFiles } from '../../../../src/index.js';
import { view } from '../../../../src/ui/views/staircase.js';
import { parseLines } from '../../../support/command.js';
import { ledgerWith, tempLedger, textOf } from '../../../support/source.js';

/** Each arm has a letter for each seed of each task: pass, fail, timeout, error or quota. */
function ledgerOf(arms, more = () => ({ usd: 1 })) {
  const STATUS = { t: 'timeout', e: 'error', q: 'quota' };
  return ledgerWith(
    Object.entries(arms).flatMap(([arm, tasks]) =>
      tasks.split(' ').flatMap((seeds, task) =>
        [...seeds].map((letter, seed) => ({
          ...{ id: `${task}.${arm}.${seed}`, task: `t${task}`, arm, seed, ...more(arm) },
          ...(STATUS[letter] ? { status: STATUS[letter] } : { pass: letter === 'p' }),
        })),
      ),
    ),
  );
}
async function verdicts(ledger, options) {
  const rows = await ledger.project(staircase(options));
  return Object.fromEntries(rows.map(({ candidate, verdict }) => [candidate, verdict]));
}

it('takes the arms of any sweep as candidates, by the all-seeds rule and in order', async () => {
  const usd = { dear: 1.21, even: 1.2, both: 9, unpriced: undefined };
  const ledger = await ledgerOf(
    {
      base: 'pp ff ff',
      better: 'pp pp ff',
      lucky: 'pp pf fp',
      slow: 'pp pt ff',
      dear: 'pp pp pp',
      even: 'pp pp pp',
      both: 'pp ff ff',
      unpriced: 'pp pp pp',
      broken: 'ff ff fe',
      refused: 'pp pp pq',
    },
    (arm) => ({ usd: arm in usd ? usd[arm] : 1 }),
  );
  expect(await verdicts(ledger)).toEqual({
    better: 'accepted',
    lucky: 'rejected-no-gain',
    slow: 'rejected-no-gain',
    dear: 'rejected-cost',
    even: 'accepted',
    both: 'rejected-no-gain',
    unpriced: 'rejected-cost',
    broken: 'rejected-incomplete',
    refused: 'undecided',
  });
  const rows = await ledger.project(staircase());
  expect(rows.filter(({ winner }) => winner)).toMatchObject([
    { candidate: 'even', resolved: 3, basis: 'selection' },
  ]);
  const { difference, interval, p } = (await ledger.report()).comparisons[0];
  expect(rows[0].comparison).toMatchObject({ difference, interval, p });
  expect(rows.at(-1)).toMatchObject({ resolved: null, comparison: null });
  expect(await textOf(view.document(rows))).toContain('selection, not evidence');
  expect(await verdicts(ledger, { baseline: 'better' })).toMatchObject({
    base: 'rejected-no-gain',
  });
});

it("does not let a gap in the parent's results lower the bar", async () => {
  expect(await verdicts(await ledgerOf({ base: 'pp pe', next: 'pp pp' }))).toEqual({
    next: 'undecided',
  });
});

it('guards tokens, and then time, where no dollars are known', async () => {
  const arms = { base: 'p f', next: 'p p' };
  const costOf = async (more) => (await (await ledgerOf(arms, more)).project(staircase()))[0].cost;
  expect(
    await costOf((arm) => ({ tokens: arm === 'base' ? 10 : 30, wallSeconds: 1 })),
  ).toMatchObject({
    of: 'tokens',
    ratio: 3,
  });
  expect(await costOf((arm) => ({ wallSeconds: arm === 'base' ? 2 : 1 }))).toMatchObject({
    of: 'time',
    ratio: 0.5,
  });
});

it('exports rows that import to the same verdicts, and export again unchanged', async () => {
  async function exported(ledger) {
    const options = {
      to: 'tangle-staircase',
      out: ledger.path('s.jsonl'),
      onWarning: ledger.onWarning,
    };
    await exportLedger(ledger.file, options);
    return parseLines(ledger.read('s.jsonl'));
  }
  const ledger = await ledgerOf({
    base: 'pp ff',
    better: 'pp pp',
    broken: 'pp fe',
    refused: 'pp pq',
  });
  const rows = await exported(ledger);
  expect(ledger.warnings.join('\n')).toContain('1 candidate is undecided');
  const back = tempLedger();
  await importFiles([ledger.path('s.jsonl')], back.file, { onWarning: back.onWarning });
  expect(back.warnings.join('\n')).not.toMatch(/it states|its figures/);
  expect(await back.project(staircase())).toMatchObject([
    { candidate: 'better', verdict: 'accepted', resolved: 2, parentResolved: 1 },
    { candidate: 'broken', verdict: 'rejected-incomplete' },
  ]);
  expect(await exported(back)).toEqual(rows);
});
