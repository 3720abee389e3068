// The readers of each agent's output, given captures of real runs.
import { readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { checkpoint } from '../../../../projections/checkpoint.js';
import { cost } from '../../../../projections/cost.js';
import { deadRoute } from '../../../../projections/dead-route.js';
import { rollout } from '../../../../projections/rollout/rollout.js';
import { runs } from '../../../../projections/runs.js';
import { importFiles } from '../../../../src/formats/import-files.js';
import { jsonLines, parseLines } from '../../../support/command.js';
import { rolloutSchema } from '../../../support/rollout-schema.js';
import { errorOf, tempFolder, tempLedger } from '../../../support/source.js';
import { capture } from '../../../support/sweep.js';

const captured = (name) => readFileSync(capture(name), 'utf8');

async function imported(path, options) {
  const ledger = tempLedger();
  await importFiles([path], ledger.file, options);
  return { ledger, run: (await ledger.project(runs()))[0] };
}

const importedText = (text, options) => imported(tempFolder().write('run.jsonl', text), options);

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
])('%s is detected and read', async (name, expected) => {
  const { ledger, run } = await imported(capture(name));
  expect(run).toMatchObject({
    task: name.split('/')[1],
    arm: name.split('/')[0],
    pass: null,
    ...expected,
  });
  rolloutSchema.parse((await ledger.emitted(rollout()))[0]);
});

describe('quota', () => {
  it("is read from the agent's stderr, when that is all there is", async () => {
    const { run, ledger } = await imported(capture('opencode/quota-plan-print-logs'), {
      from: 'opencode',
    });
    expect(run).toMatchObject({ status: 'quota', reason: expect.stringContaining('Rate limit') });
    expect((await ledger.project(deadRoute())).routes).toMatchObject([
      { route: 'opencode', blocked: true },
    ]);
  });

  it.each([
    ['claude', 'colour = red'],
    ['codex', 'colour = red'],
    ['opencode', 'colour = red'],
  ])(
    'is never read from what a tool of %s printed, even in a run that was killed',
    async (agent, output) => {
      const lines = captured(`${agent}/tool-edit`)
        .replaceAll(output, 'HTTP 429: Quota exceeded. Rate limit.')
        .split('\n');
      const printed = lines.findIndex((line) => line.includes('Quota exceeded'));
      expect((await importedText(lines.slice(0, printed + 1).join('\n'))).run.status).toBe(
        'interrupted',
      );
    },
  );

  it('is not a warning about a request that was served', async () => {
    const warning = {
      type: 'rate_limit_event',
      rate_limit_info: { status: 'allowed_warning', overageStatus: 'rejected' },
    };
    const [init, ...rest] = captured('claude/tool-edit').split(/(?<=\n)/);
    expect(
      (await importedText([init, ...rest.slice(0, -1), jsonLines([warning]), rest.at(-1)].join('')))
        .run.status,
    ).toBe('completed');
  });

  it('stays unscored, whatever verdict is given', async () => {
    const { ledger } = await imported(capture('claude/quota'), { verdict: 'fail' });
    expect((await ledger.report()).arms[0]).toMatchObject({
      scored: 0,
      unscored: 1,
      passRate: null,
    });
  });
});

it.each(['codex/auth-401', 'codex/unknown-model', 'claude/auth-401'])(
  '%s blocks its route at once',
  async (name) => {
    const { ledger } = await imported(capture(name));
    expect((await ledger.project(deadRoute())).routes).toMatchObject([
      { streak: 1, blocked: true },
    ]);
  },
);

it('no output is dead, or an error if the exit code says so', async () => {
  expect((await importedText('', { from: 'codex' })).run.status).toBe('dead');
  expect((await importedText('', { from: 'codex', exitCode: 2 })).run.status).toBe('error');
});

it('keeps stdout and stderr byte for byte', async () => {
  const { ledger } = await imported(capture('codex/tool-edit'));
  const stored = [
    ...ledger.read('l.jsonl').matchAll(/"data":\{"fd":1,"json":(.*),"n":\d+\},"prev"/g),
  ];
  expect(stored.map(([, json]) => `${json}\n`).join('')).toBe(captured('codex/tool-edit'));
  expect(ledger.entries().find(({ data }) => data.fd === 2).data.text).toBe(
    'Reading additional input from stdin...',
  );
});

