import { mkdirSync, symlinkSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { librarySweep } from '../../support/runner.js';
import { AS_CLAUDE, claudeRun, git, tasks } from '../../support/sweep.js';

const skill = (name, body = 'Count them.') =>
  `---\nname: ${name}\ndescription: For birds.\n---\n${body}\n`;

describe("an arm's skills", () => {
  it('replace those of the workspace, and show neither in git nor as changes', async () => {
    const box = librarySweep(
      {
        tasks: tasks(1, { workspace: 'project' }),
        arms: {
          a: { skills: 'v2' },
          b: { skills: ['many'], files: { '.agents': null } },
        },
      },
      'find .agents -type f | sort; git status --short; head -c 3 .agents/skills/herons/SKILL.md',
    );
    box.write('project/.agents/skills/herons/old.md', 'old');
    box.write('project/.agents/skills/owls/SKILL.md', skill('owls'));
    for (const args of ['init -q', 'add .', 'commit -qm one']) {
      git(box.path('project'), ...args.split(' '));
    }
    box.write('v2/SKILL.md', `\ufeff${skill('herons').replaceAll('\n', '\r\n')}`);
    box.write('v2/scripts/count.sh', 'echo 7');
    box.write('v2/evals/evals.json', '{}');
    box.write('many/herons/SKILL.md', skill('herons'));
    box.write('many/README.md', 'Not a skill.');
    await box.finish();

    const seen = (...paths) => `${paths.map((path) => `.agents/skills/${path}\n`).join('')}---`;
    expect(Object.fromEntries((await box.runs()).map(({ arm, answer }) => [arm, answer]))).toEqual({
      a: seen('herons/SKILL.md', 'herons/scripts/count.sh', 'owls/SKILL.md'),
      b: seen('herons/SKILL.md'),
    });
    expect(await box.changes()).toEqual([]);

    box.write('v2/scripts/count.sh', 'echo 8');
    await expect(box.go()).rejects.toThrow('arm a: skills changed');
  });

  it('join those of a skills folder that is a link, unless the arm deletes the link', async () => {
    const box = librarySweep(
      {
        agent: AS_CLAUDE,
        tasks: tasks(1, { workspace: 'w' }),
        arms: {
          joins: { skills: 'herons' },
          deletes: { files: { '.claude/skills/owls': null } },
          replaces: { skills: 'herons', files: { '.claude/skills': null } },
        },
      },
      `echo $REPLAY_ARM $(ls .claude/skills) / $(ls skills) >> "$OUT/seen"\n${claudeRun([])}`,
    );
    box.write('herons/SKILL.md', skill('herons'));
    box.write('w/lib/owls/SKILL.md', skill('owls'));
    for (const folder of ['w/.claude', 'w/skills']) mkdirSync(box.path(folder));
    symlinkSync('../skills/', box.path('w/.claude/skills'));
    symlinkSync('../lib/owls', box.path('w/skills/owls'));
    await box.finish();

    expect(box.logged('seen').sort()).toEqual([
      'deletes /',
      'joins herons owls / herons owls',
      'replaces herons / owls',
    ]);
    const listed = box.data('run.finished').map(({ uses = [] }) => uses.map(({ name }) => name));
    expect(listed.sort()).toEqual([[], ['herons'], ['herons', 'owls']]);
  });

  it.for([
    ['nowhere', /arms\.a\.skills\[0\]: there is no folder nowhere/],
    ['agent.sh', /agent.sh is not a folder with a SKILL.md/],
    ['out', /out is not a folder with a SKILL.md/],
    ['empty', /the SKILL.md of empty is empty/],
    [['one', 'two/SKILL.md'], /skills\[1\]: two has the same name as another/],
  ])('are refused as %s', async ([skills, message]) => {
    const box = librarySweep({ arms: { a: { skills } } });
    box.write('empty/SKILL.md', '\n');
    for (const folder of ['one', 'two']) box.write(`${folder}/SKILL.md`, skill('herons'));
    await expect(box.go()).rejects.toThrow(message);
    expect(box.exists('l.jsonl')).toBe(false);
  });
});
