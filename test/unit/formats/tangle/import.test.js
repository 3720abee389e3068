import { describe, expect, it } from 'vitest';
import { jsonLines } from '../../../support/command.js';
import { EVENTFUL } from '../../../support/eventful.js';
import { ledgerOf } from '../../../support/formats.js';
import {
  expectSameReport,
  expectSameWhenGrown,
  tangleLedger,
} from '../../../support/tangle-import.js';
import { orphan, pending, rolloutLine, settled, staircaseRow } from '../../../support/tangle.js';

describe('a cost ledger', () => {
  const pricing = { inputUsdPerThousand: 1, outputUsdPerThousand: 5 };
  const LINES = [
    { version: 1, costCeilingUsd: 20 },
    pending('a'),
    settled('a', 1, undefined, 1),
    { version: 1, completedTasks: 1 },
    settled('b', 1.5, { pricing, phase: 'search.candidate' }),
    { version: 1, completedTasks: 1 },
    pending('c', { maximumCostUsd: 3 }),
    orphan('c', { maximumCostUsd: 3 }),
    pending('d', { maximumCostUsd: 2 }),
  ];

  it('reads both versions, and takes orphans and pending calls for unknown', async () => {
    const box = tangleLedger();
    const [{ reading }] = await box.import(box.input(LINES), { onWarning: box.onWarning });
    expect(reading).toContain('4 paid calls for at least $2.5');
    expect(box.warnings.join('\n')).toMatch(
      /1 pending call is unknown[^]*1 crash orphan is unknown/,
    );
    expect(await box.cost()).toMatchObject({
      ...{ usd: 2.5, complete: false, unknownCharges: 2, committedUsd: 7.5 },
      tokens: { input: 2000, output: 200 },
      byBasis: [{ basis: 'reported', usd: 1 }, { basis: 'estimated', usd: 1.5 }, { usd: null }],
    });
  });

  it('gives the same when it is imported as it grows', async () => {
    await expectSameWhenGrown(
      [...LINES, settled('d', 0.5, { actualCostUsd: 0.5, maximumCostUsd: 2 })],
      2,
    );
  });

  it('leaves out a torn tail, and reads on once that is blanked and written over', async () => {
    const [box, start] = [tangleLedger(), jsonLines([pending('a')])];
    expect(await box.importWarnings(box.input(`${start}{"version":2,"rec`))).toContain(
      'line 2 is unfinished',
    );
    expect(await box.cost()).toMatchObject({ usd: null, complete: false });
    await box.import(box.input(`${start}${' '.repeat(17)}${jsonLines([settled('a', 2)])}`));
    expect(await box.cost()).toMatchObject({ usd: 2, complete: true });
  });

  it('keeps apart the calls of two files that chose the same id', async () => {
    const box = tangleLedger();
    for (const timestamp of [1, 2]) {
      await box.import(box.input([settled('a', 1, { actualCostUsd: 1, timestamp })]));
    }
    expect((await box.cost()).usd).toBe(2);
  });

  it('warns of prices that do not give the amount', async () => {
    const box = tangleLedger();
    expect(await box.importWarnings(box.input([settled('a', 9, { pricing })]))).toContain(
      'line 1: it states $9, but its prices give $1.5',
    );
  });
});

describe('a rollout ledger', () => {
  const baseline = { generation: -1, candidate_index: -1 };
  const worker = (id, parent, usd) =>
    rolloutLine(id, 'worker', 't1', 1, {
      parent_rollout_id: parent,
      policy: { harness: 'opencode' },
      cost: { usd, tokens_in: 100, tokens_out: 10, tokens_reasoning: 30 },
      messages: [{ role: 'assistant', content: `I am ${id}.` }],
    });
  const inconclusive = { is_completed: false, verdict: { error: 'parse-or-timeout' } };
  const LINES = [
    worker('w0', 's1', 0.25),
    rolloutLine('s1', 'supervisor', 't1', 1),
    worker('w1', 's1', 0.5),
    rolloutLine('s2', 'supervisor', 't2', null, { outcome: inconclusive }),
    rolloutLine('s3', 'supervisor', 't2', 0, { run_id: 'resumed' }),
    rolloutLine('b1', 'supervisor', 't1', 0, baseline),
    worker('w2', 'b1', 0),
    rolloutLine('b2', 'supervisor', 't2', 0, { ...baseline, outcome: { error: 'HTTP 429' } }),
    rolloutLine('p1', 'proposer', 'gen0-cand0-x', -0.5, { cost: { usd: null } }),
  ];

  it('makes cells of supervisors alone, and adds to each what its workers cost', async () => {
    const box = tangleLedger();
    const [{ reading }] = await box.import(box.input(LINES));
    expect(reading).toContain('lines of 3 workers, 5 supervisors and 1 proposer');
    expect(await box.runs()).toMatchObject([
      { arm: 'gen0-cand0', task: 't1', pass: true, usd: 1.75, tokens: { output: 80 } },
      { task: 't2', seed: 0, status: 'error', pass: null, counts: false },
      { task: 't2', seed: 0, attempt: 2, pass: false, counts: true },
      { arm: 'baseline', usd: 1, usdComplete: false },
      { status: 'quota', pass: null },
    ]);
    expect((await box.report()).baseline).toBe('baseline');
    expect(await box.cost()).toMatchObject({ usd: 5.75, complete: false });
    expect(box.kept().at(-1)).toMatchObject({ role: 'proposer', outcome: { reward: -0.5 } });
    expect((await box.rollout())[0].messages).toMatchObject([
      { content: 'I am w0.', is_copied_context: true },
      { content: 'I am w1.', is_copied_context: true },
    ]);
  });

  it('counts everything once when it is imported as it grows', async () => {
    const silent = LINES.map((line) => ({ ...line, messages: [] }));
    await expectSameWhenGrown(silent);
  });

  it('keeps a solo agent and another commit apart from the arm of the same name', async () => {
    const box = tangleLedger();
    await box.import(
      box.input([
        rolloutLine('a', 'supervisor', 't1', 1),
        rolloutLine('b', 'agent', 't1', 0, { outcome: { realness_gated: true } }),
        rolloutLine('c', 'supervisor', 't1', 1, { policy: { profile_commit: 'beef' } }),
      ]),
    );
    expect((await box.runs()).map(({ arm, seed, pass }) => [arm, seed, pass])).toEqual([
      ['gen0-cand0', 0, true],
      ['gen0-cand0/agent', 0, false],
      ['gen0-cand0@beef', 0, true],
    ]);
  });

  it('of our own gives the same report, with retries, lower bounds and a rescore', async () => {
    const source = await ledgerOf(EVENTFUL.filter(({ run }) => run !== 'pre'));
    await expectSameReport(await source.rollout(), await source.report({ by: 'tag' }));
  });
});

