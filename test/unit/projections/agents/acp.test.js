// The reader of what agents say over ACP.
import { describe, expect, it } from 'vitest';
import { callsIn } from '../../../../projections/agents/agent.js';
import { measuresOf } from '../../../../projections/agents/conduct/measures.js';
import { pathAccessesOf } from '../../../../projections/agents/conduct/path-accesses.js';
import { RunUses } from '../../../../projections/agents/conduct/uses.js';
import { outputReader } from '../../../../projections/agents/output.js';
import { runs } from '../../../../projections/runs.js';
import { importFiles } from '../../../../src/formats/import-files.js';
import { tempLedger } from '../../../support/source.js';
import { capture } from '../../../support/sweep.js';

function read(name, ...events) {
  const reader = outputReader('acp');
  const opening = [
    { id: 0, result: { protocolVersion: 1, agentInfo: { name } } },
    { id: 1, result: { sessionId: 's' } },
    { type: 'replay.session', model: 'm-1', mcpServers: ['birds', 'birds-2'] },
  ];
  for (const json of [...opening, ...events]) reader.read({ fd: 1, text: '', json });
  return { ...reader.finish(0), activity: reader.activity() };
}

const update = (sessionUpdate, more) => ({
  method: 'session/update',
  params: { sessionId: 's', update: { sessionUpdate, ...more } },
});
const says = (text) => update('agent_message_chunk', { content: { type: 'text', text } });
const call = (more) => update('tool_call', { toolCallId: 'c', status: 'completed', ...more });
const costs = (amount, currency = 'USD') =>
  update('usage_update', { used: 10, size: 100, cost: { amount, currency } });
const ends = (stopReason = 'end_turn', usage) => ({ id: 2, result: { stopReason, usage } });
const fails = (code, message, data) => ({ id: 2, error: { code, message, data } });
const USAGE = { inputTokens: 100, outputTokens: 20, thoughtTokens: 5, totalTokens: 120 };

const SERVED = { input: 1009, cacheRead: 20011, output: 264, reasoning: 53 };
const ANSWERED = { status: 'completed', answer: 'The answer is 42.', usd: null };

it.each([
  ['gemini-plain', { ...ANSWERED, tokens: { ...SERVED, cacheWrite: 0 } }],
  ['copilot-plain', { ...ANSWERED, tokens: { ...SERVED, cacheWrite: 3001 }, tokensComplete: true }],
  ['gemini-quota', { status: 'quota' }],
])('detects and imports the capture %s', async (name, expected) => {
  const ledger = tempLedger();
  await importFiles([capture(`acp/${name}`)], ledger.file, {});
  expect(await ledger.project(runs())).toMatchObject([{ arm: 'acp', ...expected }]);
});

describe('spend', () => {
  it('is unknown for an agent whose counts have no known meaning', () => {
    const reading = read(
      'other',
      says('x'),
      update('usage_update', { used: 9 }),
      ends('end_turn', USAGE),
    );
    expect(reading).toMatchObject({
      status: 'completed',
      tokens: null,
      usd: null,
      complete: false,
    });
  });

  it.each([
    [[costs(0.1), costs(0.3), ends()], { usd: 0.3, complete: true }],
    [[costs(0.1), ends('cancelled')], { usd: 0.1, complete: false }],
    [[costs(3, 'EUR'), ends()], { usd: null }],
    [[costs(0), ends()], { usd: null }],
    [[costs(0.1), call(), says('x'), ends()], { usd: 0.1, complete: false }],
    [[costs(0.1), call(), costs(0.2), says('x'), ends()], { usd: 0.2, complete: true }],
    [[costs(0.5), costs(0.2), ends()], { usd: 0.5, complete: false }],
  ])('is the last running cost in dollars: %#', (events, expected) => {
    expect(read('other', says('x'), ...events)).toMatchObject(expected);
  });

  it.each([
    [true, call({ toolCallId: 'read_file__1' })],
    [false, call({ toolCallId: 'invoke_agent__1', kind: 'think' })],
    [false, call({ toolCallId: 'google_web_search__1', kind: 'search' })],
    [false, { type: 'replay.session', model: 'auto' }],
    [false, update('usage_update', { used: 60, size: 100 })],
  ])("is complete only if Gemini made no other model's call: %s, %#", (complete, event) => {
    const reading = read('gemini-cli', event, says('x'), ends('end_turn', USAGE));
    expect(reading).toMatchObject({ complete, tokens: { output: 25 } });
  });
});

