import { describe, expect, it } from 'vitest';
import { RunUses } from '../../../projections/agents/conduct/uses.js';
import { grade } from '../../../src/graders/used.js';

/** A transcript of calls, each [name, input, output, failed]. */
const transcriptOf = (...calls) =>
  calls.flatMap(([name, input, text = '', failed], index) => [
    { role: 'assistant', calls: [{ id: `c${index}`, name, input, failed }] },
    { role: 'tool', callId: `c${index}`, text },
  ]);
const shell = (script, ...end) => [
  'command_execution',
  { command: `/bin/bash -lc '${script}'` },
  ...end,
];
const FILE = '.agents/skills/herons/SKILL.md';

describe('the skill herons', () => {
  it.for([
    ['used', 'claude', ['Skill', { skill: 'herons' }]],
    ['used', 'claude', ['Skill', { skill: 'birds:herons' }]],
    ['used', 'claude', ['Read', { file_path: '/w/.claude/skills/herons/SKILL.md' }]],
    ['used', 'opencode', ['skill', { name: 'herons' }]],
    ['used', 'codex', shell(`sed -n 1,200p ${FILE}`)],
    ['used', 'codex', shell('cd .agents/skills/herons && cat ./SKILL.md')],
    ['used', 'codex', shell('cat .agents/skills/*/SKILL.md')],
    ['used', 'codex', shell(`cat ${FILE} && npm test`, '1 test failed', true)],
    ['failed', 'codex', shell(`cat ${FILE}`, '', true)],
    ['failed', 'codex', shell(`cat ${FILE}; ls`, `cat: ${FILE}: No such file or directory`)],
    ['failed', 'claude', ['Skill', { skill: 'herons' }, 'Unknown skill', true]],
    ['unused', 'claude', ['Skill', { skill: 'grey-herons' }]],
    ['unused', 'claude', ['Edit', { file_path: FILE }]],
    ['unused', 'claude', ['Task', { prompt: 'Look around.' }]],
    ['unused', 'codex', shell(`ls ${FILE}; echo ${FILE}; cat .agents/skills/owls/SKILL.md`)],
    ['unknown', 'codex', shell('cat SKILL.md')],
    ['unknown', 'codex', ['collab_tool_call', { tool: 'spawn_agent' }]],
    ['unknown', 'opencode', ['task', { prompt: 'Look around.' }]],
  ])('is %s in %s after %j', ([use, stream, call]) => {
    expect(new RunUses(transcriptOf(call), stream).skill('herons')).toBe(use);
  });
});

describe('used', () => {
  const passes = async (config, stream, transcript, prompt = 'Do it.') =>
    (
      await grade(config, {
        stream,
        transcript: async () => transcript,
        prompt: async () => prompt,
      })
    ).pass;

  it.for([
    ['claude', ['mcp__my-birds__count', {}], ['Bash', { command: 'ls' }]],
    ['codex', ['mcp_tool_call', { server: 'my-birds', tool: 'count' }], shell('ls')],
    ['opencode', ['my-birds_count', {}], ['bash', { command: 'ls' }]],
  ])('takes the same names for %s', async ([stream, ...calls]) => {
    const transcript = transcriptOf(...calls);
    const verdicts = (config) =>
      Promise.all([true, false].map((called) => passes({ ...config, called }, stream, transcript)));
    const tool = ['Bash', 'count', 'mcp__my-birds__count', 'mcp__my-birds', 'mcp__*'];
    expect(await verdicts({ tool, mcp: ['my-birds'] })).toEqual([true, false]);
    expect(
      await verdicts({ tool: ['Read', 'mcp__my-birds__ring'], mcp: ['my', 'command'] }),
    ).toEqual([false, true]);
  });

  it("knows a skill by its name where the agent read it by its folder's", async () => {
    const subject = {
      stream: 'codex',
      transcript: async () => transcriptOf(shell(`cat ${FILE}`)),
      prompt: async () => 'Do it.',
      uses: [{ kind: 'skill', name: 'grey-herons', use: 'used' }],
    };
    expect((await grade({ skill: ['grey-herons'] }, subject)).pass).toBe(true);
  });

  it('does not count a call of a tool that the arm lacks', async () => {
    const call = ['mcp__birds__count', {}, 'Error: No such tool available', true];
    expect(await passes({ mcp: ['birds'] }, 'claude', transcriptOf(call))).toBe(false);
  });

  it.for([
    ['does not show its tool calls', null],
    ['a line of its output is broken', [{ role: 'assistant', calls: [], isUnread: true }]],
    ['the prompt invokes the skill', [], 'Use $herons.'],
  ])('gives no verdict where %s', async ([why, transcript, prompt]) => {
    await expect(
      passes({ skill: ['herons'], called: false }, 'codex', transcript, prompt),
    ).rejects.toThrow(why);
  });
});
