// Every log here is made up, from the description of Inspect's format.
import { describe, expect, it } from 'vitest';
import {
  deflated,
  PACKED_SAMPLE,
  plainFrame,
  spacesFrame,
  zip,
  zstd,
} from '../../../support/archive.js';
import { ledgerBeside } from '../../../support/formats.js';

const usage = (usd) => ({ m: { input_tokens: 10 * usd, output_tokens: usd, total_cost: usd } });
const sample = (id, value, more) => ({
  id,
  epoch: 1,
  input: `question ${id}`,
  target: 'yes',
  scores: { match: { value } },
  ...more,
});
const log = (samples, { eval: spec, ...more } = {}) => ({
  version: 2,
  status: 'success',
  eval: { task: 'quiz', task_id: 'one', run_id: 'first', model: 'lab/m', ...spec },
  plan: { steps: [{ solver: 'generate', params: {} }], config: {} },
  samples,
  ...more,
});
const header = deflated('header.json', log());
const member = (value) => deflated(`samples/${value.id}_epoch_${value.epoch}.json`, value);

it('reads every kind of score, and NaN as none', async () => {
  const values = ['C', 'P', 'I', 'N', 'Yes', false, '0.25', 1, 'NAN'];
  const text = JSON.stringify(log(values.map((value, id) => sample(id, value))));
  const box = ledgerBeside({ 'a.json': text.replace('"NAN"', 'NaN') });
  expect(await box.importWarnings('a.json')).toContain('--pass-at');
  expect((await box.runs()).map(({ score }) => score)).toEqual([1, 0.5, 0, 0, 1, 0, 0.25, 1, null]);
  expect((await box.cost()).usd).toBeNull();
  await box.expectRepeatable('a.json');
});

it('leaves broken and capped samples unscored, and stores no error text', async () => {
  const box = ledgerBeside({
    'a.json': log([
      sample(1, 'I', { error: { message: "RateLimitError('for /home/someone')" } }),
      sample(2, 'I', { error: { message: 'CancelledError()' } }),
      sample(3, 'I', { error: { message: 'the sandbox died' } }),
      sample(4, 'C', { limit: { type: 'time' } }),
      sample(5, 'I', { limit: { type: 'token' } }),
    ]),
  });
  expect(await box.importWarnings('a.json')).toContain('2 samples hit a limit');
  expect((await box.runs()).map(({ status }) => status)).toEqual([
    'quota',
    'interrupted',
    'error',
    'timeout',
    'capped',
  ]);
  expect((await box.report()).arms).toMatchObject([{ scored: 0, unscored: 5 }]);
  expect(box.read('l.jsonl')).not.toContain('someone');
});

it('asks which scorer, which key and what full marks are', async () => {
  const scores = { match: { value: 'I' }, judge: { value: { style: 2, truth: 8 } } };
  const box = ledgerBeside({ 'a.json': log([sample(1, null, { scores })]) });
  expect(await box.refusal('a.json')).toContain('Choose among match and judge with --scorer');
  expect(await box.refusal('a.json', { scorer: 'jury' })).toContain(
    '"jury" is none of its scorers',
  );
  expect(await box.refusal('a.json', { scorer: 'judge' })).toContain(
    'style and truth with --score-key',
  );
  expect(await box.refusal('a.json', { scorer: 'judge', scoreKey: 'truth' })).toContain(
    '--score-max',
  );
  await box.import('a.json', { scorer: 'judge', scoreKey: 'truth', scoreMax: 10, passAt: 7 });
  expect(await box.runs()).toMatchObject([{ pass: true, score: 0.8 }]);
  expect(await box.refusal('a.json', { scorer: 'match' })).toContain(
    'Import this into a new ledger',
  );
});

