// `wrap`, with bubblewrap as the wrapper: agents and graders that can write only where they are let.
import { describe, expect, test, vi } from 'vitest';
import { AGENTS, codex } from './rig/agents.js';
import { bench, TASK } from './rig/bench.js';
import { longCommand } from './rig/processes.js';
import { INSTALLS } from './rig/versions.js';

/** `{run}` holds the workspace, the instructions and a throwaway home. */
const WRAP = [
  ...['bwrap', '--ro-bind', '/', '/', '--dev', '/dev', '--proc', '/proc', '--tmpfs', '/tmp'],
  ...['--ro-bind', '{sweep}', '{sweep}', '--bind', '{run}', '{run}'],
  ...['--unshare-pid', '--die-with-parent', '--cap-drop', 'ALL', '--chdir', '{workspace}'],
];
const IN_WORKSPACE = 'bwrap --ro-bind / / --dev /dev --bind {workspace} {workspace}'.split(' ');
const BROKEN = [...WRAP, '--bind', '{workspace}/missing', '{workspace}'];
/** The agents may be installed under /tmp, which the wrap hides. */
const WITH_AGENTS = [...WRAP, ...INSTALLS.flatMap(({ folder }) => ['--ro-bind', folder, folder])];

const scripted = (script) => ({ kind: 'command', argv: ['sh', '-c', script] });
const gradedBy = (run, wrap) => ({ ...TASK, graders: [{ kind: 'command', run, wrap }] });

test('a scripted agent and a grader write only in the workspace, and get the task’s vars', async (context) => {
  const { path, plan, run, runs, exists } = await bench(context, null);
  const wrap = [...IN_WORKSPACE, '--setenv', 'COLOUR', '{colour}'];
  const grader = `! touch ${path('by-grader')} && touch inside && grep -x "$COLOUR" colour.txt`;
  plan({
    agent: scripted(`echo "$COLOUR" > colour.txt; touch ${path('by-agent')} 2>&1; echo "$COLOUR"`),
    wrap,
    tasks: [{ ...gradedBy(grader, wrap), vars: { colour: 'blue' } }],
  });
  await run();

  const answer = expect.stringMatching(/Read-only file system\nblue/);
  expect(await runs()).toMatchObject([{ pass: true, answer }]);
  expect([exists('by-agent'), exists('by-grader')]).toEqual([false, false]);
});

test('a grader whose wrap cannot start gives no verdict', async (context) => {
  const { plan, run, runs } = await bench(context, null);
  plan({ agent: scripted('echo done'), tasks: [gradedBy('true', BROKEN)] });

  expect((await run()).stderr).toMatch(/no verdict.*its wrap did not start it/);
  expect(await runs()).toMatchObject([{ status: 'completed', pass: null }]);
});

test('an agent whose wrap cannot start is not scored', async (context) => {
  const { plan, run, runs } = await bench(context, null);
  plan({ agent: scripted('echo done'), wrap: BROKEN, failFast: 1 });

  expect((await run(2)).stderr).toMatch(/bwrap: .*missing/);
  expect(await runs()).toMatchObject([{ status: 'error', pass: null }]);
});

test.for(['agent', 'grader'])(
  'a wrapped %s leaves nothing when the runner is killed',
  async (who, context) => {
    const { plan, start } = await bench(context, null);
    const tool = longCommand(300);
    const detached = `setsid env -i sh -c '${tool.text}' & wait`;
    plan({
      agent: scripted(who === 'agent' ? detached : 'echo done'),
      wrap: WRAP,
      tasks: [gradedBy(detached, WRAP)],
    });
    const { child } = start();
    await tool.started();
    child.kill('SIGKILL');

    await vi.waitFor(() => expect(tool.isRunning()).toBe(false), 5000);
  },
);

describe.for(AGENTS)('$kind', (agent) => {
  test('works under a wrap, with its instructions', async (context) => {
    const { model, path, write, plan, run, runs, exists } = await bench(context, agent);
    write(agent.login, 'home');
    model.calls = [agent.shell(`echo blue > colour.txt; sh -c 'touch ${path('outside')}'`)];
    plan({
      wrap: WITH_AGENTS,
      args: agent === codex ? ['--sandbox', 'danger-full-access'] : [],
      home: 'throwaway',
      auth: 'login',
      arms: { only: { instructions: [{ text: 'Mind the herons.' }] } },
      tasks: [gradedBy('grep blue colour.txt', WRAP)],
    });
    await run();

    expect(await runs()).toMatchObject([{ status: 'completed', pass: true }]);
    expect(model.told('Mind the herons.')).toHaveLength(2);
    expect(model.told('Read-only file system')).toHaveLength(1);
    expect(exists('outside')).toBe(false);
  });
});

test('codex is refused before anything is spent where its own sandbox cannot start', async (context) => {
  const { model, plan, run } = await bench(context, codex);
  // That sandbox needs to write in /tmp.
  plan({ wrap: [...IN_WORKSPACE, '--bind', '{run}', '{run}'], home: 'throwaway' });

  expect((await run(1)).stderr).toMatch(/own sandbox cannot start.*danger-full-access/s);
  expect(model.requests).toEqual([]);
});
