// harness-kit's folder, made from the format's description.
import { readdirSync } from 'node:fs';
import { expect, it } from 'vitest';
import { importFiles } from '../../../../src/formats/import-files.js';
import { ledgerBeside, ledgerOf } from '../../../support/formats.js';
import { killedFolder, writeTarget } from '../../../support/harness-kit.js';
import { results } from '../../../support/results.js';
import { errorOf } from '../../../support/source.js';

it('imports with its failures unscored', async () => {
  const box = ledgerBeside();
  writeTarget(box);
  killedFolder(box);
  expect(await box.importWarnings('out')).toBe('');
  const runs = await box.runs();
  expect(runs.map(({ task, arm, status, pass }) => `${task} ${arm} ${status} ${pass}`)).toEqual([
    'find-it off completed true',
    'find-it on completed false',
    'many off quota null',
    'many on dead null',
    'rename off timeout null',
    'rename on completed true',
  ]);
  expect(runs[0]).toMatchObject({
    toolCalls: 4,
    wallSeconds: 3.1,
    usd: 0.02,
    tokens: { input: 200, cacheRead: 2000 },
    outside: { reads: ['/etc/hosts'] },
  });
  expect(box.read('l.jsonl')).not.toContain('/somewhere');
  expect(await box.import('out')).toMatchObject([{ added: 0 }]);
});

it('is exported from any two arms and any names, and refuses a third', async () => {
  const box = await ledgerOf(
    results({ old: '1T ?C', new: '01 11' }, ({ task }) => ({ task: `../${task}` })),
  );
  await box.export('harness-kit', 'out');
  expect(box.warnings.join('\n')).toContain('old is written as off');
  expect(readdirSync(box.cwd).sort()).toEqual(['l.jsonl', 'l.jsonl.lock', 'out']);

  const back = ledgerBeside();
  await importFiles([box.path('out')], back.file);
  const outcomes = async (each) =>
    (await each.runs())
      .map(({ task, seed, status, pass }) => `${task} ${seed} ${status} ${pass}`)
      .sort();
  expect(await outcomes(back)).toEqual(await outcomes(box));

  await box.append(results({ third: '1' }));
  expect(await errorOf(box.export('harness-kit', 'more'))).toMatchObject({
    code: 'bad-input',
    message: expect.stringContaining('harness-kit has two arms'),
  });
  expect(box.exists('more')).toBe(false);
});
