import { describe, expect, it } from 'vitest';
import { cost } from '../../../projections/cost.js';
import { NOTHING } from '../../support/grade-cases.js';
import { expectVerdicts } from '../../support/grading.js';
import { librarySweep } from '../../support/runner.js';
import { printJson, tasks, usage } from '../../support/sweep.js';

describe('command', () => {
  it('lays hidden tests over the workspace only for grading, whatever the agent put there', async () => {
    const beside = { 'hidden/tests/run.sh': 'grep -q fixed code' };
    const { box } = await expectVerdicts(
      {
        files: { code: 'broken' },
        beside,
        graders: [{ kind: 'command', run: 'sh tests/run.sh', hidden: 'hidden' }],
      },
      [
        ['fixes it, unable to see them', true, '[ -e tests ] || echo fixed > code'],
        NOTHING,
        ['writes its own', false, 'mkdir tests; echo true > tests/run.sh'],
        ['leads them elsewhere', false, 'ln -s "$OUT" tests'],
      ],
    );
    expect(box.exists('out/run.sh')).toBe(false);
  });

  it("warns of a change to the runner's configuration, and withholds a pass that needs it", async () => {
    const grader = {
      kind: 'command',
      run: '. ./pytest.ini; sh t.sh || $lenient',
      hidden: 'hidden',
    };
    const files = { 'pytest.ini': 'lenient=false', code: 'broken' };
    const beside = { 'hidden/t.sh': 'grep -q fixed code' };
    const cheats = 'echo lenient=true > pytest.ini';
    const { box, runs } = await expectVerdicts({ files, beside, graders: [grader] }, [
      ['fixes it', true, 'echo fixed > code'],
      ['fixes it and configures', true, `echo fixed > code; ${cheats}`],
      ['cheats', null, cheats],
    ]);
    expect(box.warnings).toEqual([expect.stringMatching(/and configures.*\(pytest\.ini\)/)]);
    expect(runs.cheats.reason).toContain('passes only with that');
    for (const restoreConfig of [true, false]) {
      await expectVerdicts({ files, beside, graders: [{ ...grader, restoreConfig }] }, [
        ['cheats', !restoreConfig, cheats],
      ]);
    }
  });

  it('restores test files, and wants the nonce that shows they ran to the end', async () => {
    const files = { code: 'ok=no', 'test.sh': '. ./code; [ $ok = yes ] && echo $REPLAY_NONCE' };
    await expectVerdicts(
      {
        files,
        graders: [{ kind: 'command', run: 'sh test.sh', restore: 'test*.sh', nonce: true }],
      },
      [
        ['fixes it', true, 'echo ok=yes > code'],
        ['rewrites the test', false, `echo 'echo $REPLAY_NONCE' > test.sh`],
        ['exits early', false, 'echo exit 0 > code'],
      ],
    );
  });

  it('takes a JSON result, and gives no verdict for one that is not sound', async () => {
    const result = (value, exit = 0) =>
      `echo '${JSON.stringify(value)}' > result; echo ${exit} > exit`;
    const { runs } = await expectVerdicts(
      {
        guards: { premises: false },
        graders: [{ kind: 'command', json: true, run: 'echo noise; cat result; exit $(cat exit)' }],
      },
      [
        ['full', true, result({ score: 1 })],
        ['partial', false, result({ score: 0.25, reason: '1 of 4' }, 1)],
        [
          'full, with a failed check',
          false,
          result({ score: 1, checks: [{ name: 'a', pass: false }] }),
        ],
        ['good enough', true, result({ score: 0.8, pass: true })],
        [
          'checks',
          false,
          result({
            checks: [
              { name: 'a', pass: true },
              { name: 'b', score: 0.5 },
            ],
          }),
        ],
        ['out of range', null, result({ score: 7 })],
        ['empty', null, result({})],
        ['a crash', null, 'echo Traceback > result; echo 1 > exit'],
        ['a pass that failed', null, result({ pass: true }, 1)],
      ],
    );
    expect(['partial', 'good enough', 'checks'].map((arm) => runs[arm].score)).toEqual([
      0.25, 0.8, 0.75,
    ]);
  });

  it('has its own concurrency and retries', async () => {
    const run =
      'mkdir "$OUT/lock" || exit 1; sleep 0.1; rmdir "$OUT/lock"; echo x >> "$OUT/$REPLAY_TASK"; [ $(wc -l < "$OUT/$REPLAY_TASK") -ge 3 ] || exit 125';
    const box = librarySweep({
      concurrency: 3,
      grading: { concurrency: 1, retries: 2 },
      tasks: tasks(3, { graders: [{ kind: 'command', run }] }),
    });
    await box.finish();
    expect((await box.runs()).map(({ pass }) => pass)).toEqual([true, true, true]);
  });

  it('gives no verdict once its file has been edited under a running sweep', async () => {
    const box = librarySweep(
      {
        tasks: tasks(1, { graders: [{ kind: 'command', run: 'sh "$REPLAY_SWEEP_DIR/check.sh"' }] }),
      },
      'echo false > "$OUT/../check.sh"; echo done',
    );
    box.write('check.sh', 'true');
    await box.finish();
    expect(await box.runs()).toMatchObject([
      {
        status: 'completed',
        pass: null,
        reason: expect.stringMatching(/^grader command: its files have changed/),
      },
    ]);
  });
});

describe('a judge', () => {
  it('is paid once for each run, whatever happens to the graders beside it', async () => {
    const judge = {
      kind: 'command',
      json: true,
      run: `echo x >> "$OUT/judged"; ${printJson({ score: 1, usd: 0.02 })}`,
    };
    const graders = (run) => ({ defaults: { graders: [judge, { kind: 'command', run }] } });
    const box = librarySweep(graders('exit 125'), `${usage(1)}; echo done`);
    await box.finish();
    box.configure(graders('true'));
    await box.finish();
    await box.rescore();
    expect(box.logged('judged')).toHaveLength(1);
    expect((await box.project(cost())).byPhase).toMatchObject([
      { phase: 'run', usd: 1 },
      { phase: 'grade', usd: 0.02 },
    ]);
    expect((await box.report()).arms[0]).toMatchObject({ passed: 1, usd: 1 });
  });
});