it.each([
  ['CRLF and a byte order mark', (text) => `\ufeff${text.replaceAll('\n', '\r\n')}`],
  ['UTF-16, as PowerShell redirects', (text) => Buffer.from(`\ufeff${text}`, 'utf16le')],
  ['stderr mixed in', (text) => `Warning: slow start\n${text}`],
  ['all events in one array', (text) => `[${text.trim().replaceAll('\n', ',')}]`],
])('reads output with %s', async (_, vary) => {
  const { run, ledger } = await importedText(vary(captured('claude/tool-edit')));
  expect(run).toMatchObject({ ...EDITED, tokens: SERVED });
  const plain = await imported(capture('claude/tool-edit'));
  const [expected] = await plain.ledger.emitted(rollout());
  expect((await ledger.emitted(rollout()))[0].messages).toEqual(expected.messages);
});

it.each([
  [
    'a broken line',
    captured('codex/tool-edit').replace('"turn.started"}', '"turn.st'),
    {},
    /line 2: it is not a whole JSON/,
  ],
  [
    'two runs',
    captured('codex/tool-edit') + captured('codex/trap-answer'),
    {},
    /line 10: a second session/,
  ],
  ['the wrong agent', captured('codex/tool-edit'), { from: 'claude' }, /no claude event/],
  [
    'bare CR line ends',
    captured('codex/tool-edit').replaceAll('\n', '\r'),
    {},
    /line 1: .*\n.*LF-ended/,
  ],
  [
    'its events reformatted',
    JSON.stringify(parseLines(captured('codex/tool-edit')), null, 1),
    {},
    /as the agent wrote it/,
  ],
  ['nothing, and no --from', '', {}, /empty[^]*--from/],
])('refuses a file with %s', async (_, text, options, expected) => {
  const ledger = tempLedger();
  const { code, message, hint } = await errorOf(
    importFiles([ledger.write('run.jsonl', text)], ledger.file, options),
  );
  expect([code, ledger.exists('l.jsonl')]).toEqual(['bad-input', false]);
  expect(`${message}\n${hint}`).toMatch(expected);
});

describe('importing into a cell that has a run', () => {
  const into = ({ file }, path, options) => importFiles([path], file, { task: 't', ...options });

  it('adds nothing twice, and can add the verdict later', async () => {
    const ledger = tempLedger();
    await into(ledger, capture('claude/tool-edit'));
    const stored = ledger.read('l.jsonl');
    await into(ledger, capture('claude/tool-edit'));
    expect(ledger.read('l.jsonl')).toBe(stored);
    await into(ledger, capture('claude/tool-edit'), { verdict: 'pass' });
    expect(await ledger.project(runs())).toMatchObject([{ pass: true }]);
  });

  it('takes a retry after a refusal, and refuses a second finished run', async () => {
    const ledger = tempLedger();
    await into(ledger, capture('claude/quota'));
    await into(ledger, capture('claude/tool-edit'));
    expect(await errorOf(into(ledger, capture('claude/subagent')))).toMatchObject({
      code: 'bad-input',
      hint: expect.stringContaining('--seed-offset 1'),
    });
    expect((await ledger.project(runs())).map(({ status, counts }) => [status, counts])).toEqual([
      ['quota', false],
      ['completed', true],
    ]);
  });

  it('counts the money of a file that has grown only once', async () => {
    const ledger = tempLedger();
    const whole = captured('opencode/tool-edit');
    await into(ledger, ledger.write('run.jsonl', whole.slice(0, whole.length - 200)));
    expect((await ledger.project(cost())).usd).toBeGreaterThan(0);
    await into(ledger, ledger.write('run.jsonl', whole));
    expect(await ledger.project(cost())).toMatchObject({
      usd: 0.0667425,
      complete: true,
      tokens: { total: 72961 },
    });
    expect(await ledger.project(checkpoint())).toMatchObject({ planned: 1, done: 1 });
  });
});

it.each(['claude', 'codex', 'opencode'])(
  'a token count of %s that cannot be read is unknown, not 0',
  async (agent) => {
    const text = captured(`${agent}/tool-edit`).replace(
      /"(input|input_tokens|inputTokens)":\d+/g,
      '"$1":"many"',
    );
    expect((await importedText(text)).run).toMatchObject({
      tokens: { input: null, total: null },
      tokensComplete: false,
    });
  },
);
