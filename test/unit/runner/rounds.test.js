import { describe, expect, it } from 'vitest';
import { reportDocument } from '../../../src/ui/views/report.js';
import { librarySweep } from '../../support/runner.js';
import { textOf } from '../../support/source.js';
import { AS_CLAUDE, claudeRun, printJson, tasks, usage } from '../../support/sweep.js';

describe('correction rounds', () => {
  const graders = [{ kind: 'file', path: 'work', contains: ['step0', 'step1', 'step2'] }];
  const correcting = (rounds, script = 'echo step$REPLAY_ROUND >> work', more = {}) =>
    librarySweep(
      { arms: { plain: {}, steered: { rounds } }, defaults: { graders }, ...more },
      `${script}; cat; echo; ${usage(1)}`,
    );
  const stops = (box) => box.data('verdict').flatMap(({ rounds }) => rounds ?? []);

  it('go on with a critique until the run passes, and all their cost counts', async () => {
    const box = correcting(5);
    await box.finish();
    expect(await textOf(reportDocument(await box.report()))).toMatch(
      /The grader steered steered: .*\s+.*2\s+times in all/,
    );
    expect(stops(box)).toEqual(['again', 'again', 'passed']);
    expect((await box.runs()).at(-1)).toMatchObject({
      round: 2,
      answer: expect.stringMatching(
        /^Do 0\.\n[^]*\n- work contains "step2": it is there 0 times\nIts changes are still/,
      ),
    });
    const { arms, comparisons, notes } = await box.report();
    expect(arms[1]).toMatchObject({
      scored: 1,
      passed: 1,
      usd: 3,
      medians: { usd: 3 },
      corrections: 2,
      retries: 0,
      process: { linesChanged: 3 },
    });
    expect(comparisons[0].measures.usd.ratio).toBe(3);
    expect(notes.map(({ code }) => code)).not.toContain('replaced');
  });

  it.each([
    ['its depth', 1, undefined, ['again', 'depth']],
    ['no progress', 5, 'echo step0 >> work', ['again', 'no-progress']],
    [
      'no progress from a reset workspace',
      { depth: 5, reset: true },
      undefined,
      ['again', 'no-progress'],
    ],
  ])('end at %s', async (_, rounds, script, expected) => {
    const box = correcting(rounds, script);
    await box.finish();
    await box.finish();
    expect(stops(box)).toEqual(expected);
    expect(box.launches()).toHaveLength(3);
  });

  it('can keep the checks from the agent', async () => {
    const box = correcting({ depth: 1, critique: 'score' });
    await box.finish();
    expect((await box.runs()).at(-1).answer).toMatch(/It scored 0\.33 out of 1\.\nIts changes/);
  });

  it('resume where they were stopped, and a rescore starts none', async () => {
    const refusal = `[ $REPLAY_ROUND = 1 ] && [ ! -e "$OUT/go" ] && { ${printJson({ type: 'replay.quota' })}; exit; }`;
    const box = correcting(5, `${refusal}; echo step$REPLAY_ROUND >> work`);
    expect((await box.go()).reason).toBe('quota');
    box.write('out/go', '');
    await box.finish();
    expect(
      (await box.runs())
        .filter(({ arm }) => arm === 'steered')
        .map(({ round, status }) => `${round} ${status}`),
    ).toEqual(['0 completed', '1 quota', '1 completed', '2 completed']);
    box.configure({ defaults: { graders: [{ kind: 'answer', contains: 'never' }] } });
    await box.rescore();
    await box.finish();
    expect(box.launches()).toHaveLength(5);
  });

  it('count the first that a later scoring passes, and say where they ended too soon', async () => {
    const box = correcting(5);
    await box.finish();
    const rescored = async (grader) => {
      box.configure({ defaults: { graders: [grader] } });
      await box.rescore();
      return box.report();
    };
    expect((await rescored({ kind: 'file', path: 'work', absent: 'step1' })).arms[1].passed).toBe(
      1,
    );
    expect((await rescored({ kind: 'answer', contains: 'never' })).notes[0].message).toMatch(
      /In 1 cell that this scoring fails, rounds ended/,
    );
  });

  it('leave the failure standing when a correction times out', async () => {
    const box = correcting(5, 'while [ $REPLAY_ROUND = 1 ]; do echo; sleep 0.1; done', {
      timeout: 1,
    });
    await box.finish();
    expect((await box.report()).arms[1]).toMatchObject({ scored: 1, passed: 0, unscored: 0 });
  });
});

describe('process measures', () => {
  it('show how each arm worked, and whether a plugin was used at all', async () => {
    const plain = [
      ['Read', { file_path: 'a' }],
      ['Read', { file_path: 'b' }],
      ['Grep', {}],
      ['Bash', { command: 'cat a | grep x; rg y' }],
    ];
    const plugin = [
      ['mcp__index__find', {}],
      ['Read', { file_path: 'a', offset: 0 }],
    ];
    const box = librarySweep(
      { agent: AS_CLAUDE, tasks: tasks(3), arms: { plain: {}, plugin: {} } },
      `if [ $REPLAY_ARM = plain ]; then seq 4 > a; touch b; ${claudeRun(plain)}\nelse seq 1 > a; ${claudeRun(plugin)}\nfi`,
    );
    await box.finish();
    const { arms, comparisons } = await box.report();
    const tokens = { contextTokens: 120, finalContext: 120 };
    expect(arms.map(({ process }) => process)).toEqual([
      {
        toolCalls: 4,
        reads: 3,
        narrowReads: 0,
        searches: 2,
        steps: 5,
        ...tokens,
        filesChanged: 2,
        linesChanged: 4,
      },
      {
        toolCalls: 2,
        reads: 1,
        narrowReads: 1,
        searches: 0,
        steps: 3,
        ...tokens,
        filesChanged: 1,
        linesChanged: 1,
      },
    ]);
    expect(comparisons[0]).toMatchObject({
      process: { reads: { difference: -2, tasks: 3 } },
      tools: { mcp__index__find: { difference: 1 } },
    });
    expect(await textOf(reportDocument(await box.report()))).toMatch(
      /mcp__index__find +0 \(0\/3\) +3 \(3\/3\)/,
    );
  });
});
