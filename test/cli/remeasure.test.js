import { describe, expect, it } from 'vitest';
import { changed } from '../support/grading.js';
import { capture, printJson, sweep, tasks, usage } from '../support/sweep.js';

describe('--remeasure', () => {
  it('corrects a price in the new scoring alone, and later scorings keep it', () => {
    const box = sweep(
      { prices: { a: { input: 30, output: 0 } } },
      `${usage(undefined, { input: 1e6, output: 0 })}; echo done`,
    );
    box.finish();
    box.configure({ prices: { a: { input: 3, output: 0 } } });
    expect(changed(box, '--remeasure')).toMatchObject({ remeasured: 1, flips: [] });
    expect(changed(box).remeasured).toBe(0);
    const usdOf = (args) => [
      box.json(args).arms[0].usd,
      box.json(`--project cost ${args}`).usd,
      box.lines('runs', args)[0].usd,
    ];
    expect([usdOf(''), usdOf('--scoring original')]).toEqual([
      [3, 3, 3],
      [30, 30, 30],
    ]);
  });

  it('corrects a reader, status included, and reruns nothing', () => {
    const graders = [{ kind: 'answer', regex: '^Changed red' }];
    const box = sweep(
      { tasks: tasks(2, { graders }) },
      `[ $REPLAY_TASK = t0 ] && cat ${capture('claude/tool-edit')} || cat ${capture('claude/quota')}`,
    );
    box.finish();
    const original = box.read('sweep.json');
    box.configure({ agent: { kind: 'command', argv: ['sh', './agent.sh'], stream: 'claude' } });
    const flips = changed(box, '--remeasure').flips.map(
      ({ task, was, now }) => `${task} ${was.outcome} ${now.outcome}`,
    );
    expect(flips).toEqual(['t0 fail pass', 't1 fail quota']);
    expect(box.json()).toMatchObject({
      progress: { done: 2 },
      arms: [{ scored: 1, unscored: 1, tools: { Read: { calls: 1 } } }],
    });
    expect(box.json('--project cost').tokens.total).toBe(72961);
    expect(box.json('--scoring original').arms[0]).toMatchObject({ scored: 2, usd: null });
    box.write('sweep.json', original);
    box.finish();
    expect(box.launches()).toHaveLength(2);
  });

  it('finds nothing new where nothing was wrong, however the runs ended', () => {
    const endings = [
      'echo done',
      'exit 3',
      'sleep 600',
      'while :; do echo x; sleep 0.05; done',
      printJson({ type: 'replay.quota' }),
    ];
    const arms = Object.fromEntries(endings.map((_, index) => [index, { route: `r${index}` }]));
    const box = sweep(
      { arms, timeout: 1, retries: 0, concurrency: 5 },
      `${usage(0.1)}; case $REPLAY_ARM in ${endings.map((ending, index) => `${index}) ${ending};;`).join(' ')} esac`,
    );
    box.go();
    expect(
      box
        .runs()
        .map(({ status }) => status)
        .sort(),
    ).toEqual(['completed', 'dead', 'error', 'quota', 'timeout']);
    expect(changed(box, '--remeasure').remeasured).toBe(0);
  });
});