describe('a staircase', () => {
  const LINES = [
    staircaseRow('a', '11 10', { rationale: 'Retry once.' }),
    staircaseRow('b', '11 1E', { verdict: 'rejected-incomplete' }),
    staircaseRow('c', '', {
      candidate: 'prefilter-kill:0123456789ab',
      verdict: 'rejected-prefilter',
    }),
    staircaseRow('b', '11 11', { runId: 'r4-b' }),
  ];

  it('makes an arm of each candidate, and counts the cached cells of a resume once', async () => {
    const box = tangleLedger();
    expect(await box.importWarnings(box.input(LINES))).not.toContain('it states');
    expect((await box.report()).arms).toMatchObject([
      {
        arm: 'aaaaaaaaaaaa',
        scored: 4,
        passed: 3,
        passHatK: { 2: 0.5 },
        usd: 2,
        usdComplete: true,
      },
      { arm: 'bbbbbbbbbbbb', scored: 4, passed: 4, quotaRetries: 1, usd: 2, usdComplete: false },
    ]);
    expect(box.kept()).toMatchObject(LINES);
    await expectSameWhenGrown(LINES);
  });

  it('warns where a row states what its cells do not give', async () => {
    const row = staircaseRow('a', '10 1E', {
      resolvedCount: 2,
      wallS: 90,
      coverageComplete: true,
      costRatio: 2,
    });
    const box = tangleLedger();
    expect((await box.importWarnings(box.input([row]))).split('\n')).toEqual(
      [
        'resolvedCount as 2, but its runs give 0',
        'wallS as 90, but its runs give 40',
        'complete coverage, but 1 instance lacked a verdict',
        'accepted, but its figures give rejected-cost',
      ].map((words) => `in.jsonl: line 1: it states ${words}`),
    );
  });
});

it('warns when two kinds of file, which may book the same spend, meet in one ledger', async () => {
  const [apart, together] = [tangleLedger(), tangleLedger()];
  const [cost, staircase] = [[settled('a', 1)], [staircaseRow('a', '11 10')]];
  await apart.import(apart.input(cost));
  expect(await apart.importWarnings(apart.input([...cost, settled('b', 1)]))).not.toContain(
    'also holds',
  );
  expect(await apart.importWarnings(apart.input(staircase))).toContain(
    'in.jsonl: the ledger also holds tangle-cost;',
  );
  expect(await apart.importWarnings(apart.input(staircase))).not.toContain('also holds');

  together.write('a.jsonl', jsonLines(staircase));
  together.write('b.jsonl', jsonLines(cost));
  const warnings = await together.importWarnings(['a.jsonl', 'b.jsonl']);
  expect(warnings.match(/\S+ the ledger also holds \S+/g)).toEqual([
    'b.jsonl: the ledger also holds tangle-staircase;',
  ]);
});

it.each([
  [[settled('a', 1), settled('a', 1)], 'line 2: call a was already used on line 1'],
  [[pending('a'), settled('a', 1, { actualCostUsd: 2 })], 'line 2: costUsd is 1, but its basis'],
  [[pending('a'), settled('a', -1)], 'line 2: record.costUsd'],
  [[pending('a'), { ...pending('b'), version: 3 }], 'line 2: version'],
  [`{"version":1,"rec\n${jsonLines([pending('a')])}`, 'line 1: it is not JSON'],
  [[rolloutLine('a', 'agent', 't', 7)], 'line 1: the reward 7 is not from 0 to 1'],
  [[rolloutLine('a', 'boss', 't', 1)], 'line 1: role'],
  [[rolloutLine('a', 'worker', 't', 1, { parent_rollout_id: 'a' })], 'line 1: its parents form'],
  [
    [staircaseRow('a', '1'), staircaseRow('b', '1', { perInstance: [{}] })],
    'line 2: perInstance.0',
  ],
])('refuses bad input by its line, and writes nothing (%#)', async (lines, message) => {
  const box = tangleLedger();
  expect(await box.refusal(box.input(lines))).toContain(message);
});
