import { expect, it } from 'vitest';
import { openFirefox } from './firefox.js';
import { madeUpSweep } from './made-up-sweep.js';
import { eventually, printedAnswer, SERVED_AND_FILE } from './support.js';

it('draws the page in Firefox, opens runs and keeps its address, served and as a file', async () => {
  const box = madeUpSweep();
  const answer = printedAnswer(box);
  const tab = await openFirefox();
  const textOf = (selector) => eventually(() => tab.textOf(selector));
  for (const [, urlOf] of SERVED_AND_FILE) {
    await tab.goto(`${await urlOf(box)}#passed=new&failed=old`);
    await textOf('#answer .answer').toBe(answer);
    await textOf('#forest svg').toMatch('vs old');
    await textOf('#grid-count').toBe('3 of 16 tasks');
    await tab.click('[aria-label^="t1, old"] [data-seed="1"]');
    await textOf('.side + .side').toMatch('I am t1.new.1');
    await tab.reload();
    await textOf('.side').toMatch('I am t1.old.1');
    await tab.goBack();
    await textOf('dialog').toBeUndefined();
    await textOf('#timeline svg').toMatch('min');
    await tab.click('#timeline [aria-label=rect] > *');
    await textOf('.side').toMatch('I am t0.old.0');
  }
  // stdlib probes for language features with eval, and does without when the page's policy refuses.
  expect(tab.errors.filter((error) => !error.includes('blocked a JavaScript eval'))).toEqual([]);
});
