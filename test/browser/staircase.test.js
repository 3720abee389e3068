// A loop's staircase: its labels, its reasons and each candidate's diff.
import { rmSync } from 'node:fs';
import { expect, it } from 'vitest';
import { loop } from '../support/loop.js';
import { viewOf } from '../support/view.js';
import { eventually, fileOf, textOf, useBrowser } from './support.js';

const open = useBrowser();
const PHONE = { viewport: { width: 375, height: 700 }, hasTouch: true };
const JARGON = /predicate|prefilter|quarantine|change space|out.of.space|smoke|rejected-/;

it("labels every candidate, says why in plain words, and opens each one's diff", async () => {
  const box = loop(
    {
      careful: 'skill s$G t$G "<b>line of generation $G</b>"',
      outside: 'touch outside',
      idle: 'skill idle$G t3; claim never',
      vague: 'skill vague$G t0; claim end',
    },
    { generations: 2 },
  );
  const { stdout, stderr } = box.finish();
  const names = box.rows().map(({ candidate }) => candidate);
  const reasons = stdout
    .split('\n')
    .filter((line) => /^(- | {2}\S)/.test(line))
    .join(' ');
  expect(reasons).toContain('g1-idle: none of its runs shows that its change took effect');
  expect(reasons + stderr.match(/^(seat |g\d).*/gm).join()).not.toMatch(JARGON);
  expect(box.rows()[2].reason).toBe('its activation predicate fired in none of its runs');

  const [file, live] = [fileOf(box), (await viewOf(box)).url];
  for (const url of [file, live]) {
    const page = await open(url);
    await textOf(page, '#staircase').toContain('g1-outside not allowed: it changes outside, which');
    expect(await page.locator('#staircase').textContent()).not.toMatch(JARGON);

    const link = page.locator('#staircase').getByRole('link', { name: 'g2-careful' });
    await link.press('Enter');
    await textOf(page, 'dialog').toContain('skills/s2 added');
    expect(await page.locator('dialog').textContent()).not.toContain('generation 1');
    await page.keyboard.press('Escape');
    await eventually(() => link.evaluate((each) => each.matches(':focus'))).toBe(true);

    await page.locator('#staircase [aria-label=dot] > *').first().click({ force: true });
    await textOf(page, 'dialog h2').toBe('g1-careful');
    await page.reload();
    await textOf(page, 'dialog').toContain('+<b>line of generation 1</b>');
    await page.goBack();
    await eventually(() => page.locator('dialog').count()).toBe(0);
  }

  const phone = await open(file, PHONE);
  await textOf(phone, '#staircase svg').toMatch(/not allowed.*no sign of use.*failed a check/);
  const labels = await phone.locator('#staircase [aria-label="y-axis tick label"] text').all();
  expect(await Promise.all(labels.map((label) => label.textContent()))).toEqual(names);
  for (const label of labels) expect((await label.boundingBox()).x).toBeGreaterThan(0);
  await phone.locator('#staircase [aria-label=dot] > *').nth(1).tap({ force: true });
  await textOf(phone, 'dialog h2').toBe('g1-outside');

  const without = await open(`${fileOf(box, '--no-transcripts')}#candidate=g1-careful`);
  await textOf(without, 'dialog').toContain('Its diff is not in this file.');
  expect(box.read('report.html')).toContain('"candidateDiffs":[]');

  rmSync(box.path('l.jsonl.blobs'), { recursive: true });
  await textOf(await open(`${live}#candidate=g1-careful`), 'dialog').toContain('blob is missing');
  await textOf(await open(`${live}#candidate=g9`), '[role=alert]').toContain('no candidate "g9"');
});
