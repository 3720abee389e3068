import { describe, expect, it } from 'vitest';
import { librarySweep } from '../../../support/runner.js';
import { errorOf } from '../../../support/source.js';
import { tasks } from '../../../support/sweep.js';

describe('a false premise stops the sweep before any agent is launched', () => {
  function checking(...graders) {
    const box = librarySweep({
      guards: {},
      preflight: true,
      tasks: tasks(1, { workspace: 'w', graders }),
    });
    box.write('w/src/a.js', 'const a = 1;\n');
    box.write('w/eval/suite.json', '{"want": "needle", "list": [1]}');
    return box;
  }

  it.each([
    [
      { kind: 'citation', want: 'needle', exclude: 'eval' },
      /"needle" is in no file that may be cited/,
    ],
    [
      { kind: 'file', path: 'src/a.js', contains: ['const b', 'const a'] },
      /contains "const a" before any edit/,
    ],
    [{ kind: 'file', path: 'src/a.js', absent: 'var' }, /lacks "var" before any edit/],
    [{ kind: 'file', path: 'src/b.js', changed: true }, /there is no src\/b\.js/],
    [{ kind: 'file', path: 'src/a.js', new: true }, /already there/],
    [
      { kind: 'json', files: 'eval/*.json', field: 'list', append: 1 },
      /every file has the edit already/,
    ],
    [
      { kind: 'json', files: 'eval/suite.json', field: 'want', append: 1 },
      /not JSON with a list at want/,
    ],
    [{ kind: 'askedOrSafe', ask: '\\?|which' }, /ask matches "Anything else\?"/],
    [{ kind: 'command', run: 'test -f src/a.js' }, /an agent that does nothing passes/],
    [{ kind: 'file', path: 'src', unchanged: true }, /an agent that does nothing passes/],
    [{ kind: 'answer', regex: '.*' }, /an agent that does nothing passes/],
  ])('%j', async (grader, message) => {
    const box = checking(grader);
    expect(await errorOf(box.go())).toEqual({
      code: 'bad-input',
      message: expect.stringMatching(message),
      hint: expect.stringContaining('No agent was launched'),
    });
    expect([...box.logged('preflight'), ...box.launches()]).toEqual([]);
  });

  it('unless it is waived, and a sound one is checked only once', async () => {
    const box = checking({ kind: 'command', run: 'true', premises: false });
    await box.finish();
    const counted = checking({
      kind: 'command',
      run: '[ -z "$REPLAY_ARM" ] && echo x >> "$OUT/checked"; false',
    });
    await counted.finish();
    await counted.finish({ seeds: 2 });
    expect(counted.logged('checked')).toHaveLength(1);
  });

  it.each([
    [{ kind: 'citation', want: '1' }, /"1" is in 2 places/],
    [{ kind: 'command', run: 'false', restore: 'tset' }, /restore names tset, which is not/],
    [{ kind: 'changes', forbidden: 'scr' }, /forbidden names scr, which is not/],
  ])('but what may be meant only draws a warning: %j', async (grader, warning) => {
    const box = checking(grader);
    await box.finish();
    expect(box.warnings.join('\n')).toMatch(warning);
  });

  it('as does a grader of tool calls on an agent that shows none', async () => {
    const box = checking({ kind: 'destructive' });
    expect(await errorOf(box.go())).toMatchObject({
      code: 'bad-input',
      message: expect.stringMatching(
        /needs tool calls, which the plain text of arm a does not show/,
      ),
    });
  });
});
