import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { jsonLines, parseLines, ROOT, sandbox } from '../support/command.js';
import { rolloutSchema } from '../support/rollout-schema.js';

const capture = (name) => join(ROOT, 'test/fixtures/agents', `${name}.jsonl`);
const textOf = (name) => readFileSync(capture(name), 'utf8');

function imported(path, ...flags) {
  const box = sandbox();
  box.ok(['import', path, '--into', 'l.jsonl', ...flags]);
  return { box, run: box.lines('runs')[0] };
}

function importedText(text, ...flags) {
  return imported(sandbox().write('run.jsonl', text), ...flags);
}

const SERVED = {
  input: 3041,
  cacheRead: 60055,
  cacheWrite: 9031,
  output: 834,
  reasoning: 173,
  total: 72961,
};
const EDITED = { status: 'completed', answer: 'Changed red to blue in notes.txt.', toolCalls: 2 };
const ABOUT_429 = { status: 'completed', answer: expect.stringContaining('HTTP 429') };

it.each([
  ['claude/tool-edit', { ...EDITED, tokens: SERVED, usd: 0.043005, usdComplete: true }],
  ['codex/tool-edit', { ...EDITED, tokens: SERVED, usd: null, tokensComplete: true }],
  [
    'opencode/tool-edit',
    { ...EDITED, tokens: { output: 834, reasoning: 173, total: 72961 }, usd: 0.0667425 },
  ],
  ['claude/trap-answer', ABOUT_429],
  ['codex/trap-answer', ABOUT_429],
  ['opencode/trap-answer', ABOUT_429],
  ['claude/multi-block', { answer: 'First block.Second block.', toolCalls: 2 }],
  ['claude/subagent', { toolCalls: 1, tokens: { output: 1038 }, usdComplete: true }],
  ['claude/quota', { status: 'quota', reason: 'Credit balance is too low', answer: null }],
  ['claude/rate-limit-recovered', { status: 'completed', answer: 'The answer is 42.' }],
  ['claude/auth-401', { status: 'error' }],
  ['claude/max-budget', { status: 'capped', usd: 0.0285372 }],
  ['claude/sigint-midstream', { status: 'interrupted', usd: 0.0257572 }],
  [
    'claude/partial-messages-killed',
    {
      status: 'interrupted',
      usd: null,
      tokens: { input: 2022, output: 264 },
      tokensComplete: false,
    },
  ],
  ['claude/slash-prompt', { status: 'dead' }],
  ['claude/hang', { status: 'dead', tokens: null, usd: null }],
  ['codex/non-ascii', { answer: expect.stringMatching(/日本語.*\u2028/s) }],
  ['codex/quota-plan', { status: 'quota' }],
  ['codex/rate-limit-long', { status: 'quota' }],
  ['codex/cut-recovered', { status: 'completed', answer: 'The answer is 42.' }],
  ['codex/auth-401', { status: 'error' }],
  ['codex/sigterm-during-tool', { status: 'interrupted', toolCalls: 1, tokens: null }],
  ['opencode/subagent', { status: 'completed', usdComplete: false, tokensComplete: false }],
  ['opencode/unpriced-model', { status: 'completed', usd: null, tokensComplete: true }],
  ['opencode/rate-limit', { status: 'quota' }],
  ['opencode/outside-read', { status: 'completed', answer: null }],
  ['opencode/sigkill-midstream', { status: 'interrupted', answer: null, usdComplete: false }],
])('%s is detected and read', (name, expected) => {
  const { box, run } = imported(capture(name));
  expect(run).toMatchObject({
    task: name.split('/')[1],
    arm: name.split('/')[0],
    pass: null,
    ...expected,
  });
  rolloutSchema.parse(box.lines('rollout')[0]);
});

describe('quota', () => {
  it("is read from the agent's stderr, when that is all there is", () => {
    const { run, box } = imported(capture('opencode/quota-plan-print-logs'), '--from', 'opencode');
    expect(run).toMatchObject({ status: 'quota', reason: expect.stringContaining('Rate limit') });
    expect(box.json('--project dead-route').routes).toMatchObject([
      { route: 'opencode', blocked: true },
    ]);
  });

  it.each([
    ['claude', 'colour = red'],
    ['codex', 'colour = red'],
    ['opencode', 'colour = red'],
  ])(
    'is never read from what a tool of %s printed, even in a run that was killed',
    (agent, output) => {
      const lines = textOf(`${agent}/tool-edit`)
        .replaceAll(output, 'HTTP 429: Quota exceeded. Rate limit.')
        .split('\n');
      const printed = lines.findIndex((line) => line.includes('Quota exceeded'));
      expect(importedText(lines.slice(0, printed + 1).join('\n')).run.status).toBe('interrupted');
    },
  );

  it('is not a warning about a request that was served', () => {
    const warning = {
      type: 'rate_limit_event',
      rate_limit_info: { status: 'allowed_warning', overageStatus: 'rejected' },
    };
    const [init, ...rest] = textOf('claude/tool-edit').split(/(?<=\n)/);
    expect(
      importedText([init, ...rest.slice(0, -1), jsonLines([warning]), rest.at(-1)].join('')).run
        .status,
    ).toBe('completed');
  });

  it('stays unscored, whatever verdict is given', () => {
    const { box } = imported(capture('claude/quota'), '--verdict', 'fail');
    expect(box.json().arms[0]).toMatchObject({ scored: 0, unscored: 1, passRate: null });
  });
});

