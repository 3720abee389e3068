import { execFileSync } from 'node:child_process';
import { cpSync } from 'node:fs';
import { parse } from 'csv-parse/sync';
import { expect, it } from 'vitest';
import { BIN, parseLines } from '../support/command.js';
import { plantedSweep } from '../support/planted-failures.js';

it('names the three planted causes of a scripted sweep first, in every format', () => {
  const box = plantedSweep();
  const printedByRun = box.finish().stdout;
  const print = (args) => box.ok(`l.jsonl --project failures ${args}`).stdout;

  const failures = box.json('--project failures');
  expect(
    failures.causes.map(({ label, arms }) => [label, ...arms.map(({ cells }) => cells)]),
  ).toEqual([
    ['changed nothing', 0, 6],
    ['broke tests that passed before', 0, 4],
    ['said it was done, but failed', 0, 2],
    ['failed "unit: gives the right value"', 9, 16],
    ['failed "unit: keeps the readme"', 0, 4],
  ]);
  expect(failures).toMatchObject({
    arms: [
      { arm: 'old', passed: 15, failed: 9 },
      { arm: 'new', passed: 4, failed: 20 },
    ],
    neverPassed: ['hard1', 'hard2', 'hard3', 'hard4'],
    alwaysPassed: ['easy'],
    seedsDisagree: ['shaky'],
  });
  expect(failures.arms[1].causes.slice(0, 3).map(({ tasks }) => tasks)).toEqual([
    ['idle1', 'idle2', 'idle3'],
    ['careless1', 'careless2'],
    ['boastful'],
  ]);

  const inOrder = /changed nothing[^]*broke tests[^]*keeps the readme[^]*said it was done/;
  expect(printedByRun.split('Why runs failed')[1]).toMatch(inOrder);
  expect(box.ok('l.jsonl').stdout).toBe(printedByRun);
  for (const format of ['text', 'markdown', 'html']) {
    expect(print(`--format ${format}`)).toMatch(inOrder);
  }
  expect(parse(print('--format csv'), { columns: true })).toContainEqual(
    expect.objectContaining({ kind: 'cause', arm: 'new', cause: 'no-change', cells: '6' }),
  );
  const followed = box.ok('tail l.jsonl --project failures --exit-when-done').stdout;
  expect(parseLines(followed).at(-1)).toEqual(failures);
  expect(box.json('--project failures --where careless').causes[0].kind).toBe('broke-tests');

  box.ok('import l.jsonl --into merged.jsonl');
  const merged = JSON.parse(box.ok('merged.jsonl --project failures --format json').stdout);
  expect(merged.causes[1]).toMatchObject({
    kind: 'broke-tests',
    arms: [{ cells: 0 }, { cells: 4 }],
  });

  // The printed commands work in a shell, also where the ledger's name needs quotes.
  cpSync(box.path('l.jsonl'), box.path("it's mine.jsonl"));
  const commands = box.ok(["it's mine.jsonl", '--project', 'failures']).stdout;
  const [forClaim] = /^# new: said it was done.*\n.*/m.exec(commands);
  const script = `replay() { "${process.execPath}" "${BIN}" "$@"; }\n${forClaim}`;
  const shown = execFileSync('/bin/sh', ['-c', script], { cwd: box.cwd, env: {}, stdio: 'pipe' });
  expect(String(shown)).toContain('Fixed it, and all tests pass.');

  expect(box.run('l.jsonl --project failures --format html --no-transcripts')).toMatchObject({
    status: 1,
    stdout: '',
    stderr: expect.stringContaining('--no-transcripts does not apply to failures'),
  });
});

it('finds broken tests in tasks that have no solution', () => {
  const box = plantedSweep({ solution: undefined });
  box.finish();
  const { causes, unknown } = box.json('--project failures');
  expect(causes.slice(0, 3).map(({ kind, arms }) => [kind, arms[1].cells])).toEqual([
    ['no-change', 6],
    ['broke-tests', 4],
    ['false-claim', 2],
  ]);
  expect(unknown['broke-tests']).toBe(0);
});
