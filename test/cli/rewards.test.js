import { expect, it } from 'vitest';
import { parseLines } from '../support/command.js';
import { loop } from '../support/loop.js';
import { rolloutSchema } from '../support/rollout-schema.js';
import { printJson, sweep, usage } from '../support/sweep.js';

const worker = (label, more) => printJson({ type: 'replay.worker', label, ...more });
const TEAM = [
  usage(1),
  worker('b', { startedAt: 100.1, patch: 'other', usd: 0.25 }),
  worker('a', { startedAt: 100, prompt: 'Fix it.', model: 'small', usd: 0.125 }),
  worker('a', { endedAt: 100.2, patch: ' same ', usd: 0.5, answer: 'Fixed.' }),
  worker('b', { endedAt: 100.3 }),
  worker('c', { startedAt: 100.4, endedAt: 100.5, usd: 0 }),
  `[ $REPLAY_TASK = unmatched ] || ${printJson({ type: 'replay.delivered', patch: 'same' })}`,
  'sleep 0.5; [ $REPLAY_TASK = failed ] && echo no || echo done',
].join('\n');

it('rewards each worker for what it contributed, and sums up each cell', () => {
  const tasks = ['matched', 'unmatched', 'failed'].map((id) => ({ id, prompt: 'Go.' }));
  const ungraded = {
    id: 'ungraded',
    prompt: 'Go.',
    graders: [{ kind: 'command', run: 'exit 125' }],
  };
  const box = sweep({ tasks: [...tasks, ungraded], concurrency: 4 }, TEAM);
  box.finish('--rollout r.jsonl');
  expect(box.read('r.jsonl')).toBe(box.ok('l.jsonl --project rollout').stdout);
  const lines = box.lines('rollout').map((line) => (rolloutSchema.parse(line), line));
  const of = (task) => lines.filter((line) => line.task.instance_id === task);
  const labels = (task) =>
    of(task).map(({ outcome }) => `${outcome.reward} ${outcome.metrics.delivered_match ?? ''}`);
  expect(labels('matched')).toEqual(['1 ', '1 delivered', '0 bystander', '0 bystander']);
  expect(labels('unmatched')).toEqual(['1 ', ...Array(3).fill('null unknown')]);
  expect(labels('failed')).toEqual(['0 ', ...Array(3).fill('0 unresolved')]);
  expect(labels('ungraded')).toEqual(['null ', ...Array(3).fill('null unresolved')]);
  const [supervisor, first, second] = of('matched');
  expect(supervisor).toMatchObject({ role: 'supervisor', cost: { usd: 1 } });
  expect(first).toMatchObject({
    ...{
      role: 'worker',
      parent_rollout_id: supervisor.rollout_id,
      policy: { model: 'small' },
      cost: { usd: 0.5, wall_s: 0.2 },
    },
    messages: [{ content: 'Fix it.' }, { content: 'Fixed.' }],
    outcome: { reward_source: expect.stringMatching(/\/contribution-v2$/), is_completed: true },
  });
  expect(second).toMatchObject({
    provenance: { gap: expect.any(String) },
    outcome: { is_completed: false },
  });

  const [cell] = box.json('--project round-summary').cells;
  expect(cell).toMatchObject({
    workers: 3,
    concurrency: 2,
    usd: { supervisor: 1, workers: 0.75, judge: 0 },
  });
  expect(cell.idleSeconds).toBeCloseTo(cell.wallSeconds - 0.4, 3);
  expect(box.runs()[0].answer).toMatch(/^(done|no)$/);
  box.ok('import r.jsonl --into back.jsonl');
  expect(JSON.parse(box.ok('back.jsonl --project cost --format json').stdout).usd).toBe(7);
  expect(box.json('--project cost').usd).toBe(7);
});

it('fails a run whose worker line is malformed, and says why', () => {
  const box = sweep({ retries: 0 }, `${worker('a', { startedAt: 'soon' })}; echo done`);
  expect(box.go().stderr).toContain('its replay.worker line needs');
});

it('rewards a proposer against the baseline, and not for cells that are missing', () => {
  const box = loop(
    {
      a: 'skill a$G t$G',
      out: 'touch outside',
      broken: `[ $G = 2 ] || hook b '[ $REPLAY_TASK != t3 ] || exit 1'`,
      worse: `[ $G = 1 ] || { hook c true; rm skills/known skills/a1; }`,
    },
    { generations: 2 },
    {},
    { 'skills/known': 't0\n' },
  );
  box.finish('--rollout r.jsonl');
  expect(box.read('r.jsonl')).toBe(box.ok('l.jsonl --project rollout').stdout);
  const lines = parseLines(box.read('r.jsonl')).map((line) => (rolloutSchema.parse(line), line));
  const proposers = lines.filter(({ role }) => role === 'proposer');
  expect(
    Object.fromEntries(proposers.map(({ task, outcome }) => [task.instance_id, outcome.reward])),
  ).toEqual({
    'gen1-cand0-a': 0.25,
    'gen1-cand2-broken': null,
    'gen2-cand0-a': 0.5,
    'gen2-cand3-worse': -0.25,
  });
  const cellOf = (arm, task) =>
    lines.find(
      (line) =>
        line.role === 'agent' && line.candidate_id === arm && line.task.instance_id === task,
    );
  expect(cellOf('baseline', 't0')).toMatchObject({
    generation: -1,
    candidate_index: -1,
    outcome: { metrics: { split_visibility: 'private' } },
  });
  expect(cellOf('g2-a', 't1')).toMatchObject({
    ...{
      generation: 2,
      candidate_index: 0,
      policy: { profile_commit: box.rows().find(({ winner }) => winner).commit },
    },
    outcome: { reward: 1, metrics: { split_visibility: 'public' } },
  });
  const tailed = parseLines(box.ok('tail l.jsonl --project rollout --exit-when-done').stdout);
  expect(tailed).toEqual(lines);
});
