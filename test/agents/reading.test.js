// Runs of the real agents whose output is easy to misread: their totals, endings and tools.
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import { AGENTS, claude, codex, opencode, PRICE } from './rig/agents.js';
import { bench, MCP_SERVER } from './rig/bench.js';
import { ANSWER } from './rig/model-server.js';

const PRICES = { prices: { 'gpt-5.5': PRICE } };
const CHEAP = { input: 0.1, cacheRead: 0.01, cacheWrite: 0.1, output: 0.2 };
const GRACE = { grace: 0.5 };
const LONGER_THAN_GRACE_MS = 2000;

const costOf = (usage, price) =>
  Object.keys(price).reduce((usd, part) => usd + (usage[part] * price[part]) / 1e6, 0);

describe.for(AGENTS)('$kind', (agent) => {
  test('has an unknown cost when a reply has no usage', async (context) => {
    const { model, plan, run, runs } = await bench(context, agent);
    const usage = { input: 0, cacheRead: 0, cacheWrite: 0, output: 0, reasoning: 0 };
    const editEvent = (event) => delete event.response?.usage;
    model.vary = () => ({ usage, editEvent });
    plan(PRICES);
    await run();

    expect(await runs()).toMatchObject([{ pass: true, usd: null, tokensComplete: false }]);
  });

  test('is out of quota when a 401 says that the balance is spent', async (context) => {
    const { model, plan, run, runs } = await bench(context, agent);
    model.vary = () => ({ status: 401, error: { message: 'Insufficient balance.' } });
    plan({ env: { CLAUDE_CODE_MAX_RETRIES: '0' } });
    await run(2);

    expect(await runs()).toMatchObject([{ status: 'quota' }]);
  });
});

describe('claude', () => {
  const plugin = (server) => ({
    'plugin/.claude-plugin/plugin.json': { name: 'my-birds' },
    'plugin/.mcp.json': { mcpServers: { 'heron.counter': server } },
    'plugin/skills/look/SKILL.md':
      '---\nname: look\ndescription: Looks.\nallowed-tools: WebFetch\n---\nWords of the skill.\n',
  });

  test("runs a plugin's tools, and reports a tool that it denies", async (context) => {
    const { model, write, plan, run, runs, replay } = await bench(context, claude);
    write(plugin({ command: 'node', args: [MCP_SERVER, '3'], env: { HERONS: 'seven' } }));
    model.calls = [
      { name: 'WebSearch', args: { query: 'herons' } },
      claude.mcp('plugin_my-birds_heron_counter', 'count_herons'),
      { name: 'Skill', args: { skill: 'my-birds:look' } },
    ];
    plan({ arms: { only: { plugins: ['plugin'] } } });
    await run();

    const [only] = await runs();
    expect(only.measures.denied).toEqual({ WebSearch: 1 });
    expect([model.told('seven herons').length, model.told('of the skill').length]).toEqual([2, 1]);
    expect((await replay(['l.jsonl'])).stdout).toContain('only was denied WebSearch');
    expect((await replay(['show', 'l.jsonl', only.run])).stdout).toContain('tools: WebSearch');
  });

  test("fails its preflight when a plugin's server does not load", async (context) => {
    const { write, plan, run, runs } = await bench(context, claude);
    write(plugin({ command: 'false' }));
    plan({ preflight: true, arms: { only: { plugins: ['plugin'] } } });

    expect((await run(2)).stderr).toMatch(/MCP server \S*heron.counter did not load/);
    expect(await runs()).toMatchObject([{ phase: 'preflight', status: 'error' }]);
  });

  test('waits for a background command, and for the slow reply that follows', async (context) => {
    const { model, plan, run, runs } = await bench(context, claude);
    const { name, args } = claude.shell('sleep 4');
    model.calls = [{ name, args: { ...args, run_in_background: true } }];
    model.answerTo = () => (model.requests.length === 2 ? 'Waiting for the build.' : undefined);
    model.vary = (_, count) => (count === 3 ? sleep(LONGER_THAN_GRACE_MS) : undefined);
    plan(GRACE);
    await run();

    expect(await runs()).toMatchObject([
      { answer: ANSWER, tokens: model.served(), tokensComplete: true },
    ]);
  });

  test('is priced by `prices` for a model whose price it guesses', async (context) => {
    const { model, plan, run, runs } = await bench(context, claude);
    plan({ agent: { kind: 'claude', model: 'glm-4.7' }, prices: { 'glm-4.7': CHEAP } });
    await run();

    expect(await runs()).toMatchObject([
      { usd: expect.closeTo(costOf(model.served(), CHEAP), 7), usdComplete: true },
    ]);
  });

  test('records the model that it falls back to after a refusal', async (context) => {
    const { model, plan, run, recorded } = await bench(context, claude);
    const refused = {
      stop_reason: 'refusal',
      stop_details: { type: 'refusal', category: 'cyber' },
    };
    const editEvent = ({ delta }) => delta?.stop_reason && Object.assign(delta, refused);
    model.vary = (request) => (request.model === 'claude-opus-5-6' ? { editEvent } : undefined);
    plan({ agent: { kind: 'claude', model: 'claude-opus-5-6' } });
    await run();

    const answered = [...new Set(model.requests.map((request) => request.model))];
    expect(answered).toHaveLength(2);
    expect(recorded('run.finished')).toMatchObject([{ models: answered }]);
  });
});