describe('the ending', () => {
  it.each([
    [[says('x'), ends('max_tokens')], { status: 'completed', answer: 'x' }],
    [[says('x'), ends('max_turn_requests')], { status: 'capped' }],
    [[ends('refusal')], { status: 'completed', answer: null }],
    [[says('x'), ends('bored')], { status: 'error' }],
    [[ends()], { status: 'dead' }],
    [[says('x')], { status: 'interrupted' }],
    [[fails(-32000, 'No.')], { cause: 'login' }],
    [[fails(-32003, 'No.')], { status: 'quota' }],
    [[fails(-32603, 'Internal error', { details: 'Usage limit hit' })], { status: 'quota' }],
    [[fails(429, 'Invalid API key')], { cause: 'login' }],
    [[fails(-32603, 'Oops')], { status: 'error', activity: { providerError: null } }],
    [[{ id: null, error: { code: -32700 } }, says('x'), ends()], { status: 'completed' }],
    [[says('Error: rate limit reached'), ends()], { status: 'quota' }],
    [[says('Error: no such file'), ends()], { answer: 'Error: no such file' }],
    [[says('Error handling for rate limits is in place.'), ends()], { status: 'completed' }],
    [[says("You've hit your usage limit."), ends()], { status: 'quota' }],
    [[call(), says('\n\nError: usage limit reached'), ends()], { status: 'quota' }],
    [[call(), says('Ran into this error: Rate limit exceeded.'), ends()], { status: 'quota' }],
    [[call(), says('Ran into this error: Server error.'), ends()], { status: 'error' }],
    [[says('Timed out\n\nPlease resend your message to try again.'), ends()], { status: 'error' }],
    [[fails(-32603, 'Oops', { stack: 'at f '.repeat(99), why: 'quota' })], { status: 'quota' }],
    [[ends(), says('x')], { status: 'completed', answer: 'x' }],
    [
      [says('Error: 429'), says(' is a rate limit.'), ends()],
      { answer: 'Error: 429 is a rate limit.' },
    ],
  ])('of any agent: %#', (events, expected) => {
    expect(read('other', ...events)).toMatchObject(expected);
  });

  const REFUSED = says('Error: 429 The usage limit has been reached');
  it.each([
    [[REFUSED, ends()], { status: 'quota', activity: { modelResponded: false } }],
    [[call(), REFUSED, ends('end_turn', USAGE)], { status: 'quota', complete: false }],
    [[call(), says('Error: 500'), ends('end_turn', USAGE)], { status: 'error' }],
    [[REFUSED, ends('end_turn', USAGE)], { status: 'completed' }],
    [[says('Info: Request failed. Retrying...'), says('x'), ends()], { answer: 'x' }],
  ])('of Copilot, which puts its errors in messages: %#', (events, expected) => {
    expect(read('Copilot', ...events)).toMatchObject(expected);
  });

  it("is no reply of the model's while Gemini retries", () => {
    const content = { text: '[Retry 1/10] Resource exhausted. Retrying in 6s...' };
    expect(read('gemini-cli', update('agent_thought_chunk', { content })).activity).toMatchObject({
      modelResponded: false,
      providerError: { status: 'quota' },
    });
  });
});

it('names the models that answered, if the agent moves the session to another', () => {
  const movesTo = (currentValue) =>
    update('config_option_update', { configOptions: [{ category: 'model', currentValue }] });
  const modelsOf = (...events) => read('other', ...events, says('x'), ends()).models;
  expect(modelsOf(movesTo('m-1'))).toBeUndefined();
  expect(modelsOf(movesTo('small'))).toEqual(['small']);
  expect(modelsOf(call(), movesTo('small'))).toEqual(['m-1', 'small']);
});

describe('tool calls', () => {
  it('are put together from their updates, and only what follows them is the answer', () => {
    const started = [says('Looking.'), call({ status: 'pending', kind: 'execute', title: 'List' })];
    const content = [{ type: 'content', content: { text: 'a.txt' } }];
    const later = (more) => update('tool_call_update', { toolCallId: 'c', ...more });
    const rest = [later({ rawInput: { command: 'ls' }, content }), later({ status: 'completed' })];

    expect(read('other', ...started).activity.toolRunning).toBe(true);
    expect(read('other', ...started, ...rest, ends()).answer).toBeNull();
    expect(read('other', ...started, ...rest, says('One '), says('file.'), ends())).toMatchObject({
      answer: 'One file.',
      activity: { toolRunning: false },
      transcript: [
        { text: 'Looking.', calls: [{ name: 'execute', input: { command: 'ls' } }] },
        { role: 'tool', callId: 'c', text: 'a.txt' },
        { text: 'One file.' },
      ],
    });
  });

  it.each([
    [{ title: 'count (birds MCP Server)' }, 'mcp__birds__count'],
    [{ title: 'birds-2-count' }, 'mcp__birds-2__count'],
    [{ title: 'Counting', name: 'mcp__birds__count', kind: 'read' }, 'mcp__birds__count'],
    [{ title: 'birds/list', kind: 'read', locations: [{ path: '/birds/list' }] }, 'read'],
    [{ title: 'Searching', kind: 'read', rawInput: { pattern: 'x' } }, 'search'],
    [{ title: 'todo_write' }, 'todo_write'],
    [{ title: 'Doing a thing' }, 'other'],
  ])('%j is named %s', (sent, name) => {
    expect(measuresOf(read('other', call(sent))).tools).toEqual({ [name]: 1 });
  });

  it('show the guards what they write', () => {
    const { transcript } = read('other', call({ kind: 'delete', locations: [{ path: '/a' }] }));
    const accesses = pathAccessesOf(callsIn(transcript), { workspace: '/w', home: null });
    expect(accesses).toMatchObject([{ path: '/a', isWrite: true }]);
  });

  it('are denied if their permission was refused', () => {
    const toolCall = { toolCallId: 'c', kind: 'edit' };
    const asked = { id: 0, method: 'session/request_permission', params: { toolCall } };
    const answered = (answer) =>
      measuresOf(read('other', asked, { type: 'replay.permission', toolCallId: 'c', answer }));
    expect(answered('reject_once').denied).toEqual({ edit: 1 });
    expect(answered('no_option').denied).toEqual({ edit: 1 });
    expect(answered('allow_once').denied).toBeUndefined();
  });

  it.each([
    [{ kind: 'execute', title: 'Tidy up' }, 'unknown'],
    [{ title: 'Doing a thing' }, 'unknown'],
    [{ kind: 'execute', rawInput: { command: 'ls' } }, 'unused'],
  ])('such as %j leave the use of a server %s', (sent, use) => {
    expect(new RunUses(read('other', call(sent)).transcript, 'acp').server('birds')).toBe(use);
  });
});
