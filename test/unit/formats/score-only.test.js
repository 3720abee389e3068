// Results that are scores or counts with no pass. All data here is made up.
import { expect, it } from 'vitest';
import { wholeSweep } from '../../../projections/sweep/fold-sweep.js';
import { importFiles } from '../../../src/formats/import-files.js';
import { parseFinding } from '../../../src/graders/result.js';
import { ledgerBeside, ledgerOf } from '../../support/formats.js';

/** Each run's score, with `!` if it is marked as having no pass. */
async function scoresIn(ledger) {
  const { runs, scoring } = await ledger.project(wholeSweep);
  return [...runs.values()]
    .map(({ verdicts }) => verdicts.get(scoring))
    .map((each) => (each ? `${each.score ?? Number(each.pass)}${each.scoreOnly ? '!' : ''}` : '-'))
    .join(' ');
}
const csv = (rows) => `${rows.replaceAll(' ', '\n')}\n`;

it.each([
  ['task,score a,0.7 b,1', '0.7! 1!'],
  ['task,score a,0 b,1', '0 1'],
  ['task,score a,0.7 b,1', '0.7 1', { passAt: 0.5 }],
  ['task,pass,score a,1,0.7 b,0,0.2', '0.7 0.2'],
  ['task,old,new a,0.7,1 b,0.2,0', '0.7! 1! 0.2! 0!'],
  ['task,pass_rate a,50% b,100%', '0.5! 1!'],
  ['task,score a,5/10 b,3/3', '0.5! 1!'],
  ['task,score,max_score a,5,10 b,3,3', '0.5! 1!'],
  ['task,passed,trials a,4,5 b,3,3 c,0,0 d,timeout,5', '0.8! 1! - -'],
  ['task,passed,trials a,1,4 b,0,4', '0.25! 0!'],
  ['task,passed,trials a,4,5 b,3,3', '0.8! 1!', { scoreMax: 5 }],
  ['task,passed,trials a,4,5 b,3,3', '0.8 1', { passAt: 0.8 }],
  ['task,passed,trials,score a,4,5,80 b,3,3,100', '0.8! 1!'],
  ['task,successes,n a,4,5 b,3,3', '0.8! 1!'],
  ['task,passed,failed a,4,1 b,3,0', '0.8! 1!'],
  ['task,good,all a,4,5 b,1,1', '0.8! 1!', { map: { pass: 'good', trials: 'all' } }],
  ['task,passed,trials a,1,2 a,0,2', '1 0'],
  ['task,passed,attempts a,1,3 b,0,5', '1 0'],
  ['task,old,new,trials a,1,4,5 b,0,2,2', '0.2! 0.8! 0! 1!'],
  ['task,old_passed,old_n,new_passed,new_n a,2,4,4,5', '0.5! 0.8!'],
  ['task,old_passes,new_passes,trials a,2,4,5', '0.4! 0.8!'],
])('%s gives %s', async (rows, expected, options) => {
  const ledger = ledgerBeside({ 'r.csv': csv(rows) });
  await ledger.import('r.csv', options);
  expect(await scoresIn(ledger)).toBe(expected);
});

it('refuses more passes than trials, and passes out of an unknown number', async () => {
  const ledger = ledgerBeside();
  const refusal = (rows) => ledger.refusal(ledger.put('r.csv', csv(rows)));
  expect(await refusal('task,passed,trials a,6,5')).toMatch(
    /r\.csv, line 2.*more than its 5 in "trials"/,
  );
  expect(await refusal('task,passed,trials a,2,5 b,2,')).toMatch(/r\.csv, line 3.*trials is empty/);
  expect(await refusal('task,passed,k2 a,2,5')).toContain('--map trials=COLUMN');
});

it.each([
  ['task,arm,score a,x,0.7', 0.7, {}, '0.7!'],
  ['task,arm,passed,trials a,x,3,4', 0.6, { scoreMax: 5 }, '0.75!'],
  ['task,arm,passed,trials a,x,1,4', 1, {}, '0.25!'],
])('updates %s, which an earlier version stored as %s', async (rows, score, options, expected) => {
  const start = { task: 'a', arm: 'x', seed: 0, source: { sha256: '0'.repeat(64), bytes: 1 } };
  const ledger = await ledgerOf([
    { type: 'run.started', run: 'r', data: start },
    { type: 'verdict', run: 'r', data: { pass: score === 1, score } },
    { type: 'run.finished', run: 'r', data: { status: 'completed' } },
  ]);
  const again = () => ledger.import(ledger.put('r.csv', csv(rows)), options);
  expect(await again()).toMatchObject([{ added: 0, updated: 1 }]);
  expect(await scoresIn(ledger)).toBe(expected);
  expect(await again()).toMatchObject([{ changed: false }]);
});

it.each([
  [{ type: 'javascript' }, '0.8! 0.2!'],
  [{ type: 'javascript', threshold: 0.1 }, '0.8 0.2'],
  [{ type: 'llm-rubric' }, '0.8 0.2'],
])('promptfoo, with the assertion %o, gives %s', async (assertion, expected) => {
  const results = [0.8, 0.2].map((score, testIdx) => ({
    ...{ testIdx, promptIdx: 0, success: true, score },
    testCase: { vars: { testIdx }, assert: [assertion] },
  }));
  const ledger = ledgerBeside({ 'p.json': { results: { version: 3, prompts: [{}], results } } });
  await ledger.import('p.json');
  expect(await scoresIn(ledger)).toBe(expected);
});

it('marks an appended partial score, and keeps the mark in exports', async () => {
  const ledger = await ledgerOf([
    { id: 1, task: 'a', arm: 'x', score: 0.5, answer: 'A' },
    { id: 2, task: 'b', arm: 'x', score: 0.4, pass: true, answer: 'B' },
  ]);
  expect(await scoresIn(ledger)).toBe('0.5! 0.4');
  await ledger.export('atif', 'out');
  ledger.write(
    'rollout.jsonl',
    (await ledger.rollout()).map((line) => `${JSON.stringify(line)}\n`).join(''),
  );
  for (const name of ['out', 'rollout.jsonl']) {
    const copy = ledgerBeside();
    await importFiles([ledger.path(name)], copy.file);
    expect(await scoresIn(copy)).toBe('0.5! 0.4');
  }
});

it.each([
  [{ score: 0.5 }, true],
  [{ checks: [{ name: 'a', score: 0.5 }] }, true],
  [{ score: 1 }, undefined],
  [{ score: 0.5, pass: false }, undefined],
  [{ score: 0.5, checks: [{ name: 'a', pass: false }] }, undefined],
])("a grader's %j has scoreOnly %s", (result, expected) => {
  expect(parseFinding({ stdout: JSON.stringify(result) }, 'g').scoreOnly).toBe(expected);
});

it('marks each file that one command writes after its first', async () => {
  const names = ['a.csv', 'b.csv', 'c.csv'];
  const ledger = ledgerBeside(
    Object.fromEntries(names.map((name) => [name, csv('task,pass t,1')])),
  );
  await ledger.import('a.csv');
  await ledger.import(names);
  const starts = ledger.read('l.jsonl').match(/^.*"import\.started".*$/gm);
  expect(starts.map((line) => JSON.parse(line).data.continues)).toEqual([
    undefined,
    undefined,
    true,
  ]);
});
