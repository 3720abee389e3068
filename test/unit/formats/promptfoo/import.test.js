// Every file here is made up, from the description of promptfoo's format.
import { expect, it } from 'vitest';
import { ledgerBeside } from '../../../support/formats.js';

const row = (testIdx, question, success, more) => ({
  testIdx,
  promptIdx: 0,
  provider: { id: 'lab:m', label: '' },
  vars: { question },
  success,
  score: Number(success),
  failureReason: success ? 0 : 1,
  cost: 1,
  response: { output: 'x', tokenUsage: { prompt: 10, cached: 4, completion: 1, total: 11 } },
  ...more,
});
const prompts = [
  { label: 'terse', raw: 'Say {{question}}' },
  { label: 'kind', raw: 'Please {{question}}' },
];
const file = (results, { evalId = 'one', config, ...more } = {}) => ({
  evalId,
  config,
  results: { version: 3, prompts, results, ...more },
});
const cached = { response: { output: 'x', cached: true } };

it('pairs rows by their vars, and numbers repeats by testIdx', async () => {
  const box = ledgerBeside({
    'a.json': file([
      row(1, 'hello', false, { error: 'Expected no rate limit' }),
      row(0, 'hello', true),
      row(0, 'hello', true, { promptIdx: 1 }),
      row(2, 'hello', true, { testCase: { assert: [{ type: 'equals' }] } }),
    ]),
  });
  await box.import('a.json');
  const runs = await box.runs();
  expect(runs).toMatchObject([
    {
      arm: 'lab:m/terse',
      seed: 0,
      pass: true,
      usd: 1,
      tokens: { input: 6, cacheRead: 4, total: 11 },
    },
    { task: runs[0].task, seed: 1, status: 'completed', pass: false },
    { seed: 0 },
    { task: runs[0].task, arm: 'lab:m/kind', seed: 0 },
  ]);
  expect(runs[2].task).not.toBe(runs[0].task);
  await box.expectRepeatable('a.json');
  expect(await box.refusal('a.json', { arm: 'one' })).toContain('--rename-arm');
});

it('leaves errors unscored and a cost of 0 unknown, and checks the stats', async () => {
  const failed = (error) => ({ failureReason: 2, error, cost: 0, response: null });
  const rows = [row(0, 'a', false, failed('API error: 429')), row(1, 'b', false, failed('reset'))];
  const box = ledgerBeside({
    'a.json': file(rows, { stats: { successes: 0, failures: 1, errors: 2 } }),
  });
  expect(await box.importWarnings('a.json')).toBe(
    'a.json: it states failures as 1, but its runs give 0',
  );
  expect(await box.runs()).toMatchObject([
    { status: 'quota', pass: null, usd: null },
    { status: 'error', pass: null },
  ]);
});

it('counts a cached answer neither as a repetition nor as spend', async () => {
  const box = ledgerBeside({
    'a.json': file([row(0, 'a', true), row(1, 'a', true, cached)]),
    'b.json': file(
      [row(0, 'a', true, cached), row(1, 'b', true, cached), row(2, 'b', true, cached)],
      { evalId: 'two' },
    ),
  });
  expect(await box.importWarnings(['a.json', 'b.json'])).toContain('--no-cache');
  expect(await box.runs()).toMatchObject([
    { seed: 0, usd: 1 },
    { seed: 0, usd: null },
  ]);
  await box.expectRepeatable('b.json', 'a.json');
});

it('keeps apart one provider with two configs', async () => {
  const at = (temperature) =>
    file([row(0, 'a', true)], {
      evalId: `at ${temperature}`,
      config: { providers: [{ id: 'lab:m', config: { temperature } }] },
    });
  const box = ledgerBeside({ 'a.json': at(0), 'b.json': at(1) });
  await box.import(['a.json', 'b.json']);
  expect((await box.report()).arms).toMatchObject([
    { arm: 'lab:m/terse' },
    { arm: expect.stringContaining('@temperature-1') },
  ]);
});

it('refuses other versions, and names a bad row', async () => {
  const box = ledgerBeside({
    'old.json': { version: 1, results: [], stats: { successes: 0 } },
    'new.json': file([row(0, 'a', true)], { version: 4 }),
    'bad.json': file([row(0, 'a', 'maybe')]),
  });
  expect(await box.refusal('old.json')).toContain('version 1, and only version 3');
  expect(await box.refusal('new.json')).toContain('version 4, and only version 3');
  expect(await box.refusal('bad.json')).toContain('results.results.0.success');
});

it.each([
  ['in the prompt count', { prompt: 100, total: 105 }],
  ['in `cached` too', { prompt: 100, cached: 60, total: 105 }],
  ['beside the prompt count', { prompt: 10, total: 105 }],
])("reads the provider's cache tokens, where they are %s", async (_, counts) => {
  const completionDetails = { cacheReadInputTokens: 60, cacheCreationInputTokens: 30 };
  const response = { tokenUsage: { completion: 5, completionDetails, ...counts } };
  const box = ledgerBeside({ 'a.json': file([row(0, 'a', true, { response })]) });
  await box.import('a.json');
  expect(await box.runs()).toMatchObject([
    { tokens: { input: 10, cacheRead: 60, cacheWrite: 30, output: 5, total: 105 } },
  ]);
});

it("leaves a row unscored if it failed during a judge's outage", async () => {
  const outage = { pass: false, metadata: { graderError: true } };
  const graded = (...componentResults) => ({ gradingResult: { componentResults } });
  const box = ledgerBeside({
    'a.json': file([
      row(0, 'a', false, graded({ pass: true }, outage)),
      row(1, 'b', false, graded({ pass: false, componentResults: [outage] })),
      row(2, 'c', false, graded({ pass: false })),
      row(3, 'd', true, graded({ pass: true }, outage)),
    ]),
  });
  expect(await box.importWarnings('a.json')).toContain('no verdict on 2 answers');
  expect((await box.runs()).map(({ pass }) => pass)).toEqual([null, null, false, true]);
  expect((await box.cost()).usd).toBe(4);
});
