import { expect, it } from 'vitest';
import { staircaseSentence } from '../../../src/ui/views/staircase.js';

it('names a winner only "so far" while another candidate is undecided', () => {
  const counts = { resolved: 3, baselineResolved: 1, tasks: 4 };
  const winner = { candidate: 'a', verdict: 'accepted', winner: true, ...counts };
  expect(staircaseSentence([winner, { verdict: 'undecided' }])).toContain('a is selected so far:');
  expect(staircaseSentence([winner, { verdict: 'rejected-no-gain' }])).toContain('a is selected:');
});
