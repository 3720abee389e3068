import { expect, it } from 'vitest';
import { parseLines, sandbox } from '../support/command.js';

it('prints the staircase of any sweep, takes --baseline, and exports its rows to stdout', () => {
  const box = sandbox();
  box.append(
    ['base', 'better'].map((arm) => ({
      id: arm,
      task: 't0',
      arm,
      seed: 0,
      usd: 1,
      pass: arm === 'better',
    })),
  );
  expect(box.ok('l.jsonl --project staircase').stdout).toContain('selection, not evidence');
  expect(box.lines('staircase', '--baseline better')).toMatchObject([
    { candidate: 'base', verdict: 'rejected-no-gain' },
  ]);
  const exported = box.ok('export l.jsonl --to tangle-staircase --out -');
  expect(parseLines(exported.stdout)).toMatchObject([{ resolvedCount: 1, verdict: 'accepted' }]);
});
