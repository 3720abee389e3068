import { readdirSync, rmSync } from 'node:fs';
import { expect, it } from 'vitest';
import * as z from 'zod';
import { importFiles } from '../../../../src/formats/import-files.js';
import { EVENTFUL } from '../../../support/eventful.js';
import { ledgerBeside, ledgerOf } from '../../../support/formats.js';
import { event, finished, started } from '../../../support/results.js';
import { capture } from '../../../support/sweep.js';

const result = z.strictObject({
  source_call_id: z.string().optional(),
  content: z.string().optional(),
  subagent_trajectory_ref: z.array(z.strictObject({ trajectory_id: z.string() })).optional(),
});
const call = {
  tool_call_id: z.string(),
  function_name: z.string(),
  arguments: z.looseObject({}),
};
const step = z
  .strictObject({
    ...{ step_id: z.int(), source: z.enum(['system', 'user', 'agent']), message: z.string() },
    reasoning_content: z.string().optional(),
    tool_calls: z.array(z.strictObject(call)).optional(),
    observation: z.strictObject({ results: z.array(result) }).optional(),
  })
  .refine((each) => each.source === 'agent' || !(each.tool_calls ?? each.reasoning_content))
  .refine(({ tool_calls = [], observation }) =>
    (observation?.results ?? []).every(({ source_call_id: id }) =>
      [undefined, ...tool_calls.map(({ tool_call_id }) => tool_call_id)].includes(id),
    ),
  );
const trajectory = z.object({
  schema_version: z.literal('ATIF-v1.7'),
  session_id: z.string(),
  agent: z.strictObject({
    name: z.string(),
    version: z.string(),
    model_name: z.string().optional(),
  }),
  steps: z
    .array(step)
    .min(1)
    .refine((all) => all.every(({ step_id }, at) => step_id === at + 1)),
  subagent_trajectories: z.array(z.lazy(() => trajectory)).optional(),
});

async function documents(box, options) {
  rmSync(box.path('out'), { recursive: true, force: true });
  await box.export('atif', 'out', options);
  const all = readdirSync(box.path('out')).map((name) => JSON.parse(box.read(`out/${name}`)));
  for (const each of all) trajectory.parse(each);
  return all;
}

async function fromCapture(name) {
  const box = ledgerBeside();
  await importFiles([capture(name)], box.file, { verdict: 'pass' });
  return [(await documents(box))[0], (await box.runs())[0]];
}

it.each(['claude', 'codex', 'opencode'])(
  "puts %s's tool output on the calling step",
  async (agent) => {
    const [{ steps, final_metrics }, { tokens, usd }] = await fromCapture(`${agent}/tool-edit`);
    const { tool_calls, observation } = steps.find((each) => each.tool_calls);
    expect(observation.results[0]).toEqual({
      source_call_id: tool_calls[0].tool_call_id,
      content: expect.stringContaining('colour = red'),
    });
    expect(steps.at(-1).message).toBe('Changed red to blue in notes.txt.');
    expect(final_metrics.total_prompt_tokens).toBe(tokens.total - tokens.output);
    expect(final_metrics.total_cost_usd).toBe(usd ?? undefined);
  },
);

it('embeds a subagent, and refers to it from the call that started it', async () => {
  const [{ steps, subagent_trajectories }] = await fromCapture('claude/subagent');
  expect(subagent_trajectories).toMatchObject([{ steps: [{ source: 'user' }] }]);
  expect(steps.find((each) => each.tool_calls).observation.results).toMatchObject([
    { subagent_trajectory_ref: [{ trajectory_id: subagent_trajectories[0].trajectory_id }] },
  ]);
});

it('writes every run of a cell, and no lower bound as a total', async () => {
  const box = await ledgerOf(EVENTFUL);
  const all = await documents(box);
  expect(all.map(({ extra }) => extra.sweep_ledger.run).join(' ')).toBe(
    'n1 n2 n3 n4 n5 o1 o2 o3 o4 o5',
  );
  expect(all[0].extra.sweep_ledger).toMatchObject({ status: 'quota', pass: null, counts: false });
  expect(all[1].extra.sweep_ledger).toEqual({
    baseline: 'old',
    ...{ task: 't1', arm: 'new', seed: 0, run: 'n2', status: 'completed', reason: null },
    ...{
      pass: false,
      score: 0,
      wallSeconds: 3,
      head: (await box.report()).head,
      attempt: 2,
      counts: true,
    },
  });
  expect(all[1].steps.map(({ message }) => message)).toEqual(['Do one.', 'done']);
  expect(all[4].final_metrics).toEqual({ total_steps: 1, extra: { cost_usd_at_least: 0.75 } });
  const narrowed = await documents(box, { where: ['easy'], scoring: 'original' });
  expect(narrowed.map(({ extra }) => extra.sweep_ledger.pass)).toEqual([
    null,
    true,
    true,
    null,
    true,
    null,
  ]);
});

it('keeps any name inside the folder, and says when a blob is lost', async () => {
  const box = await ledgerOf(
    ['../up', 'é'.repeat(300), 'Up', 'up'].flatMap((task, index) => [
      started(`r${index}`, task, task),
      event('stream.event', `r${index}`, { text: 'x'.repeat(index === 0 ? 2e6 : 1) }),
      finished(`r${index}`, 'completed'),
    ]),
  );
  rmSync(box.path('l.jsonl.blobs'), { recursive: true });
  expect((await documents(box)).map(({ notes }) => notes !== undefined)).toEqual([
    true,
    false,
    false,
    false,
  ]);
});
