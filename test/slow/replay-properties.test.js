import { appendFileSync } from 'node:fs';
import { setTimeout } from 'node:timers/promises';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { verify } from '../../ledgers/reading/verify.js';
import { checkpoint } from '../../projections/checkpoint.js';
import { cost } from '../../projections/cost.js';
import { deadRoute } from '../../projections/dead-route.js';
import { staircase } from '../../projections/evolve/staircase.js';
import { report } from '../../projections/report/report.js';
import { runs } from '../../projections/runs.js';
import { follow } from '../../replay/follow.js';
import { replay } from '../../replay/replay.js';
import { openLedger } from '../../src/record/recorder.js';
import { bytesOf, check, picks, sweeps } from '../support/arbitraries.js';
import { tempFolder } from '../support/source.js';
import { until } from '../support/sweep.js';

const all = () => ({
  report: report(),
  cost: cost(),
  checkpoint: checkpoint(),
  routes: deadRoute(),
  runs: runs(),
  staircase: staircase(),
});

it('follows a ledger to what a replay gives, however its bytes arrive', async () => {
  const folder = tempFolder();
  let count = 0;
  const property = fc.asyncProperty(
    sweeps,
    picks,
    fc.array(fc.nat(), { maxLength: 6 }),
    async (sweep, order, cuts) => {
      const [bytes, path] = [bytesOf(sweep, order), folder.write(`${count++}.jsonl`, '')];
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

it('takes any prefix of a ledger as the ledger up to there, and goes on from it', async () => {
  const folder = tempFolder();
  const property = fc.asyncProperty(sweeps, picks, fc.nat(), async (sweep, order, cut) => {
    const bytes = bytesOf(sweep, order);
    const [whole, part] = [
      folder.write('whole.jsonl', bytes),
      folder.write('part.jsonl', bytes.subarray(0, cut % bytes.length)),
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
  const folder = tempFolder();
  const property = fc.asyncProperty(sweeps, picks, picks, async (sweep, ...orders) => {
    const reports = [];
    for (const order of orders) {
      const results = await replay(folder.write('l.jsonl', bytesOf(sweep, order)), {
        report: report(),
      });
      reports.push({ ...results.report, head: null });
    }
    expect(reports[1]).toEqual(reports[0]);
  });
  await check(property, 200);
});
