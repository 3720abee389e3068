import { describe, expect, it } from 'vitest';
import { AS_CLAUDE, capture, claudeRun, printJson, sweep, tasks, usage } from '../support/sweep.js';

describe('correction rounds', () => {
  const graders = [{ kind: 'file', path: 'work', contains: ['step0', 'step1', 'step2'] }];
  const correcting = (rounds, script = 'echo step$REPLAY_ROUND >> work', more = {}) =>
    sweep(
      { arms: { plain: {}, steered: { rounds } }, defaults: { graders }, ...more },
      `${script}; cat; echo; ${usage(1)}`,
    );
  const stops = (box) => box.data('verdict').flatMap(({ rounds }) => rounds ?? []);

  it('go on with a critique until the run passes, and all their cost counts', () => {
    const box = correcting(5);
    expect(box.finish().stdout).toMatch(/The grader steered steered: .*\s+.*2\s+times in all/);
    expect(stops(box)).toEqual(['again', 'again', 'passed']);
    expect(box.runs().at(-1)).toMatchObject({
      round: 2,
      answer: expect.stringMatching(
        /^Do 0\.\n[^]*\n- work contains "step2": it is there 0 times\nIts changes are still/,
      ),
    });
    const { arms, comparisons, notes } = box.json();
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
  ])('end at %s', (_, rounds, script, expected) => {
    const box = correcting(rounds, script);
    box.finish();
    box.finish();
    expect(stops(box)).toEqual(expected);
    expect(box.launches()).toHaveLength(3);
  });

  it('can keep the checks from the agent', () => {
    const box = correcting({ depth: 1, critique: 'score' });
    box.finish();
    expect(box.runs().at(-1).answer).toMatch(/It scored 0\.33 out of 1\.\nIts changes/);
  });

  it('resume where they were stopped, and a rescore starts none', () => {
    const refusal = `[ $REPLAY_ROUND = 1 ] && [ ! -e "$OUT/go" ] && { ${printJson({ type: 'replay.quota' })}; exit; }`;
    const box = correcting(5, `${refusal}; echo step$REPLAY_ROUND >> work`);
    expect(box.go().status).toBe(2);
    box.write('out/go', '');
    box.finish();
    expect(
      box
        .runs()
        .filter(({ arm }) => arm === 'steered')
        .map(({ round, status }) => `${round} ${status}`),
    ).toEqual(['0 completed', '1 quota', '1 completed', '2 completed']);
    box.configure({ defaults: { graders: [{ kind: 'answer', contains: 'never' }] } });
    box.ok('rescore l.jsonl sweep.json');
    box.finish();
    expect(box.launches()).toHaveLength(5);
  });

  it('count the first that a later scoring passes, and say where they ended too soon', () => {
    const box = correcting(5);
    box.finish();
    const rescored = (grader) => {
      box.configure({ defaults: { graders: [grader] } });
      box.ok('rescore l.jsonl sweep.json');
      return box.json();
    };
    expect(rescored({ kind: 'file', path: 'work', absent: 'step1' }).arms[1].passed).toBe(1);
    expect(rescored({ kind: 'answer', contains: 'never' }).notes[0].message).toMatch(
      /In 1 cell that this scoring fails, rounds ended/,
    );
  });

  it('leave the failure standing when a correction times out', () => {
    const box = correcting(5, 'while [ $REPLAY_ROUND = 1 ]; do echo; sleep 0.1; done', {
      timeout: 1,
    });
    box.finish();
    expect(box.json().arms[1]).toMatchObject({ scored: 1, passed: 0, unscored: 0 });
  });

  it('leave a cell pending while its next round waits for the budget', () => {
    const box = correcting(5, undefined, { budget: { usd: 1 } });
    expect(box.go('--arms steered').status).toBe(2);
    expect(box.json()).toMatchObject({ progress: { done: 0, pending: 1 }, arms: [{ scored: 0 }] });
  });
});

describe('process measures', () => {
  it('show how each arm worked, and whether a plugin was used at all', () => {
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
    const box = sweep(
      { agent: AS_CLAUDE, tasks: tasks(3), arms: { plain: {}, plugin: {} } },
      `if [ $REPLAY_ARM = plain ]; then seq 4 > a; touch b; ${claudeRun(plain)}\nelse seq 1 > a; ${claudeRun(plugin)}\nfi`,
    );
    const { stdout } = box.finish();
    const { arms, comparisons } = box.json();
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
    expect(stdout).toMatch(/mcp__index__find +0 \(0\/3\) +3 \(3\/3\)/);
  });

  it.each([
    ['claude', { reads: 1, steps: 3, finalContext: 24061 }],
    ['codex', { reads: 1, steps: null, finalContext: null }],
    ['opencode', { reads: 1, steps: 3, finalContext: 24061 }],
  ])(
    'are taken from imported output of %s, and unknown where it does not show them',
    (agent, process) => {
      const box = sweep();
      box.ok(['import', capture(`${agent}/tool-edit`), '--into', 'l.jsonl', '--verdict', 'pass']);
      expect(box.json().arms[0].process).toMatchObject({
        toolCalls: 2,
        filesChanged: null,
        ...process,
      });
    },
  );
});
