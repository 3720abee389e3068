// The real Gemini CLI, as `kind: gemini`, and a scripted model.
import { expect, test } from 'vitest';
import { API_KEY, PRICE } from './rig/agents.js';
import { bench, MCP_SERVER, TASK } from './rig/bench.js';
import { ANSWER } from './rig/model-server.js';
import { gemini } from './rig/more-agents.js';
import { PINNED } from './rig/versions.js';

const PROMPT = `--help "quoted" $HOME héllo 日本語\nand a second line`;
const RULES = 'Use `@scope/name`, and ask @herons first.';
const OWN_RULES = 'The user likes every answer in verse.';
const LOGIN = 'home/.gemini/oauth_creds.json';
const EXTENSION = {
  'plugin/gemini-extension.json': { name: 'scripted', version: '1.0.0' },
  'plugin/GEMINI.md': 'Words from the scripted plugin.',
};
const birds = { command: 'node', args: [MCP_SERVER, '2'], env: { HERONS: '$even' } };

const costOf = (tokens) =>
  Object.entries(PRICE).reduce((sum, [part, price]) => sum + (tokens[part] * price) / 1e6, 0);

function writeUsersHome({ model, path, write }) {
  const server = `echo started >> ${path('starts')}; exec node ${MCP_SERVER}`;
  const rules = { [gemini.rulesFile]: '@./notes/own.md', '.gemini/notes/own.md': OWN_RULES };
  write({ ...gemini.settings(model.url, server), ...rules }, 'home');
}

test("has the arm's treatment beside the user's own, and every token is counted", async (context) => {
  const rig = await bench(context, gemini);
  const { model, read, write, plan, run, runs, json, recorded } = rig;
  writeUsersHome(rig);
  const settings = read('home/.gemini/settings.json');
  write({
    ...EXTENSION,
    'project/colour.txt': 'red\ngreen',
    'count/SKILL.md': '---\nname: count\ndescription: Counts.\n---\nCount in pairs.\n',
  });
  model.calls = [
    gemini.create('new.txt', 'made'),
    gemini.shell('echo blue > colour.txt'),
    gemini.mcp('birds', 'count_herons'),
    { name: 'activate_skill', args: { name: 'count' } },
    { name: 'read_file', args: { file_path: 'colour.txt', start_line: 1, end_line: 1 } },
    { name: 'read_file', args: { file_path: rig.path('sweep.json') } },
    {
      name: 'invoke_agent',
      args: { agent_name: 'generalist', prompt: 'Reply with the single word ok' },
    },
  ];
  const graders = [
    { kind: 'command', run: 'grep made new.txt && grep blue colour.txt' },
    { kind: 'used', skill: 'count' },
  ];
  const only = {
    instructions: [{ text: RULES }],
    plugins: 'plugin',
    skills: 'count',
    mcp: { birds },
  };
  plan({
    prices: { [gemini.model]: PRICE },
    arms: { only },
    tasks: [{ id: 'edit', workspace: 'project', prompt: PROMPT, graders }],
  });
  await run();

  const measures = { reads: 2, narrowReads: 1, denied: { read_file: 1 }, filesChanged: 2 };
  expect(await runs()).toMatchObject([{ pass: true, answer: ANSWER, toolCalls: 7, measures }]);
  expect(model.requests[0].strings).toContain(PROMPT);
  const told = ['Use `@scope/name`, and ask \\@herons first.', EXTENSION['plugin/GEMINI.md']];
  for (const text of [...told, OWN_RULES, '$even herons', 'Count in pairs.']) {
    expect(model.told(text), text).toContain(model.requests.at(-1));
  }
  expect([read('starts'), read('home/.gemini/settings.json')]).toEqual(['started\n', settings]);

  const cost = await json('cost');
  expect(cost).toMatchObject({ complete: true, tokens: model.served() });
  expect(cost.usd).toBeCloseTo(costOf(model.served()), 6);
  const agent = { version: PINNED.gemini.version, model: gemini.model, login: 'api-key' };
  expect(recorded('run.started')).toMatchObject([{ agent }]);
  expect(recorded('run.finished')).toMatchObject([{ models: [gemini.model] }]);
  expect(model.requests[0].key).toBe(API_KEY);
});

