import { execFileSync, spawnSync } from 'node:child_process';
import { mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { ROOT, SAMPLE, sandbox } from '../support/command.js';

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
    ...readFileSync(join(ROOT, 'docs/reference/library.md'), 'utf8').matchAll(/```ts\n(.*?)```/gs),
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
