import { describe, expect, it } from 'vitest';
import { cost, rescore } from '../../../../src/index.js';
import { librarySweep } from '../../../support/runner.js';
import { capture, printJson, tasks, usage } from '../../../support/sweep.js';

const remeasure = (box) => rescore(box.file, box.path('sweep.json'), { remeasure: true });

describe('remeasuring', () => {
  it('corrects a reader, status included, and reruns nothing', async () => {
    const graders = [{ kind: 'answer', regex: '^Changed red' }];
    const box = librarySweep(
      { tasks: tasks(2, { graders }) },
      `[ $REPLAY_TASK = t0 ] && cat ${capture('claude/tool-edit')} || cat ${capture('claude/quota')}`,
    );
    await box.finish();
    const original = box.read('sweep.json');
    box.configure({ agent: { kind: 'command', argv: ['sh', './agent.sh'], stream: 'claude' } });
    const flips = (await remeasure(box)).flips.map(
      ({ task, was, now }) => `${task} ${was.outcome} ${now.outcome}`,
    );
    expect(flips).toEqual(['t0 fail pass', 't1 fail quota']);
    expect(await box.report()).toMatchObject({
      progress: { done: 2 },
      arms: [{ scored: 1, unscored: 1, tools: { Read: { calls: 1 } } }],
    });
    expect((await box.project(cost())).tokens.total).toBe(72961);
    expect((await box.report({ scoring: 'original' })).arms[0]).toMatchObject({
      scored: 2,
      usd: null,
    });
    box.write('sweep.json', original);
    await box.finish();
    expect(box.launches()).toHaveLength(2);
  });

  it('finds nothing new where nothing was wrong, however the runs ended', async () => {
    const endings = [
      'echo done',
      'exit 3',
      'sleep 600',
      'while :; do echo x; sleep 0.05; done',
      printJson({ type: 'replay.quota' }),
    ];
    const arms = Object.fromEntries(endings.map((_, index) => [index, { route: `r${index}` }]));
    const box = librarySweep(
      { arms, timeout: 1, retries: 0, concurrency: 5 },
      `${usage(0.1)}; case $REPLAY_ARM in ${endings.map((ending, index) => `${index}) ${ending};;`).join(' ')} esac`,
    );
    await box.go();
    expect((await box.runs()).map(({ status }) => status).sort()).toEqual([
      'completed',
      'dead',
      'error',
      'quota',
      'timeout',
    ]);
    expect((await remeasure(box)).remeasured).toBe(0);
  });
});
