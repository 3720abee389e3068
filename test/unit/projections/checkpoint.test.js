import { expect, it } from 'vitest';
import { checkpoint } from '../../../projections/checkpoint.js';
import { runs } from '../../../projections/runs.js';
import { event, finished, planned, ran, started } from '../../support/results.js';
import { ledgerWith } from '../../support/source.js';

it('has done only the cells that resuming would not run again', async () => {
  const statuses = ['completed', 'timeout', 'capped', 'quota', 'dead', 'error', 'interrupted'];
  const ledger = await ledgerWith([
    planned([...statuses, 'orphan', 'flying', 'untouched'], ['a'], 1),
    ...statuses.flatMap((status) => ran(status, status, status)),
    started('orphan', 'orphan', 'a'),
    event('orphan.reconciled', 'orphan'),
    started('flying', 'flying', 'a'),
    ...ran('probe', 'hello', 'completed', { start: { phase: 'preflight' } }),
  ]);
  const result = await ledger.project(checkpoint());
  expect(result).toMatchObject({ planned: 10, done: 3, pending: 6, inFlight: 1 });
  expect(result.cells.filter(({ state }) => state === 'done').map(({ task }) => task)).toEqual(
    statuses.slice(0, 3),
  );
});

it('counts a cell by its highest attempt, and a run by its first terminal entry', async () => {
  const ledger = await ledgerWith([
    started('first', 't', 'a', { attempt: 1 }),
    event('orphan.reconciled', 'first'),
    ...ran('second', 't', 'quota', { start: { attempt: 2 } }),
    finished('first', 'completed'),
    event('verdict', 'first', { pass: true }),
  ]);
  expect((await ledger.project(checkpoint())).cells).toMatchObject([
    { state: 'pending', run: 'second', runs: 2 },
  ]);
  expect((await ledger.project(runs()))[0]).toMatchObject({ status: 'interrupted', pass: null });
});
