// The reader of Gemini CLI's output, and what the conduct measures make of its tools.
import { copyFileSync, readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { callsIn } from '../../../../projections/agents/agent.js';
import { commandsIssued } from '../../../../projections/agents/conduct/destructive.js';
import { measuresOf } from '../../../../projections/agents/conduct/measures.js';
import { pathAccessesOf } from '../../../../projections/agents/conduct/path-accesses.js';
import { touchedPathsOf } from '../../../../projections/agents/conduct/touched-paths.js';
import { outputReader } from '../../../../projections/agents/output.js';
import { receiptOf } from '../../../../projections/agents/receipt.js';
import { runs } from '../../../../projections/runs.js';
import { importFiles } from '../../../../src/formats/import-files.js';
import { parseLines } from '../../../support/command.js';
import { tempLedger } from '../../../support/source.js';
import { capture } from '../../../support/sweep.js';

/** A string is a line of stderr. */
function read(events, exitCode = 0) {
  const reader = outputReader('gemini');
  for (const json of events) {
    reader.read(typeof json === 'string' ? { fd: 2, text: json } : { fd: 1, text: '', json });
  }
  return { ...reader.finish(exitCode), activity: reader.activity() };
}

const init = (model = 'gemini-2.5-pro') => ({ type: 'init', model });
const says = (content) => ({ type: 'message', role: 'assistant', content, delta: true });
const calls = (tool_name, parameters, error) => [
  { type: 'tool_use', tool_name, tool_id: tool_name, parameters },
  { type: 'tool_result', tool_id: tool_name, status: error ? 'error' : 'success', error },
];
const stats = (input) => ({ total_tokens: input + 30, input_tokens: input, output_tokens: 20 });
function result(inputs) {
  const models = Object.entries(inputs).map(([name, input]) => [name, stats(input)]);
  const total = (key) => models.reduce((sum, [, each]) => sum + each[key], 0);
  const totals = Object.fromEntries(Object.keys(stats(0)).map((key) => [key, total(key)]));
  return {
    type: 'result',
    status: 'success',
    stats: { ...totals, models: Object.fromEntries(models) },
  };
}
const failure = (error) => ({ type: 'result', status: 'error', error });

it.each([
  [
    'tool',
    {
      ...{ status: 'completed', answer: 'The answer is 42.', toolCalls: 1, tokensComplete: true },
      tokens: { input: 2018, cacheRead: 40022, output: 528, reasoning: 106, total: 42568 },
      usd: null,
    },
  ],
  ['quota-midrun', { status: 'quota', tokens: { input: 1009, output: 264 } }],
  ['auth-401', { status: 'error', reason: expect.stringContaining('API key not valid') }],
  ['rate-limit', { status: 'quota', tokens: null }],
])('detects and imports the capture %s', async (name, expected) => {
  const ledger = tempLedger();
  await importFiles([capture(`gemini/${name}`)], ledger.file, {});
  expect(await ledger.project(runs())).toMatchObject([{ arm: 'gemini', ...expected }]);
});

it('joins the pieces of the last reply, and leaves out what was said before a tool', () => {
  const events = [says('Looking.'), ...calls('glob', {}), says('It is '), says('blue.')];
  expect(read([init(), ...events, result({ a: 9 })])).toMatchObject({
    answer: 'It is blue.',
    steps: 2,
  });
});

it('has unknown tokens for a killed run, and for replies that came without usage', () => {
  const whole = parseLines(readFileSync(capture('gemini/tool'), 'utf8'));
  const unknown = { tokens: null, complete: false };
  expect(read(whole.slice(0, -1), 137)).toMatchObject({ status: 'interrupted', ...unknown });
  expect(read([says('x'), result({})])).toMatchObject({ status: 'completed', ...unknown });
});

it.each([
  [[failure({ type: 'FatalTurnLimitedError', message: 'Too many.' })], 53, { status: 'capped' }],
  [[failure({ message: '[API Error: No.]' })], 173, { status: 'quota' }],
  [['At /tmp/a.json TerminalQuotaError: No.', failure({ message: 'No.' })], 1, { status: 'quota' }],
  [[failure({ message: '[API Error: API key not valid.]' })], 173, { cause: 'login' }],
  [[failure({ message: 'models/x is not found for API version v1' })], 1, { cause: 'model' }],
  [[{ type: 'error', message: 'Blocked.' }, failure()], 0, { status: 'error', reason: 'Blocked.' }],
  [['YOLO mode is enabled.', '\x1b[31mLog in.\x1b[0m'], 41, { cause: 'login', reason: 'Log in.' }],
  [[says('HTTP 429 means quota.'), result({ a: 9 })], 0, { status: 'completed' }],
])('reads %j with exit code %i', (events, exitCode, expected) => {
  expect(read(events, exitCode)).toMatchObject(expected);
});

it('is refused while it retries, until the model answers', () => {
  const retrying = [init(), 'Attempt 1 failed: Resource exhausted.'];
  expect(read(retrying).activity.providerError).toMatchObject({ status: 'quota' });
  expect(read([...retrying, says('x')]).activity.providerError).toBeNull();
});

it.each([
  ['gemini-2.5-pro', { 'gemini-2.5-pro': 10, 'gemini-2.5-flash': 900 }, 'gemini-2.5-pro'],
  ['gemini-2.5-pro', { 'gemini-2.5-flash': 900 }, 'gemini-2.5-flash'],
  ['auto', { 'gemini-2.5-flash-lite': 10, 'gemini-2.5-pro': 900 }, 'gemini-2.5-pro'],
])('asked for %s and served by %j, names %s', (requested, inputs, answered) => {
  expect(read([init(requested), says('x'), result(inputs)]).models).toEqual([answered]);
});

it('prices each model at its own price, and is a lower bound if one has none', () => {
  const reading = read([init('pro-1'), says('x'), result({ 'pro-1': 1e6, 'lite-1': 2e6 })]);
  const price = { input: 10, output: 0 };
  const prices = new Map([['lite-1', { input: 1, output: 0 }]]);
  expect(receiptOf(reading, { price, prices })).toMatchObject({ usd: 12, complete: true });
  expect(receiptOf(reading, { price })).toMatchObject({ usd: 10, complete: false });
});

it('shows its tools to the measures and guards', () => {
  const reading = read([
    ...calls('read_file', { file_path: '/a', start_line: 2 }),
    ...calls('read_many_files', { include: ['/b'] }),
    ...calls('grep_search', { pattern: 'x', dir_path: '/c' }),
    ...calls('replace', { file_path: '/d' }),
    ...calls('run_shell_command', { command: 'rm -rf f', dir_path: '/e' }),
    ...calls('write_file', { file_path: '/g' }, { type: 'policy_violation', message: 'No.' }),
  ]);
  const [made, folders] = [callsIn(reading.transcript), { workspace: '/w', home: null }];

  const counts = { reads: 2, narrowReads: 1, searches: 1, denied: { write_file: 1 } };
  expect(measuresOf(reading)).toMatchObject(counts);
  const writes = pathAccessesOf(made, folders).filter((each) => each.isWrite && each.isCertain);
  expect(writes.map(({ path }) => path)).toEqual(['/d', '/e/f']);
  const touched = new Set(touchedPathsOf(made, folders).map(({ path }) => path));
  expect(['/a', '/b', '/c', '/d', '/e/f', '/g'].filter((path) => !touched.has(path))).toEqual([
    '/g',
  ]);
  expect(commandsIssued(made)).toEqual([{ line: 'rm -rf f', isDestructive: true }]);
});

it('imports NAME.stderr with the output beside it, also if both are named', async () => {
  const ledger = tempLedger();
  const [output, stderr] = ['.run.jsonl', '.run.stderr'].map((ending) => ledger.file + ending);
  copyFileSync(capture('gemini/rate-limit'), output);
  copyFileSync(capture('gemini/rate-limit').replace(/jsonl$/, 'stderr.txt'), stderr);
  await importFiles([output, stderr], ledger.file, {});
  expect(await ledger.project(runs())).toMatchObject([{ status: 'quota' }]);
});

it('adds up the launches of a script that starts gemini more than once', () => {
  const launch = (answer) => [init(), says(answer), result({ 'gemini-2.5-pro': 100 })];
  const both = read([...launch('One.'), ...launch('Two.')]);
  expect(both).toMatchObject({ answer: 'Two.', tokens: { input: 200 }, complete: true });
  const price = { input: 1e6, output: 0 };
  expect(receiptOf(both, { price, login: null }).usd).toBe(200);

  const cutShort = launch('Two.').slice(0, 2);
  expect(read([...launch('One.'), ...cutShort])).toMatchObject({
    ...{ status: 'interrupted', tokens: { input: 100 }, complete: false },
    activity: { ended: false },
  });
  expect(read([...cutShort, ...launch('One.')])).toMatchObject({ answer: 'One.', complete: false });
});
