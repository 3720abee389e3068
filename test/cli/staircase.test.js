import { expect, it } from 'vitest';
import { parseLines, sandbox } from '../support/command.js';

/** Each arm has a letter for each seed of each task: pass, fail, timeout, error or quota. */
function ledgerOf(arms, more = () => ({ usd: 1 })) {
  const box = sandbox();
  const STATUS = { t: 'timeout', e: 'error', q: 'quota' };
  box.append(
    Object.entries(arms).flatMap(([arm, tasks]) =>
      tasks.split(' ').flatMap((seeds, task) =>
        [...seeds].map((letter, seed) => ({
          ...{ id: `${task}.${arm}.${seed}`, task: `t${task}`, arm, seed, ...more(arm) },
          ...(STATUS[letter] ? { status: STATUS[letter] } : { pass: letter === 'p' }),
        })),
      ),
    ),
  );
  return box;
}

it('exports rows that import to the same verdicts, and export again unchanged', () => {
  const box = ledgerOf({ base: 'pp ff', better: 'pp pp', broken: 'pp fe', refused: 'pp pq' });
  const exported = box.ok('export l.jsonl --to tangle-staircase --out s.jsonl');
  expect(exported.stderr).toContain('1 candidate is undecided');
  expect(box.ok('import s.jsonl --into back.jsonl').stderr).not.toMatch(/it states|its figures/);
  const back = parseLines(box.ok('back.jsonl --project staircase --format json').stdout);
  expect(back).toMatchObject([
    { candidate: 'better', verdict: 'accepted', resolved: 2, parentResolved: 1 },
    { candidate: 'broken', verdict: 'rejected-incomplete' },
  ]);
  const again = box.ok('export back.jsonl --to tangle-staircase --out -').stdout;
  expect(parseLines(again)).toEqual(parseLines(box.read('s.jsonl')));
});