describe('codex', () => {
  test('is priced as the model that it was rerouted to', async (context) => {
    const { model, plan, run, runs, recorded } = await bench(context, codex);
    model.vary = () => ({ headers: { 'openai-model': 'gpt-5.2' } });
    plan({ prices: { 'gpt-5.5': PRICE, 'gpt-5.2': CHEAP } });
    await run();

    expect(recorded('run.finished')).toMatchObject([{ models: ['gpt-5.2'] }]);
    expect(await runs()).toMatchObject([{ usd: expect.closeTo(costOf(model.served(), CHEAP), 7) }]);
  });

  test('gives a lower bound when it has started a subagent', async (context) => {
    const { model, plan, run, runs } = await bench(context, codex);
    const message = 'Work for the subagent.';
    model.calls = [{ namespace: 'multi_agent_v1', name: 'spawn_agent', args: { message } }];
    const isSubagent = ({ strings }) => strings.includes(message);
    model.vary = async (request, count) => {
      if (isSubagent(request)) return { call: undefined };
      if (count > 1) {
        await expect.poll(() => model.requests.some(isSubagent), { timeout: 30_000 }).toBe(true);
      }
    };
    plan(PRICES);
    await run();

    const [only] = await runs();
    expect(only.tokens.input).toBeLessThan(model.served().input);
    expect(only).toMatchObject({ pass: true, usdComplete: false, tokensComplete: false });
  });

  test('counts a resumed thread once', async (context) => {
    const { model, plan, run, runs } = await bench(context, codex);
    const exec = 'codex exec --json --skip-git-repo-check';
    const argv = ['sh', '-c', `${exec} && ${exec} resume --last 'Go on.' </dev/null`];
    plan({ agent: { kind: 'command', argv, stream: 'codex' }, grace: 60 });
    await run();

    expect(model.requests).toHaveLength(2);
    expect(await runs()).toMatchObject([{ tokens: model.served(), tokensComplete: true }]);
  });

  test('is out of quota at a spend cap', async (context) => {
    const { model, plan, run, runs } = await bench(context, codex);
    const headers = { 'x-codex-rate-limit-reached-type': 'workspace_member_usage_limit_reached' };
    model.vary = () => ({ status: 429, headers, error: { type: 'usage_limit_reached' } });
    plan();
    await run(2);

    expect(await runs()).toMatchObject([
      { status: 'quota', reason: expect.stringContaining('spend cap') },
    ]);
  });

  test("reports the user's MCP tool that it denies", async (context) => {
    const { model, write, plan, run, runs } = await bench(context, codex);
    write(codex.settings(model.url, `exec node ${MCP_SERVER}`), 'home');
    model.calls = [codex.mcp('own', 'count_herons')];
    plan();
    await run();

    expect(await runs()).toMatchObject([{ measures: { denied: { mcp__own__count_herons: 1 } } }]);
  });
});

describe('opencode', () => {
  /** The scripted model has a context limit, and is slow to write a summary. */
  async function compacting(context, varyFirst) {
    const rig = await bench(context, opencode);
    const settings = structuredClone(opencode.settings(rig.model.url));
    const { large } = Object.values(settings)[0].provider.scripted.models;
    large.limit = { context: 100_000, output: 8000 };
    rig.write(settings, 'home');
    rig.model.vary = (request, count) =>
      request.tools.length === 0
        ? sleep(LONGER_THAN_GRACE_MS, { call: undefined })
        : varyFirst(count);
    rig.plan(GRACE);
    return rig;
  }

  test('keeps its answer when it compacts afterwards', async (context) => {
    const { model, run, runs } = await compacting(context, (count) =>
      count === 1 ? { usage: { input: 99_000 } } : undefined,
    );
    model.answerTo = () => [ANSWER, 'A summary.', 'Nothing more.'][model.requests.length - 1];
    await run();

    expect(model.requests).toHaveLength(3);
    expect(await runs()).toMatchObject([
      { answer: ANSWER, tokens: model.served(), tokensComplete: true },
    ]);
  });

  test('completes after its context overflows', async (context) => {
    const error = {
      code: 'context_length_exceeded',
      message: 'maximum context length is 100000 tokens',
    };
    const { model, run, runs } = await compacting(context, (count) =>
      count === 2 ? { status: 400, error } : count > 2 ? { call: undefined } : undefined,
    );
    model.calls = [opencode.shell('true')];
    await run();

    expect(model.requests).toHaveLength(4);
    expect(await runs()).toMatchObject([{ status: 'completed', answer: ANSWER }]);
  });
});
