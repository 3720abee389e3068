// Every file here is made up, in the shape of the files under ~/.claude/projects.
import { expect, it } from 'vitest';
import { ledgerBeside } from '../../../support/formats.js';

const at = (second) => new Date(Date.UTC(2026, 0, 1, 0, 0, second)).toISOString();
const user = (second, content, more) => ({
  type: 'user',
  uuid: `u${second}`,
  timestamp: at(second),
  message: { role: 'user', content },
  ...more,
});
const reply = (second, id, block, input, output = 1) => ({
  type: 'assistant',
  uuid: `a${second}`,
  timestamp: at(second),
  requestId: `req-${id}`,
  message: {
    id,
    model: 'model-a',
    content: [typeof block === 'string' ? { type: 'text', text: block } : block],
    usage: { input_tokens: input, cache_read_input_tokens: 500, output_tokens: output },
  },
});
const use = (name) => ({ type: 'tool_use', id: 'c1', name, input: {} });
const result = (second, content) =>
  user(second, [{ type: 'tool_result', tool_use_id: 'c1', content }]);
const session = (sessionId, records, more) =>
  records
    .map((each) => `${JSON.stringify({ parentUuid: null, sessionId, ...more, ...each })}\n`)
    .join('');

const FIRST = [
  user(1, 'Count the files.'),
  reply(2, 'm1', 'Listing.', 100, 5),
  reply(3, 'm1', use('Bash'), 100, 40),
  result(4, 'a b'),
  reply(5, 'm2', 'Two.', 20, 10),
];
const LATER = [user(600, 'Again.'), reply(601, 'm3', 'Still two.', 7)];
const inputs = async (box) => (await box.cost()).tokens.input;

it('reads one run, counts each reply once, and invents no verdict or cost', async () => {
  const exit = user(9, '<command-name>/exit</command-name>');
  const box = ledgerBeside({ 's.jsonl': session('s', [...FIRST, exit]) });
  expect(await box.importWarnings('s.jsonl')).toBe('');
  expect(await box.runs()).toMatchObject([
    {
      ...{ task: 's', arm: 'claude', status: 'completed', pass: null, usd: null, wallSeconds: 4 },
      tokens: { input: 120, cacheRead: 1000, output: 50 },
    },
  ]);
  expect(box.read('l.jsonl')).toContain('"answer":"Two."');
  await box.expectRepeatable('s.jsonl');
});

it('replaces a session that has grown, and keeps it when an older copy comes', async () => {
  const box = ledgerBeside({ 'old.jsonl': session('s', FIRST.slice(0, 3)) });
  await box.import('old.jsonl');
  expect(await box.runs()).toMatchObject([{ status: 'interrupted' }]);
  const edited = box.put('edited.jsonl', session('s', FIRST, { cwd: '/' }));
  expect(await box.refusal(edited)).toContain('have changed since');
  for (const records of [FIRST, [...FIRST, ...LATER]]) {
    await box.import(box.put('s.jsonl', session('s', records)));
  }
  expect(await box.importWarnings('old.jsonl')).toContain('left as it is stored');
  expect(await inputs(box)).toBe(127);
  expect((await box.runs()).at(-1).wallSeconds).toBe(5);
});

it.each([
  ['keeps the old id', session('s', FIRST)],
  ['says forkedFrom', session('f', FIRST, { forkedFrom: { sessionId: 's' } })],
  ['is unmarked', session('f', FIRST)],
])('counts once the copy in a fork that %s', async (_, copy) => {
  const files = { 'p/s.jsonl': session('s', FIRST), 'p/f.jsonl': copy + session('f', LATER) };
  for (const commands of [
    ['p'],
    [['p/f.jsonl', 'p/s.jsonl']],
    ['p/s.jsonl', 'p/f.jsonl'],
    ['p/f.jsonl', 'p'],
  ]) {
    const box = ledgerBeside(files);
    for (const names of commands) await box.import(names);
    expect(await inputs(box)).toBe(127);
    await box.expectRepeatable('p');
  }
});

const DELEGATING = [
  user(1, 'Go.'),
  reply(2, 'm1', use('Agent'), 100),
  result(8, 'agentId: x1'),
  reply(9, 'm2', 'Done.', 20),
];
const SUBAGENT = [user(3, 'Look.'), reply(4, 'm9', 'Found it.', 3000)];
const SIDECHAIN = { isSidechain: true, agentId: 'x1' };

it.each(['p/s/subagents/agent-x1.jsonl', 'p/agent-x1.jsonl'])(
  'adds the subagent in %s to its session',
  async (path) => {
    const files = {
      'p/s.jsonl': session('s', DELEGATING),
      [path]: session('s', SUBAGENT, SIDECHAIN),
    };
    for (const names of ['p/s.jsonl', 'p', [path, 'p/s.jsonl']]) {
      const box = ledgerBeside(files);
      expect(await box.importWarnings(names)).toBe('');
      await box.expectRepeatable(path);
      expect(await box.runs()).toMatchObject([{ toolCalls: 1, tokens: { input: 3120 } }]);
      expect(box.read('l.jsonl')).toMatch(/Found it[^]*agentId: x1[^]*"answer":"Done."/);
    }
  },
);

it('says when the file of a subagent is missing', async () => {
  const box = ledgerBeside({ 's.jsonl': session('s', DELEGATING) });
  expect(await box.importWarnings('s.jsonl')).toContain('lower bound');
  expect(box.read('l.jsonl')).toContain('"complete":false');
});

