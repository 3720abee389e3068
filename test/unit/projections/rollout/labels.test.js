import { expect, it } from 'vitest';
import { roundSummary } from '../../../../projections/evolve/round-summary.js';
import { cost, importFiles, rollout } from '../../../../src/index.js';
import { jsonLines } from '../../../support/command.js';
import { rolloutSchema } from '../../../support/rollout-schema.js';
import { librarySweep } from '../../../support/runner.js';
import { tempLedger } from '../../../support/source.js';
import { printJson, usage } from '../../../support/sweep.js';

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

it('rewards each worker for what it contributed, and sums up each cell', async () => {
  const tasks = ['matched', 'unmatched', 'failed'].map((id) => ({ id, prompt: 'Go.' }));
  const ungraded = {
    id: 'ungraded',
    prompt: 'Go.',
    graders: [{ kind: 'command', run: 'exit 125' }],
  };
  const box = librarySweep({ tasks: [...tasks, ungraded], concurrency: 4 }, TEAM);
  await box.finish({ rollout: 'r.jsonl' });
  const lines = await box.emitted(rollout());
  expect(box.read('r.jsonl')).toBe(jsonLines(lines));
  for (const line of lines) rolloutSchema.parse(line);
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

  const [cell] = (await box.project(roundSummary())).cells;
  expect(cell).toMatchObject({
    workers: 3,
    concurrency: 2,
    usd: { supervisor: 1, workers: 0.75, judge: 0 },
  });
  expect(cell.idleSeconds).toBeCloseTo(cell.wallSeconds - 0.4, 3);
  expect((await box.runs())[0].answer).toMatch(/^(done|no)$/);
  const back = tempLedger();
  await importFiles([box.path('r.jsonl')], back.file);
  expect((await back.project(cost())).usd).toBe(7);
  expect((await box.project(cost())).usd).toBe(7);
});

it('fails a run whose worker line is malformed, and says why', async () => {
  const box = librarySweep({ retries: 0 }, `${worker('a', { startedAt: 'soon' })}; echo done`);
  await box.go();
  expect(await box.runs()).toMatchObject([
    { status: 'error', reason: expect.stringContaining('its replay.worker line needs') },
  ]);
});