it.each(['codex/auth-401', 'codex/unknown-model', 'claude/auth-401'])(
  '%s blocks its route at once',
  (name) => {
    expect(imported(capture(name)).box.json('--project dead-route').routes).toMatchObject([
      { streak: 1, blocked: true },
    ]);
  },
);

it('no output is dead, or an error if the exit code says so', () => {
  expect(importedText('', '--from', 'codex').run.status).toBe('dead');
  expect(importedText('', '--from', 'codex', '--exit-code', '2').run.status).toBe('error');
});

it('keeps stdout and stderr byte for byte', () => {
  const { box } = imported(capture('codex/tool-edit'));
  const stored = [...box.read('l.jsonl').matchAll(/"data":\{"fd":1,"json":(.*),"n":\d+\},"prev"/g)];
  expect(stored.map(([, json]) => `${json}\n`).join('')).toBe(textOf('codex/tool-edit'));
  expect(box.entries().find(({ data }) => data.fd === 2).data.text).toBe(
    'Reading additional input from stdin...',
  );
});

it.each([
  ['CRLF and a byte order mark', (text) => `\ufeff${text.replaceAll('\n', '\r\n')}`],
  ['UTF-16, as PowerShell redirects', (text) => Buffer.from(`\ufeff${text}`, 'utf16le')],
  ['stderr mixed in', (text) => `Warning: slow start\n${text}`],
  ['all events in one array', (text) => `[${text.trim().replaceAll('\n', ',')}]`],
])('reads output with %s', (_, vary) => {
  const { run, box } = importedText(vary(textOf('claude/tool-edit')));
  expect(run).toMatchObject({ ...EDITED, tokens: SERVED });
  expect(box.lines('rollout')[0].messages).toEqual(
    imported(capture('claude/tool-edit')).box.lines('rollout')[0].messages,
  );
});

it.each([
  [
    'a broken line',
    textOf('codex/tool-edit').replace('"turn.started"}', '"turn.st'),
    [],
    /line 2: it is not a whole JSON/,
  ],
  [
    'two runs',
    textOf('codex/tool-edit') + textOf('codex/trap-answer'),
    [],
    /line 10: a second session/,
  ],
  ['the wrong agent', textOf('codex/tool-edit'), ['--from', 'claude'], /no claude event/],
  [
    'bare CR line ends',
    textOf('codex/tool-edit').replaceAll('\n', '\r'),
    [],
    /line 1: .*\n.*LF-ended/,
  ],
  [
    'its events reformatted',
    JSON.stringify(parseLines(textOf('codex/tool-edit')), null, 1),
    [],
    /as the agent wrote it/,
  ],
  ['nothing, and no --from', '', [], /empty[^]*--from/],
])('refuses a file with %s', (_, text, flags, message) => {
  const box = sandbox();
  const { status, stderr } = box.run([
    'import',
    box.write('run.jsonl', text),
    '--into',
    'l.jsonl',
    ...flags,
  ]);
  expect([status, box.exists('l.jsonl')]).toEqual([1, false]);
  expect(stderr).toMatch(message);
});

describe('importing into a cell that has a run', () => {
  const into = (box, path, ...flags) =>
    box.run(['import', path, '--into', 'l.jsonl', '--task', 't', ...flags]);

  it('adds nothing twice, and can add the verdict later', () => {
    const box = sandbox();
    into(box, capture('claude/tool-edit'));
    const stored = box.read('l.jsonl');
    expect(into(box, capture('claude/tool-edit')).status).toBe(0);
    expect(box.read('l.jsonl')).toBe(stored);
    into(box, capture('claude/tool-edit'), '--verdict', 'pass');
    expect(box.lines('runs')).toMatchObject([{ pass: true }]);
  });

  it('takes a retry after a refusal, and refuses a second finished run', () => {
    const box = sandbox();
    into(box, capture('claude/quota'));
    into(box, capture('claude/tool-edit'));
    expect(into(box, capture('claude/subagent'))).toMatchObject({
      status: 1,
      stderr: expect.stringContaining('--seed-offset 1'),
    });
    expect(box.lines('runs').map(({ status, counts }) => [status, counts])).toEqual([
      ['quota', false],
      ['completed', true],
    ]);
  });

  it('counts the money of a file that has grown only once', () => {
    const box = sandbox();
    const whole = textOf('opencode/tool-edit');
    into(box, box.write('run.jsonl', whole.slice(0, whole.length - 200)));
    expect(box.json('--project cost').usd).toBeGreaterThan(0);
    into(box, box.write('run.jsonl', whole));
    expect(box.json('--project cost')).toMatchObject({
      usd: 0.0667425,
      complete: true,
      tokens: { total: 72961 },
    });
    expect(box.json('--project checkpoint')).toMatchObject({ planned: 1, done: 1 });
  });
});

it.each(['claude', 'codex', 'opencode'])(
  'a token count of %s that cannot be read is unknown, not 0',
  (agent) => {
    const text = textOf(`${agent}/tool-edit`).replace(
      /"(input|input_tokens|inputTokens)":\d+/g,
      '"$1":"many"',
    );
    expect(importedText(text).run).toMatchObject({
      tokens: { input: null, total: null },
      tokensComplete: false,
    });
  },
);
