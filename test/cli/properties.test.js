import { appendFileSync } from 'node:fs';
import { setTimeout } from 'node:timers/promises';
import fc from 'fast-check';
import {
  checkpoint,
  cost,
  deadRoute,
  follow,
  openLedger,
  replay,
  report,
  runs,
  staircase,
  verify,
} from 'sweep-ledger';
import { expect, it } from 'vitest';
import { check, interleaved, picks, sweeps } from '../support/arbitraries.js';
import { ledgerText } from '../support/chain.js';
import { sandbox } from '../support/command.js';
import { until } from '../support/sweep.js';

const all = () => ({
  report: report(),
  cost: cost(),
  checkpoint: checkpoint(),
  routes: deadRoute(),
  runs: runs(),
  staircase: staircase(),
});
const bytesOf = (sweep, order) => Buffer.from(ledgerText(interleaved(sweep, order)));

it('follows a ledger to what a replay gives, however its bytes arrive', async () => {
  const box = sandbox();
  let count = 0;
  const property = fc.asyncProperty(
    sweeps,
    picks,
    fc.array(fc.nat(), { maxLength: 6 }),
    async (sweep, order, cuts) => {
      const [bytes, path] = [bytesOf(sweep, order), box.write(`${count++}.jsonl`, '')];
      const seen = [];
      const following = follow(path, all()).subscribe({
        next: (value) => seen.push(structuredClone(value)),
        error: (error) => seen.push(error),
      });
      let written = 0;
      for (const end of [
        ...cuts.map((cut) => cut % bytes.length).sort((a, b) => a - b),
        bytes.length,
      ]) {
        appendFileSync(path, bytes.subarray(written, (written = end)));
        await setTimeout(15);
      }
      const expected = await replay(path, all());
      await until(
        () => seen.at(-1) instanceof Error || seen.at(-1)?.report.head === expected.report.head,
      );
      following.unsubscribe();
      expect(seen.at(-1)).toEqual(expected);
    },
  );
  await check(property, 25);
});

it('gives on many threads what it gives on one, damage included', async () => {
  const box = sandbox();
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
      const path = box.write('l.jsonl', bytes);
      const on = (threads) =>
        replay(path, all(), { threads }).catch(({ code, message }) => ({ code, message }));
      expect(await on(3)).toEqual(await on(1));
    },
  );
  await check(property, 20);
});

it('takes any prefix of a ledger as the ledger up to there, and goes on from it', async () => {
  const box = sandbox();
  const property = fc.asyncProperty(sweeps, picks, fc.nat(), async (sweep, order, cut) => {
    const bytes = bytesOf(sweep, order);
    const [whole, part] = [
      box.write('whole.jsonl', bytes),
      box.write('part.jsonl', bytes.subarray(0, cut % bytes.length)),
    ];
    const { entries } = await verify(part);
    const lines =
      bytes
        .subarray(0, (cut % bytes.length) + 1)
        .toString()
        .split('\n').length - 1;
    expect(entries).toBe(lines);
    if (entries > 0) {
      expect(await replay(part, all())).toEqual(await replay(whole, all(), { until: entries - 1 }));
    }
    const ledger = await openLedger(part);
    const { head } = await ledger
      .append({ id: 1, task: 'later', arm: 'a', pass: true })
      .finally(() => ledger.close());
    expect(await verify(part)).toMatchObject({ head, tornBytes: 0 });
  });
  await check(property, 100);
});

it('gives the same report in whatever order the runs came', async () => {
  const box = sandbox();
  const property = fc.asyncProperty(sweeps, picks, picks, async (sweep, ...orders) => {
    const reports = [];
    for (const order of orders) {
      const results = await replay(box.write('l.jsonl', bytesOf(sweep, order)), {
        report: report(),
      });
      reports.push({ ...results.report, head: null });
    }
    expect(reports[1]).toEqual(reports[0]);
  });
  await check(property, 200);
});
