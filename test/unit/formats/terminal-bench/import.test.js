// Every file here is made up, in the shape that `tb run` writes.
import { expect, it } from 'vitest';
import { ledgerBeside } from '../../../support/formats.js';

const trial = (
  task_id,
  is_resolved,
  failure_mode = 'unset',
  { n = 1, run = 'demo', ...more } = {},
) => ({
  id: `${run}-${task_id}-${n}`,
  trial_name: `${task_id}.${n}-of-2.${run}`,
  task_id,
  instruction: 'Do it.',
  is_resolved,
  failure_mode,
  total_input_tokens: 1000,
  total_output_tokens: 100,
  ...more,
});
const results = (trials) => ({
  results: trials,
  resolved_ids: trials.filter((each) => each.is_resolved).map((each) => each.task_id),
  n_resolved: trials.filter((each) => each.is_resolved).length,
});
const pathOf = ({ task_id, trial_name }) => `${task_id}/${trial_name}/results.json`;
const METADATA = { agent_name: 'terminus', model_name: 'lab/m' };

it("reads a run's results, and does not take them for SWE-bench's", async () => {
  const trials = [trial('a', true), trial('b', false), trial('c', null, 'unknown_agent_error')];
  const box = ledgerBeside({ 'mine.json': results(trials) });
  expect(await box.importWarnings('mine.json')).toContain('1 trial got no valid test result');
  expect((await box.report()).arms).toMatchObject([
    { arm: 'mine', passed: 1, scored: 2, unscored: 1 },
  ]);
  expect((await box.cost()).tokens).toMatchObject({ input: 3000, output: 300 });
  expect((await box.report({ unscored: 'fail' })).arms[0].passRate).toBeCloseTo(1 / 3);
  await box.expectRepeatable('mine.json');
});

it.each([
  ['agent_timeout', true, 'completed', true],
  ['agent_timeout', false, 'completed', false],
  ['agent_timeout', null, 'timeout', null],
  ['context_length_exceeded', null, 'capped', null],
  ['agent_installation_failed', false, 'error', null],
  ['test_timeout', false, 'completed', null],
  ['parse_error', null, 'completed', null],
])('reads %s with is_resolved %s as %s, %s', async (mode, isResolved, status, pass) => {
  const box = ledgerBeside({ 'one.json': trial('a', isResolved, mode) });
  await box.import('one.json');
  expect(await box.runs()).toMatchObject([{ arm: 'demo', status, pass }]);
});

it('takes zero tokens as unknown', async () => {
  const zeros = { total_input_tokens: 0, total_output_tokens: 0 };
  const box = ledgerBeside({ 'one.json': trial('a', true, 'unset', zeros) });
  await box.import('one.json');
  expect((await box.runs())[0].tokens).toBeNull();
});

it('counts each trial of a folder once, whichever of its files are imported', async () => {
  const [first, second, late] = [
    trial('a', true),
    trial('a', false, 'unset', { n: 2 }),
    trial('b', true),
  ];
  const box = ledgerBeside({
    'runs/demo/run_metadata.json': METADATA,
    'runs/demo/results.json': results([second, first]),
    ...Object.fromEntries([first, second, late].map((each) => [`runs/demo/${pathOf(each)}`, each])),
    'runs/demo/b/b.2-of-2.demo/commands.txt': '',
    'runs/later/run_metadata.json': METADATA,
    [`runs/later/a/a.1-of-2.later/results.json`]: trial('a', true, 'unset', { run: 'later' }),
  });
  expect(await box.importWarnings('runs')).toBe(
    'runs: demo: 1 trial left no result: b.2-of-2.demo',
  );
  expect(await box.runs()).toMatchObject([
    { task: 'a', arm: 'terminus/lab/m', seed: 0, pass: true },
    { task: 'a', seed: 1, pass: false },
    { task: 'b', seed: 0 },
    { task: 'a', arm: 'terminus/lab/m', seed: 2 },
  ]);
  await box.expectRepeatable(
    'runs/demo',
    'runs/demo/results.json',
    'runs/demo/a',
    `runs/demo/${pathOf(second)}`,
  );
});

it('names the field that is wrong', async () => {
  const box = ledgerBeside({ 'r.json': results([trial('a', true), trial('b', 'yes')]) });
  expect(await box.refusal('r.json')).toContain('is_resolved');
});

it('suggests --arm only for a new ledger, where the runs would not count twice', async () => {
  const box = ledgerBeside({
    'demo/run_metadata.json': { agent_name: 'mine' },
    'demo/results.json': results([trial('a', true)]),
  });
  expect(await box.importWarnings('demo')).toMatch(/new ledger .*--arm/);
});
