// What a real agent takes from a made-up user's home and environment, and what it must not.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { describe, expect, test } from 'vitest';
import { AGENTS, API_KEY, claude, codex, LOGIN_KEY, opencode, PRICE } from './rig/agents.js';
import { bench, MCP_SERVER } from './rig/bench.js';

const OWN_RULES = 'The user likes every answer in verse.';

describe.for(AGENTS)('$kind', (agent) => {
  test('keeps the login and loses the rules, servers and key of the user, when asked', async (context) => {
    const { model, path, read, write, plan, run, recorded, json } = await bench(context, agent);
    const server = `echo started >> ${path('starts')}; exec node ${MCP_SERVER}`;
    write(
      { ...agent.settings(model.url, server), ...agent.login, [agent.rulesFile]: OWN_RULES },
      'home',
    );
    model.calls = [agent.shell(`env | grep -q ${API_KEY}; echo "grep gave $?"`)];
    plan({
      prices: { 'gpt-5.5': PRICE },
      arms: {
        own: { instructions: [{ text: 'This is the own arm.' }] },
        bare: {
          instructions: [{ text: 'This is the bare arm.' }],
          home: 'throwaway',
          auth: 'login',
        },
      },
    });
    await run();

    const [own, bare] = [model.told('the own arm'), model.told('the bare arm')];
    const keys = (requests) => requests.map(({ key }) => key);
    const prefersLogin = agent === opencode;
    expect(keys(own)).toEqual(Array(2).fill(prefersLogin ? LOGIN_KEY : API_KEY));
    expect(keys(bare)).toEqual([LOGIN_KEY, LOGIN_KEY]);
    expect(model.told('grep gave 1').includes(bare[1])).toBe(true);
    expect(model.told(OWN_RULES).map((request) => own.includes(request))).toEqual([true, true]);
    expect(read('starts')).toBe('started\n');

    const logins = recorded('run.started').map((start) => [start.arm, start.agent.login]);
    // opencode's made-up login is itself a key.
    expect(Object.fromEntries(logins)).toEqual({
      own: 'api-key',
      bare: agent === opencode ? 'api-key' : 'subscription',
    });
    expect((await json('cost')).byBasis.map(({ basis }) => basis).sort()).toEqual(
      { claude: ['notional', 'reported'], codex: ['estimated'], opencode: ['reported'] }[
        agent.kind
      ],
    );
  });
});

test('opencode in a throwaway home has its catalogue, and its small model is pinned', async (context) => {
  const { model, write, plan, run, runs } = await bench(context, opencode);
  const listed = {
    id: 'listed',
    name: 'listed',
    tool_call: true,
    limit: { context: 200_000, output: 8192 },
    cost: { input: 1000, output: 0 },
  };
  const scripted = {
    id: 'scripted',
    name: 'scripted',
    env: [],
    npm: '@ai-sdk/openai-compatible',
    models: { listed },
  };
  write({
    'home/.cache/opencode/models.json': { scripted },
    'tell.js': `let small;
      export const plugin = async () => ({
        config: async (config) => void (small = config.small_model),
        'experimental.chat.system.transform': async (_, { system }) => void system.push('small: ' + small),
      });`,
  });
  plan({
    agent: { kind: 'opencode', model: 'scripted/listed' },
    home: 'throwaway',
    arms: { only: { plugins: ['tell.js'] } },
  });
  await run();

  expect(await runs()).toMatchObject([
    { pass: true, usd: expect.closeTo(model.served().input / 1000) },
  ]);
  expect(model.told('small: scripted/listed')).toMatchObject([{ model: 'listed' }]);
});

test('codex in a throwaway home has its catalogue', async (context) => {
  const { model, read, write, plan, run } = await bench(context, codex);
  const listed = {
    slug: 'listed',
    display_name: 'listed',
    base_instructions: 'Words from the made-up catalogue.',
    supported_reasoning_levels: [],
    shell_type: 'shell_command',
    visibility: 'list',
    supported_in_api: true,
    priority: 0,
    support_verbosity: false,
    truncation_policy: { mode: 'bytes', limit: 10_000 },
    experimental_supported_tools: [],
  };
  write({
    'home/.codex/listed.json': { models: [listed] },
    'home/.codex/config.toml': `model_catalog_json = "listed.json"\n${read('home/.codex/config.toml')}`,
  });
  plan({ agent: { kind: 'codex', model: 'listed' }, home: 'throwaway' });
  await run();

  expect(model.told(listed.base_instructions)).toMatchObject([{ model: 'listed' }]);
});

