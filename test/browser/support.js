import { pathToFileURL } from 'node:url';
import { afterAll, beforeAll, expect, onTestFinished } from 'vitest';
import { viewOf } from '../support/view.js';
import { launchChromium } from './chromium.js';

/** Gives a function that opens a page. Any error on it, or request to elsewhere, fails the test. */
export function useBrowser() {
  let browser;
  beforeAll(async () => (browser = await launchChromium()));
  afterAll(() => browser.close());

  return async function open(url, options = {}) {
    const context = await browser.newContext({
      viewport: { width: 1280, height: 900 },
      ...options,
    });
    const page = await context.newPage();
    const [errors, requests] = [[], []];
    page.on('pageerror', (error) => errors.push(error.message));
    page.on('console', (message) => {
      if (message.type() === 'error' && !message.text().includes('net::ERR')) {
        errors.push(message.text());
      }
    });
    page.on('request', (request) => requests.push(request.url()));
    onTestFinished(async () => {
      await context.close();
      expect(errors).toEqual([]);
      const [home] = url.split('#');
      expect(
        requests.filter((each) => !each.startsWith(home) && !each.startsWith('blob:')),
      ).toEqual([]);
    });
    await page.goto(url);
    return Object.assign(page, { asked: requests });
  };
}

/** Writes the report of l.jsonl as a file, and gives its address. */
export function fileOf(box, args = '') {
  return pathToFileURL(box.write('report.html', box.ok(`l.jsonl --format html ${args}`).stdout))
    .href;
}

export const eventually = (read) => expect.poll(read, { timeout: 30_000 });
export const textOf = (page, selector) =>
  eventually(() => page.locator(selector).first().textContent());

/** The first sentence of the report, as the command prints it. */
export function printedAnswer(box, args = '') {
  return box.ok(`l.jsonl ${args}`).stdout.split('\n\n')[0].replaceAll('\n', ' ');
}

export const labelsOf = (page) =>
  page.getByRole('gridcell').evaluateAll((cells) => cells.map((cell) => cell.ariaLabel));

export const servedPage = async (box, args) => (await viewOf(box, args)).url;
/** For `describe.each`: the two ways to get a page, each as a function that gives its URL. */
export const SERVED_AND_FILE = [
  ['served', servedPage],
  ['as a file', fileOf],
];

export const shownTasks = (page) =>
  eventually(() => page.locator('[role=rowheader]').allTextContents());

/** The ids of the runs in the dialog, from left to right. */
export const openRuns = (page) =>
  eventually(async () =>
    (await page.locator('.side article > .aside').allTextContents()).map(
      (facts) => /run (\S+)$/.exec(facts)?.[1],
    ),
  );

/** The box of one seed in the grid. The glyph in it may be clipped where a click would land. */
export const markOf = (page, cell, seed) =>
  page.locator(`[role=gridcell][aria-label^="${cell}:"] .seed`).nth(seed);