test("in a sandbox, as another user, has the arm's treatment and nothing of the user's", async (context) => {
  const rig = await bench(context, gemini, { isRoot: false });
  const { model, path, read, write, exists, plan, run, runs } = rig;
  writeUsersHome(rig);
  write({ ...EXTENSION, [LOGIN]: { refresh_token: 'old' } });
  // As gemini does when it renews its token.
  const renew = `cd $GEMINI_CLI_HOME/.gemini; sed -i s/old/new/ oauth_creds.json`;
  model.calls = [
    gemini.shell(`cat ${path('home/.gemini/notes/own.md')}; ${renew}`),
    gemini.mcp('birds', 'count_herons'),
  ];
  const only = { instructions: [{ text: 'Mind the herons.' }], plugins: 'plugin', mcp: { birds } };
  plan({ sandbox: true, arms: { only } });
  await run();

  expect(await runs()).toMatchObject([{ pass: true }]);
  const texts = ['Mind the herons.', EXTENSION['plugin/GEMINI.md'], '$even herons', OWN_RULES];
  expect(texts.map((text) => model.told(text).length)).toEqual([3, 3, 1, 0]);
  expect(exists('starts')).toBe(false);
  expect(JSON.parse(read(LOGIN))).toEqual({ refresh_token: 'new' });
});

test('runs the sweep that init writes', async (context) => {
  const { model, replay, runs } = await bench(context, gemini);
  model.calls = [gemini.shell(`sed -i "s/replace(' '/replaceAll(' '/" text.mjs`)];
  await replay(['init', 'example', '--agent', 'gemini']);
  await replay(['run', 'example/sweep.yaml', '--ledger', 'l.jsonl', '--limit', '1']);

  const scored = (await runs()).filter(({ phase }) => phase === 'run');
  expect(scored).toMatchObject([{ pass: true }, { pass: true }]);
});

test('as a judge, has no tools and no rules', async (context) => {
  const { model, write, plan, run, runs } = await bench(context, gemini);
  // The judge's folder is below this one.
  write({ 'GEMINI.md': OWN_RULES, '.git/HEAD': 'ref: refs/heads/main' }, 'tmp');
  model.answerTo = () => JSON.stringify({ checks: [{ pass: true, reason: 'Scripted.' }] });
  const agent = { kind: 'gemini', model: gemini.model };
  plan({
    agent: { kind: 'command', argv: ['echo', 'hello'] },
    tasks: [{ ...TASK, graders: [{ kind: 'judge', rubric: ['It greets.'], agent }] }],
  });
  await run();

  expect(await runs()).toMatchObject([{ pass: true }]);
  expect(model.requests).toMatchObject([{ tools: [] }]);
  expect(model.told(OWN_RULES)).toEqual([]);
});

test.for([
  [{ mcp: { broken: { command: 'false' } } }, /MCP server broken did not load/],
  [{ plugins: 'plugin' }, /plugin .* did not load/],
])('fails its preflight when %j does not load', async ([only, words], context) => {
  const { write, plan, run, runs } = await bench(context, gemini);
  write({ 'plugin/gemini-extension.json': '{ "name": ' });
  plan({ preflight: true, arms: { only } });

  expect((await run(2)).stderr).toMatch(words);
  expect(await runs()).toMatchObject([{ phase: 'preflight', status: 'error' }]);
});

test('stops at a spent quota, and goes on when resumed', async (context) => {
  const { model, plan, run, runs } = await bench(context, gemini);
  model.trouble = 'plan';
  plan();
  expect((await run(2)).stderr).toMatch(/exhausted your daily quota/);

  model.trouble = null;
  await run();
  expect(await runs()).toMatchObject([{ status: 'quota', pass: null, usd: 0 }, { pass: true }]);
});

test('is blocked by one refusal of its key', async (context) => {
  const { model, plan, run, recorded } = await bench(context, gemini);
  model.trouble = 'login';
  plan({ seeds: 3 });
  await run(2);

  expect(recorded('run.finished')).toMatchObject([{ status: 'error', cause: 'login' }]);
});
