// Every file here is made up, in the shape of the files under ~/.codex/sessions.
import { expect, it } from 'vitest';
import { plainFrame, spacesFrame } from '../../../support/archive.js';
import { ledgerText } from '../../../support/chain.js';
import { ledgerBeside } from '../../../support/formats.js';

const at = (second) => new Date(Date.UTC(2026, 0, 1, 0, 0, second)).toISOString();
const line = (type) => (second, payload) => ({ timestamp: at(second), type, payload });
const [meta, event, item] = ['session_meta', 'event_msg', 'response_item'].map(line);
const said = (second, role, text) =>
  item(second, { type: 'message', role, content: [{ type: 'input_text', text }] });
const usage = ([input_tokens, output_tokens, cached_input_tokens = 0]) => ({
  input_tokens,
  cached_input_tokens,
  output_tokens,
});
const counted = (second, total, last) =>
  event(second, {
    type: 'token_count',
    info: { total_token_usage: usage(total), last_token_usage: usage(last) },
  });
const jsonl = (lines) => lines.map((each) => `${JSON.stringify(each)}\n`).join('');
const turn = (second, prompt, ...middle) => [
  event(second, { type: 'task_started' }),
  said(second, 'user', prompt),
  event(second, { type: 'user_message', message: prompt }),
  ...middle,
  said(second + 5, 'assistant', `Answer to ${prompt}`),
  event(second + 5, { type: 'task_complete' }),
];
const callOf = (name) => [
  item(2, { type: 'function_call', name, call_id: 'c1', arguments: '{"cmd":"ls"}' }),
  item(3, { type: 'function_call_output', call_id: 'c1', output: '{"agent_id":"child"}' }),
];
const parent = (tool = 'exec_command') => [
  meta(0, { id: 'parent' }),
  said(0, 'user', '<environment_context>…</environment_context>'),
  ...turn(
    1,
    'first',
    ...callOf(tool),
    counted(3, [1000, 40], [1000, 40]),
    counted(4, [1000, 40], [1000, 40]),
    counted(5, [2100, 50, 900], [1100, 10, 900]),
  ),
];
const OWN_TURN = turn(110, 'second', counted(112, [2107, 51, 900], [7, 1]));
const inputs = async (box) => (await box.cost()).tokens.input;

it('reads one run from the running totals, with each message once', async () => {
  const box = ledgerBeside({ 'r.jsonl': jsonl(parent()) });
  expect(await box.importWarnings('r.jsonl')).toBe('');
  expect(await box.runs()).toMatchObject([
    {
      ...{
        task: 'parent',
        arm: 'codex',
        status: 'completed',
        pass: null,
        toolCalls: 1,
        wallSeconds: 5,
      },
      tokens: { input: 1200, cacheRead: 900, output: 50 },
    },
  ]);
  expect(box.read('l.jsonl').match(/"first"|environment_context/g)).toEqual(['"first"']);
  await box.expectRepeatable('r.jsonl');
});

it.each([
  ['carries its total on', OWN_TURN, 1207],
  [
    'counts from zero again',
    turn(110, 'second', counted(112, [5000, 60, 900], [5000, 60, 900])),
    5300,
  ],
])('replaces a resumed session that %s', async (_, more, input) => {
  const box = ledgerBeside({ 'r.jsonl': jsonl(parent()) });
  await box.import('r.jsonl');
  await box.import(box.put('r.jsonl', jsonl([...parent(), ...more])));
  expect(await inputs(box)).toBe(input);
});

const restamped = (lines) => lines.map((each) => ({ ...each, timestamp: at(100) }));
const FORK = meta(100, { id: 'fork', forked_from_id: 'parent' });

it.each([
  ['a copy with new times', [FORK, ...restamped(parent()), ...OWN_TURN]],
  ['a copy with the old times', [FORK, ...parent(), ...OWN_TURN]],
  ['only the total', [FORK, ...OWN_TURN]],
  [
    'a numbered copy',
    [
      meta(0, {
        id: 'fork',
        forked_from_id: 'parent',
        subagent_history_start_ordinal: parent().length + 1,
      }),
      ...parent(),
      ...OWN_TURN,
    ].map((each, ordinal) => ({ ...each, ordinal })),
  ],
])('leaves out what a fork inherited as %s', async (_, fork) => {
  const files = { 's/1/rollout-a.jsonl': jsonl(parent()), 's/2/rollout-b.jsonl': jsonl(fork) };
  for (const commands of [['s'], ['s/2/rollout-b.jsonl', 's']]) {
    const box = ledgerBeside(files);
    for (const names of commands) await box.import(names);
    expect([await inputs(box), (await box.runs()).length]).toEqual([1207, 2]);
    expect(box.read('l.jsonl').match(/"first"/g)).toHaveLength(1);
  }
});

it('adds a subagent to its session, in whichever order the files come', async () => {
  const source = { subagent: { thread_spawn: { parent_thread_id: 'parent' } } };
  const child = [meta(100, { id: 'child', source }), ...parent('spawn_agent'), ...OWN_TURN];
  const [a, b] = ['s/1/rollout-a.jsonl', 's/2/rollout-b.jsonl'];
  const files = { [a]: jsonl(parent('spawn_agent')), [b]: jsonl(child) };
  for (const commands of [['s', a, b], [[b, a]], [a, 's'], [b, 's']]) {
    const box = ledgerBeside(files);
    for (const names of commands) await box.import(names);
    expect(await inputs(box)).toBe(1207);
  }
  expect(await ledgerBeside(files).importWarnings(a)).toContain('lower bound');
  const sameDay = ledgerBeside({ ...files, 's/1/rollout-b.jsonl': files[b] });
  await sameDay.import(a);
  expect(await sameDay.runs()).toMatchObject([{ toolCalls: 1, tokens: { input: 1207 } }]);
});

