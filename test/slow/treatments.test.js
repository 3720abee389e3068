// Skills, placebos and trigger tests, through the built command.
import { describe, expect, it } from 'vitest';
import { loop } from '../support/loop.js';
import { AS_CLAUDE, claudeRun, SAYS_DONE, sweep, tasks } from '../support/sweep.js';

const FRONT_MATTER = '---\nname: herons\ndescription: For birds.\n---\n';
const SKILL = `${FRONT_MATTER}Count them twice.\n`;
/** Loads the skill in task t0, if the workspace has it. */
const AGENT = `if [ $REPLAY_TASK = t0 -a -d .claude/skills/herons ]; then
${claudeRun([['Skill', { skill: 'herons' }]])}
else
${claudeRun([])}
fi`;

const reportOf = (box) => JSON.parse(box.ok('l.jsonl --project report --format json').stdout);
const usesOf = (box) =>
  reportOf(box).arms.flatMap(({ arm, treatments }) =>
    treatments.map(({ name, usedIn, runs, unknownIn }) => [arm, name, usedIn, runs, unknownIn]),
  );

describe('the report', () => {
  it('counts the runs that used each skill, and says first if none did', () => {
    const box = sweep(
      {
        agent: AS_CLAUDE,
        tasks: tasks(2, { workspace: 'w' }),
        arms: {
          a: { skills: 'herons' },
          b: { files: { '.claude/skills/owls/SKILL.md': { text: 'Wait.' } } },
          text: { skills: 'herons', agent: { stream: 'text' } },
        },
      },
      AGENT,
    );
    box.write('herons/SKILL.md', SKILL);
    box.write('w/.agents/skills/shared/SKILL.md', 'Every arm has this.');
    box.write('w/.claude/skills/shared/SKILL.md', 'Every arm has this.');
    const sentence = 'Arm b never used the skill owls (0 of 2 runs)';
    expect(box.finish().stdout.trim().slice(0, sentence.length)).toBe(sentence);

    expect(usesOf(box)).toEqual([
      ['a', 'herons', 1, 2, 0],
      ['b', 'owls', 0, 2, 0],
      ['text', 'herons', null, 0, 2],
    ]);
    expect(reportOf(box).notes[0].code).toBe('never-used');
    const markdown = box.ok('l.jsonl --project report --format markdown').stdout;
    expect(markdown.slice(0, sentence.length)).toBe(sentence);
    expect(markdown).toContain('| a | skill herons | 1 of 2 runs |');
    expect(markdown).toContain('| text | skill herons | unknown |');
  });

  it("counts the MCP servers of an arm's .mcp.json, and a task's once an arm lacks them", () => {
    const servers = (name) => JSON.stringify({ mcpServers: { [name]: { command: 'true' } } });
    const arms = { a: { files: { '.mcp.json': { text: servers('owl.count') } } }, b: {} };
    const box = sweep(
      { agent: AS_CLAUDE, tasks: tasks(1, { workspace: 'w' }), arms },
      claudeRun([['mcp__owl_count__count', {}]]),
    );
    box.write('w/.mcp.json', servers('herons'));
    box.finish();
    expect(usesOf(box)).toEqual([
      ['a', 'owl.count', 1, 1, 0],
      ['b', 'herons', 0, 1, 0],
    ]);
  });

  it("counts a task's own skill once an arm takes it away", () => {
    const arms = { without: { files: { '.claude': null } }, with: {} };
    const box = sweep({ agent: AS_CLAUDE, tasks: tasks(2, { workspace: 'w' }), arms }, AGENT);
    box.write('w/.claude/skills/herons/SKILL.md', SKILL);
    box.finish();
    expect(usesOf(box)).toEqual([['with', 'herons', 1, 2, 0]]);
  });
});

it('checks, runs and rescores trigger tests', () => {
  const triggerTests = (called) => [
    {
      id: 't0',
      prompt: 'Count.',
      solution: { answer: 'done' },
      graders: [SAYS_DONE, { kind: 'used', skill: 'herons', called }],
    },
    { id: 't1', prompt: 'Rest.', graders: [{ kind: 'used', skill: 'herons', called: !called }] },
  ];
  const config = { agent: AS_CLAUDE, guards: {}, arms: { a: { skills: 'herons' } } };
  const box = sweep({ ...config, tasks: triggerTests(true) }, AGENT);
  box.write('herons/SKILL.md', SKILL);
  box.ok('check sweep.json', { env: box.env });
  box.finish();
  expect(reportOf(box).arms).toMatchObject([{ scored: 2, passed: 2 }]);

  box.configure({ tasks: triggerTests(false) });
  box.ok('rescore l.jsonl sweep.json', { env: box.env });
  expect(reportOf(box).arms).toMatchObject([{ scored: 2, passed: 0 }]);
  expect(box.launches()).toHaveLength(2);
});

describe('a placebo', () => {
  const LIST = `mkdir -p "$OUT/$REPLAY_ARM"; cp -R . "$OUT/$REPLAY_ARM"; echo done`;
  const RULES = 'Mind the héron.\n@AGENTS.md\nThen stop.\n';

  it("has filler for each of the other arm's texts, and the same deletions", () => {
    const files = { 'CLAUDE.md': { text: RULES }, 'tool.sh': { text: 'true' }, old: null };
    const arms = { a: { files, skills: 'herons' }, p: { placeboFor: 'a' } };
    const box = sweep({ arms, tasks: tasks(1, { workspace: 'w' }) }, LIST);
    box.write('w/old', '');
    box.write('herons/SKILL.md', SKILL);
    box.finish();

    expect(box.read('out/p/CLAUDE.md')).toBe('The river leave\n@AGENTS.md\nThe river l');
    expect(box.read('out/p/CLAUDE.md')).toHaveLength(RULES.length);
    expect(box.read('out/p/.agents/skills/herons/SKILL.md')).toBe(
      `${FRONT_MATTER}The river leaves t`,
    );
    expect(['old', 'tool.sh'].filter((name) => box.exists(`out/p/${name}`))).toEqual([]);
  });

  it('goes on without files if its earlier runs had none', () => {
    const a = { instructions: { text: 'Be brief.' } };
    const box = sweep({ arms: { a, p: { placeboFor: 'a' } } }, LIST);
    // An earlier version gave the placebo this same identity whether or not arm a had files.
    box.finish('--arms p');
    const files = { 'CLAUDE.md': { text: RULES } };
    box.configure({
      seeds: 2,
      arms: { a: { ...a, files }, p: { placeboFor: 'a' }, q: { placeboFor: 'a' } },
    });

    expect(box.finish().stderr).toContain('arm p has runs in which its placebo stood in');
    expect(box.launches()).toHaveLength(6);
    expect(['p', 'q'].map((arm) => box.exists(`out/${arm}/CLAUDE.md`))).toEqual([false, true]);
  });
});

it('gives each candidate of a loop the skill of its own commit', () => {
  const box = loop(
    { a: 'skill a t0; echo done >> skills/herons/SKILL.md; claim "^done"' },
    { candidate: { skills: '{candidate}/skills/herons' }, costGuard: 'off' },
    {
      agent: {
        kind: 'command',
        argv: ['sh', '-c', 'tail -n 1 .agents/skills/herons/SKILL.md | tee /dev/stderr'],
      },
    },
    { 'skills/herons/SKILL.md': SKILL },
  );
  box.finish();
  expect(box.rows()).toMatchObject([{ verdict: 'accepted', resolved: 4 }]);
});
