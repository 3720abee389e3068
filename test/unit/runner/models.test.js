// The agents' output here is made up, in the form that claude and codex print.
import { expect, it } from 'vitest';
import { createOtherModelsLookup } from '../../../projections/sweep/models.js';
import { sweepUnderScoring } from '../../../projections/sweep/scoring-view.js';
import { wholeSweep } from '../../../projections/sweep/fold-sweep.js';
import { rescore } from '../../../src/index.js';
import { runDetails, runDocument } from '../../../src/ui/views/run.js';
import { ledgerBeside } from '../../support/formats.js';
import { librarySweep } from '../../support/runner.js';

const message = (model, parent_tool_use_id = null) => ({
  type: 'assistant',
  parent_tool_use_id,
  message: { id: model, model, content: [{ type: 'text', text: 'Hello.' }] },
});
const CLAUDE = [
  { type: 'system', subtype: 'init', model: 'model-a' },
  ...[message('model-a'), message('model-sub', 'call-1'), message('model-b')],
  { type: 'system', subtype: 'init', model: 'model-b' },
  { type: 'result', subtype: 'success', result: 'Hello.', modelUsage: { 'model-small': {} } },
].map((event) => ({ session_id: 's', ...event }));
const CODEX = [
  { type: 'thread.started', thread_id: 't' },
  {
    type: 'item.completed',
    item: { type: 'error', message: 'model rerouted: model-a -> model-b (Risk)' },
  },
  { type: 'item.completed', item: { id: '1', type: 'agent_message', text: 'Hello.' } },
  { type: 'turn.completed' },
];
const linesOf = (events) => events.map((event) => `${JSON.stringify(event)}\n`).join('');

async function onlyRun(ledger) {
  const { sweep } = sweepUnderScoring(await ledger.project(wholeSweep), {});
  const [{ run }] = sweep.cells.values();
  return { run, others: createOtherModelsLookup(sweep)(run) };
}

it.each([
  [CLAUDE, 'answered by model-a then model-b'],
  [CODEX, 'answered by model-b'],
])('imports and shows the models that answered (%#)', async (events, shown) => {
  const ledger = ledgerBeside({ 't.jsonl': linesOf(events) });
  await ledger.import('t.jsonl');
  const { run, others } = await onlyRun(ledger);
  expect(others).toEqual(['model-b']);
  const details = runDetails(run, 'original', { transcript: [], stderr: [], changes: null });
  expect(JSON.stringify(runDocument(details))).toContain(shown);
});

it("records a run's models and its grader's lone score", async () => {
  const sweep = librarySweep({
    agent: { kind: 'command', argv: ['cat', './out.jsonl'], stream: 'claude', model: 'model-a' },
    arms: { a: {} },
    tasks: [{ id: 't', prompt: 'Go.', graders: [{ kind: 'module', path: 'grade.mjs' }] }],
  });
  sweep.write('out.jsonl', linesOf(CLAUDE));
  sweep.write('grade.mjs', 'export default () => 0.5;');
  await sweep.finish();
  const { run, others } = await onlyRun(sweep);
  expect([run.end.model, run.end.models, others]).toEqual([
    'model-a',
    ['model-a', 'model-b'],
    ['model-b'],
  ]);
  expect(run.verdicts.get('original')).toMatchObject({ score: 0.5, scoreOnly: true });
});

it('reads the models of a run that was stored without them, when it is remeasured', async () => {
  const agent = { kind: 'command', argv: ['true'], stream: 'claude', model: 'model-a' };
  const sweep = librarySweep({ agent, arms: { a: {} }, tasks: [{ id: 't', prompt: 'Go.' }] });
  await sweep.append([
    { type: 'run.started', run: 'r', data: { task: 't', arm: 'a', seed: 0, agent } },
    ...CLAUDE.map((json, n) => ({ type: 'stream.event', run: 'r', data: { fd: 1, n, json } })),
    { type: 'run.finished', run: 'r', data: { status: 'completed', model: 'model-a' } },
  ]);
  expect((await onlyRun(sweep)).others).toEqual([]);
  await rescore(sweep.file, sweep.path('sweep.json'), { remeasure: true });
  expect((await onlyRun(sweep)).others).toEqual(['model-b']);
});
