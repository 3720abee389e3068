import { expect, it } from 'vitest';
import { deadRoute } from '../../../projections/dead-route.js';
import { event, finished, planned, ran, started } from '../../support/results.js';
import { ledgerWith } from '../../support/source.js';

async function after(...steps) {
  const events = steps.flatMap((step, index) =>
    typeof step === 'string' ? ran(`r${index}`, `t${index}`, step) : step,
  );
  const ledger = await ledgerWith(events);
  return (await ledger.project(deadRoute())).routes[0];
}

it.each([
  [['dead'], 1, false],
  [['dead', 'error'], 2, true],
  [['dead', 'completed', 'dead'], 1, false],
  [['dead', 'timeout', 'interrupted', 'dead'], 2, true],
  [['quota'], 0, true],
  [['quota', 'completed'], 0, false],
  [[planned([], ['a'], 1, { failFast: 3 }), 'dead', 'dead'], 2, false],
  [['dead', ran('s', 's', 'error', { cause: 'setup' })], 1, false],
  [['dead', 'dead', event('route.reopened', null, { route: 'a' })], 0, false],
])('history %#', async (steps, streak, blocked) => {
  expect(await after(...steps)).toMatchObject({
    streak,
    blocked,
    reason: blocked ? expect.any(String) : null,
  });
});

it('stays blocked when a run that was already under way finishes', async () => {
  const refusal = [
    started('late', 'u', 'a'),
    event('quota.error', 'late', { message: 'weekly limit' }),
  ];
  expect(
    await after(started('early', 't', 'a'), refusal, finished('early', 'completed')),
  ).toMatchObject({ blocked: true, reason: 'quota: weekly limit' });
});

it('keeps routes apart', async () => {
  const on = (route, run, status) => ran(run, run, status, { start: { route } });
  const ledger = await ledgerWith([
    ...on('x', 'r1', 'dead'),
    ...on('y', 'r2', 'completed'),
    ...on('x', 'r3', 'dead'),
  ]);
  const { routes } = await ledger.project(deadRoute());
  expect(routes.map(({ route, blocked }) => [route, blocked])).toEqual([
    ['x', true],
    ['y', false],
  ]);
});
