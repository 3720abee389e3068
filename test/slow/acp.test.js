// Sweeps of a scripted agent over ACP, which behaves well and badly.
import { readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { isAlive, sweep } from '../support/sweep.js';

const AGENT = { kind: 'acp', argv: ['node', './agent.mjs'] };
const SCRIPT = readFileSync(new URL('../support/acp-agent.mjs', import.meta.url));

function acpSweep(prompt, config) {
  const box = sweep({ agent: AGENT, retries: 0, tasks: [{ id: 't', prompt }], ...config });
  box.write('agent.mjs', SCRIPT);
  const received = (method) =>
    box
      .logged('received')
      .map((line) => JSON.parse(line))
      .filter((message) => message.method === method)
      .map(({ params }) => params);
  return { ...box, received };
}

it('gives the agent its model, instructions and servers through a wrap, and allows its tool', () => {
  const server = { command: 'cat', env: { WORD: 'a private word' } };
  const box = acpSweep('It works', {
    agent: { ...AGENT, model: 'large' },
    env: { MODELS: 'small large', NODE_OPTIONS: '--require ./only-in-the-wrap.cjs' },
    wrap: ['sh', '-c', 'echo "$NODE_OPTIONS" >> $OUT/wrapped; NODE_OPTIONS= exec "$@"', 'sh'],
    arms: { a: { instructions: [{ text: 'Be brief.' }], mcp: { words: server } } },
    defaults: { graders: [{ kind: 'answer', contains: 'reading gave -32601' }] },
  });
  box.finish();

  const measures = { tools: { edit: 1 }, filesChanged: 1 };
  expect(box.runs()).toMatchObject([{ pass: true, usd: 0.25, tokens: null, measures }]);
  expect(box.data('run.started')).toMatchObject([{ agent: { version: '1.2.3', model: 'large' } }]);
  expect(box.received('session/set_config_option')).toMatchObject([
    { configId: 'brain', value: 'large' },
  ]);
  expect(box.received('session/prompt')[0].prompt[0].text).toBe('Be brief.\n\nIt works');
  expect(box.received('session/new')[0].mcpServers).toEqual([
    { name: 'words', command: 'cat', args: [], env: [{ name: 'WORD', value: 'a private word' }] },
  ]);
  expect(box.logged('wrapped').at(-1)).toContain('only-in-the-wrap');
  expect(JSON.stringify(box.data('stream.event'))).not.toContain('a private word');
});

it('records a crash in the middle of a line as a crash, and keeps that line', () => {
  const box = acpSweep('It crashes');
  box.go();
  expect(box.data('run.finished')).toMatchObject([
    { status: 'error', cause: 'crash', exitCode: 3 },
  ]);
  expect(box.data('stream.event').map(({ text }) => text)).toContain('{"jsonrpc":');
});

it('scores an agent that answers and then does not exit', () => {
  const box = acpSweep('It lingers', { grace: 0.2 });
  box.finish();
  expect(box.runs()).toMatchObject([{ pass: true }]);
});

it('cancels a run at its cap, and books what the agent reports after that', () => {
  const box = acpSweep('It overspends', { budget: { usd: 10, usdPerRun: 1 } });
  expect(box.finish().stderr).toContain('only if that agent reports its cost');
  expect(box.runs()).toMatchObject([{ status: 'capped', usd: 2.5, usdComplete: false }]);
});

it('kills an agent that ignores the cancellation at its timeout', () => {
  const box = acpSweep('It hangs', { timeout: 5 });
  box.go();
  expect(box.runs()).toMatchObject([{ status: 'timeout', usd: null }]);
  expect(box.received('session/cancel')).toHaveLength(1);
  expect(isAlive(box.logged('pid')[0])).toBe(false);
});

const withModel = { agent: { ...AGENT, model: 'huge' } };
const withServer = (server) => ({ arms: { a: { mcp: { birds: server } } } });

it.for([
  [{ env: { NEEDS_LOGIN: '1' } }, /Sign up/],
  [{ env: { PROTOCOL: '7' } }, /speaks version 7 of ACP/],
  [withModel, /offers no choice of model/],
  [{ ...withModel, env: { MODELS: 'small' } }, /refused the model huge/],
  [withServer({ url: 'http://127.0.0.1:9/mcp' }), /MCP server birds did not load/],
  [withServer({ command: 'false' }), /MCP server birds did not load: it exited with 1/],
  [
    { agent: { kind: 'acp', argv: ['sh', '-c', 'echo No such flag. >&2; exit 2'] } },
    /No such flag/,
  ],
  [{ agent: 'acp' }, /needs argv/],
])('sends no prompt with %j', ([config, words]) => {
  const box = acpSweep('It works', { preflight: true, ...config });
  const { status, stderr } = box.go();
  expect(stderr).toMatch(words);
  expect(status).not.toBe(0);
  expect(box.received('session/prompt')).toEqual([]);
});
