// Totals, endings and denied tools, given recordings of the real CLIs and parts of them.
import { readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { measuresOf } from '../../../../projections/agents/conduct/measures.js';
import { outputReader } from '../../../../projections/agents/output.js';
import { receiptOf } from '../../../../projections/agents/receipt.js';
import { classifyRun, limitReached } from '../../../../projections/agents/run-outcome.js';
import { runs } from '../../../../projections/runs.js';
import { importFiles } from '../../../../src/formats/import-files.js';
import { parseLines } from '../../../support/command.js';
import { tempLedger } from '../../../support/source.js';
import { capture } from '../../../support/sweep.js';

const ANSWER = 'The scripted answer.';

/** A reader that has read a recording's events, after `change` has been applied to their list. */
function readerOf(name, change = (events) => events) {
  const reader = outputReader(name.split('/')[0]);
  for (const json of change(parseLines(readFileSync(capture(name), 'utf8')))) {
    reader.read({ fd: 1, text: '', json });
  }
  return reader;
}
const read = (name, change) => readerOf(name, change).finish(null);
const first = (count) => (events) => events.slice(0, count);
const replacing = (pattern, text) => (events) =>
  JSON.parse(JSON.stringify(events).replace(pattern, text));

it.each([
  ['claude/bg-bash', { answer: ANSWER, usdComplete: true, wallSeconds: expect.closeTo(14, 0) }],
  ['claude/guess', { usd: null, tokens: { total: 1100 }, tokensComplete: true }],
  ['codex/subagent', { tokens: { input: 4000, output: 400 }, tokensComplete: false }],
  ['codex/nousage', { status: 'completed', tokens: null, usd: null }],
  ['codex/cut-recovered', { status: 'completed', tokensComplete: false }],
  ['codex/running-totals', { tokens: { input: 4200, output: 30 }, tokensComplete: true }],
  ['codex/spend-cap', { status: 'quota' }],
  ['opencode/compact', { answer: ANSWER, usd: expect.closeTo(0.3075, 6), usdComplete: true }],
  ['opencode/overflow', { status: 'completed', answer: ANSWER, usdComplete: true }],
])('%s is imported', async (name, expected) => {
  const ledger = tempLedger();
  await importFiles([capture(name)], ledger.file);
  expect(await ledger.project(runs())).toMatchObject([expected]);
});

it('a refresh token that was refused is a failed login', () => {
  expect(read('codex/refresh-token')).toMatchObject({ status: 'error', cause: 'login' });
});

describe('a total', () => {
  const withoutCounts = replacing(
    /"(\w*[tT]okens|input|output|total|cost|\w+_usd)":[\d.]+/g,
    '"$1":0',
  );

  it.each(['claude/fallback', 'codex/tool-edit', 'opencode/compact'])(
    'of %s is unknown if the provider gave no usage',
    (name) => {
      const receipt = receiptOf(read(name, withoutCounts), { price: { input: 1, output: 1 } });
      expect(receipt).toMatchObject({ usd: null, tokens: null, complete: false });
    },
  );

  it('is a lower bound if one reply had no usage', () => {
    const firstStep = (events) => [...withoutCounts(events.slice(0, 3)), ...events.slice(3)];
    expect(read('opencode/compact', firstStep)).toMatchObject({ usd: 0.009, complete: false });
    const oneMessage = (events) =>
      events.toSpliced(1, 0, {
        type: 'assistant',
        message: { id: 'uncounted', content: [], usage: { input_tokens: 0 } },
      });
    expect(read('claude/guess', oneMessage).complete).toBe(false);
    const sameTotal = replacing(/4200|"output_tokens":30/g, (n) =>
      n === '4200' ? 2500 : '"output_tokens":20',
    );
    expect(read('codex/running-totals', sameTotal).complete).toBe(false);
  });

  it('of a resumed codex thread keeps the messages of every turn', () => {
    expect(read('codex/running-totals').transcript).toHaveLength(3);
  });

  it.each([
    ['codex/tool-edit', /"thread_id":"/g],
    ['claude/tool-edit', /"session_id":"/g],
  ])('of %s adds up the sessions that one command starts', (name, id) => {
    const twice = (events) => [...events, ...replacing(id, '$&other-')(events)];
    expect(read(name, twice)).toMatchObject({ tokens: { input: 2 * 3041 }, complete: true });
  });

  it('of claude is a lower bound if it worked on after its last result', () => {
    expect(read('claude/bg-bash', first(-1))).toMatchObject({
      status: 'interrupted',
      answer: null,
      tokens: { input: 3000 },
      complete: false,
    });
  });
});

describe('the price', () => {
  const [CHEAP, DEAR] = [
    { input: 0.1, output: 0.2 },
    { input: 10, output: 20 },
  ];
  const receipt = (reading, price, prices = {}) =>
    receiptOf(reading, { price, prices: new Map(Object.entries(prices)) });

  it('that claude guessed gives way to ours', () => {
    expect(receipt(read('claude/guess'), CHEAP)).toMatchObject({
      usd: 0.00012,
      basis: 'estimated',
      complete: true,
    });
    expect(receipt(read('claude/guess')).usd).toBeNull();
  });

  it('that claude knew for its other models is kept', () => {
    const oneGuessed = read('claude/fallback', replacing(/"list"/, '"unknown"'));
    expect(receipt(oneGuessed, CHEAP)).toMatchObject({ usd: 0.00774, complete: true });
    expect(receipt(oneGuessed)).toMatchObject({ usd: 0.0075, complete: false });
  });

  it('of a rerouted run is that of the model which answered, or unknown', () => {
    const rerouted = read('codex/reroute');
    expect(receipt(rerouted, DEAR, { 'gpt-5.2': CHEAP })).toMatchObject({
      usd: 0.00012,
      complete: true,
    });
    expect(receipt(rerouted, DEAR, { 'gpt-5.5': DEAR }).usd).toBeNull();
    const toSnapshot = read('codex/reroute', replacing('gpt-5.2', 'gpt-5.5-2026-04-23'));
    expect(receipt(toSnapshot, DEAR).usd).toBe(0.012);
  });

  it('of a run that was rerouted midway is at least that of the cheaper model', () => {
    const midway = read('codex/reroute', (events) => events.toSpliced(2, 0, events[4]));
    expect(receipt(midway, DEAR, { 'gpt-5.2': CHEAP })).toMatchObject({
      usd: 0.00012,
      complete: false,
    });
  });
});

describe('the grace', () => {
  const LIMITS = { timeoutSeconds: 600, idleSeconds: 120, graceSeconds: 5, usd: null };
  function stopAfter(quiet, activity) {
    const seconds = { running: quiet, quiet, ended: activity.ended ? quiet : null };
    return limitReached(LIMITS, activity, seconds, { output: 0, transcript: 0 })?.[0];
  }

  it.each(['claude/bg-bash', 'opencode/compact', 'opencode/overflow'])(
    'ends %s at no line before the last',
    (name) => {
      const count = parseLines(readFileSync(capture(name), 'utf8')).length;
      const stops = Array.from({ length: count }, (_, lines) =>
        stopAfter(60, readerOf(name, first(lines)).activity()),
      );
      expect(stops).toEqual(Array(count).fill(undefined));
    },
  );

  it('does not let Ctrl-C complete a run that waits for its background work', () => {
    const reader = readerOf('claude/bg-bash', first(7));
    const observed = { reading: reader.finish(null), activity: reader.activity() };
    expect(classifyRun({ ...observed, stopped: { by: 'SIGINT' } }).status).toBe('interrupted');
  });

  it('ends claude once its background work is done', () => {
    expect(stopAfter(5, readerOf('claude/bg-bash').activity())).toBe('grace');
  });

  it.each([
    ['claude/bg-bash', 7, 'timeout', 600, 'Waiting for the build.'],
    ['opencode/compact', 3, 'idle', 120, ANSWER],
  ])('%s keeps its answer if it never goes on', (name, lines, by, limit, answer) => {
    const reader = readerOf(name, first(lines));
    const [reading, activity] = [reader.finish(null), reader.activity()];
    expect([stopAfter(limit - 1, activity), stopAfter(limit, activity)]).toEqual([undefined, by]);
    expect(classifyRun({ reading, activity, stopped: { by, limit } }).status).toBe('completed');
    expect(reading.answer).toBe(answer);
  });
});

describe("opencode's compaction", () => {
  it.each([7, 8])('is no answer, if the output stops after line %i', (lines) => {
    expect(read('opencode/overflow', first(lines))).toMatchObject({
      status: 'interrupted',
      answer: null,
    });
  });

  it('is followed by a new answer if the agent went back to work', () => {
    const toolStep = parseLines(readFileSync(capture('opencode/overflow'), 'utf8')).slice(0, 3);
    const working = (events) => events.toSpliced(7, 0, ...toolStep);
    expect(read('opencode/compact', working).answer).toBe('Nothing more to do.');
  });
});

describe('a denied tool', () => {
  const DENIED = { mcp__plugin_mine_tools__ping: 1, 'Skill:mine:tooled': 1 };

  it('is counted, also in a run that was killed', () => {
    expect(measuresOf(read('claude/plugin')).denied).toEqual(DENIED);
    expect(measuresOf(read('claude/plugin', first(-1))).denied).toEqual(DENIED);
    expect(measuresOf(read('claude/tool-edit'))).not.toHaveProperty('denied');
  });

  it('is named in the report', async () => {
    const ledger = tempLedger();
    await importFiles([capture('claude/plugin')], ledger.file, { verdict: 'fail' });
    expect((await ledger.report()).notes).toContainEqual({
      code: 'denied-tools',
      message: expect.stringMatching(/^claude was denied .*__ping.* in 1 of 1 run/),
    });
  });
});

it('does not call claude free when it is stopped while it waits for its first reply', () => {
  const nothingYet = {
    total_cost_usd: 0,
    usage: { input_tokens: 0, output_tokens: 0 },
    modelUsage: {},
  };
  const reading = read('claude/sigint-midstream', (events) => [
    events[0],
    { ...events.at(-1), ...nothingYet },
  ]);
  expect(receiptOf(reading, {})).toMatchObject({ usd: null, tokens: null, complete: false });
});
