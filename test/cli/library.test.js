import { execFileSync, spawnSync } from 'node:child_process';
import { mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { firstValueFrom } from 'rxjs';
import * as library from 'sweep-ledger';
import { expect, it } from 'vitest';
import { ROOT, SAMPLE, sandbox } from '../support/command.js';

const { checkpoint, cost, follow, importFiles, openLedger, replay, ReplayError, report, rollout } =
  library;

it('exports only what is meant to be kept', () => {
  expect(Object.keys(library).sort().join(' ')).toBe(
    'ReplayError audit checkpoint cost deadRoute defineProjection exportLedger follow importFiles openLedger project replay report rescore rollout runSweep runs staircase verify',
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

it('made the sample, and makes the same results again', () => {
  const box = sandbox();
  execFileSync(process.execPath, [join(ROOT, 'examples/made-up-sweep.js'), box.path('l.jsonl')]);
  expect({ ...box.json(), head: '' }).toEqual({
    ...JSON.parse(box.ok([SAMPLE, '--format', 'json']).stdout),
    head: '',
  });
});

it("has types that accept the manual's examples, and catch mistakes", () => {
  const box = sandbox();
  mkdirSync(box.path('node_modules'));
  symlinkSync(ROOT, box.path('node_modules/sweep-ledger'));
  const examples = [
    ...readFileSync(join(ROOT, 'docs/library.md'), 'utf8').matchAll(/```ts\n(.*?)```/gs),
  ];
  const files = examples.map(([, source], index) => box.write(`example-${index}.mts`, source));
  box.write(
    'mistakes.mts',
    `import { defineProjection, replay, report } from 'sweep-ledger';
    defineProjection({ reads: ['verdict'], init: () => 0, fold: (n, { data }) => n + data.usd, result: (n) => n });
    (await replay('x', { main: report() })).main.arms[0]?.passRate.toFixed();`,
  );
  const flags = [
    '--noEmit',
    '--strict',
    '--module',
    'nodenext',
    '--types',
    'node',
    '--typeRoots',
    join(ROOT, 'node_modules/@types'),
  ];
  const tsc = join(ROOT, 'node_modules/typescript/bin/tsc');
  const { stdout } = spawnSync(process.execPath, [tsc, ...flags, ...files, 'mistakes.mts'], {
    cwd: box.cwd,
    encoding: 'utf8',
  });
  expect(files.length).toBeGreaterThan(2);
  expect(stdout.match(/^\S+\(\d+/gm)).toEqual(['mistakes.mts(2', 'mistakes.mts(3']);
});
