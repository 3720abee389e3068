// Worker threads need the built package.
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { checkpoint, cost, deadRoute, replay, report, runs, staircase } from 'sweep-ledger';
import { tempFolder } from '../support/folder.js';
import { bytesOf, check, picks, sweeps } from '../support/arbitraries.js';

const all = () => ({
  report: report(),
  cost: cost(),
  checkpoint: checkpoint(),
  routes: deadRoute(),
  runs: runs(),
  staircase: staircase(),
});

it('gives on many threads what it gives on one, damage included', async () => {
  const folder = tempFolder();
  const padding = fc.array(fc.integer({ min: 0, max: 1_500_000 }), { minLength: 3, maxLength: 6 });
  const property = fc.asyncProperty(
    sweeps,
    picks,
    padding,
    fc.option(fc.nat(), { freq: 2 }),
    async (sweep, order, sizes, flip) => {
      const long = sizes.map((size) => [['note', null, { text: 'x'.repeat(size) }]]);
      const bytes = bytesOf({ ...sweep, runs: [...sweep.runs, ...long] }, order);
      if (flip !== null) bytes[flip % bytes.length] ^= 1;
      const path = folder.write('l.jsonl', bytes);
      const on = (threads) =>
        replay(path, all(), { threads }).catch(({ code, message }) => ({ code, message }));
      expect(await on(3)).toEqual(await on(1));
    },
  );
  await check(property, 20);
});
