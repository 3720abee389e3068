// What the page, `audit` and `tail` say of work that was really killed or interrupted.
import { rmSync } from 'node:fs';
import { expect, it } from 'vitest';
import { sandbox } from '../support/command.js';
import { holdout, loop, TASKS } from '../support/loop.js';
import { sweep, tasks, until, usage } from '../support/sweep.js';
import { viewOf } from '../support/view.js';
import { eventually, fileOf, labelsOf, textOf, useBrowser } from './support.js';

const open = useBrowser();
const auditOf = (box) => box.run('audit l.jsonl').stdout.replace(/\s+/g, ' ');

async function stop({ child, exited }, signal = 'SIGKILL') {
  child.kill(signal);
  await exited;
}

it('says that a killed sweep has nothing in flight, and how to resume it', async () => {
  const box = sweep(
    { arms: { a: {}, b: {} }, tasks: tasks(3), concurrency: 2 },
    '[ $REPLAY_TASK = "$(head -1 "$OUT/run" | cut -d/ -f1)" ] || [ -e "$OUT/go" ] || sleep 600; ' +
      `${usage(1)}; echo done`,
  );
  const runner = box.begin();
  await until(() => box.launches().length === 4 && box.data('verdict').length === 2);
  const live = await open((await viewOf(box)).url);
  await textOf(live, '.state').toBe('Running');
  await textOf(live, '.progress').toContain('2 in flight');
  await stop(runner);

  const file = await open(fileOf(box));
  for (const page of [live, file]) {
    await textOf(page, '.state').toBe('Killed');
    await textOf(page, '#status code').toBe('replay run sweep.json --ledger l.jsonl');
    await textOf(page, '.progress').toContain('2 of 6 cells done · 2 cut off');
    await textOf(page, '#timeline .legend').toContain('1 kill');
    await textOf(page, '#spend .total').toBe('At least $2.00');
    expect(await page.locator('#answer').textContent()).not.toContain('in flight');
    expect((await labelsOf(page)).join()).not.toContain('in flight');
  }

  const bare = await open(fileOf(box, '--no-transcripts'));
  await textOf(bare, '#status').toMatch(/To resume, repeat the command that started it\. ?$/);

  box.write('out/go', '');
  box.finish();
  await textOf(live, '.state').toBe('Finished');
  expect(await live.locator('#status').count()).toBe(0);

  // At an earlier entry the runner was alive, whatever became of it.
  const { seq } = box.entries().find(({ type }) => type === 'run.started');
  for (const page of [live, file]) {
    await page.getByLabel('Entry', { exact: true }).fill(String(seq));
    await textOf(page, '#status').toBe(`At entry ${seq}: running.`);
    await textOf(page, '.progress').toContain('1 in flight');
  }
});

it('follows a loop that is killed, resumed, killed while it certifies, and certified', async () => {
  const box = loop(
    {
      careful: `[ $G = 1 ] || [ -e "$OUT/go" ] || sleep 600; skill s$G t$G $([ $G = 1 ] && echo h0 h1 h2 h3 h4 h5)`,
    },
    { generations: 2 },
    { tasks: [...TASKS, ...holdout(6)] },
  );
  const searching = box.begin();
  await until(() => box.logged('proposal').length === 2);
  await stop(searching);
  const file = await open(fileOf(box));
  await textOf(file, '.state').toBe('Killed');
  await textOf(file, '#status').toContain('The loop was killed at generation 2 of 2');
  await textOf(file, '#status code').toBe('replay evolve loop.json --ledger l.jsonl');
  expect(auditOf(box)).toMatch(/^loop was killed at generation 2 of 2/);
  expect(box.ok('l.jsonl').stdout).toContain('The loop is unfinished, at generation 2 of 2.');

  box.write('out/go', '');
  box.finish();
  const live = await open((await viewOf(box)).url);
  await textOf(live, '.state').toBe('Finished');

  box.write('out/before', 'echo $REPLAY_TASK >> "$OUT/held"; sleep 600');
  const certifying = box.start('certify loop.json --ledger l.jsonl --seeds 1', { env: box.env });
  await until(() => box.logged('held').length > 0);
  await textOf(live, '.state').toBe('Certifying');
  await stop(certifying);
  await textOf(live, '.state').toBe('Killed');
  await textOf(live, '#status').toContain('The certification of g2-careful was killed');
  await textOf(live, '#status code').toBe('replay certify loop.json --ledger l.jsonl --seeds 1');

  rmSync(box.path('out/before'));
  expect(box.certify('--seeds 1').status).toBe(0);
  expect(auditOf(box)).toMatch(/^g2-careful is certified/);
  for (const page of [live, await open(fileOf(box))]) {
    await textOf(page, '.state').toBe('Certified');
    await textOf(page, '.progress').toContain('6 tasks, 2 arms');
    await eventually(async () => (await labelsOf(page)).length).toBe(12);
    await page.getByLabel('Tasks', { exact: true }).selectOption('selection');
    await textOf(page, '.progress').toContain('4 tasks, 3 arms');
    await page.reload();
    await textOf(page, '#answer').toContain('selected on these very tasks');
    expect(await labelsOf(page)).toContain('t1, g1-careful: 1 passed');
    await page.goBack();
    await textOf(page, '.progress').toContain('6 tasks, 2 arms');
  }
});

