// How soon `replay tail` and the page show a change, and how the page bears a large sweep.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { setTimeout } from 'node:timers/promises';
import { openLedger } from '../../dist/index.js';
import { launchChromium } from '../browser/chromium.js';
import { largeSweep } from '../support/large-sweep.js';
import { writeMadeUpLedger } from './made-up-ledger.js';
import { median, node, onPath, replay, show } from './measure.js';

const APPENDS = 40;
const TARGET_MS = 250;

const start = (...args) =>
  spawn(node, [replay[1], ...args], { env: {}, stdio: ['ignore', 'pipe', 'ignore'] });

async function timed(work) {
  const before = performance.now();
  await work();
  return performance.now() - before;
}

/**
 * From the start of an append in this process to the line that holds it from the other. Of each
 * list that `eventsOf` gives, the last event is timed.
 */
async function tailLatency(name, path, project, eventsOf) {
  const ledger = await openLedger(path);
  const tail = start('tail', path, '--project', project);
  const lines = createInterface({ input: tail.stdout })[Symbol.asyncIterator]();
  await lines.next();
  const times = [];
  async function appendAndSee(events) {
    const { head } = (await Promise.all(events.map((event) => ledger.append(event)))).at(-1);
    while (!(await lines.next()).value.includes(head));
  }
  for (let index = 0; index < APPENDS; index++) {
    const events = eventsOf(index);
    if (events.length > 1) await appendAndSee(events.slice(0, -1));
    await setTimeout(100 + (index % 7) * 13);
    times.push(await timed(() => appendAndSee(events.slice(-1))));
  }
  tail.kill();
  await ledger.close();
  const slow = times.toSorted((a, b) => a - b)[Math.ceil(APPENDS * 0.95) - 1];
  show(name, `${median(times).toFixed(0).padStart(6)} ms`, slow, ' ms', TARGET_MS);
}

async function pageTimes(path) {
  const [server, browser] = [start('view', path), await launchChromium()];
  const url = String((await once(server.stdout, 'data'))[0]);
  const page = await browser.newPage();
  const step = async (name, work) => show(name, '', await timed(work), ' ms');
  await step('the page opens', () =>
    page.goto(url).then(() => page.locator('#forest svg').waitFor()),
  );
  await step('a cell opens, with two transcripts', async () => {
    await page.locator('[role=gridcell]').first().dispatchEvent('click');
    await page.locator('.turns').nth(1).waitFor();
  });
  await page.keyboard.press('Escape');
  await step('the slider goes to the middle', async () => {
    await page.locator('[type=range]').fill('40000');
    await page.locator('#answer .notes').waitFor();
  });
  await browser.close();
  server.kill();
}

export async function benchWatching(folder) {
  const [small, long, wide, going] = ['small', 'long', 'wide', 'going'].map((name) =>
    join(folder, `${name}.jsonl`),
  );
  await writeMadeUpLedger(small, { runs: 200, entries: 2000 });
  await writeMadeUpLedger(long, { runs: 5000, entries: 500_000 });
  const text = largeSweep();
  writeFileSync(wide, text);
  const cut = text.indexOf('{"seq":70000,');
  writeFileSync(going, text.slice(0, cut));
  const rest = text.slice(cut).trim().split('\n').map(JSON.parse);
  const upToNextVerdict = () =>
    rest
      .splice(0, rest.findIndex(({ type }) => type === 'verdict') + 1)
      .map(({ type, run, data }) => ({ type, run, data }));
  // A receipt for an early run of the baseline changes every comparison, which is the worst case.
  const receipt = (run) => (index) => [{ type: 'cost.receipt', run, data: { usd: index } }];

  console.log(`replay tail: the median and the 95th percentile of ${APPENDS} appends`);
  await tailLatency('report, 200 runs', small, 'report', receipt('run-0'));
  await tailLatency('report, 5,000 runs in 600 MB', long, 'report', receipt('run-0'));
  await tailLatency('checkpoint, 15,000 cells, 93% done', going, 'checkpoint', receipt('task-0.0'));
  await tailLatency('report of those, as cells settle', going, 'report', upToNextVerdict);
  await tailLatency(
    'report of those, with every comparison changed',
    going,
    'report',
    receipt('task-0.0'),
  );
  console.log('replay view: 500 tasks × 6 arms × 5 seeds');
  if (process.env.CHROMIUM ?? onPath('chromium')) await pageTimes(wide);
  else console.log('  chromium is not installed');
}
