import { inflateSync } from 'fflate';
import { expect, it } from 'vitest';
import { plantedSweep } from '../support/planted-failures.js';
import { eventually, fileOf, textOf, useBrowser } from './support.js';

const open = useBrowser();

const rowsOf = (page) =>
  page
    .locator('#failures tbody tr')
    .evaluateAll((rows) =>
      rows.map((row) => [...row.cells].map((cell) => cell.textContent.split(' cell')[0])),
    );

/** The file's text, and the entries that are packed into it. */
function contentsOf(box) {
  const html = box.read('report.html');
  const { snapshot } = JSON.parse(/id="boot"[^>]*>(.*?)<\/script>/s.exec(html)[1]);
  return html + Buffer.from(inflateSync(Buffer.from(snapshot.update, 'base64')));
}

it('shows the causes that the command prints, links them to tasks and runs, and can leave checks out', async () => {
  const box = plantedSweep();
  box.finish();
  const page = await open(fileOf(box));
  const card = page.locator('#failures');
  await eventually(() => rowsOf(page)).toEqual([
    ['changed nothing', '0', '6'],
    ['broke tests that passed before (such as "unit: keeps the readme")', '0', '4'],
    ['said it was done, but failed (such as "unit: gives the right value")', '0', '2'],
    ['failed "unit: gives the right value"', '9', '16'],
  ]);
  expect(contentsOf(box)).toContain('keeps the readme');

  await card.getByRole('link', { name: '4 tasks that no arm passed' }).click();
  await textOf(page, '#grid-count').toBe('4 of 12 tasks that no arm passed');
  await card.getByRole('link', { name: '6 cells', exact: true }).click();
  await page.reload();
  await textOf(page, '#grid-count').toBe('3 of 12 tasks with this cause in new: changed nothing');
  await card.getByRole('row', { name: 'said it was done' }).getByText('open a run').click();
  await textOf(page, 'dialog .side').toContain('Fixed it, and all tests pass.');

  const withoutChecks = await open(fileOf(box, '--no-transcripts'));
  await eventually(() => rowsOf(withoutChecks)).toEqual([
    ['changed nothing', '0', '6'],
    ['broke tests that passed before', '0', '4'],
    ['said it was done, but failed', '0', '2'],
  ]);
  expect(contentsOf(box)).not.toMatch(/keeps the readme|right value|Fixed it/);

  // The file has the checks of only some tasks, so it must not count them on all.
  const widened = await open(`${fileOf(box, '--where idle')}#where=`);
  await eventually(async () => (await rowsOf(widened)).length).toBe(3);
  expect(contentsOf(box)).not.toContain('keeps the readme');
});
