import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { ROOT } from '../../support/command.js';
import { ledgerBeside } from '../../support/formats.js';

const fixture = (name) => readFileSync(join(ROOT, 'test/fixtures', name), 'utf8');
const quoted = (text) =>
  text.replace(/("(?:\w+_tokens|input|prompt|completion|total)":\s*)(\d+)/g, '$1"$2"');

const promptfoo = {
  evalId: 'one',
  results: {
    version: 3,
    prompts: [{ label: 'terse', raw: 'Say {{question}}' }],
    results: [
      {
        ...{ testIdx: 0, promptIdx: 0, provider: { id: 'lab:m' }, success: true, score: 1 },
        response: { output: 'x', tokenUsage: { prompt: 10, completion: 1, total: 11 } },
      },
    ],
  },
};
const atif = {
  schema_version: 'ATIF-v1.7',
  agent: { name: 'a', version: '1' },
  steps: [{ source: 'agent', metrics: { prompt_tokens: 10, extra: { cache_write_tokens: 4 } } }],
};

it.each([
  ['claude-session', fixture('imports/claude-session.jsonl'), { input: 120, cacheRead: 1000 }],
  ['codex-session', fixture('imports/codex-session.jsonl'), { input: 1200, cacheRead: 900 }],
  ['promptfoo', JSON.stringify(promptfoo), { input: 10, output: 1, total: 11 }],
])('reads the quoted token counts of %s', async (_, text, tokens) => {
  const box = ledgerBeside({ 'in.json': quoted(text) });
  expect(await box.importWarnings('in.json')).toBe('');
  expect(await box.runs()).toMatchObject([{ tokens }]);
});

it.each(['1,000', '1e3', ' 1000'])('reads a count that is quoted as %j', async (count) => {
  const text = fixture('imports/claude-session.jsonl').replace(/:\s*500\b/g, `:"${count}"`);
  const box = ledgerBeside({ 'in.json': text });
  await box.import('in.json');
  expect(await box.runs()).toMatchObject([{ tokens: { cacheRead: 2000 } }]);
});

it("reads a quoted count among a trajectory's extras", async () => {
  const box = ledgerBeside({ 'in.json': JSON.stringify(atif).replace(':4', ':"4"') });
  await box.import('in.json');
  expect(await box.runs()).toMatchObject([{ tokens: { input: 6, cacheWrite: 4 } }]);
});

it.each(['claude/tool-edit', 'codex/tool-edit', 'opencode/tool-edit', 'gemini/tool'])(
  'warns of quoted token counts in the output %s',
  async (name) => {
    const text = fixture(`agents/${name}.jsonl`);
    const box = ledgerBeside({ 'plain.jsonl': text, 'quoted.jsonl': quoted(text) });
    expect(await box.importWarnings('plain.jsonl')).toBe('');
    expect(await box.importWarnings('quoted.jsonl')).toMatch(
      /line \d+ has a token count in quotes/,
    );
  },
);
