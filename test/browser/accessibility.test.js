// axe-core's rules, which cover what a program can check of WCAG 2.2 AA, and its best practices.
import axe from 'axe-core';
import { expect, it } from 'vitest';
import { loop } from '../support/loop.js';
import { AS_CLAUDE, claudeRun, sweep, tasks } from '../support/sweep.js';
import { madeUpSweep } from './made-up-sweep.js';
import { fileOf, useBrowser } from './support.js';

const open = useBrowser();
const SCREENS = [
  ['light', { width: 1280, height: 900 }],
  ['dark', { width: 380, height: 800 }],
];

/** Checks the page as it is now, in light on a desktop and in dark on a phone. */
async function expectNoViolations(page) {
  await page.evaluate(axe.source);
  for (const [colorScheme, viewport] of SCREENS) {
    await page.emulateMedia({ colorScheme });
    await page.setViewportSize(viewport);
    const { violations, passes } = await page.evaluate(
      `axe.run({ rules: { 'target-size': { enabled: true } } })`,
    );
    const found = violations.flatMap(({ id, nodes }) =>
      nodes.map(({ html, failureSummary }) => `${id}: ${html.slice(0, 200)} ${failureSummary}`),
    );
    expect(found, colorScheme).toEqual([]);
    expect(passes.map(({ id }) => id)).toContain('color-contrast');
  }
}

it('has no violation with a filter, a warning, causes of failure and search hits', async () => {
  const page = await open(`${fileOf(madeUpSweep())}#find=t&baseline=gone&search=t0.old`);
  for (const part of ['#timeline svg', '#failures a', '.hit mark']) {
    await page.locator(part).first().waitFor();
  }
  await expectNoViolations(page);
});

it('has no violation with two runs open', async () => {
  const graders = [{ kind: 'file', path: 'note.txt', contains: 'by b' }];
  const box = sweep(
    { agent: AS_CLAUDE, arms: { a: {}, b: {} }, tasks: tasks(1), defaults: { graders } },
    `echo "by $REPLAY_ARM" > note.txt\n${claudeRun([['Bash', { command: 'npm test' }, true]])}`,
  );
  box.finish();
  const page = await open(`${fileOf(box)}#task=t0&arm=a`);
  await page.locator('.side + .side .call summary').click();
  await expectNoViolations(page);
});

it("has no violation on a loop's page, or with a candidate's diff open", async () => {
  const box = loop({ good: 'skill a t0', out: 'touch outside' });
  box.finish();
  const page = await open(fileOf(box));
  await page.locator('#staircase svg').first().waitFor();
  await expectNoViolations(page);
  await page.locator('#staircase a').first().click();
  await page.locator('dialog .file').first().waitFor();
  await expectNoViolations(page);
});
