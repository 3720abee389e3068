// The real agents with `sandbox: true`, as root and as another user.
import { readdirSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { AGENTS, claude, codex, PRICE } from './rig/agents.js';
import { bench, MCP_SERVER, TASK } from './rig/bench.js';
import { longCommand } from './rig/processes.js';
import { expireLogin, RENEWED } from './rig/renewal.js';

const RULES = 'Mind the herons.';
const PRIVATE = 'Words that only the user may read.';

const priceOf = (usages) =>
  usages
    .flatMap((usage) => Object.entries(PRICE).map(([part, price]) => (usage[part] * price) / 1e6))
    .reduce((sum, usd) => sum + usd);

describe.concurrent.for(AGENTS)('$kind', (agent) => {
  test.for(['root', 'another user'])(
    'works as %s, sees nothing private, keeps a renewed login, and is stopped in good order',
    async (user, context) => {
      const { expect } = context;
      const rig = await bench(context, agent, { isRoot: user === 'root' });
      const { model, path, read, write, plan, start, runs } = rig;
      const login = await expireLogin(context, rig, agent);
      const secrets = ['hidden/secret', `home/${agent.rulesFile}`, 'home/.ssh/key', 'notes'];
      write({ ...Object.fromEntries(secrets.map((name) => [name, PRIVATE])), 'start/old': '' });
      const tool = longCommand(300);
      const look = `cat ${[...secrets, 'sweep.json'].map(path).join(' ')}; echo "user $(id -u)."`;
      model.calls = [
        agent.shell(`sh -c '${look}; rm old; echo blue > colour'`),
        agent.mcp('birds', 'count_herons'),
        agent.shell(tool.text),
      ];
      const birds = { command: 'node', args: [MCP_SERVER, '0'], env: { HERONS: 'seven' } };
      plan({
        ...{
          sandbox: true,
          auth: 'login',
          guards: { premises: false },
          prices: { 'gpt-5.5': PRICE },
        },
        arms: { only: { ...login.arm, instructions: [{ text: RULES }], mcp: { birds } } },
        tasks: [
          {
            ...TASK,
            workspace: 'start',
            graders: [{ kind: 'command', run: 'true', hidden: 'hidden' }],
          },
        ],
      });
      const runner = start();
      const early = await Promise.race([tool.started(), runner.exited]);
      expect(early.stderr).toBeUndefined();
      runner.child.kill('SIGINT');
      await runner.exited;
      expect(tool.isRunning()).toBe(false);

      const [stopped] = await runs();
      expect(stopped).toMatchObject({ status: 'interrupted', measures: { filesChanged: 2 } });
      // codex reports its usage only when a turn completes, and opencode when a step does.
      const reported = model.requests.slice(0, agent === claude ? 3 : 2).map(({ usage }) => usage);
      expect(stopped.usd).toEqual(agent === codex ? null : expect.closeTo(priceOf(reported), 5));

      expect([model.told(RULES).length, model.requests.length]).toEqual([3, 3]);
      expect(model.told('seven herons')).not.toEqual([]);
      expect(model.told(user === 'root' ? 'user 0.' : 'user 65534.')).not.toEqual([]);
      expect([model.told(PRIVATE), model.told('"sandbox":true')]).toEqual([[], []]);
      expect([...new Set(model.requests.map(({ key }) => key))]).toEqual([RENEWED.access]);
      expect(read(login.file)).toContain(RENEWED.refresh);
    },
  );
});

test('as another user, a run in read-only folders is completed, graded and cleaned up', async (context) => {
  const { model, path, write, plan, run, runs } = await bench(context, claude, { isRoot: false });
  write({ 'start/a/old': '', 'start/b/old': '', 'hidden/a/secret': '' });
  model.calls = [claude.shell('rm -r a; mkdir a; touch a/new; rm b/old; chmod 500 a b')];
  const check = 'test -e a/new -a -e a/secret -a ! -e a/old -a ! -e b/old && chmod 0 a .';
  const graders = [{ kind: 'command', run: check, hidden: 'hidden' }];
  for (const [index, overlay] of [true, false].entries()) {
    plan({
      sandbox: { overlay },
      seeds: index + 1,
      tasks: [{ ...TASK, workspace: 'start', graders }],
    });
    await run();
  }

  expect(await runs()).toMatchObject([{ pass: true }, { pass: true }]);
  expect(readdirSync(path('tmp'))).toEqual([]);
});

test('an arm with a CODEX_HOME of its own gets a copy of it', async (context) => {
  const { model, read, write, exists, plan, run } = await bench(context, codex);
  write({ 'own/AGENTS.md': RULES, 'own/config.toml': read('home/.codex/config.toml') });
  model.calls = [codex.shell('touch $CODEX_HOME/note && echo "exit $?."')];
  plan({ sandbox: true, arms: { only: { env: { CODEX_HOME: './own' } } } });
  await run();

  expect([model.told(RULES).length, model.told('exit 0.').length]).toEqual([2, 1]);
  expect(exists('own/note')).toBe(false);
});