it('takes a verdict from the user, unless the provider ended the session', async () => {
  const refusal = { ...reply(700, 'e', "You've hit your limit", 0, 0), isApiErrorMessage: true };
  refusal.message.model = '<synthetic>';
  const box = ledgerBeside({
    'p/a.jsonl': session('a', FIRST),
    'p/b.jsonl': session('b', [LATER[0], refusal]),
    'p/titles.jsonl': '{"type":"summary","summary":"Files","leafUuid":"a5"}\n',
  });
  const options = { task: 't', verdict: 'pass' };
  expect(await box.refusal('p', options)).toContain('--verdict is for one');
  await box.import(['p/a.jsonl', 'p/b.jsonl', 'p/titles.jsonl'], options);
  expect(await box.runs()).toMatchObject([
    { task: 't', seed: 0, pass: true },
    { task: 't', seed: 1, status: 'quota', pass: null },
  ]);
});

it('names a damaged line, and in a folder leaves out only that file', async () => {
  const damaged = `${session('b', LATER)}{"type\n${session('b', LATER)}`;
  const box = ledgerBeside({ 'p/a.jsonl': session('a', FIRST), 'p/b.jsonl': damaged });
  expect(await box.refusal('p/b.jsonl')).toContain('line 3');
  expect(await box.importWarnings('p')).toContain('left out: p/b.jsonl, line 3');
  expect(await inputs(box)).toBe(120);
});

it("keeps a prompt that has the planning session's id", async () => {
  const [prompt, ...rest] = FIRST;
  const box = ledgerBeside({ 's.jsonl': session('plan', [prompt]) + session('s', rest) });
  expect(await box.importWarnings('s.jsonl')).toBe('');
  expect(box.read('l.jsonl')).toContain('"prompt":"Count the files."');
});

it('names the files of a folder that are not its sessions', async () => {
  const box = ledgerBeside({ 'p/s.jsonl': session('s', FIRST), 'p/other.jsonl': '{"a":1}\n' });
  expect(await box.importWarnings('p')).toContain('sessions were read, and not other.jsonl');
});

it("does not take another agent's session for claude's", async () => {
  const other = { type: 'user', message: { role: 'user', parts: [{ text: 'Hi' }] } };
  const box = ledgerBeside({ 's.jsonl': session('s', [other, other]) });
  expect(await box.refusal('s.jsonl')).not.toContain('no messages');
});

it('counts once a reply that a side question repeats under another request id', async () => {
  const original = reply(2, 'msg_01AbCdEfGhJkLmNpQrStUvWx', 'Two.', 100, 40);
  const copy = { ...reply(2, original.message.id, 'Two.', 0, 0), requestId: 'req-other' };
  const aside = [FIRST[0], copy, user(7, 'Why?'), reply(8, 'm7', 'Because.', 7)];
  const box = ledgerBeside({
    's.jsonl': session('s', [FIRST[0], original]),
    's/subagents/agent-x.jsonl': session('s', aside, { ...SIDECHAIN, agentId: 'aside_question-1' }),
  });
  await box.import('s.jsonl');
  expect((await box.cost()).tokens).toMatchObject({ input: 107, cacheRead: 1000, output: 41 });
  expect(box.read('l.jsonl').match(/Count the files/g)).toHaveLength(1);
});

it("adds an advisor's tokens, which a reply's totals leave out", async () => {
  const advised = reply(2, 'm1', 'Two.', 100, 40);
  advised.message.usage.iterations = [
    { type: 'message', input_tokens: 100, output_tokens: 40 },
    { type: 'advisor_message', input_tokens: 9000, output_tokens: 800 },
  ];
  const box = ledgerBeside({ 's.jsonl': session('s', [FIRST[0], advised]) });
  await box.import('s.jsonl');
  expect((await box.cost()).tokens).toMatchObject({ input: 9100, output: 840 });
});

const BOUNDARY = { type: 'system', subtype: 'compact_boundary', uuid: 'b1' };
const COMPACTION = {
  's/subagents/agent-acompact-1.jsonl': session('s', [...FIRST, reply(6, 'm8', 'Summary.', 5000)], {
    ...SIDECHAIN,
    agentId: 'acompact-1',
  }),
};

it.each([
  [{}, 127, false],
  [COMPACTION, 5127, true],
])('has all tokens only if a compaction has its file: %#', async (more, input, tokensComplete) => {
  const records = [...FIRST, BOUNDARY, BOUNDARY, ...LATER];
  const box = ledgerBeside({ 's.jsonl': session('s', records), ...more });
  expect((await box.importWarnings('s.jsonl')).includes('compaction')).toBe(!tokensComplete);
  expect(await box.runs()).toMatchObject([{ tokens: { input }, tokensComplete }]);
});

it("does not take a compaction's file for that of a missing subagent", async () => {
  const box = ledgerBeside({ 's.jsonl': session('s', DELEGATING), ...COMPACTION });
  expect(await box.importWarnings('s.jsonl')).toContain('no file was found for 1 subagent');
});

it('counts a call once if an older or edited copy has less of its reply', async () => {
  const box = ledgerBeside({ 's.jsonl': session('s', FIRST.slice(0, 4)) });
  await box.import('s.jsonl');
  for (const more of [{}, { cwd: `/${'long'.repeat(99)}` }]) {
    await box.import(box.put('old.jsonl', session('s', FIRST.slice(0, 2), more)));
    expect((await box.cost()).tokens).toMatchObject({ input: 100, output: 40 });
  }
});

it.each([{ arm: 'mine' }, { task: 't' }, { seed: 3 }, { seedOffset: 3 }])(
  'keeps a stored session where it is, and says so: %j',
  async (options) => {
    const box = ledgerBeside({ 's.jsonl': session('s', FIRST) });
    await box.import('s.jsonl');
    expect(await box.importWarnings('s.jsonl', options)).toMatch(/stays? under .* new ledger/);
    expect(await inputs(box)).toBe(120);
  },
);
