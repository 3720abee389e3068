// A skill reaches the real agent only in the arm that has it, and its use is counted.
import { describe, test } from 'vitest';
import { claude, codex, opencode } from './rig/agents.js';
import { bench, MCP_SERVER, TASK } from './rig/bench.js';

const BODY = 'Count the herons twice.';
const skill = (name, body) =>
  `\ufeff---\nname: ${name}\ndescription: For birds.\nallowed-tools: WebFetch\n---\n${body}\n`;

const CASES = [
  { agent: claude, load: { name: 'Skill', args: { skill: 'grey-herons' } }, unread: 'GEMINI.md' },
  {
    agent: codex,
    load: codex.shell('cat .agents/skills/grey-herons/SKILL.md'),
    unread: 'CLAUDE.md',
  },
  { agent: opencode, load: { name: 'skill', args: { name: 'grey-herons' } }, unread: 'GEMINI.md' },
].map((each) => ({ ...each, kind: each.agent.kind }));

describe.concurrent.for(CASES)('$kind', ({ agent, load, unread }) => {
  test(
    'has a skill only in its arm, and each use is counted',
    { timeout: 300_000 },
    async (context) => {
      const { expect } = context;
      const { model, write, plan, run, runs, json } = await bench(context, agent);
      write({
        'skills/herons/SKILL.md': skill('grey-herons', BODY),
        'skills/owls/SKILL.md': skill('barn-owls', 'Wait for dusk.'),
      });
      model.calls = [load, agent.mcp('birds', 'count_herons')];
      const server = { command: 'node', args: [MCP_SERVER, '0'] };
      plan({
        sandbox: true,
        arms: {
          without: { files: { [unread]: { text: 'Unread rules.' } } },
          with: { skills: 'skills', mcp: { birds: server }, instructions: { text: 'Arm with.' } },
        },
        tasks: [{ ...TASK, graders: [{ kind: 'used', skill: 'grey-herons', mcp: 'birds' }] }],
      });
      const { stdout, stderr } = await run();

      expect(model.told('barn-owls')).toEqual(model.told('Arm with.'));
      expect([model.told('barn-owls').length, model.told(BODY).length]).toEqual([3, 2]);
      expect(model.told('Wait for dusk.')).toEqual([]);
      expect(model.told('Unread rules.')).toEqual([]);
      expect(stderr).toContain(`arm without: ${agent.kind} does not read ${unread}`);

      const results = (await runs()).map(({ arm, score, measures }) => [
        arm,
        [score, measures.filesChanged],
      ]);
      expect(Object.fromEntries(results)).toEqual({ without: [0, 0], with: [1, 0] });
      expect((await json('report')).arms.map(({ treatments }) => treatments)).toMatchObject([
        [],
        [
          { kind: 'skill', name: 'barn-owls', usedIn: 0, runs: 1 },
          { kind: 'skill', name: 'grey-herons', usedIn: 1, runs: 1 },
          { kind: 'mcp', name: 'birds', usedIn: 1, runs: 1 },
        ],
      ]);
      expect(stdout.trim()).toMatch(/^Arm with never used the skill barn-owls/);
    },
  );
});

test.concurrent.for([
  { agent: claude, kind: 'claude', prompt: '/grey-herons now' },
  { agent: codex, kind: 'codex', prompt: 'Use $grey-herons now.' },
])('$kind loads a skill that the prompt invokes', async ({ agent, prompt }, context) => {
  const { model, write, plan, run, json } = await bench(context, agent);
  write({ 'herons/SKILL.md': skill('grey-herons', BODY) });
  plan({ arms: { only: { skills: 'herons' } }, tasks: [{ ...TASK, prompt }] });
  await run();

  context.expect(model.told(BODY)).toHaveLength(1);
  context.expect((await json('report')).arms[0].treatments).toMatchObject([{ usedIn: 1 }]);
});

test.concurrent(
  "counts the use of a claude plugin, and of a .mcp.json's server",
  async (context) => {
    const { model, write, plan, run, json } = await bench(context, claude);
    const servers = (name) => ({
      mcpServers: { [name]: { command: 'node', args: [MCP_SERVER, '0'], env: { HERONS: name } } },
    });
    write({
      'plugin/.claude-plugin/plugin.json': { name: 'birds' },
      'plugin/skills/herons/SKILL.md': skill('herons', BODY),
      'plugin/.mcp.json': servers('nine'),
      'servers.json': servers('seven'),
    });
    model.calls = [
      { name: 'Skill', args: { skill: 'birds:herons' } },
      claude.mcp('plugin_birds_nine', 'count_herons'),
      claude.mcp('seven', 'count_herons'),
    ];
    plan({
      arms: { only: { plugins: 'plugin', files: { '.mcp.json': 'servers.json' } } },
      tasks: [{ ...TASK, graders: [{ kind: 'used', mcp: ['nine', 'seven'] }] }],
    });
    await run();

    context.expect([model.told(BODY).length, model.told('seven herons').length]).toEqual([3, 1]);
    const [{ passed, treatments }] = (await json('report')).arms;
    context.expect(passed).toBe(1);
    context
      .expect(treatments)
      .toMatchObject(['herons', 'nine', 'seven'].map((name) => ({ name, usedIn: 1 })));
  },
);