it('counts two sessions apart, even if their tokens are the same', async () => {
  const other = [meta(0, { id: 'other' }), ...parent().slice(1)];
  const box = ledgerBeside({ 's/a.jsonl': jsonl(parent()), 's/b.jsonl': jsonl(other) });
  await box.import('s');
  expect(await inputs(box)).toBe(2400);
});

it.each([
  ['stops', [], 'interrupted'],
  ['is aborted', [event(9, { type: 'turn_aborted' })], 'interrupted'],
  ['is refused', [event(9, { type: 'task_complete', error: { message: 'usage limit' } })], 'quota'],
])('has no tokens if it %s before a reply', async (_, last, status) => {
  const box = ledgerBeside({
    'r.jsonl': jsonl([meta(0, { id: 's' }), ...turn(1, 'x').slice(0, 3), ...last]),
  });
  await box.import('r.jsonl');
  expect(await box.runs()).toMatchObject([{ status, tokens: null }]);
});

it('reads the earliest files, whose lines have no wrapper', async () => {
  const bare = [said(0, 'user', 'Hi'), said(0, 'assistant', 'Hello')].map(({ payload }) => payload);
  const opening = [{ id: 's', timestamp: at(0), instructions: null }, { record_type: 'state' }];
  const box = ledgerBeside({ 'r.jsonl': jsonl([...opening, ...bare]) });
  await box.import('r.jsonl');
  expect(await box.runs()).toMatchObject([{ status: 'completed', tokens: null }]);
});

it("takes the answer from the turn's end if no message has it", async () => {
  const end = event(2, { type: 'task_complete', last_agent_message: 'Two.' });
  const box = ledgerBeside({
    'r.jsonl': jsonl([meta(0, { id: 's' }), said(1, 'user', 'Hi'), end]),
  });
  await box.import('r.jsonl');
  expect(box.read('l.jsonl')).toContain('"answer":"Two."');
});

const RECORD = line('token_usage_record')(6, { response_id: 'r1', usage: usage([9000, 300]) });
const compacted = (payload) => line('compacted')(7, { message: '', ...payload });

it.each([
  ['has only a record', [RECORD, compacted({ compaction_response_id: 'r1' })], 10_200, true],
  [
    'is in the total too',
    [
      RECORD,
      counted(6, [11_100, 350, 900], [9000, 300]),
      compacted({ compaction_response_id: 'r1' }),
    ],
    10_200,
    true,
  ],
  ['left no count', [compacted()], 1200, false],
])('counts a compaction that %s', async (_, more, input, tokensComplete) => {
  const box = ledgerBeside({ 'r.jsonl': jsonl([...parent(), ...more]) });
  await box.import('r.jsonl');
  expect(await box.runs()).toMatchObject([{ tokens: { input }, tokensComplete }]);
});

it.each(['rollout-b.jsonl', `rollout-b-parent_${'0'.repeat(36)}.jsonl`])(
  'counts both files of a thread that goes on in %s',
  async (name) => {
    const later = [meta(100, { id: 'parent', history_base: { thread_id: 'parent' } }), ...OWN_TURN];
    const files = { 's/rollout-a.jsonl': jsonl(parent()), [`s/${name}`]: jsonl(later) };
    for (const commands of [['s'], [`s/${name}`, 's']]) {
      const box = ledgerBeside(files);
      for (const names of commands) await box.import(names);
      expect(await inputs(box)).toBe(1207);
    }
  },
);

it('reads a folder of zstd files, and knows a session again once it is compressed', async () => {
  const name = 'rollout-2026-01-01T00-00-00-parent.jsonl';
  const text = jsonl(parent());
  const packed = Buffer.concat([plainFrame(text.slice(0, 99)), plainFrame(text.slice(99))]);
  const box = ledgerBeside({ [`s/${name}.zst`]: packed, [name]: text });
  expect(await box.importWarnings('s')).toBe('');
  expect(await inputs(box)).toBe(1200);
  await box.expectRepeatable(name, `s/${name}.zst`);
});

it.each([
  ['is cut short', plainFrame(jsonl(parent())).subarray(0, -9), 'zstd data is damaged'],
  ['is no frame', Buffer.from('28b52ffdffffffffffffffffffffffffffff', 'hex'), 'is damaged'],
  ['unpacks without end', spacesFrame(4200), 'larger than 512 MiB'],
])('names a zstd file that %s', async (_, packed, message) => {
  const box = ledgerBeside({ 's/a.jsonl': jsonl(parent()), 's/b.jsonl.zst': packed });
  expect(await box.importWarnings('s')).toMatch(new RegExp(`b.jsonl.zst.*${message}`));
});

it('says to unpack a ledger that is compressed with zstd', async () => {
  const box = ledgerBeside({ 'old.jsonl.zst': plainFrame(ledgerText([])) });
  expect(await box.refusal('old.jsonl.zst')).toContain('zstd -d');
});
