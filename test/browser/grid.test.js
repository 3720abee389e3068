// Finding tasks in the grid, and opening their runs.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { ROOT, sandbox } from '../support/command.js';
import { madeUpSweep } from './made-up-sweep.js';
import {
  eventually,
  fileOf,
  markOf,
  openRuns,
  servedPage,
  shownTasks,
  textOf,
  useBrowser,
} from './support.js';

const open = useBrowser();
const SWE_BENCH = join(ROOT, '../shared/public-data/swe-bench');
const CLIPBOARD = { permissions: ['clipboard-read', 'clipboard-write'] };

const filterBy = (page, arm, outcome) =>
  page.getByLabel(`Outcome in ${arm}`).selectOption({ label: outcome });

async function copiedTasks(page) {
  await page.getByRole('button', { name: 'Copy task ids' }).click();
  await page.getByText(/^Copied/).waitFor();
  return (await page.evaluate('navigator.clipboard.readText()')).trimEnd().split('\n');
}

it('filters by the outcome in each arm, counts the tasks, copies them and clears', async () => {
  const page = await open(fileOf(madeUpSweep()), CLIPBOARD);
  await filterBy(page, 'new', 'all passed');
  await filterBy(page, 'old', 'all failed');
  await shownTasks(page).toEqual(['t0', 't1', 't2']);
  await textOf(page, '#grid-count').toBe('3 of 16 tasks');
  expect(await copiedTasks(page)).toEqual(['t0', 't1', 't2']);

  await page.getByLabel('Unscored', { exact: true }).selectOption('fail');
  await shownTasks(page).toEqual(['t0', 't1', 't2', 't8']);
  await page.getByRole('button', { name: 'Clear filter' }).click();
  await textOf(page, '#grid-count').toBe('16 tasks');
});

it('finds a task whatever spaces are around its name', async () => {
  const page = await open(fileOf(madeUpSweep()));
  await page.getByLabel('Find a task').fill('  T12 ');
  await shownTasks(page).toEqual(['t12']);
});

it("links the report's disagreements to their tasks, and follows a growing ledger", async () => {
  const box = madeUpSweep();
  const page = await open(await servedPage(box));
  await page.locator('#figures').getByRole('link', { name: 'worse on 2' }).first().click();
  await shownTasks(page).toEqual(['t3', 't5']);
  await page.locator('#forest').getByRole('link', { name: 'better on 4 tasks' }).first().click();
  await shownTasks(page).toEqual(['t0', 't1', 't2', 't7']);

  box.append(
    ['old', 'new'].map((arm) => ({ id: arm, task: 'more', arm, seed: 0, pass: arm === 'new' })),
  );
  await textOf(page, '#grid-count').toBe('5 of 17 tasks where new does better than old');
});

it.skipIf(!existsSync(SWE_BENCH))(
  'lists the 63 tasks that Opus solved and GPT-5 did not',
  async () => {
    const [gpt5, opus] = ['gpt-5', 'opus'].map((model) =>
      readdirSync(SWE_BENCH).find((name) => name.includes(model)),
    );
    const solvedBy = (name) =>
      Object.entries(JSON.parse(readFileSync(join(SWE_BENCH, name))))
        .filter(([, { resolved }]) => resolved)
        .map(([task]) => task);
    const solvedByGpt5 = new Set(solvedBy(gpt5));
    const expected = solvedBy(opus).filter((task) => !solvedByGpt5.has(task));

    const box = sandbox();
    box.ok(['import', join(SWE_BENCH, gpt5), join(SWE_BENCH, opus), '--into', 'l.jsonl']);
    const page = await open(fileOf(box), CLIPBOARD);
    await filterBy(page, opus.replace('.json', ''), 'passed');
    await filterBy(page, gpt5.replace('.json', ''), 'failed');
    await textOf(page, '#grid-count').toBe('63 of 500 tasks');
    expect((await copiedTasks(page)).sort()).toEqual(expected.sort());
  },
);

it('opens the run that was clicked beside one that passed, and each side chooses its own', async () => {
  const page = await open(fileOf(madeUpSweep()));
  for (const [cell, seed, runs] of [
    ['t3, old', 1, ['t3.old.1', 't3.old.2']],
    ['t4, new', 2, ['t4.new.2', 't4.late.1']],
    ['t7, new', 2, ['t7.new.2', 't7.old.0']],
  ]) {
    await page.keyboard.press('Escape');
    await markOf(page, cell, seed).click();
    await openRuns(page).toEqual(runs);
  }
  const [left, right] = await page.locator('.side').all();
  await left.getByRole('button', { name: 'seed 1' }).click();
  await openRuns(page).toEqual(['t7.new.1', 't7.old.0']);
  await right.getByRole('combobox').selectOption('late');
  await right.getByRole('button', { name: 'seed 2' }).click();
  await openRuns(page).toEqual(['t7.new.1', 't7.late.2']);
  await textOf(page, '.side + .side').toContain('I am t7.late.2');
  await left.getByRole('combobox').selectOption('old');
  await openRuns(page).toEqual(['t7.old.1', 't7.late.2']);
});

it.each([
  ['timeline', [0, 0, 3, 0], ['t0.old.0', 't0.old.0', 't1.old.0', 't0.old.0']],
  ['grid', [0, 0, 5, 2], ['t0.old.0', 't0.old.0', 't1.late.0', 't0.late.0']],
])('answers every click on the chart in #%s', async (card, indexes, runs) => {
  const page = await open(fileOf(madeUpSweep()));
  for (const [click, index] of indexes.entries()) {
    const shape = page.locator(`#${card} [aria-label=rect] > *`).nth(index);
    // The middle first, and then places that are far from it in the timeline's long first bar.
    const { width, height } = await shape.boundingBox();
    const position = { x: width * [0.5, 0.5, 0.5, 0.97][click], y: height / 2 };
    await shape.click({ position });
    await openRuns(page).toEqual([runs[click], expect.any(String)]);
    await page.getByRole('button', { name: 'Close' }).click();
    await openRuns(page).toEqual([]);
  }
});

it('tells long names apart on a phone, and keeps the task names in view', async () => {
  const arms = ['g1', 'g2', 'g3', 'g4'].map((name) => `team-agent-${name}-careful-with-memory`);
  const taskName = (index) => `a-long-shared-prefix-${index}-and-a-long-shared-suffix`;
  const page = await open(fileOf(madeUpSweep({ arms, taskName })), {
    viewport: { width: 380, height: 800 },
  });
  for (const labels of ['#forest svg', '#cost svg', '#grid svg', '#grid .head', '.outcomes']) {
    for (const name of ['g1', 'g2', 'g3', 'g4']) await textOf(page, labels).toContain(name);
  }
  await shownTasks(page).toEqual(
    Array.from({ length: 16 }, (_, index) => expect.stringMatching(`(^|\\D)${index}(\\D|$)`)),
  );
  expect(await page.locator('html').evaluate((html) => html.scrollWidth)).toBe(380);

  const name = page.getByRole('rowheader').first();
  const { x } = await name.boundingBox();
  await eventually(() =>
    page.getByRole('grid').evaluate((grid) => ((grid.scrollLeft = 1000), grid.scrollLeft)),
  ).toBeGreaterThan(100);
  expect((await name.boundingBox()).x).toBe(x);
});
