import { expect, it } from 'vitest';
import { view } from '../../../src/ui/views/cost.js';
import { cost } from '../../../projections/cost.js';
import { event, ran, results, started } from '../../support/results.js';
import { ledgerWith, textOf } from '../../support/source.js';

it('counts every run, the last receipt of each charge, and an unknown charge as its reservation', async () => {
  const ledger = await ledgerWith([
    ...ran('r1', 't', 'quota'),
    event('cost.receipt', 'r1', { usd: 9 }),
    event('cost.receipt', 'r1', { usd: 0.1, tokens: { input: 1, output: 2 } }),
    ...ran('r2', 't', 'completed'),
    event('cost.receipt', 'r2', { usd: 0.2 }),
    event('cost.receipt', 'r2', { phase: 'grade', usd: 0.4 }),
    started('r3', 't', 'b'),
    event('cost.reserved', 'r3', { usd: 5 }),
  ]);
  expect(await ledger.project(cost())).toMatchObject({
    usd: 0.7,
    complete: false,
    committedUsd: 5.7,
    tokens: { total: 3, cacheRead: null },
    tokensComplete: false,
    byArm: [
      { arm: 'a', usd: 0.7, complete: true },
      { arm: 'b', usd: null, complete: false },
    ],
    byRoute: [{ route: 'a' }, { route: 'b' }],
    byPhase: [
      { phase: 'run', usd: 0.3 },
      { phase: 'grade', usd: 0.4, complete: true },
    ],
  });
});

it('gives no parts of tokens that would not add up to their total', async () => {
  const ledger = await ledgerWith(
    results({ a: '1 0' }, ({ pass }) => ({ tokens: pass ? 1000 : { input: 10, output: 5 } })),
  );
  expect((await ledger.project(cost())).tokens).toMatchObject({
    input: null,
    output: null,
    total: 1015,
  });
});

it('is unknown, not 0, when nobody recorded it, and a lower bound when some did', async () => {
  const ledger = await ledgerWith(results({ a: '1 0' }));
  expect(await ledger.project(cost())).toMatchObject({ usd: null, complete: false });
  await ledger.append([{ id: 'paid', task: 'x', arm: 'a', pass: true, usd: 2 }]);
  expect(await textOf(view.document(await ledger.project(cost())))).toMatch(
    /^Spent at least \$2\.00/,
  );
});
