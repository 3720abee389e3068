// Small made-up sweeps and tables of the kinds that can give a false winner or a wrong figure.
import { cpSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { answerSentences } from '../../../../src/ui/views/answer.js';
import { ROOT } from '../../../support/command.js';
import { ledgerBeside } from '../../../support/formats.js';
import { event, finished, started } from '../../../support/results.js';
import { librarySweep } from '../../../support/runner.js';
import { errorOf } from '../../../support/source.js';

const CASES = join(ROOT, 'test/fixtures/cases');

function sweepCase(name) {
  const sweep = librarySweep();
  cpSync(join(CASES, name), sweep.cwd, { recursive: true });
  return sweep;
}

async function tableCase(name, options) {
  const ledger = ledgerBeside({ [name]: readFileSync(join(CASES, 'tables', name)) });
  await ledger.import(name);
  const report = await ledger.report(options);
  return { ledger, report, ...report.comparisons[0], sentence: answerSentences(report)[0] };
}

const noteOf = ({ notes }, code) => notes.find((note) => note.code === code)?.message;

describe('a sweep', () => {
  it('in which an arm crashes in place of failing has no winner, and that arm costs twice as much', async () => {
    const sweep = sweepCase('wins-by-crashing');
    while ((await sweep.go({ file: 'sweep.yaml' })).reason !== 'finished');
    const report = await sweep.report({ gate: ['better', 'cost=1.1', 'cost=9'] });
    expect(report.arms.map(({ usd }) => usd)).toEqual([24, 48]);
    expect(report.comparisons).toMatchObject([
      { conclusion: 'inconclusive', measures: { usd: { ratio: 2, lowerBounds: ['crashy'] } } },
    ]);
    expect(report.gates).toMatchObject([
      { met: false },
      { met: false, value: 2, reason: expect.stringMatching(/^its ratio is at least 2 /) },
      { met: false, value: 2, reason: expect.stringMatching(/^cannot tell/) },
    ]);
    expect(answerSentences(report)[0]).toMatch(
      /but with crashes .* it is -4.2 points .* it costs at least 2.00× as much/,
    );
  });

  it('stays inconclusive when a comparison is dropped after the results', async () => {
    const sweep = sweepCase('narrowed-comparisons');
    await sweep.finish({ file: 'before.yaml' });
    await sweep.finish({ file: 'after.yaml' });
    const report = await sweep.report();
    expect(report.comparisons).toMatchObject([{ pAdjusted: 0.0625, conclusion: 'inconclusive' }]);
    expect(noteOf(report, 'dropped-comparisons')).toContain('cheap against base');

    const narrowFromTheStart = sweepCase('narrowed-comparisons');
    await narrowFromTheStart.finish({ file: 'after.yaml' });
    expect((await narrowFromTheStart.report()).comparisons).toMatchObject([
      { conclusion: 'better' },
    ]);
  });

  it('is not resumed with an edited grader, whatever flags come before the script', async () => {
    const sweep = sweepCase('edited-grader');
    await sweep.finish({ file: 'sweep.yaml', arms: ['a'] });
    sweep.write('g.sh', 'exit 0\n');
    expect((await errorOf(sweep.go({ file: 'sweep.yaml' }))).message).toMatch(/grader/);
  });

  it('has no loser that rests on the answers of another model, and names that model', async () => {
    const sweep = sweepCase('model-fallback');
    await sweep.finish({ file: 'sweep.yaml' });
    const report = await sweep.report();
    expect(report.comparisons).toMatchObject([{ conclusion: 'inconclusive' }]);
    expect(report.arms[1].models).toEqual({ 'model-a': 8, 'model-b': 7 });
    expect(noteOf(report, 'model-changed')).toMatch(/^In 7 of 8 cells of switched, model-b/);
    expect(answerSentences(report)[0]).toContain('Next: find out why other models answered.');
  });
});

it.for(['rollout', 'atif'])('the models that answered survive an export to %s', async (kind) => {
  const ledger = ledgerBeside();
  const runs = ['a', 'b'].flatMap((arm) => [0, 1, 2].map((task) => [`${arm}${task}`, arm, task]));
  await ledger.append(
    runs.flatMap(([run, arm, task]) => [
      started(run, `t${task}`, arm, { agent: { model: 'model-a' } }),
      finished(run, 'completed', { models: [run === 'b0' ? 'model-b' : 'model-a'] }),
      event('verdict', run, { pass: true }),
    ]),
  );
  const copy = ledgerBeside();
  if (kind === 'rollout') {
    copy.put('out', (await ledger.rollout()).map((line) => `${JSON.stringify(line)}\n`).join(''));
  } else await ledger.export(kind, 'unused', { out: copy.path('out') });
  await copy.import('out');
  expect(noteOf(await copy.report(), 'model-changed')).toMatch(/^In 1 of 3 cells of b, model-b/);
});

describe('a table', () => {
  async function reportOfRows(header, rowsOfTask) {
    const rows = Array.from({ length: 30 }, (_, task) =>
      rowsOfTask.map((row) => `t${task},${row}`),
    );
    const ledger = ledgerBeside({ 'r.csv': [header, ...rows.flat(), ''].join('\n') });
    await ledger.import('r.csv');
    return (await ledger.report()).comparisons[0];
  }

  it('of counts with unequal trials has the p of a table with a row for each trial', async () => {
    const counts = await reportOfRows('task,arm,passed,trials', ['base,19,20', 'new,1,1']);
    const trials = Array.from({ length: 20 }, (_, seed) => `base,${seed},${Number(seed > 0)}`);
    const rows = await reportOfRows('task,arm,seed,pass', [...trials, 'new,0,1']);
    expect(counts).toMatchObject({ conclusion: 'inconclusive', p: rows.p });
  });

  it('with a pass column is compared on passes, even if nothing passes', async () => {
    expect(
      await reportOfRows('task,arm,pass,score', ['base,false,0.2', 'new,false,0.4']),
    ).toMatchObject({ conclusion: 'inconclusive', difference: 0 });
  });

  it('of scores with no pass is compared and gated on the score', async () => {
    const { report, conclusion, baselineRate, armRate } = await tableCase('continuous50.csv', {
      gate: ['no-worse=0.1'],
    });
    expect([report.outcome, conclusion, report.gates[0].met]).toEqual(['score', 'worse', false]);
    expect([baselineRate, armRate]).toEqual([expect.closeTo(0.835, 3), expect.closeTo(0.222, 3)]);
  });

  it('of passes out of trials is compared on their share', async () => {
    expect(await tableCase('counts5.csv')).toMatchObject({ conclusion: 'better', difference: 0.3 });
  });

  it('has main as its baseline, though another arm comes first', async () => {
    const { report } = await tableCase('sorted.csv', { gate: ['better'] });
    expect(report).toMatchObject({ baseline: 'main', gates: [{ met: false }] });
  });

  it('with many timeouts says so in the first sentence', async () => {
    expect((await tableCase('timeouts.csv')).sentence).toContain(
      'but with timeouts and capped runs as failures it is worse, at -32.5 points (passing 42.5% against 75.0%, 40 tasks)',
    );
  });

  it('with unequal seeds has an estimate, an interval and a test that agree', async () => {
    const level = await tableCase('uneven2.csv');
    expect([level.conclusion, ...level.interval.map(Math.sign)]).toEqual(['inconclusive', -1, 1]);
    const lower = await tableCase('uneven3.csv');
    expect([lower.conclusion, ...lower.interval.map(Math.sign)]).toEqual(['worse', -1, -1]);
    expect(JSON.stringify([lower.sentence, lower.report.notes])).not.toContain('timeout');
  });

  it('in which one run differs has about as wide an interval as one in which none does', async () => {
    const widthOf = async (name) => (await tableCase(name)).interval.reduce((a, b) => b - a);
    expect(await widthOf('one-run-differs-20x5.csv')).toBeCloseTo(
      await widthOf('agree-20x5.csv'),
      2,
    );
  });

  it('does not claim that it could detect a loss that the same design misses', async () => {
    const { conclusion, difference } = await tableCase('five-tasks-break-20x5.csv');
    expect([conclusion, difference]).toEqual(['inconclusive', -0.25]);
    expect((await tableCase('agree-20x5.csv')).detectableDifference).toBeGreaterThan(0.25);
  });

  it('whose cost ratio one task drives says so, and the cost gate cannot tell', async () => {
    const { report, sentence } = await tableCase('skewcost.csv', { gate: ['cost=1'] });
    expect(sentence).toMatch(
      /0.77× as much \(95% interval 0.11× to 5.32×.*one task drives that: without t0 it is 2.00×/,
    );
    expect(report.gates).toMatchObject([
      { met: false, reason: expect.stringMatching(/^cannot tell/) },
    ]);
  });

  it('of more seeds, imported later, extends the sweep', async () => {
    const { ledger, report } = await tableCase('batch.csv');
    expect(noteOf(report, 'extended')).toBeUndefined();
    ledger.put('batch2.csv', readFileSync(join(CASES, 'tables/batch2.csv')));
    await ledger.import('batch2.csv', { seedOffset: 1 });
    expect(noteOf(await ledger.report(), 'extended')).toContain('by seed 1');
  });
});
