// The page of `replay view`, in Chromium, while a real agent works against the scripted model.
import { once } from 'node:events';
import { expect, test } from 'vitest';
import { launchChromium } from '../browser/chromium.js';
import { eventually, labelsOf, textOf } from '../browser/support.js';
import { claude } from './rig/agents.js';
import { bench } from './rig/bench.js';
import { ANSWER } from './rig/model-server.js';

test('the page follows claude from its start to its transcript', async (context) => {
  const { model, plan, start, view } = await bench(context, claude);
  model.calls = [claude.shell('echo $((6 * 7)) apples')];
  // The model holds its last answer back until the page has been seen with the run in flight.
  const seen = new EventTarget();
  const released = once(seen, 'in flight');
  model.vary = async ({ strings }) => {
    if (strings.some((each) => each.includes('42 apples'))) await released;
  };
  plan();

  const browser = await launchChromium();
  context.onTestFinished(() => browser.close());
  const page = await browser.newPage();
  await page.goto(await view());
  await textOf(page, '.state').toBe('Waiting');

  const runner = start();
  await textOf(page, '.state').toBe('Running');
  await eventually(() => labelsOf(page)).toEqual(['task, only: 1 in flight']);
  await page.getByRole('gridcell').click();
  await textOf(page, '.side .turns').toContain('42 apples');
  await textOf(page, '.side h3').toContain('in flight');
  expect(await page.locator('.side').textContent()).not.toContain(ANSWER);

  seen.dispatchEvent(new Event('in flight'));
  expect((await runner.exited).status).toBe(0);
  await textOf(page, '.state').toBe('Finished');
  await textOf(page, '.side h3').toContain('passed');
  await textOf(page, '.side .call').toMatch(/Bash.*echo \$\(\(6 \* 7\)\) apples/);
  await textOf(page, '.side .turns').toContain(ANSWER);
});
