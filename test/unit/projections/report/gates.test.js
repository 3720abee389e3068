import { expect, it } from 'vitest';
import { unmetGates } from '../../../../src/ui/views/gates.js';
import { planned, results } from '../../../support/results.js';
import { errorOf, ledgerWith } from '../../../support/source.js';

const [PASSES, FAILS] = ['1 '.repeat(12), '0 '.repeat(12)];

/** `unmet` holds the messages for which the command exits 4. */
async function gated(arms, options, more = () => ({ usd: 1 })) {
  const ledger = await ledgerWith(results(arms, more));
  const result = await ledger.report(options);
  return { gates: result.gates, unmet: unmetGates(result) };
}

it.each([
  ['1 cell is still to run', `Q ${PASSES}`],
  ['1 cell has no verdict', `? ${PASSES}`],
  ['only one of them ran 1 task', `. ${PASSES}`],
])('fails closed where %s, whatever --unscored says', async (why, b) => {
  const { unmet, gates } = await gated(
    { a: `0 ${FAILS}`, b },
    { gate: ['better', 'no-worse=0.9', 'cost=9'], unscored: 'fail', baseline: 'a' },
  );
  expect(unmet).toHaveLength(3);
  expect(gates.map(({ reason }) => reason)).toEqual(
    Array(3).fill(`coverage is incomplete: ${why}`),
  );
});

it('fails closed on planned cells that have not run, and on a lone arm', async () => {
  const ledger = await ledgerWith([
    ...results({ a: FAILS, b: PASSES }, () => ({ usd: 1 })),
    { id: 'plan', ...planned(['more'], ['a', 'b'], 1) },
  ]);
  expect(unmetGates(await ledger.report({ gate: ['better'] }))).toEqual([
    expect.stringContaining('2 cells are still to run'),
  ]);
  expect((await gated({ a: PASSES }, { gate: ['cost=2'] })).unmet).toHaveLength(1);
});

it('no-worse needs enough tasks, and counts timeouts as failures', async () => {
  const unmet = async (arms) => (await gated(arms, { gate: ['no-worse=0.1'] })).unmet;
  expect(await unmet({ a: '1 1 1', b: '1 1 1' })).toEqual([
    expect.stringContaining('3 tasks are too few for this margin: it needs at least 30'),
  ]);
  const many = '1 '.repeat(60);
  expect(await unmet({ a: many, b: many })).toEqual([]);
  expect(await unmet({ a: `${many}${PASSES}`, b: `${many}${'T '.repeat(12)}` })).toHaveLength(1);
});

it('holds each ratio to its ceiling, which an unknown figure never meets', async () => {
  const arms = { a: '1 1', b: '1 T' };
  const figures = ({ arm }) =>
    arm === 'a'
      ? { usd: 0.1, tokens: 100, wallSeconds: 0 }
      : { usd: 0.12, tokens: 121, wallSeconds: 1 };
  expect(
    (await gated(arms, { gate: ['cost=1.2', 'tokens=1.2', 'time=5'] }, figures)).gates,
  ).toMatchObject([
    { met: true, value: 1.2 },
    { met: false, value: 1.21 },
    { met: false, value: null },
  ]);
  const { unmet } = await gated(arms, { gate: ['cost=9'] }, ({ status }) =>
    status ? {} : { usd: 1 },
  );
  expect(unmet).toEqual([expect.stringContaining('for want of full figures on 1 task')]);
});

it.each([
  ['best', 'there is no gate "best"'],
  ['cost', 'cost=RATIO'],
  ['no-worse=5', 'such as 0.05'],
  ['better:z', 'there is no arm "z"'],
])('refuses --gate %s', async (gate, expected) => {
  const { code, message, hint } = await errorOf(gated({ a: '1', b: '1' }, { gate: [gate] }));
  expect([code, `${message}\n${hint}`]).toEqual(['bad-input', expect.stringContaining(expected)]);
});
