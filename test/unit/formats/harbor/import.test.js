// Every job here is made up, from the description of Harbor's format.
import { expect, it } from 'vitest';
import { ledgerBeside } from '../../../support/formats.js';

const usage = (usd) => ({
  n_input_tokens: 100 * usd,
  n_cache_tokens: 60 * usd,
  n_output_tokens: usd,
  cost_usd: usd,
});
const raised = (exception_type, exception_message = '/home/someone') => ({
  exception_info: { exception_type, exception_message },
});

function trial(name, reward, { job = 'job', config, ...more } = {}) {
  return {
    [`${job}/${name}/result.json`]: {
      id: `id-${name}`,
      task_name: name.split('__')[0],
      trial_name: name,
      task_checksum: 'abc',
      config: { job_id: job, agent: { kwargs: {} }, ...config },
      agent_info: { name: 'coder', model_info: { name: 'm' } },
      agent_result: usage(1),
      verifier_result: reward === null ? null : { rewards: { reward } },
      started_at: '2026-01-01T00:00:00Z',
      ...more,
    },
  };
}
const job = (id, stats) => ({
  [`${id}/result.json`]: {
    id,
    finished_at: '2026-01-01T01:00:00',
    n_total_trials: 2,
    stats: { evals: {}, ...stats },
  },
});

it('numbers trials by their start, and takes cached tokens out of input', async () => {
  const box = ledgerBeside({
    ...job('job', usage(2)),
    ...trial('fix__a', 0, { started_at: '2026-01-01T00:00:00.5Z' }),
    ...trial('fix__b', 1),
  });
  expect(await box.importWarnings('job')).toBe('');
  expect(await box.runs()).toMatchObject([
    { task: 'fix', arm: 'coder/m', seed: 0, pass: true, tokens: { input: 40, cacheRead: 60 } },
    { seed: 1, pass: false },
  ]);
  await box.expectRepeatable('job', 'job/result.json', 'job/fix__a', 'job/fix__b/result.json', '.');
  expect(await box.importWarnings('job', { arm: 'other' })).toContain('now count twice');
});

it("scores the agent's own failures, and not those around it", async () => {
  const cases = [
    [0, raised('ApiRateLimitError'), 'quota', null],
    [0, raised('ApiUsageLimitError'), 'quota', null],
    [0, raised('AgentAuthenticationError'), 'error', null],
    [0, raised('NonZeroAgentExitCodeError', 'exit 1: 429 rate limit exceeded'), 'quota', null],
    [
      0,
      raised('NonZeroAgentExitCodeError', `add a rate limit ${'.'.repeat(400)}`),
      'completed',
      false,
    ],
    [0, raised('CancelledError'), 'interrupted', null],
    [1, raised('AgentTimeoutError'), 'completed', true],
    [null, raised('AgentTimeoutError'), 'timeout', null],
    [null, raised('VerifierTimeoutError'), 'completed', null],
    [1, { reward_valid: false }, 'completed', null],
    [0, { ...raised('NewError'), reward_valid: true }, 'completed', false],
    [0, { step_results: [raised('ApiRateLimitError')] }, 'quota', null],
  ];
  const box = ledgerBeside(
    Object.assign({}, ...cases.map(([reward, more], n) => trial(`t${10 + n}__a`, reward, more))),
  );
  await box.import('job');
  expect((await box.runs()).map(({ status, pass }) => [status, pass])).toEqual(
    cases.map((each) => each.slice(2)),
  );
  expect(box.read('l.jsonl')).not.toContain('someone');
});

it('adds up steps, and leaves a missing cost unknown', async () => {
  const step_results = [{ agent_result: usage(1) }, { agent_result: usage(2) }];
  const box = ledgerBeside({
    ...trial('a__a', 1, { agent_result: null, step_results }),
    ...trial('b__a', 1, { agent_result: null }),
  });
  await box.import('job');
  expect((await box.runs()).map(({ usd }) => usd)).toEqual([3, null]);
});

it('reports an interrupted trial and a total that differs, and books the rest', async () => {
  const box = ledgerBeside({
    ...job('job', usage(5)),
    ...trial('fix__a', 1),
    'job/fix__b/config.json': {},
  });
  const warnings = await box.importWarnings('job');
  expect(warnings).toMatch(/1 trial left no result.json.*fix__b/);
  expect(warnings).toContain('the cost as 5, but its runs give 1');
  expect(await box.cost()).toMatchObject({ usd: 5, complete: false });
  await box.expectRepeatable('job');
});

