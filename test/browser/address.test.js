// The page's address holds what the reader has chosen.
import { describe, expect, it } from 'vitest';
import { madeUpSweep } from './made-up-sweep.js';
import {
  eventually,
  fileOf,
  markOf,
  openRuns,
  printedAnswer,
  SERVED_AND_FILE,
  shownTasks,
  textOf,
  useBrowser,
} from './support.js';

const open = useBrowser();
const control = (page, label) => page.getByLabel(label, { exact: true });
const valueOf = (page, label) => eventually(() => control(page, label).inputValue());
const alertsOf = (page) => eventually(() => page.getByRole('alert').allTextContents());
const fragmentOf = (page) => eventually(() => new URL(page.url()).hash);

describe.each(SERVED_AND_FILE)('%s', (_, urlOf) => {
  it('restores every choice from a link, and steps through them with Back and Forward', async () => {
    const box = madeUpSweep();
    const page = await open(await urlOf(box));
    const choices = {
      Scoring: 'lenient',
      Baseline: 'new',
      Unscored: 'fail',
      Sort: 'name',
      'Outcome in old': 'someFailed',
    };
    for (const [label, value] of Object.entries(choices)) {
      await control(page, label).selectOption(value);
    }
    await control(page, 'Find a task').fill('t2');
    await control(page, 'Entry').fill('850');
    await markOf(page, 't2, old', 2).click();
    await page.getByLabel('Beside it').getByRole('button', { name: 'seed 1' }).click();
    await openRuns(page).toEqual(['t2.old.2', 't2.new.1']);

    await page.reload();
    const answer = printedAnswer(
      box,
      '--scoring lenient --baseline new --unscored fail --until 850',
    );
    for (const each of [page, await open(page.url())]) {
      await openRuns(each).toEqual(['t2.old.2', 't2.new.1']);
      await shownTasks(each).toEqual(['t2']);
      await textOf(each, '#answer .answer').toBe(answer);
      for (const [label, value] of Object.entries(choices)) await valueOf(each, label).toBe(value);
    }

    await page.goBack();
    await openRuns(page).toEqual(['t2.old.2', 't2.new.2']);
    await page.goBack();
    await openRuns(page).toEqual([]);
    await page.goBack();
    await valueOf(page, 'Entry').toBe('');
    await page.goBack();
    await valueOf(page, 'Find a task').toBe('');
    await shownTasks(page).toEqual(['t2', 't8']);
    await page.evaluate('history.go(-5)');
    await textOf(page, '#answer .answer').toBe(printedAnswer(box));
    await page.evaluate('history.go(8)');
    await openRuns(page).toEqual(['t2.old.2', 't2.new.2']);
  });
});

it('makes one step of history for typing, one for sliding and one for Play', async () => {
  const page = await open(fileOf(madeUpSweep()));
  const steps = () => page.evaluate('history.length');
  const before = await steps();
  await control(page, 'Find a task').pressSequentially('t15');
  await control(page, 'Replay to entry').press('Home');
  // More changes than a browser lets a page write to its history in a short time.
  await control(page, 'Replay to entry').evaluate((slider) => {
    for (let seq = 1; seq <= 300; seq++) {
      slider.value = seq;
      slider.dispatchEvent(new Event('input'));
    }
  });
  await fragmentOf(page).toBe('#until=300&find=t15');
  await page.getByRole('button', { name: 'Play' }).click();
  await eventually(async () => Number(await control(page, 'Entry').inputValue())).toBeGreaterThan(
    330,
  );
  await page.getByRole('button', { name: 'Pause' }).click();
  expect(await steps()).toBe(before + 3);
  await page.goBack();
  await valueOf(page, 'Entry').toBe('300');
});

it('lets the address override a flag, even back to the default', async () => {
  const box = madeUpSweep();
  const page = await open(fileOf(box, '--baseline late --unscored fail'));
  await control(page, 'Baseline').selectOption('');
  await control(page, 'Unscored').selectOption('exclude');
  await page.reload();
  await textOf(page, '#answer .answer').toBe(printedAnswer(box));
});

it('says what is wrong with a stale or garbled address, and still works', async () => {
  const box = madeUpSweep();
  const [url, answer] = [fileOf(box), printedAnswer(box)];
  const page = await open(`${url}#%E0%A4%A&until=soon`);
  for (const [fragment, message] of [
    ['%E0%A4%A&until=soon', /not understood: .*until=soon/],
    ['baseline=gone', /no arm "gone", so the page shows the planned comparisons/],
    ['scoring=gone', /no scoring "gone", so the page shows the scoring "original"/],
    ['where=gone', /no task has the tag "gone", so the page shows every task/],
    ['until=99999', /entry 99,999, which the ledger does not have/],
    ['passed=gone', /no arm "gone" to filter by/],
    ['list=gone', /no list of tasks "gone"/],
    ['task=gone', /no task "gone"/],
    ['task=t0&arm=new&run=gone', /no run "gone"/],
  ]) {
    await page.goto(`${url}#${fragment}`);
    await alertsOf(page).toEqual([expect.stringMatching(message)]);
    await textOf(page, '#answer .answer').toBe(answer);
  }
  await openRuns(page).toEqual(['t0.new.0', 't0.old.0']);

  await page.goto(`${url}#where=gone`);
  await page.getByRole('link', { name: 'Reset the page' }).click();
  await alertsOf(page).toEqual([]);
});

it('keeps the page and its controls when the slider is before the baseline', async () => {
  const box = madeUpSweep();
  const page = await open(fileOf(box));
  await control(page, 'Baseline').selectOption('late');
  for (const seq of [400, 0, 30]) {
    await control(page, 'Replay to entry').fill(String(seq));
    await textOf(page, '#answer .answer').toBe(printedAnswer(box, `--until ${seq}`));
    await alertsOf(page).toEqual([expect.stringContaining('there is no arm "late"')]);
    await valueOf(page, 'Baseline').toBe('late');
  }
  await page.getByRole('button', { name: 'Latest' }).click();
  await textOf(page, '#answer .answer').toBe(printedAnswer(box, '--baseline late'));
  await alertsOf(page).toEqual([]);
});

it('opens a link at the filter or the search that it holds', async () => {
  const url = fileOf(madeUpSweep());
  const page = await open(`${url}#passed=new&failed=old`, {
    viewport: { width: 390, height: 800 },
  });
  const isInView = (selector) =>
    eventually(async () => {
      const { y } = await page.locator(selector).boundingBox();
      return y >= 0 && y < 800;
    }).toBe(true);
  await isInView('#grid-count');
  // Pasted into the same tab, a link changes only the fragment, and the page does not load again.
  await page.goto(`${url}#search=am`);
  await isInView('#search h2');
});
