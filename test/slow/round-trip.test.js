// What we export, imported again by the reader for that format.
import { expect, it } from 'vitest';
import { sandbox } from '../support/command.js';
import { AS_CLAUDE, claudeRun, sweep, tasks } from '../support/sweep.js';

it('ATIF gives back the same outcomes, retries and cost', () => {
  const box = sweep(
    { agent: AS_CLAUDE, arms: { a: {}, b: {} }, tasks: tasks(3), seeds: 2 },
    `[ -e "$OUT/once" ] || { touch "$OUT/once"; exit 1; }
     if [ $REPLAY_ARM = a ]; then\n${claudeRun([['Read', { file_path: 'x' }]], 'no')}\nelse\n${claudeRun([], 'done')}\nfi`,
  );
  box.finish();
  box.ok('export l.jsonl --to atif --out atif');
  const back = sandbox();
  back.ok(['import', box.path('atif'), '--into', 'l.jsonl']);
  const figures = (each) =>
    each
      .json()
      .arms.map(({ arm, passed, scored, unscored, retries, usd, medians, process }) => [
        arm,
        passed,
        scored,
        unscored,
        retries,
        usd,
        medians.tokens,
        process.reads,
      ]);
  expect(figures(back)).toEqual(figures(box));
  expect(back.ok(['import', box.path('atif'), '--into', 'l.jsonl']).stdout).toContain(
    'added 0 runs',
  );
});

it('a ledger knows its own exports, each by its content, and adds nothing', () => {
  const box = sweep(
    { agent: AS_CLAUDE, arms: { off: {}, on: {} }, tasks: tasks(2), seeds: 2 },
    claudeRun([]),
  );
  box.finish('--rollout rollout.jsonl');
  for (const kind of ['atif', 'harness-kit']) box.ok(`export l.jsonl --to ${kind} --out ${kind}`);
  const before = box.json('--project cost');
  const { stdout } = box.ok('import rollout.jsonl atif harness-kit --into l.jsonl');
  expect(stdout.match(/\(.*/g)).toEqual(
    ['tangle-rollout', 'atif', 'harness-kit'].map(
      (kind) => `(${kind}): added 0 runs, 8 already there`,
    ),
  );
  expect(box.json('--project cost')).toEqual({ ...before, head: expect.any(String) });
});