describe('a throwaway home', () => {
  test("keeps claude's effort, and a key helper that is in the real home", async (context) => {
    const { model, write, plan, run } = await bench(context, claude);
    write({
      'home/.claude/settings.json': { apiKeyHelper: 'cat ~/.key', effortLevel: 'low' },
      'home/.key': LOGIN_KEY,
    });
    plan({ home: 'throwaway', auth: 'login' });
    await run();

    expect(model.requests).toMatchObject([
      { key: LOGIN_KEY, strings: expect.arrayContaining(['low']) },
    ]);
  });

  test("keeps claude's login and model names for Bedrock", async (context) => {
    const { write, plan, run } = await bench(context, claude);
    const requests = [];
    const bedrock = createServer(({ url, headers }, response) => {
      requests.push(`${url} ${headers.authorization}`);
      response.writeHead(400).end('{"message":"Too many requests"}');
    });
    await once(bedrock.listen(0, '127.0.0.1'), 'listening');
    context.onTestFinished(() => void bedrock.close().closeAllConnections());
    const env = {
      CLAUDE_CODE_USE_BEDROCK: '1',
      ANTHROPIC_BEDROCK_BASE_URL: `http://127.0.0.1:${bedrock.address().port}`,
      AWS_REGION: 'us-east-1',
      AWS_EC2_METADATA_DISABLED: 'true',
    };
    write({
      'home/.claude/settings.json': { env, modelOverrides: { [claude.model]: 'made-up-profile' } },
      'home/.aws/credentials': '[default]\naws_access_key_id=MADEUP\naws_secret_access_key=none\n',
    });
    plan({
      home: 'throwaway',
      failFast: 1,
      env: { CLAUDE_CODE_MAX_RETRIES: '0', AWS_EC2_METADATA_DISABLED: 'true' },
    });
    await run(2);

    expect(requests).toContainEqual(expect.stringMatching(/made-up-profile.*Credential=MADEUP/));
  });

  test("keeps codex's reasoning effort, and that of a profile", async (context) => {
    const { model, read, write, plan, run } = await bench(context, codex);
    write({
      'home/.codex/config.toml': `model_reasoning_effort = "xhigh"\n${read('home/.codex/config.toml')}`,
      'home/.codex/quick.config.toml': 'model_reasoning_effort = "high"\n',
    });
    plan({ home: 'throwaway', arms: { usual: {}, quick: { args: ['--profile', 'quick'] } } });
    await run();

    const efforts = model.requests.flatMap(({ strings }) =>
      strings.filter((each) => /^(medium|x?high)$/.test(each)),
    );
    expect(efforts.sort()).toEqual(['high', 'xhigh']);
  });

  test('is refused before anything is spent if the login of codex is in the keyring', async (context) => {
    const { model, read, write, plan, run } = await bench(context, codex);
    const store = 'cli_auth_credentials_store = "auto"';
    write({ 'home/.codex/config.toml': `${store}\n${read('home/.codex/config.toml')}` });
    plan({ home: 'throwaway', auth: 'login' });

    expect((await run(1)).stderr).toMatch(/keyring.*codex login/s);
    expect(model.requests).toEqual([]);
  });

  test("keeps opencode's effort, and a key that it reads from the real home", async (context) => {
    const { model, write, plan, run } = await bench(context, opencode);
    const [[file, settings]] = Object.entries(opencode.settings(model.url));
    settings.provider.scripted.options.apiKey = '{file:~/.key}';
    settings.agent = { build: { reasoningEffort: 'xhigh' } };
    write({ [file]: settings, '.key': LOGIN_KEY }, 'home');
    plan({ home: 'throwaway' });
    await run();

    expect(model.requests).toMatchObject([
      { key: LOGIN_KEY, strings: expect.arrayContaining(['xhigh']) },
    ]);
  });
});
