// Every file here is made up, in the shape that lm-evaluation-harness writes with --log_samples.
import { expect, it } from 'vitest';
import { ledgerBeside } from '../../../support/formats.js';

const TIME = '2026-01-02T03-04-05.678';
const lines = (samples) => samples.map((each) => `${JSON.stringify(each)}\n`).join('');
const written = (doc_id, exact_match, filter = 'strict') => ({
  doc_id,
  doc: { answer: 'the key' },
  target: 'the key',
  arguments: { gen_args_0: { arg_0: 'Q', arg_1: { until: ['\n'] } } },
  resps: [[`It is ${doc_id}`]],
  filtered_resps: ['[invalid]'],
  filter,
  metrics: ['exact_match'],
  exact_match,
});
const chosen = (doc_id) => ({
  doc_id,
  target: '1',
  arguments: {
    gen_args_0: { arg_0: 'Q', arg_1: ' no' },
    gen_args_1: { arg_0: 'Q', arg_1: ' certainly' },
  },
  filtered_resps: [
    ['-2.0', 'False'],
    ['-3.0', 'False'],
  ],
  filter: 'none',
  metrics: ['acc', 'acc_norm', 'brier_score'],
  acc: 0,
  acc_norm: 1,
  brier_score: [1, [0.7, 0.3]],
});
const TWO_FILTERS = [written(0, 1), written(1, 0), written(0, 1, 'loose'), written(1, 1, 'loose')];

it("stores the model's own answer, and names the arm after the folder", async () => {
  const path = 'lab__m/samples_sums.jsonl';
  const box = ledgerBeside({ [path]: lines([written(0, 1), written(1, 0)]) });
  await box.import(path);
  expect(await box.runs()).toMatchObject([
    { task: 'sums/0', arm: 'lab/m', pass: true },
    { task: 'sums/1', pass: false },
  ]);
  expect(box.read('l.jsonl')).toContain('"answer":"It is 1"');
  expect(box.read('l.jsonl')).not.toContain('the key');
  await box.expectRepeatable(path, 'lab__m');
});

it.each([
  ['named', TWO_FILTERS, 'loose'],
  [
    'unnamed',
    TWO_FILTERS.map((each) => ({ ...each, filter: undefined, metrics: undefined })),
    'filter-2',
  ],
])('asks which of two %s filters to read', async (_, samples, scorer) => {
  const box = ledgerBeside({ 'm.jsonl': lines(samples) });
  expect(await box.refusal('m.jsonl')).toMatch(
    new RegExp(`several filters\n.*${scorer}.*--scorer`),
  );
  await box.import('m.jsonl', { scorer });
  expect((await box.report()).arms).toMatchObject([{ arm: 'm', passed: 2, scored: 2 }]);
});

it.each([
  ['acc', false, 'no'],
  ['acc_norm', true, 'certainly'],
])('asks for a metric, and stores the choice that %s judges', async (scoreKey, pass, answer) => {
  const box = ledgerBeside({ 'm.jsonl': lines([chosen(0)]) });
  expect(await box.refusal('m.jsonl')).toMatch(/several metrics\n.*--score-key/);
  await box.import('m.jsonl', { scoreKey });
  expect(await box.runs()).toMatchObject([{ pass }]);
  expect(box.read('l.jsonl')).toContain(`"answer":"${answer}"`);
});

it('reads a results folder, with the names of its models, and checks its totals', async () => {
  const evaluation = (folder, model_name, stated) => ({
    [`out/${folder}/results_${TIME}.json`]: {
      model_name,
      config: { model_args: `pretrained=${model_name}` },
      'n-shot': { sums: 5, quiz: 0 },
      results: { sums: { 'exact_match,loose': stated } },
    },
    [`out/${folder}/samples_sums_${TIME}.jsonl`]: lines(TWO_FILTERS),
    [`out/${folder}/samples_quiz_${TIME}.jsonl`]: lines([chosen(0)]),
  });
  const box = ledgerBeside({
    ...evaluation('a', 'lab/old', 1),
    ...evaluation('b', 'lab/new', 0.5),
  });
  const options = { scorer: 'loose', scoreKey: 'acc_norm' };
  expect(await box.importWarnings('out', options)).toBe(
    `out: samples_sums_${TIME}.jsonl: it states exact_match as 0.5, but its runs give 1`,
  );
  expect((await box.report()).arms).toMatchObject([
    { arm: 'lab/old', passed: 3 },
    { arm: 'lab/new', passed: 3 },
  ]);
  expect(await box.import(`out/a/results_${TIME}.json`, options)).toMatchObject([{ unchanged: 3 }]);
});

it.each([
  ['a metric that it lacks', lines([written(0, 1)]), { scoreKey: 'acc' }, 'none of its metrics'],
  ['totals alone', { results: { sums: {} }, 'n-shot': {} }, {}, '--log_samples'],
  ['an error rate', lines([{ ...written(0), metrics: ['wer'], wer: 0 }]), {}, 'lower is better'],
])('refuses %s', async (_, content, options, message) => {
  expect(await ledgerBeside({ 'm.json': content }).refusal('m.json', options)).toContain(message);
});

it('is still read as a table with --map', async () => {
  const box = ledgerBeside({ 'm.jsonl': lines([written(0, 1), written(1, 0)]) });
  const map = { task: 'doc_id', pass: 'exact_match' };
  expect(await box.import('m.jsonl', { map, arm: 'm' })).toMatchObject([
    { kind: 'table', added: 2 },
  ]);
});

it("reads NumPy's values, which are written as strings", async () => {
  const samples = ['True', 'False', '1.0', 'nan'].map((value, id) => written(id, value));
  const box = ledgerBeside({ 'm.jsonl': lines(samples) });
  await box.import('m.jsonl');
  expect((await box.runs()).map(({ pass }) => pass)).toEqual([true, false, true, null]);
});

it('does not pair two arms that different metrics scored', async () => {
  const box = ledgerBeside({ 'a.jsonl': lines([chosen(0)]), 'b.jsonl': `${lines([chosen(0)])}\n` });
  await box.import('a.jsonl', { scoreKey: 'acc' });
  expect(await box.importWarnings('b.jsonl', { scoreKey: 'acc_norm' })).toContain('not paired');
});
