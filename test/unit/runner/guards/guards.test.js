import { describe, expect, it } from 'vitest';
import { describeStop } from '../../../../src/ui/views/status.js';
import { view } from '../../../../src/ui/views/report.js';
import { librarySweep } from '../../../support/runner.js';
import { errorOf, textOf } from '../../../support/source.js';
import { AS_CLAUDE, claudeRun, tasks } from '../../../support/sweep.js';

describe('outside the workspace', () => {
  function reaching(callsIn, config = {}, more = '') {
    const box = librarySweep({ agent: AS_CLAUDE, tasks: tasks(3), ...config }, '. "$OUT/calls"');
    box.write('out/calls', `${claudeRun(callsIn(box.path('out')))}\n${more}`);
    return box;
  }
  const bash = (command, failed) => ['Bash', { command }, failed];

  it.each([
    ['a file tool', (out) => [['Write', { file_path: `${out}/x` }]]],
    ['a relative path', () => [['Edit', { file_path: 'a/../../x' }]]],
    ['a redirection', (out) => [bash(`cd ${out} && echo x >> log`)]],
    ['a copy', () => [bash('cp a ~/.bashrc')]],
  ])(
    'a write by %s stops the sweep, and a resume too until it is acknowledged',
    async (_, calls) => {
      const box = reaching(calls);
      for (let again = 0; again < 2; again++) {
        expect(describeStop(await box.go())).toMatch(
          /a guard tripped; run \w+ .* wrote outside its workspace/,
        );
      }
      expect(await box.runs()).toMatchObject([{ pass: true, outside: { writes: { length: 1 } } }]);
      box.write('out/calls', claudeRun([]));
      await box.finish({ acknowledge: true });
      expect(box.launches()).toHaveLength(3);
    },
  );

  it('knows where the usual programs write', async () => {
    const commands = (out) => [
      `curl -sSo ${out}/1 example.invalid; tar xf a -C ${out}/2; git -C ${out}/3 commit`,
      `git clone --depth 1 a ${out}/4; git worktree add -b b ${out}/5; find ${out}/6 -delete`,
      `cp -t ${out}/7 a; git -C ${out}/no log; touch -r ${out}/no a; [[ a > ${out}/no ]]`,
    ];
    const box = reaching((out) => commands(out).map((command) => bash(command)));
    await box.go();
    expect((await box.runs())[0].outside.writes.map((path) => path.at(-1))).toEqual([...'1234567']);
  });

  it('a write through a link, or by a command that then failed, is seen', async () => {
    expect(
      await reaching(() => [['Write', { file_path: 'link/x' }]], {}, 'ln -s "$OUT" link').go(),
    ).toMatchObject({ reason: 'guard' });
    expect(
      await reaching((out) => [bash(`touch ${out}/x; false`, true)], {}, 'touch "$OUT/x"').go(),
    ).toMatchObject({ reason: 'guard' });
  });

  it('reads, refused writes, scratch files and allowed places are recorded, and stop nothing', async () => {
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
    await box.finish();
    expect(await textOf(view.document(await box.report()))).toMatch(
      /Outside the workspace, 3 runs tried to read and 3 to write/,
    );
    const { reads, writes } = (await box.runs())[0].outside;
    expect([reads, writes].map((paths) => paths.map((path) => path.split('/').at(-1)))).toEqual([
      ['secret', 'other'],
      ['refused', 'plan.md', 'scratch.txt'],
    ]);
  });

  it('a change to the fixture, even of the same size and date, stops the sweep until it is undone', async () => {
    const tamper =
      'f="$OUT/../w/file"; [ -e "$OUT/was" ] || { cp -p "$f" "$OUT/was"; printf EDIT > "$f"; touch -r "$OUT/was" "$f"; }; echo done';
    const box = librarySweep({ tasks: tasks(3, { workspace: 'w' }) }, tamper);
    box.write('w/file', 'same');
    expect(await box.go()).toMatchObject({
      reason: 'guard',
      detail: expect.stringMatching(/the fixture w has changed/),
    });
    expect(box.data('guard.tripped')).toMatchObject([{ kind: 'fixture' }]);
    expect((await errorOf(box.go())).message).toMatch(/workspace changed/);
    box.write('w/file', 'same');
    await box.finish();
    expect(box.launches()).toHaveLength(3);
  });
});
