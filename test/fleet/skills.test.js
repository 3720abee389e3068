import { expect, it } from 'vitest';
import { fleet } from '../support/fleet.js';
import { AS_CLAUDE, claudeRun } from '../support/sweep.js';

it("gives a worker's runs their skills and placebos, and counts their use", async () => {
  const old = { instructions: { text: 'Be brief.' } };
  const box = await fleet(
    { agent: AS_CLAUDE, arms: { old, oldPlacebo: { placeboFor: 'old' } } },
    `cat .claude/skills/*/SKILL.md CLAUDE.md > "$OUT/seen-$REPLAY_ARM"
${claudeRun([['Skill', { skill: 'herons' }]])}`,
  );
  // Like a placebo that an earlier version ran, this one has a run without files.
  box.finish('--arms oldPlacebo');
  box.write('skills/herons/SKILL.md', 'Count them.');
  box.configure({
    seeds: 2,
    arms: {
      old: { ...old, files: { 'CLAUDE.md': { text: 'Rules.' } } },
      oldPlacebo: { placeboFor: 'old' },
      a: { skills: 'skills' },
      placebo: { placeboFor: 'a' },
    },
  });
  box.worker('w1');
  await box.complete();

  expect(['oldPlacebo', 'a', 'placebo'].map((arm) => box.read(`out/seen-${arm}`))).toEqual([
    '',
    'Count them.',
    'The river l',
  ]);
  const { arms } = JSON.parse(box.ok('l.jsonl --project report --format json').stdout);
  expect(arms.map(({ scored }) => scored)).toEqual([2, 2, 2, 2]);
  expect(arms.find(({ arm }) => arm === 'a').treatments).toMatchObject([
    { name: 'herons', usedIn: 2 },
  ]);
});
