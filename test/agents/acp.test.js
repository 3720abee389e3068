// Two real agents, as `kind: acp`, and a scripted model.
import { describe, expect, test } from 'vitest';
import { PRICE } from './rig/agents.js';
import { bench, MCP_SERVER } from './rig/bench.js';
import { ANSWER } from './rig/model-server.js';
import { copilotOverAcp, geminiOverAcp } from './rig/more-agents.js';
import { longCommand } from './rig/processes.js';
import { PINNED } from './rig/versions.js';

const RULES = 'Mind the herons.';
const birds = { command: 'node', args: [MCP_SERVER, '2'], env: { HERONS: 'seven' } };

const costOf = (tokens) =>
  Object.entries(PRICE).reduce((sum, [part, price]) => sum + (tokens[part] * price) / 1e6, 0);

async function benchOverAcp(context, agent) {
  const rig = await bench(context, agent);
  const { kind, argv, model } = agent;
  const shared = { agent: { kind, argv, model }, prices: { [model]: PRICE }, grace: 1 };
  return { ...rig, plan: (changes) => rig.plan({ ...shared, ...changes }) };
}

describe.for([geminiOverAcp, copilotOverAcp])('$argv.0', (agent) => {
  test('is allowed its tools and MCP servers, and its tokens are exact', async (context) => {
    const { model, write, plan, run, runs, json, recorded } = await benchOverAcp(context, agent);
    write({ 'project/colour.txt': 'red' });
    model.calls = [
      agent.mcp('birds', 'count_herons'),
      agent.shell('cat colour.txt && echo blue > colour.txt'),
    ];
    const graders = [{ kind: 'command', run: 'grep blue colour.txt' }];
    plan({
      arms: { only: { instructions: [{ text: RULES }], mcp: { birds } } },
      tasks: [{ id: 'edit', workspace: 'project', prompt: 'Make it blue.', graders }],
    });
    await run();

    const measures = { tools: { mcp__birds__count_herons: 1, execute: 1 }, reads: 1 };
    expect(await runs()).toMatchObject([{ pass: true, answer: ANSWER, measures }]);
    expect([model.told(RULES).length, model.told('seven herons').length]).toEqual([3, 2]);
    expect(model.requests.map((request) => request.model)).toEqual(Array(3).fill(agent.model));
    expect(JSON.stringify(recorded('stream.event'))).toContain('session/request_permission');

    const cost = await json('cost');
    expect(cost).toMatchObject({ complete: true, tokens: model.served() });
    expect(cost.usd).toBeCloseTo(costOf(model.served()), 6);
    const { version } = PINNED[agent.argv[0]];
    expect(recorded('run.started')).toMatchObject([{ agent: { kind: 'acp', version } }]);
  });

  test('stops at a spent quota, with nothing scored', async (context) => {
    const { model, plan, run, runs, json } = await benchOverAcp(context, agent);
    model.trouble = 'plan';
    plan({ seeds: 2 });

    expect((await run(2)).stderr).toMatch(/daily quota|usage limit/);
    expect(await runs()).toMatchObject([{ status: 'quota', pass: null, usd: 0 }]);
    expect((await json('dead-route')).routes).toMatchObject([{ blocked: true }]);
  });
});

test('copilot in a sandbox is cancelled by Ctrl-C, and says what it has spent', async (context) => {
  const { model, plan, start, runs } = await benchOverAcp(context, copilotOverAcp);
  const tool = longCommand(300);
  model.calls = [copilotOverAcp.shell(tool.text)];
  plan({ sandbox: true });
  const runner = start();
  expect((await Promise.race([tool.started(), runner.exited])).stderr).toBeUndefined();
  runner.child.kill('SIGINT');
  await runner.exited;

  expect(tool.isRunning()).toBe(false);
  expect(await runs()).toMatchObject([
    { status: 'interrupted', tokens: model.served(), tokensComplete: false },
  ]);
});
