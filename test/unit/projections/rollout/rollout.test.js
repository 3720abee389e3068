import { expect, it } from 'vitest';
import { rollout } from '../../../../projections/rollout/rollout.js';
import { importFiles } from '../../../../src/formats/import-files.js';
import { event, finished, planned, started } from '../../../support/results.js';
import { rolloutSchema } from '../../../support/rollout-schema.js';
import { tempLedger } from '../../../support/source.js';
import { capture } from '../../../support/sweep.js';

async function rolloutOf(name) {
  const ledger = tempLedger();
  await importFiles([capture(name)], ledger.file, { verdict: 'pass' });
  const [line] = await ledger.emitted(rollout());
  rolloutSchema.parse(line);
  return line;
}

it.each(['claude', 'codex', 'opencode'])('holds the whole conversation of %s', async (agent) => {
  const { messages, outcome, policy, provenance, tool_defs } = await rolloutOf(
    `${agent}/tool-edit`,
  );
  const calls = messages.flatMap(({ tool_calls = [] }) => tool_calls);
  const outputs = messages.filter(({ role }) => role === 'tool');
  expect(messages[0].content).toBe('I will read the file first.');
  expect(messages.at(-1)).toEqual({
    role: 'assistant',
    content: 'Changed red to blue in notes.txt.',
  });
  expect(JSON.stringify(JSON.parse(calls[0].function.arguments))).toContain('notes.txt');
  expect(outputs.map(({ tool_call_id }) => tool_call_id)).toEqual(calls.map(({ id }) => id));
  expect(outputs[0].content).toContain('colour = red');
  expect(tool_defs).toHaveLength(2);
  expect(outcome).toMatchObject({ reward: 1, is_completed: true, error: null });
  expect([policy.harness, provenance.capture, provenance.gap]).toEqual([
    agent,
    'backfill',
    undefined,
  ]);
});

it("keeps reasoning, and marks a subagent's turns as another agent's", async () => {
  expect(
    (await rolloutOf('claude/multi-block')).messages.some(
      ({ reasoning_content }) => reasoning_content,
    ),
  ).toBe(true);
  const copied = (await rolloutOf('claude/subagent')).messages.filter(
    ({ is_copied_context }) => is_copied_context,
  );
  expect(copied).toMatchObject([{ role: 'user', content: 'SCENARIO=child Find the answer.' }]);
});

it('gives one line to each ended run, with a verdict that came later, and a gap where there is no output', async () => {
  const ledger = tempLedger();
  const say = (run, text) => event('stream.event', run, { text });
  await ledger.append([
    planned([], ['a'], 1, {
      name: 'suite',
      tasks: [{ id: 't1', prompt: 'Do it.', tags: ['holdout'] }],
    }),
    started('r1', 't1', 'a'),
    started('r2', 't2', 'a'),
    say('r1', 'one'),
    say('r2', 'other'),
    say('r1', 'two'),
    finished('r2', 'timeout'),
    finished('r1', 'completed'),
    started('r3', 't3', 'a'),
    finished('r3', 'quota', { reason: 'no credit' }),
    started('flying', 't4', 'a'),
    event('verdict', 'r1', { pass: false, score: 0.5 }),
  ]);
  const lines = await ledger.emitted(rollout());
  lines.forEach((line) => rolloutSchema.parse(line));
  expect(lines).toMatchObject([
    {
      rollout_id: 'r2',
      messages: [{ content: 'other' }],
      outcome: { reward: null, is_truncated: true },
      cost: { usd: null },
    },
    {
      rollout_id: 'r1',
      task: { suite: 'suite', split: 'holdout' },
      messages: [
        { role: 'user', content: 'Do it.' },
        { role: 'assistant', content: 'one\ntwo' },
      ],
      outcome: { reward: 0.5 },
    },
    { rollout_id: 'r3', messages: [], outcome: { reward: null, error: 'quota: no credit' } },
  ]);
  expect(await ledger.emitted(rollout({ where: ['!holdout'] }))).toHaveLength(2);
});