it('stores the conversation, and cached tokens apart from input', async () => {
  const messages = [
    { role: 'user', content: 'attachment://ab' },
    { role: 'assistant', content: '', tool_calls: [{ id: 'c', function: 'bash', arguments: {} }] },
    { role: 'tool', tool_call_id: 'c', content: 'done' },
    { role: 'assistant', content: [{ type: 'text', text: 'yes' }] },
  ];
  const model_usage = {
    m: { input_tokens: 50, input_tokens_cache_read: 20, output_tokens: 1, total_tokens: 71 },
  };
  const box = ledgerBeside({
    'a.json': log([
      sample(1, 'C', { epoch: 2, messages, model_usage, attachments: { ab: 'long text' } }),
    ]),
  });
  await box.import('a.json');
  expect(await box.runs()).toMatchObject([
    {
      task: 'quiz/1',
      arm: 'lab/m',
      seed: 1,
      answer: 'yes',
      toolCalls: 1,
      usd: null,
      tokens: { input: 50, cacheRead: 20, total: 71 },
    },
  ]);
  expect(box.read('l.jsonl')).toContain('long text');
});

it("warns when the log's own figures differ", async () => {
  const metrics = { accuracy: { value: 0.9 }, stderr: { value: 0.5 } };
  const results = { total_samples: 3, scores: [{ name: 'match', metrics }] };
  const box = ledgerBeside({ 'a.json': log([sample(1, 'C'), sample(2, 'I')], { results }) });
  const warnings = await box.importWarnings('a.json');
  expect(warnings).toContain('accuracy as 0.9, but its runs give 0.5');
  expect(warnings).toContain('samples as 3');
  expect(warnings).not.toContain('stderr');
});

describe('two logs of one model', () => {
  const other = (spec, input = 'question 1') => ({
    'a.json': log([sample(1, 'C')]),
    'b.json': log([sample(1, 'I', { input })], { eval: { task_id: 'two', ...spec } }),
  });
  const cells = async (box) =>
    (await box.runs()).map(({ task, arm, seed }) => `${task} ${arm} ${seed}`);

  it.each([
    [{ model_generate_config: { temperature: 1 } }, /^quiz\/1 lab\/m@temperature-1 0$/],
    [{ task_args: { style: 'private words' } }, /^quiz\/1 lab\/m@[0-9a-f]{8} 0$/],
  ])('are two arms when they differ in %j', async (spec, cell) => {
    const box = ledgerBeside(other(spec));
    await box.import('a.json');
    expect(await box.importWarnings('b.json')).toContain('has other settings');
    expect((await cells(box))[1]).toMatch(cell);
    expect(box.read('l.jsonl')).not.toContain('private');
    await box.expectRepeatable('b.json', 'a.json', '.');
    expect(await box.refusal('.', { arm: 'both' })).toContain('differ in their settings');
  });

  it('are repetitions when only their connections differ', async () => {
    const box = ledgerBeside(other({ model_generate_config: { max_connections: 3 } }));
    await box.import('.');
    expect(await cells(box)).toEqual(['quiz/1 lab/m 0', 'quiz/1 lab/m 1']);
  });

  it('are one arm over two Inspect tasks', async () => {
    const box = ledgerBeside(other({ task: 'exam', task_args: { shots: 5 } }));
    await box.import('.');
    expect(await cells(box)).toEqual(['quiz/1 lab/m 0', 'exam/1 lab/m 0']);
  });

  it('do not pair samples that only share an id', async () => {
    const box = ledgerBeside(other({}, 'another question'));
    expect(await box.importWarnings('.')).toContain('the content of quiz/1 differs');
  });
});

it.each([[['a.json', 'b.json']], [['b.json', 'a.json']], [['.']], [[['b.json', 'a.json']]]])(
  'counts a log and its retry once, imported as %j',
  async (imports) => {
    const kept = sample(1, 'C', { uuid: 'u1', model_usage: usage(1) });
    const failed = sample(2, null, { uuid: 'u2', model_usage: usage(2), error: { message: 'x' } });
    const again = sample(2, 'C', { uuid: 'u3', model_usage: usage(4) });
    const box = ledgerBeside({
      'a.json': log([kept, failed], { status: 'error', stats: { model_usage: usage(3) } }),
      'b.json': log([kept, again], {
        eval: { run_id: 'second' },
        stats: { model_usage: usage(7) },
      }),
    });
    for (const names of imports) await box.import(names);
    expect(await box.cost()).toMatchObject({ usd: 7, complete: true, tokens: { total: 77 } });
    expect((await box.report()).arms).toMatchObject([{ passed: 2, unscored: 0, usd: 7 }]);
    await box.expectRepeatable(...imports);
  },
);

