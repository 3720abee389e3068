import { expect, it } from 'vitest';
import { parseLines } from '../support/command.js';
import { loop } from '../support/loop.js';
import { rolloutSchema } from '../support/rollout-schema.js';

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