it('keeps apart agents with other kwargs, and tasks with another checksum', async () => {
  const kwargs = { reasoning_effort: 'high', api_key: 'hunter2' };
  const box = ledgerBeside({
    ...trial('fix__a', 1),
    ...trial('fix__b', 1, { config: { agent: { kwargs } } }),
    ...trial('fix__c', 1, { task_checksum: 'def' }),
  });
  expect(await box.importWarnings('job')).toContain('the content of fix differs');
  expect(await box.runs()).toMatchObject([
    { task: 'fix', arm: 'coder/m', seed: 0 },
    { task: 'fix', arm: 'coder/m@reasoning_effort-high', seed: 0 },
    { task: expect.stringMatching(/^fix@/), arm: 'coder/m', seed: 0 },
  ]);
  expect(box.read('l.jsonl')).not.toContain('hunter2');
});

it.each([[['alone.json', 'job']], [['job', 'alone.json']]])(
  "counts a job's file and its trials once, as %j",
  async (imports) => {
    const evals = {
      coder__m__adhoc: { reward_stats: { reward: { '1.0': ['fix__a'], '0.0': ['fix__b'] } } },
    };
    const summary = job('job', { ...usage(2), evals });
    const box = ledgerBeside({
      ...summary,
      'alone.json': summary['job/result.json'],
      ...trial('fix__a', 1),
      ...trial('fix__b', 0),
    });
    for (const each of imports) {
      await box.import(each);
      expect(await box.cost()).toMatchObject({ usd: 2, tokens: { total: 202 } });
      expect((await box.report()).arms).toMatchObject([{ arm: 'coder/m', scored: 2, passed: 1 }]);
    }
    expect((await box.cost()).complete).toBe(true);
    await box.expectRepeatable(...imports);
  },
);

it.each([[['job', 'again']], [['again', 'job']], [['.']]])(
  'takes a regrade as a verdict and not as spend, as %j',
  async (imports) => {
    const source_trial = { action: 'regrade', type: 'local', trial_id: 'id-fix__a' };
    const box = ledgerBeside({
      ...job('job', usage(2)),
      ...trial('fix__a', 0),
      ...trial('fix__b', 1),
      ...job('again', usage(1)),
      ...trial('fix__z', 1, { job: 'again', config: { source_trial } }),
    });
    for (const names of imports) await box.import(names);
    expect((await box.report()).arms).toMatchObject([{ scored: 2, passed: 2 }]);
    expect(await box.cost()).toMatchObject({ usd: 2, complete: true });
    if (imports[0] !== 'again') {
      expect((await box.report({ scoring: 'original' })).arms[0].passed).toBe(1);
    }
    await box.expectRepeatable(...imports);
  },
);

it('stores a trajectory as the transcript, and goes on without a broken one', async () => {
  const steps = [{ step_id: 1, source: 'agent', message: 'Fixed.', metrics: { cost_usd: 9 } }];
  const box = ledgerBeside({
    ...trial('fix__a', 1),
    'job/fix__a/agent/trajectory.json': {
      schema_version: 'ATIF-v1.7',
      agent: { name: 'coder' },
      steps,
    },
    ...trial('fix__b', 1),
    'job/fix__b/agent/trajectory.json': '{"steps": [',
  });
  expect(await box.importWarnings('job')).toContain('fix__b is stored without a transcript');
  expect(await box.runs()).toMatchObject([{ answer: 'Fixed.', usd: 1 }, { answer: null }]);
});

it('asks which reward, and names a trial that is malformed', async () => {
  const box = ledgerBeside({
    ...trial('fix__a', 1, { verifier_result: { rewards: { tests: 1, style: 0 } } }),
    ...trial('fix__b', 1, { job: 'bad', agent_result: { cost_usd: 'free' } }),
  });
  expect(await box.refusal('job')).toContain('tests and style with --score-key');
  expect(await box.refusal('bad')).toContain('bad/fix__b/result.json: agent_result.cost_usd');
  await box.import('job', { scoreKey: 'style' });
  expect(await box.runs()).toMatchObject([{ pass: false }]);
});
