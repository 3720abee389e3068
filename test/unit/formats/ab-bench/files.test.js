// ab-bench-v2's checkpoint and paired report, made from the format's description.
import { describe, expect, it } from 'vitest';
import { view } from '../../../../src/ui/views/ab-bench.js';
import { ledgerBeside } from '../../../support/formats.js';
import { results } from '../../../support/results.js';
import { textOf } from '../../../support/source.js';
import { abResult, checkpointLine, pairedReport } from '../../../support/suites.js';

describe('import', () => {
  it('reads a checkpoint that a kill tore, and leaves errored runs unscored', async () => {
    const box = ledgerBeside();
    const errored = (seed, bucket, reason) =>
      checkpointLine('a|b', 'package', seed, { bucket, reason, tokens: 0 });
    const lines = [
      `{"result":${JSON.stringify(abResult(0, { capable: false }))},"key":"a|b|vanilla|0"}\n`,
      checkpointLine('a|b', 'vanilla', 0, { discipline: 0.5 }),
      checkpointLine('a|b', 'vanilla', 1).slice(0, 70),
      checkpointLine('a|b', 'vanilla', 1),
      errored(0, 'budget_limit', 'error_max_budget_usd'),
      errored(1, 'task_limit', 'timeout after 180s'),
      errored(2, 'validation_failed', 'You have hit your usage limit'),
      errored(3, 'validation_failed', 'error_max_budget_usd'),
      '{"key":"a|b|pack',
    ];
    box.write('c.jsonl', lines.join(''));
    expect(await box.importWarnings('c.jsonl')).toContain('line 8: not whole JSON');
    expect(
      (await box.runs()).map(({ task, status, pass, tokens, usd }) => [
        task,
        status,
        pass,
        tokens?.total ?? null,
        usd,
      ]),
    ).toEqual([
      ['a|b', 'completed', false, 1000, null],
      ['a|b', 'completed', true, 1000, null],
      ...['capped', 'timeout', 'quota', 'capped'].map((status) => [
        'a|b',
        status,
        null,
        null,
        null,
      ]),
    ]);
    expect(await box.import('c.jsonl')).toMatchObject([{ added: 0 }]);
  });

  it('checks a report against its own counts, and refuses one that is cut short or ill-shaped', async () => {
    const box = ledgerBeside();
    const report = pairedReport({ package: [{}, {}], vanilla: [{ capable: false }] });
    const refusal = (text) => box.refusal(box.put('r.json', text));
    expect(await refusal(JSON.stringify(report, null, 2).slice(0, 600))).toMatch(
      /r.json, line \d+: it is not JSON/,
    );
    expect(
      await refusal(JSON.stringify(report).replace('"errored":false', '"errored":"no"')),
    ).toContain('records.0.arms.package.0.errored');
    expect(await refusal(JSON.stringify(report).replace('0.1', '0.2'))).toContain(
      'its schema is not',
    );
    expect(await box.importWarnings(box.put('r.json', JSON.stringify(report)))).toContain(
      'make 4 runs, but it holds 3',
    );
    expect((await box.report()).comparisons).toMatchObject([
      { arm: 'package', baseline: 'vanilla', difference: 1 },
    ]);
  });
});

it('keeps the reports of two models apart', async () => {
  const box = ledgerBeside();
  for (const model of ['small', 'large']) {
    box.write(`${model}.json`, JSON.stringify({ ...pairedReport({ vanilla: [{}] }), model }));
  }
  expect(await box.importWarnings(['small.json', 'large.json'])).toContain('has other settings');
  expect((await box.report()).arms.map(({ arm }) => arm)).toEqual(['vanilla', 'vanilla@large']);
});

it('exports any ledger, and imports that back to the same outcomes and the same bytes', async () => {
  const [box, back] = [ledgerBeside(), ledgerBeside()];
  await box.append(
    results({ a: '10 T? Q1', b: '11 C0 0.' }, ({ pass }) => ({
      tokens: 50,
      wallSeconds: 2,
      score: pass === false ? 0.5 : undefined,
    })),
  );
  const text = await box.exported('ab-bench-v2');
  await back.import(back.put('r.json', text));
  const outcomes = async (each) =>
    (await each.runs())
      .map(({ task, arm, seed, status, pass }) => `${task} ${arm} ${seed} ${status} ${pass}`)
      .sort();
  expect(await outcomes(back)).toEqual(await outcomes(box));
  expect(await back.exported('ab-bench-v2')).toBe(text);
});

it("gives that tool's pooled figures, and says that they are not ours", async () => {
  const box = ledgerBeside();
  const scores = (...values) =>
    values.map((discipline) => ({ discipline, capable: discipline > 0 }));
  const lost = { bucket: 'task_limit', reason: 'timeout after 180s' };
  box.write(
    'r.json',
    JSON.stringify(
      pairedReport({
        vanilla: [...scores(0, 0, 0.5, 1, 0.25), {}],
        package: [...scores(1, 0.5, 1, 0.75, 0.25), lost],
      }),
    ),
  );
  await box.import('r.json');
  const figures = await box.project(view.projection({}));
  const json = view.json(figures, true);
  // The ranks are 4, 2.5, 2.5 and -1, so z = (1 - 5 + 0.5) / sqrt(7.5).
  expect(JSON.parse(json)).toMatchObject({
    stamp: '2026-06-15T03-52-35Z',
    n_tasks: 1,
    comparisons: [
      {
        label: 'package lift',
        n_pairs: 5,
        capability: {
          rate_baseline: 0.6,
          discordant_b_only_treatment: 2,
          mcnemar_p: 0.5,
          cohens_h: 1.3694,
        },
        discipline: { mean_delta: 0.35, wilcoxon_p: 0.2012, rank_biserial: 0.8, n_nonzero: 4 },
      },
    ],
    status_buckets: {
      package: { total: 6, buckets: { completed: 5, task_limit: 1 }, error_rate: 0.1667 },
    },
    mean_tokens: { package: { n: 5, mean_tokens: 1000 } },
    gate: { verdict: 'FALSIFIED-OR-INCONCLUSIVE', status_bucket_better: false },
  });
  expect(json).toContain('"rate_treatment": 1.0,');
  expect(await textOf(view.document(figures))).toMatch(/^For compatibility only/);
});
