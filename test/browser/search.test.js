// The search in the runs' texts, on the live page and in the HTML file.
import { expect, it } from 'vitest';
import { sandbox } from '../support/command.js';
import { event, results } from '../support/results.js';
import { AS_CLAUDE, claudeRun, sweep, tasks } from '../support/sweep.js';
import { HOSTILE, viewOf } from '../support/view.js';
import { eventually, fileOf, textOf, useBrowser } from './support.js';

const open = useBrowser();
const type = (page, text) => page.getByRole('searchbox', { name: 'Search the runs' }).fill(text);
const answerOf = (page) => textOf(page, '#search .answer');
const hitsOf = (page) => page.locator('#search .hit code').allTextContents();

it('finds what the command finds, opens a hit, and keeps the query in the address', async () => {
  const graders = [{ kind: 'command', run: 'echo "word: $(cat new.txt)"; grep -q b new.txt' }];
  const box = sweep(
    { agent: AS_CLAUDE, arms: { a: {}, b: {} }, tasks: tasks(2), defaults: { graders } },
    `echo "word-$REPLAY_ARM" > new.txt
${claudeRun([['Bash', { command: 'echo "word"\nls' }]], 'The last word.')}`,
  );
  box.finish();
  const printed = (...args) =>
    JSON.parse(box.ok(['search', 'l.jsonl', '-m3', '--format=json', ...args]).stdout).hits.map(
      ({ context }) => context,
    );
  const [everywhere, narrowed] = [printed('word'), printed('word', '--in=diff,grader', '--failed')];
  expect(everywhere.slice(0, 2)).toEqual(['echo "word"', 'The last word.']);

  for (const url of [(await viewOf(box)).url, fileOf(box)]) {
    const page = await open(url);
    await type(page, '  word ');
    await answerOf(page).toBe('Found in 4 of 4 runs.');
    expect(await hitsOf(page)).toEqual(everywhere);
    await textOf(page, '#search h3').toContain('exploratory');
    expect(await page.locator('#search .alert').count()).toBe(0);

    await type(page, 'WORD');
    for (const label of ['Diffs', 'Grader output', 'Only failed runs', 'Ignore case']) {
      await page.getByLabel(label, { exact: true }).check();
    }
    await page.reload();
    await answerOf(page).toBe('Found in 2 of 2 failed runs.');
    expect(await hitsOf(page)).toEqual(narrowed);

    await page.getByRole('link', { name: 't1/a/0' }).last().click();
    const { run } = box.runs().find(({ task, arm }) => task === 't1' && arm === 'a');
    await textOf(page, '.side').toContain(`run ${run}`);
    await page.goBack();
    await page.getByLabel('Arm to search').selectOption('b');
    await answerOf(page).toBe('Nothing was searched: there are 0 failed runs.');
  }
});

it('says what the file lacks, where the server reads everything', async () => {
  const box = sandbox();
  const long = `${'filler\n'.repeat(3000)}needle\n${'filler\n'.repeat(3000)}`;
  const answers = { t0: long, t1: `needle ${HOSTILE}`, t2: 'needle' };
  box.append(results({ a: '1 0 1' }, ({ task }) => ({ answer: answers[task], tags: [task] })));
  box.ok('amend l.jsonl --exclude-task t2 --reason broken');

  const live = await open(`${(await viewOf(box)).url}#search=needle`);
  await answerOf(live).toBe('Found in 3 of 3 runs.');
  expect((await hitsOf(live))[1]).toContain('<img src=x');
  await live.getByRole('link', { name: 't2/a/0' }).last().click();
  await textOf(live, '.side').toContain('needle');
  await live.keyboard.press('Escape');
  box.append([event('run.started', 'new', { task: 't3', arm: 'a', seed: 0 })]);
  box.append([event('run.finished', 'new', { status: 'completed', answer: 'needle' })]);
  await textOf(live, '#search [role=status]').toContain('The ledger has changed');
  await live.getByRole('button', { name: 'Search', exact: true }).click();
  await answerOf(live).toBe('Found in 4 of 4 runs.');

  const file = await open(`${fileOf(box)}#search=needle`);
  await answerOf(file).toBe('Found in 3 of 4 runs.');
  await textOf(file, '#search .alert').toContain('holds only part of the texts of 1 of 4 runs');
  await textOf(file, '#search table').toContain('at least 2/3');

  const { seq } = box.entries().filter((entry) => entry.type === 'run.finished')[1];
  for (const [page, matching] of [
    [live, 2],
    [file, 1],
  ]) {
    await page.evaluate((hash) => (globalThis.location.hash = hash), `search=needle&until=${seq}`);
    await answerOf(page).toBe(`Found in ${matching} of 2 runs.`);
  }

  const bare = await open(`${fileOf(box, '--no-transcripts')}#search=needle`);
  await textOf(bare, '#search .alert').toContain('does not hold the texts of 4 of 4 runs');
  await answerOf(bare).toContain('Nothing was searched');
});

it('explains a bad pattern, and stops an endless one while the page stays usable', async () => {
  const box = sandbox();
  box.append(results({ a: '1', b: '0' }, () => ({ answer: `${'a'.repeat(60)}!` })));
  const pages = [await open((await viewOf(box)).url), await open(fileOf(box))];
  const alertOf = (page) => textOf(page, '#search [role=alert]');
  for (const page of pages) {
    await type(page, 'a(');
    await alertOf(page).toContain('"a(" is not a regular expression');
    await type(page, '(a+)+$');
  }
  for (const page of pages) {
    await page.getByRole('gridcell').first().click();
    await textOf(page, '.side').toContain('aaa!');
    await page.keyboard.press('Escape');
  }
  for (const page of pages) await alertOf(page).toContain('stopped after 10 s without progress');
  for (const page of pages) {
    await type(page, '!');
    await eventually(() => page.locator('#search mark').allTextContents()).toEqual(['!', '!']);
  }
});
