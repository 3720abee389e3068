// Every trajectory here is made up, from the description of ATIF.
import { expect, it } from 'vitest';
import { ledgerBeside } from '../../../support/formats.js';

const said = (message, usd, more) => ({
  source: 'agent',
  message,
  metrics: {
    prompt_tokens: 10 * usd,
    cached_tokens: 4 * usd,
    completion_tokens: usd,
    cost_usd: usd,
  },
  ...more,
});
const calling = (reference) => ({
  tool_calls: [{ tool_call_id: 'c', function_name: 'task', arguments: {} }],
  observation: {
    results: [{ source_call_id: 'c', content: 'ok', subagent_trajectory_ref: [reference] }],
  },
});
const trajectory = (steps, more) => ({
  schema_version: 'ATIF-v1.7',
  session_id: 's',
  agent: { name: 'coder', version: '1', model_name: 'm' },
  steps,
  ...more,
});

const PARTS = {
  'fix/trajectory.json': trajectory(
    [
      said('first', 1, calling({ trajectory_id: 'in' })),
      said('second', 2, calling({ trajectory_path: 'trajectory.sub.json' })),
    ],
    {
      subagent_trajectories: [trajectory([said('inner', 4)], { trajectory_id: 'in' })],
      continued_trajectory_ref: 'trajectory.cont-1.json',
    },
  ),
  'fix/trajectory.sub.json': trajectory([said('outer', 8)]),
  'fix/trajectory.cont-1.json': trajectory(
    [said('first', 1, { is_copied_context: true }), said('last', 16)],
    {
      final_metrics: { total_cost_usd: 31 },
      continued_trajectory_ref: 'trajectory.json',
    },
  ),
};

it.each(['fix', ...Object.keys(PARTS)])(
  'reads continuations and subagents as one run, from %s',
  async (path) => {
    const box = ledgerBeside(PARTS);
    box.put('fix/trajectory.cont-1.json', {
      ...PARTS['fix/trajectory.cont-1.json'],
      continued_trajectory_ref: null,
    });
    expect(await box.importWarnings(path)).toBe('');
    expect(await box.runs()).toMatchObject([
      {
        task: 'fix',
        arm: 'coder/m',
        pass: null,
        usd: 31,
        answer: 'last',
        toolCalls: 2,
        tokens: { input: 186, cacheRead: 124, output: 31 },
      },
    ]);
    expect(box.entries().filter(({ type }) => type === 'stream.event')).toHaveLength(7);
    await box.expectRepeatable(Object.keys(PARTS));
  },
);

it('stops at a continuation that leads back', async () => {
  const box = ledgerBeside(PARTS);
  await box.import('fix/trajectory.json');
  expect((await box.cost()).usd).toBe(31);
});

it('follows no reference out of its folder, and then calls the cost a lower bound', async () => {
  const box = ledgerBeside({
    'in/a.json': trajectory([said('a', 1)], { continued_trajectory_ref: '../b.json' }),
    'b.json': trajectory([said('b', 2)]),
  });
  expect(await box.importWarnings('in/a.json')).toContain('../b.json, which its folder lacks');
  expect(await box.cost()).toMatchObject({ usd: 1, complete: false });
});

it('warns of totals that differ, and takes a verdict later', async () => {
  const box = ledgerBeside({
    'a.json': trajectory([said('a', 1)], { final_metrics: { total_cost_usd: 3 } }),
  });
  expect(await box.importWarnings('a.json')).toContain('the cost as 3, but its steps give 1');
  await box.import('a.json', { verdict: 'pass' });
  expect(await box.runs()).toMatchObject([{ task: 'a', pass: true, usd: 3 }]);
});

it('restores the cell and outcome that an export recorded', async () => {
  const won = {
    task: 't',
    arm: 'rules',
    seed: 2,
    status: 'completed',
    pass: true,
    score: 0.9,
    wallSeconds: 5,
  };
  const refused = { task: 't', arm: 'plain', seed: 0, status: 'quota', pass: null, score: null };
  const exported = (sweep_ledger) =>
    trajectory([{ source: 'user', message: 'go' }], { extra: { sweep_ledger } });
  const box = ledgerBeside({ 'out/a.json': exported(won), 'out/b.json': exported(refused) });
  await box.import('out');
  expect(await box.runs()).toMatchObject([{ ...won, usd: null }, refused]);
  await box.expectRepeatable('out/b.json');
});

it('refuses another major version, and names a bad step', async () => {
  const box = ledgerBeside({
    'new.json': trajectory([], { schema_version: 'ATIF-v2.0' }),
    'bad.json': trajectory([{ source: 'robot' }]),
  });
  expect(await box.refusal('new.json')).toContain('only ATIF-v1.x is known');
  expect(await box.refusal('bad.json')).toContain('steps.0.source');
});
