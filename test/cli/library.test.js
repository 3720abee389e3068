import { spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { firstValueFrom } from 'rxjs';
import * as library from 'sweep-ledger';
import { expect, it } from 'vitest';
import { ROOT, SAMPLE, sandbox } from '../support/command.js';
import { sweep, tasks } from '../support/sweep.js';

const { checkpoint, cost, follow, importFiles, openLedger, replay, ReplayError, report, rollout } =
  library;

it('exports only what is meant to be kept', () => {
  expect(Object.keys(library).sort().join(' ')).toBe(
    'ReplayError audit checkpoint cost deadRoute defineProjection exportLedger failures follow importFiles openLedger project replay report rescore rollout runSweep runs staircase verify',
  );
});

it('runs several projections at once, and gives what the command prints', async () => {
  const rows = [];
  const results = await replay(
    SAMPLE,
    { report: report({ by: 'kind' }), cost: cost(), lines: rollout() },
    { onRow: ({ name }) => rows.push(name) },
  );
  const printed = (...flags) =>
    JSON.parse(sandbox().ok([SAMPLE, '--format', 'json', ...flags]).stdout);
  expect(results.report).toEqual(printed('--by', 'kind'));
  expect(results.cost).toEqual(printed('--project', 'cost'));
  expect(rows).toEqual(Array(results.cost.runs).fill('lines'));
  expect(await firstValueFrom(follow(SAMPLE, { cost: cost() }))).toEqual({ cost: results.cost });
});

it('runs a sweep that ends on what the command prints, printing nothing itself', () => {
  const box = sweep({ arms: { a: {}, b: {} }, tasks: tasks(2) });
  const program = `import { project, report, runSweep } from '${join(ROOT, 'dist/index.js')}';
    runSweep('sweep.json', { ledger: 'l.jsonl' })
      .pipe(project(report()))
      .subscribe((value) => console.log(JSON.stringify(value, null, 2)));`;
  const options = { cwd: box.cwd, env: box.env, encoding: 'utf8' };
  expect(spawnSync(process.execPath, [box.write('run.mjs', program)], options)).toMatchObject({
    status: 0,
    stdout: box.ok('l.jsonl --format json').stdout,
    stderr: '',
  });
  expect([box.launches().length, box.scratch()]).toEqual([4, []]);
});

it('imports and appends, keeping the order of calls, and throws errors with a code', async () => {
  const box = sandbox();
  const path = box.path('l.jsonl');
  expect(await importFiles([box.write('a.csv', 'task,pass\nt,1\n')], path)).toMatchObject([
    { added: 1, arms: ['a'] },
  ]);

  const ledger = await openLedger(path);
  await expect(openLedger(path)).rejects.toMatchObject({ code: 'locked' });
  const appends = [true, new Date(), false].map((pass, id) =>
    ledger.append({ id, task: `t${id}`, arm: 'b', pass }),
  );
  const settled = Promise.allSettled(appends);
  await ledger.close();
  expect(await settled).toMatchObject([
    { value: { id: 0 } },
    { reason: expect.any(ReplayError) },
    { value: { id: 2 } },
  ]);
  const { progress } = await replay(path, { progress: checkpoint() });
  expect(progress.cells.map(({ task }) => task)).toEqual(['t', 't0', 't2']);
});

it('takes each append as it was at the call, and only if it is JSON', async () => {
  const box = sandbox();
  const ledger = await openLedger(box.path('l.jsonl'));
  const row = { task: 't', arm: 'a', pass: true };
  const [{ run }] = await Promise.all(
    [0, 1, 2].map((seed) => ledger.append(Object.assign(row, { id: seed, seed }))),
  );
  await expect(
    ledger.append({ type: 'stream.event', run, data: { json: { a: NaN } } }),
  ).rejects.toThrow('finite');
  await ledger.close();
  expect(box.lines('runs').map(({ seed }) => seed)).toEqual([0, 1, 2]);
});
