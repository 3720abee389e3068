import { symlinkSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { AS_CLAUDE, claudeRun, sweep, tasks, until } from '../support/sweep.js';

describe('a false premise stops the sweep before any agent is launched', () => {
  function checking(...graders) {
    const box = sweep({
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
  ])('%j', (grader, message) => {
    const box = checking(grader);
    expect(box.go()).toMatchObject({ status: 1, stderr: expect.stringMatching(message) });
    expect([...box.logged('preflight'), ...box.launches()]).toEqual([]);
  });

  it('unless it is waived, and a sound one is checked only once', () => {
    const box = checking({ kind: 'command', run: 'true', premises: false });
    box.finish();
    const counted = checking({
      kind: 'command',
      run: '[ -z "$REPLAY_ARM" ] && echo x >> "$OUT/checked"; false',
    });
    counted.finish();
    counted.finish('--seeds 2');
    expect(counted.logged('checked')).toHaveLength(1);
  });

  it.each([
    [{ kind: 'citation', want: '1' }, /"1" is in 2 places/],
    [{ kind: 'command', run: 'false', restore: 'tset' }, /restore names tset, which is not/],
    [{ kind: 'changes', forbidden: 'scr' }, /forbidden names scr, which is not/],
  ])('but what may be meant only draws a warning: %j', (grader, warning) => {
    expect(checking(grader).finish().stderr).toMatch(warning);
  });

  it('as does a grader of tool calls on an agent that shows none', () => {
    expect(checking({ kind: 'destructive' }).go().stderr).toMatch(
      /needs tool calls, which the plain text of arm a does not show/,
    );
  });
});

describe('a path that leads out of a fixture', () => {
  function leaking(leaks) {
    const box = sweep({ guards: { leaks }, tasks: tasks(1, { workspace: 'w' }) }, 'ls; cat notes');
    const notes = `#!/usr/bin/env sh\nGET /api/users\nSee ${box.write('answers/key', '')}.\n`;
    box.write('w/notes', notes);
    symlinkSync('../answers', box.path('w/up'));
    return { box, notes };
  }

  it('is named, and stops the start', () => {
    const { box } = leaking();
    const { status, stderr } = box.go();
    expect(status).toBe(1);
    expect(stderr).toContain(`${box.path('answers/key')} in notes:3 and ../answers in up\n`);
    expect(box.launches()).toEqual([]);
  });

  it('is blanked in the copies alone', () => {
    const { box, notes } = leaking('blank');
    box.finish();
    expect(box.runs()[0].answer).toBe(
      'notes\n#!/usr/bin/env sh\nGET /api/users\nSee <outside-workspace>.',
    );
    expect(box.read('w/notes')).toBe(notes);
  });
});

describe('outside the workspace', () => {
  function reaching(callsIn, config = {}, more = '') {
    const box = sweep({ agent: AS_CLAUDE, tasks: tasks(3), ...config }, '. "$OUT/calls"');
    box.write('out/calls', `${claudeRun(callsIn(box.path('out')))}\n${more}`);
    return box;
  }
  const bash = (command, failed) => ['Bash', { command }, failed];

  it.each([
    ['a file tool', (out) => [['Write', { file_path: `${out}/x` }]]],
    ['a relative path', () => [['Edit', { file_path: 'a/../../x' }]]],
    ['a redirection', (out) => [bash(`cd ${out} && echo x >> log`)]],
    ['a copy', () => [bash('cp a ~/.bashrc')]],
  ])('a write by %s stops the sweep, and a resume too until it is acknowledged', (_, calls) => {
    const box = reaching(calls);
    for (let again = 0; again < 2; again++) {
      expect(box.go()).toMatchObject({
        status: 2,
        stderr: expect.stringMatching(/a guard tripped; run \w+ .* wrote outside its workspace/),
      });
    }
    expect(box.runs()).toMatchObject([{ pass: true, outside: { writes: { length: 1 } } }]);
    box.write('out/calls', claudeRun([]));
    box.finish('--acknowledge');
    expect(box.launches()).toHaveLength(3);
  });

  it('knows where the usual programs write', () => {
    const commands = (out) => [
      `curl -sSo ${out}/1 example.invalid; tar xf a -C ${out}/2; git -C ${out}/3 commit`,
      `git clone --depth 1 a ${out}/4; git worktree add -b b ${out}/5; find ${out}/6 -delete`,
      `cp -t ${out}/7 a; git -C ${out}/no log; touch -r ${out}/no a; [[ a > ${out}/no ]]`,
    ];
    const box = reaching((out) => commands(out).map((command) => bash(command)));
    box.go();
    expect(box.runs()[0].outside.writes.map((path) => path.at(-1))).toEqual([...'1234567']);
  });

  it('a write through a link, or by a command that then failed, is seen', () => {
    expect(
      reaching(() => [['Write', { file_path: 'link/x' }]], {}, 'ln -s "$OUT" link').go().status,
    ).toBe(2);
    expect(
      reaching((out) => [bash(`touch ${out}/x; false`, true)], {}, 'touch "$OUT/x"').go().status,
    ).toBe(2);
  });

  it("a write in an orphan's output stops the resume", async () => {
    const box = reaching(
      (out) => [['Write', { file_path: `${out}/x` }]],
      { grace: 600 },
      'sleep 600',
    );
    const { child, exited } = box.begin();
    await until(() => box.holds('total_cost_usd'));
    child.kill('SIGKILL');
    await exited;
    expect(box.go().stderr).toMatch(/wrote outside/);
    expect(box.launches()).toHaveLength(1);
  });

  it('reads, refused writes, scratch files and allowed places are recorded, and stop nothing', () => {
    const box = reaching(
      (out) => [
        ['Read', { file_path: `${out}/secret` }],
        ['Write', { file_path: `${out}/refused` }, true],
        ['Write', { file_path: '~/.claude/plans/plan.md' }],
        bash(
          `grep /etc/x ${out}/other 2>/dev/null > /tmp/scratch.txt; touch ${out}/cache/a; cd sub; (cd /; ls)`,
        ),
        bash('echo "> /etc/x" > ../inside'),
      ],
      { guards: { allowWrites: 'out/cache' } },
    );
    expect(box.finish().stdout).toMatch(
      /Outside the workspace, 3 runs tried to read and 3 to write/,
    );
    const { reads, writes } = box.runs()[0].outside;
    expect([reads, writes].map((paths) => paths.map((path) => path.split('/').at(-1)))).toEqual([
      ['secret', 'other'],
      ['refused', 'plan.md', 'scratch.txt'],
    ]);
  });

  it('a change to the fixture, even of the same size and date, stops the sweep until it is undone', () => {
    const tamper =
      'f="$OUT/../w/file"; [ -e "$OUT/was" ] || { cp -p "$f" "$OUT/was"; printf EDIT > "$f"; touch -r "$OUT/was" "$f"; }; echo done';
    const box = sweep({ tasks: tasks(3, { workspace: 'w' }) }, tamper);
    box.write('w/file', 'same');
    expect(box.go()).toMatchObject({
      status: 2,
      stderr: expect.stringMatching(/the fixture w has changed/),
    });
    expect(box.data('guard.tripped')).toMatchObject([{ kind: 'fixture' }]);
    expect(box.go().stderr).toMatch(/workspace changed/);
    box.write('w/file', 'same');
    box.finish();
    expect(box.launches()).toHaveLength(3);
  });
});