it.each(['SIGKILL', 'SIGINT'])('says that a rescore was stopped part-way by %s', async (signal) => {
  const box = sweep({ arms: { a: {}, b: {} }, tasks: tasks(2) });
  box.finish();
  const run =
    'echo >> "$OUT/new" x; [ -e "$OUT/go" ] || [ $(wc -l < "$OUT/new") != 3 ] || sleep 600';
  box.configure({ defaults: { graders: [{ kind: 'command', run }] } });
  const command = 'rescore l.jsonl sweep.json --concurrency 1';
  const rescoring = box.start(command, { env: box.env });
  await until(() => box.logged('new').length === 3);
  const live = await open((await viewOf(box)).url);
  await textOf(live, '.state').toBe('Rescoring');
  const tail = box.start('tail l.jsonl --exit-when-done');
  await tail.next();
  await stop(rescoring, signal);

  const said = 'The rescore rescore-1 was stopped part-way, with 2 of 4 runs graded.';
  for (const page of [live, await open(fileOf(box))]) {
    await textOf(page, '.state').toBe('Rescore stopped');
    await textOf(page, '#status').toContain(said);
    await textOf(page, '#status code').toBe(`replay ${command}`);
  }
  expect(await tail.exited).toEqual({ status: 2, stderr: expect.stringContaining(said) });
  expect(auditOf(box)).toMatch(new RegExp(`^${said}.*replay ${command}`));
  const report = box.ok('l.jsonl');
  expect(report.stdout).toContain('The rescore rescore-1 is unfinished');
  expect(report.stderr).toContain(`To finish it: replay ${command}`);

  box.write('out/go', '');
  box.ok(command, { env: box.env });
  await textOf(live, '.state').toBe('Finished');
});

it('heads an imported ledger with its arms and files, and says when an import was cut off', async () => {
  const box = sandbox();
  const rows = (arms, count) =>
    Array.from({ length: count }, (_, task) => arms.map((arm) => `t${task},${arm},true\n`));
  box.write('monday.csv', `task,arm,pass\n${rows(['old', 'new'], 2).flat().join('')}`);
  box.ok('import monday.csv --into l.jsonl');
  const live = await open((await viewOf(box)).url);
  for (const page of [live, await open(fileOf(box))]) {
    await textOf(page, 'h1').toBe('old vs new, from monday.csv');
    await eventually(() => page.title()).toBe('old vs new, from monday.csv');
    await textOf(page, '.state').toBe('Imported');
  }
  expect(box.read('report.html')).toContain('<title>old vs new, from monday.csv</title>');

  // This is large enough to be written in several batches.
  box.write('large.csv', `task,arm,pass\n${rows(['third'], 20_000).flat().join('')}`);
  const importing = box.start('import large.csv --into l.jsonl');
  await until(() => box.read('l.jsonl').includes('large.csv'));
  await stop(importing);
  for (const page of [live, await open(fileOf(box))]) {
    await textOf(page, '.state').toBe('Import unfinished');
    await textOf(page, '#status').toContain('The import of large.csv is unfinished');
  }
  expect(auditOf(box)).toMatch(/^The import of large.csv is unfinished/);
});
