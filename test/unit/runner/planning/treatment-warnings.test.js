import { symlinkSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { LocalFiles } from '../../../../src/config/local-files.js';
import { sweepFileOf } from '../../../../src/config/read.js';
import { settingsOf } from '../../../../src/config/settings.js';
import { parseYaml } from '../../../../src/config/yaml.js';
import { loadExperiment } from '../../../../src/runner/planning/experiment.js';
import { treatmentWarnings } from '../../../../src/runner/planning/treatment-warnings.js';
import { tempFolder } from '../../../support/folder.js';
import { git, tasks } from '../../../support/sweep.js';

const SKILL = '---\nname: herons\ndescription: >\n  For birds.\n---\nCount them.\n';
const BOTH = { 'w/CLAUDE.md': 'a', 'w/AGENTS.md': 'b' };
const texts = (files) =>
  Object.fromEntries(Object.entries(files).map(([path, text]) => [path, text && { text }]));

async function warningsOf(config, files = {}, prepare = () => {}) {
  const folder = tempFolder();
  for (const entry of Object.entries({ 'w/code': '', ...files })) folder.write(...entry);
  prepare(folder);
  const sweep = {
    env: { HOME: folder.path('home') },
    tasks: tasks(1, { workspace: 'w' }),
    ...config,
  };
  const path = folder.path('sweep.json');
  const file = sweepFileOf(path, parseYaml(JSON.stringify(sweep), path));
  return treatmentWarnings(await loadExperiment(new LocalFiles(file), settingsOf(file), {}));
}

describe("an arm's files", () => {
  const given = (agent, files, workspace) =>
    warningsOf({ agent, arms: { a: { files: texts(files) } } }, workspace);

  it.for([
    ['codex', { 'CLAUDE.md': 'a' }, 'codex does not read CLAUDE.md. It reads AGENTS.md'],
    ['codex', { '.claude/rules/a.md': 'a' }, 'does not read .claude/rules/a.md'],
    ['claude', { 'claude.md': 'a', '.cursorrules': 'b' }, 'read .cursorrules and claude.md'],
    ['claude', { 'AGENTS.md': 'a' }, 'AGENTS.md where there is a CLAUDE', { 'w/CLAUDE.md': 'b' }],
    ['opencode', { 'AGENTS.md': 'a', 'CLAUDE.md': 'b' }, 'does not read CLAUDE.md where'],
    ['codex', {}, "does not read the workspace's CLAUDE.md", { 'w/CLAUDE.md': 'b' }],
    ['codex', { '.codex/AGENTS.md': 'a' }, 'does not read .codex/AGENTS.md'],
    ['codex', { '.mcp.json': '{}' }, 'codex does not read .mcp.json'],
    ['codex', { 'AGENTS.md': 'é'.repeat(17_000) }, 'only the first 32,768 bytes of AGENTS.md'],
    ['codex', { 'CLAUDE.md': null }, 'deletes CLAUDE.md, but codex still reads AGENTS.md', BOTH],
    ['claude', { 'CLAUDE.md': null }, 'deletes CLAUDE.md, but claude still reads AGENTS.md', BOTH],
    ['codex', { '.claude/skills/a/SKILL.md': SKILL }, 'not look for skills in .claude/skills'],
    ['opencode', { '.agents/skills/a/SKILL.md': 'a' }, 'has a name and a description'],
  ])('are warned of for %s, as %j', async ([agent, files, warning, workspace]) => {
    expect(await given(agent, files, workspace)).toEqual([expect.stringContaining(warning)]);
  });

  it.for([
    ['claude', { 'CLAUDE.md': 'a', 'src/CLAUDE.md': 'b', '.claude/rules/a.md': 'c' }],
    ['claude', { 'AGENTS.md': 'a', 'CLAUDE.md': null }, { 'w/CLAUDE.md': 'b' }],
    ['claude', { 'AGENTS.md': 'a' }, { 'w/CLAUDE.md': '@AGENTS.md' }],
    ['codex', { 'AGENTS.md': 'a', 'CLAUDE.md': 'a', 'GEMINI.md': '@AGENTS.md' }],
    ['codex', { 'AGENTS.md': null }, { 'w/AGENTS.md': 'a', 'w/CLAUDE.md': 'b' }],
    ['claude', { 'CLAUDE.local.md': null }, { ...BOTH, 'w/CLAUDE.local.md': 'c' }],
    ['claude', { 'AGENTS.md': null }, { ...BOTH, 'w/CLAUDE.md': '@AGENTS.md' }],
    ['opencode', { 'CLAUDE.md': 'a', '.claude/skills/a/SKILL.md': SKILL }],
    [{ kind: 'command', argv: ['true'] }, { 'CLAUDE.md': 'a' }],
  ])('reach %j, as %j', async ([agent, files, workspace]) => {
    expect(await given(agent, files, workspace)).toEqual([]);
  });

  it("reach the agent through a link of the workspace's", async () => {
    const config = { agent: 'claude', arms: { a: { files: texts({ 'AGENTS.md': 'new' }) } } };
    const link = ({ path }) => symlinkSync('AGENTS.md', path('w/CLAUDE.md'));
    expect(await warningsOf(config, { 'w/AGENTS.md': 'old' }, link)).toEqual([]);
  });

  it.for([
    [{ args: ['--bare'] }, ['--bare']],
    [{ args: ['--setting-sources', 'user'] }, ['--setting-sources user']],
    [{ env: { CLAUDE_CODE_DISABLE_CLAUDE_MDS: '1' } }, ['CLAUDE_CODE_DISABLE_CLAUDE_MDS']],
    [{ args: ['--setting-sources=user,project'] }, []],
  ])('are or are not switched off by %j', async ([keys, switches]) => {
    const arms = { a: { files: texts({ 'CLAUDE.md': 'a' }), ...keys }, b: keys };
    expect(await warningsOf({ agent: 'claude', arms })).toEqual(
      switches.map((each) => `arm a: claude does not read CLAUDE.md, because of ${each}`),
    );
  });

  it("are compared with each task's commit", async () => {
    const at = (id, commit) => ({ id, prompt: 'Do it.', workspace: { repo: 'w', commit } });
    const config = {
      agent: 'claude',
      arms: { a: { files: texts({ 'AGENTS.md': 'a' }) } },
      tasks: [at('old', 'HEAD~'), at('new', 'HEAD')],
    };
    const warnings = await warningsOf(config, { 'w/CLAUDE.md': 'b' }, ({ path }) => {
      for (const args of ['init -q', 'add code', 'commit -qm 1', 'add .', 'commit -qm 2']) {
        git(path('w'), ...args.split(' '));
      }
    });
    expect(warnings).toEqual([expect.stringMatching(/not read AGENTS.md .*\(in 1 of 2 tasks\)$/)]);
  });
});

it('warns of a skill that the baseline has too, and of a misspelt one', async () => {
  const config = {
    agent: 'claude',
    arms: { a: {}, b: { skills: 'home/.claude/skills/herons' }, c: { home: 'throwaway' } },
    tasks: tasks(1, { graders: { kind: 'used', skill: ['herons', 'heron'] } }),
  };
  expect(await warningsOf(config, { 'home/.claude/skills/herons/SKILL.md': SKILL })).toEqual([
    "a used grader names heron, but the arms' skills are herons",
    expect.stringContaining('arm a also has the skill under test, from ~/.claude/skills/herons'),
  ]);
});