describe('an .eval archive', () => {
  it('may mix deflate and zstd in several frames, and the last of a name counts', async () => {
    const text = JSON.stringify(sample(2, 'C'));
    const frames = [plainFrame(text.slice(0, 20)), plainFrame(text.slice(20), 30)];
    const members = [
      member(sample(1, 'I')),
      member(sample(1, 'C')),
      zstd('samples/2_epoch_1.json', text, frames),
      PACKED_SAMPLE,
      header,
    ];
    const box = ledgerBeside({ 'a.eval': zip(members) });
    await box.import('a.eval');
    expect((await box.report()).arms).toMatchObject([{ tasks: 3, scored: 3, passed: 3 }]);
  });

  it('is read while unfinished, and completed later', async () => {
    const start = deflated('_journal/start.json', log(undefined, { status: undefined }));
    const first = [start, member(sample(1, 'C'))];
    const box = ledgerBeside({ 'a.eval': zip(first) });
    expect(await box.importWarnings('a.eval')).toContain('did not finish');
    box.put('a.eval', zip([...first, member(sample(2, 'I')), header]));
    expect(await box.import('a.eval')).toMatchObject([{ added: 1, updated: 0, unchanged: 1 }]);
  });

  const spaces = deflated('samples/1_epoch_1.json', ' '.repeat(2 ** 24));
  // 100 GiB of spaces.
  const endless = { ...spaces, method: 93, packed: spacesFrame(819_200, 30) };
  const small = { ...spaces, method: 93, packed: spacesFrame(128) };
  it.each([
    ['understates a deflate size', [{ ...spaces, size: 100 }], 'stated size'],
    ['understates a zstd size', [{ ...endless, size: 100 }], 'stated size'],
    ['states a size of 0', [{ ...endless, size: 0 }], 'stated size'],
    ['has a huge member', [{ ...endless, size: 2 ** 31 }], 'more than 512 MiB'],
    ['has many large members', Array(100).fill(small), 'unpack to more than'],
    ['lists one member many times', [{ ...spaces, copies: 1000 }], 'overlap'],
    ['has countless members', [], 'more than 500,000 members', { count: 1e9 }],
    ['has a wrong checksum', [{ ...member(sample(1, 'C')), crc: 1 }], 'checksum'],
    ['uses bzip2', [{ ...spaces, method: 12 }], 'neither deflate nor zstd'],
    ['has a bad sample', [member({ id: 1, epoch: 0 })], 'samples/1_epoch_0.json: epoch'],
  ])('is refused when it %s', async (_, members, message, options) => {
    const box = ledgerBeside({ 'a.eval': zip([header, ...members], options) });
    expect(await box.refusal('a.eval')).toContain(message);
  });

  it('is refused when it is cut short', async () => {
    const box = ledgerBeside({ 'a.eval': zip([header]).subarray(0, -30) });
    expect(await box.refusal('a.eval')).toContain('the archive is damaged');
  });
});

it('refuses a newer version, and a folder with a broken log', async () => {
  const box = ledgerBeside({
    'new.json': log([], { version: 3 }),
    'logs/a.json': log([sample(1, 'C')]),
    'logs/b.json': JSON.stringify(log([sample(2, 'C')]), null, 2).slice(0, -40),
  });
  expect(await box.refusal('new.json')).toContain('version 3');
  expect(await box.refusal('logs')).toMatch(/b\.json, line \d+: it is not JSON/);
});

it('leaves a sample unscored if its judge gave no grade', async () => {
  const judged = (id, explanation) =>
    sample(id, 'I', { scores: { qa: { value: 'I', explanation } } });
  const box = ledgerBeside({
    'a.json': log([judged(1, 'Grade not found in model output: GRID: C'), judged(2, 'GRADE: I')]),
  });
  expect(await box.importWarnings('a.json')).toContain('no verdict on 1 answer');
  expect((await box.runs()).map(({ pass }) => pass)).toEqual([null, false]);
});
