// The page of `replay view`, while other processes write the ledger.
import { appendFileSync, renameSync } from 'node:fs';
import { expect, it } from 'vitest';
import { sandbox } from '../support/command.js';
import { largeSweep } from '../support/large-sweep.js';
import { sweep, tasks, usage } from '../support/sweep.js';
import { viewOf } from '../support/view.js';
import { eventually, labelsOf, printedAnswer, textOf, useBrowser } from './support.js';

const open = useBrowser();
const result = (task, arm, pass) => ({ id: task, task, arm, seed: 0, pass });

it('follows a sweep that is written, killed, refused and resumed', async () => {
  const box = sweep(
    { arms: { a: {}, b: {} }, tasks: tasks(8), concurrency: 2, budget: { usd: 20, usdPerRun: 1 } },
    `if [ -e "$OUT/refuse" ]; then echo '{"type":"replay.quota","message":"rate limit"}'; exit 1; fi
     if [ -e "$OUT/hold" ] && [ "$(wc -l < "$OUT/run")" -gt 6 ]; then
       echo first words; echo $CELL >> "$OUT/held"
       while [ ! -e "$OUT/speak" ]; do sleep 0.05; done
       echo later words; sleep 600
     fi
     ${usage(0.25)}
     if [ "$REPLAY_ARM" = b ]; then echo done; else echo no; fi`,
  );
  const page = await open((await viewOf(box)).url);
  await textOf(page, '[role=alert]').toContain('Waiting for the ledger');

  box.write('out/hold', '');
  const runner = box.begin();
  await textOf(page, '.state').toBe('Running');
  await eventually(() => box.logged('held').length).toBe(2);
  await eventually(() => box.json().progress.done + 2).toBe(box.launches().length);
  const { done } = box.json().progress;
  await textOf(page, '.progress').toContain(`${done} of 16 cells done · 2 in flight`);
  await textOf(page, '#answer .answer').toContain('anytime-valid interval');
  await textOf(page, '.notes').toContain('they hold however often you look');

  await page
    .getByRole('gridcell', { name: /in flight/ })
    .last()
    .click();
  await textOf(page, '.side').toContain('first words');
  box.write('out/speak', '');
  await textOf(page, '.side').toContain('later words');
  await page.keyboard.press('Escape');

  runner.child.kill('SIGKILL');
  await textOf(page, '.state').toBe('Killed');
  await textOf(page, '#timeline .legend').toContain('1 kill');

  renameSync(box.path('out/hold'), box.path('out/refuse'));
  expect(box.go().status).toBe(2);
  await textOf(page, '.state').toBe('Stopped: quota');
  await textOf(page, '#routes').toMatch(/blocked.*rate limit/);
  await textOf(page, '#timeline .legend').toMatch(/refusals? for quota.*2 orphans.*1 kill/);

  renameSync(box.path('out/refuse'), box.path('out/nothing'));
  box.finish();
  await textOf(page, '.state').toBe('Finished');
  await textOf(page, '#answer .answer').toBe(printedAnswer(box));
  await textOf(page, '#answer strong').toBe('b is better than a by 100.0 points,');
  await textOf(page, '#chain').toContain(box.json().head);
  await textOf(page, '#timeline svg').toMatch(/killed, resumed after.*|quota stop/);
  await textOf(page, '#spend .total').toBe('At least $4.00 of $20.00');
  expect(box.json('--project cost')).toMatchObject({ usd: 4, complete: false });
  expect((await labelsOf(page)).map((label) => label.slice(4))).toEqual(
    Array(8).fill(['a: 1 failed', 'b: 1 passed']).flat(),
  );
  expect(await page.locator('#timeline [aria-label=rect] > *').count()).toBe(box.runs().length);
});

it('says so when the ledger is torn, damaged or replaced, and when the server goes and comes back', async () => {
  const box = sandbox();
  box.append([result('first', 'a', true)]);
  const server = await viewOf(box);
  const page = await open(server.url);
  await eventually(() => labelsOf(page)).toEqual(['first, a: 1 passed']);

  appendFileSync(box.path('l.jsonl'), '{"seq":');
  await textOf(page, '#chain').toContain('A torn tail of 7 bytes');
  appendFileSync(box.path('l.jsonl'), 'nonsense\n');
  await textOf(page, '[role=alert]').toContain('is damaged at line');
  await textOf(page, '.state').toBe('Damaged');
  box.ok('repair l.jsonl');
  await textOf(page, '#chain').toContain('The chain holds');

  renameSync(box.path('l.jsonl'), box.path('old.jsonl'));
  box.append([result('second', 'a', false)]);
  await eventually(() => labelsOf(page)).toEqual(['second, a: 1 failed']);
  await textOf(page, '#chain').toContain('replaced or shortened');

  server.child.kill('SIGTERM');
  await textOf(page, '[role=alert]').toContain('The server is not answering');
  box.append([result('third', 'a', true)]);
  await viewOf(box, `--port ${new URL(server.url).port}`);
  await eventually(() => labelsOf(page)).toEqual(['second, a: 1 failed', 'third, a: 1 passed']);
  expect(await page.getByRole('alert').count()).toBe(0);
});

it('shows 500 tasks × 6 arms × 5 seeds, and loads only the transcripts that are opened', async () => {
  const box = sandbox();
  box.write('l.jsonl', largeSweep());
  const page = await open((await viewOf(box)).url);
  await textOf(page, '#answer .answer').toBe(printedAnswer(box));
  expect(await page.locator('[role=gridcell] .glyph').count()).toBe(15_000);
  const loaded = () => page.asked.filter((url) => url.includes('/run?')).length;
  expect(loaded()).toBe(0);

  await page.getByLabel('Find a task').fill('task-499');
  await page.getByRole('gridcell', { name: 'task-499, planner' }).click();
  await textOf(page, '[aria-label=Arm] .turns').toBe('What planner said about task-499.');
  await textOf(page, '[aria-label="Beside it"] .turns').toBe('What vanilla said about task-499.');
  expect(loaded()).toBe(2);
  await page.keyboard.press('Escape');

  await page.getByLabel('Entry', { exact: true }).fill('40000');
  await textOf(page, '#answer .answer').toBe(printedAnswer(box, '--until 40000'));
});
