// What the page shows and does, served and as a file.
import { readFileSync, rmSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { SAMPLE, sandbox } from '../support/command.js';
import { loop } from '../support/loop.js';
import { AS_CLAUDE, claudeRun, sweep, tasks } from '../support/sweep.js';
import { HOSTILE } from '../support/view.js';
import {
  eventually,
  fileOf,
  labelsOf,
  printedAnswer,
  SERVED_AND_FILE,
  textOf,
  useBrowser,
} from './support.js';
import { fleet } from '../support/fleet.js';

const open = useBrowser();

function sample() {
  const box = sandbox();
  box.write('l.jsonl', readFileSync(SAMPLE));
  return box;
}

/** Each arm writes its own name in a file, and only b's is the wanted one. */
function edits(more = {}, script = claudeRun([['Bash', { command: 'npm test' }]], 'I am done')) {
  const graders = [{ kind: 'file', path: 'note.txt', contains: 'by b' }];
  const box = sweep(
    { agent: AS_CLAUDE, arms: { a: {}, b: {} }, tasks: tasks(6), defaults: { graders }, ...more },
    `echo "by $REPLAY_ARM" > note.txt\n${script}`,
  );
  box.finish();
  return box;
}

const tablesOf = (page, within) =>
  page.locator(`${within} tr`).evaluateAll((rows) => rows.map((row) => row.textContent));

describe.each(SERVED_AND_FILE)('%s', (_, addressOf) => {
  it("shows a grader's whole output", async () => {
    const graders = [{ kind: 'command', run: 'seq 5000; echo the cause; seq 5000; exit 1' }];
    const page = await open(await addressOf(edits({ tasks: tasks(1), defaults: { graders } })));
    await page.getByRole('gridcell', { name: /^t0, b/ }).click();
    const output = page.locator('details', { hasText: 'Output of grader command' }).first();
    await output.locator('summary').click();
    expect(await output.locator('pre').innerText()).toMatch(/^1\n2\n[^]*the cause[^]*5000$/);
  });

  it('opens a cell beside the other arm, with checks, diff and tool calls', async () => {
    const page = await open(await addressOf(edits()));
    await page.getByRole('gridcell', { name: 't3, b: 1 passed' }).click();
    const [own, other] = ['section[aria-label=Arm]', 'section[aria-label="Beside it"]'];
    await textOf(page, `${own} .check`).toMatch(
      /note.txt contains "by b" passed.*it is there 1 time/,
    );
    await textOf(page, `${other} .check`).toMatch(/failed.*it is there 0 times/);
    await textOf(page, `${own} .added`).toBe('+by b\n');
    await textOf(page, `${other} .added`).toBe('+by a\n');
    await textOf(page, `${own} .call summary`).toBe('Bash npm test');
    await textOf(page, `${own} .call pre:last-child`).toBe('rm -rf /');
    await textOf(page, `${own} .turns`).toContain('I am done');
    await textOf(page, own).toContain('Do 3.');
  });

  it('switches the scoring, and replays to any entry as --until does', async () => {
    const box = edits();
    const finished = box.entries().length - 1;
    box.configure({
      defaults: { graders: [{ kind: 'file', path: 'note.txt', contains: 'by a' }] },
    });
    box.ok('rescore l.jsonl sweep.json --as fixed', { env: box.env });
    const page = await open(await addressOf(box));
    await textOf(page, '#answer strong').toBe('b is worse than a by 100.0 points,');
    await page.getByLabel('Scoring').selectOption('original');
    await textOf(page, '#answer .answer').toBe(printedAnswer(box, '--scoring original'));
    expect(await labelsOf(page)).toContain('t0, b: 1 passed');
    await page.getByLabel('Baseline').selectOption('b');
    await textOf(page, '#answer strong').toBe('a is worse than b by 100.0 points,');
    await page.getByLabel('Baseline').selectOption('');

    await page.getByLabel('Scoring').selectOption('fixed');
    for (const seq of [finished, 70, 41, 40, 5, 0, 55]) {
      await page.getByLabel('Replay to entry').fill(String(seq));
      await page.locator('main[aria-busy=false]').waitFor();
      await textOf(page, '#answer .answer').toBe(printedAnswer(box, `--until ${seq}`));
      const { done, planned } = box.json(`--until ${seq}`).progress;
      await textOf(page, '.progress').toContain(`${done} of ${planned} cells done`);
    }
    await page.getByRole('button', { name: 'Play' }).click();
    await textOf(page, '.state').toBe('Finished');
    await textOf(page, '#answer .answer').toBe(printedAnswer(box));
  });

  it('keeps what agents and files say as text', async () => {
    const box = edits(
      {
        name: 'hostile',
        arms: { a: {}, '<b>bold</b>': {} },
        tasks: [
          { id: '<img src=x>', prompt: HOSTILE },
          { id: '__proto__', prompt: 'Do.' },
        ],
      },
      `cat > '<i>.txt'\n${claudeRun([[HOSTILE, { command: HOSTILE }]], HOSTILE)}`,
    );
    box.append([
      { id: 'x', task: HOSTILE, arm: HOSTILE, seed: 0, status: 'quota', reason: HOSTILE },
    ]);
    const page = await open(await addressOf(box));
    await page.getByRole('gridcell', { name: '<img src=x>, <b>bold</b>' }).click();
    await textOf(page, '.turns').toContain(
      '</script><img src=x onerror="document.title=1"> ![x](x.png) \\u001b[2J',
    );
    await textOf(page, '.file').toContain('<i>.txt added');
    expect(await page.locator('img, a:not([href^="#"])').count()).toBe(0);
    expect(await page.title()).toBe('hostile');
    expect(await page.locator('#page').textContent()).not.toMatch(/[^\P{Cc}\n\t]|\u202e/u);
  });

  it('says which part a lost blob held', async () => {
    const box = edits();
    rmSync(box.path('l.jsonl.blobs'), { recursive: true });
    const page = await open(await addressOf(box));
    await page.getByRole('gridcell').first().click();
    await textOf(page, '.side').toMatch(/A blob with its workspace is missing.*I am done/s);
  });

  it('heeds the flags of a report', async () => {
    const [box, flags] = [sample(), '--where kind=bugfix --baseline placebo --unscored fail'];
    const page = await open(await addressOf(box, flags));
    await textOf(page, '#answer .answer').toBe(printedAnswer(box, flags));
    expect(await labelsOf(page)).toHaveLength(8 * 3);
  });
});

it('folds in the browser the very tables that the command printed into the file', async () => {
  for (const box of [sample(), edits()]) {
    const page = await open(fileOf(box));
    await page.locator('#figures').waitFor();
    // The causes of failure have a card of their own on the page.
    const printed = await tablesOf(page, '#plain .scrolls:not(h3:text("Why runs failed") + *)');
    expect(printed.length).toBeGreaterThan(20);
    expect(await tablesOf(page, '#figures')).toEqual(printed);
    expect(await page.locator('#plain').isVisible()).toBe(false);
  }
});

it('shows the report without scripts', async () => {
  const box = sample();
  const page = await open(fileOf(box), { javaScriptEnabled: false });
  expect(await page.locator('.answer').innerText()).toBe(printedAnswer(box));
});

it('holds an import back until its end, and makes no anytime claim for it', async () => {
  const box = sandbox();
  box.write('r.csv', 'task,arm,pass\nx,a,1\nx,b,0\ny,a,1\ny,b,1\n');
  box.ok('import r.csv --into l.jsonl');
  const page = await open(fileOf(box));
  await textOf(page, '#forest').toContain('95% intervals');
  await textOf(page, '#timeline').toContain('4 runs were imported');
  await textOf(page, '#spend .total').toBe('Unknown');
  await page.getByLabel('Replay to entry').fill(String(box.entries().length - 2));
  await textOf(page, '#answer .answer').toBe('This ledger has no runs yet.');
});

it('leaves every text out with --no-transcripts', async () => {
  const page = await open(fileOf(edits(), '--no-transcripts'));
  await page.getByRole('gridcell').first().click();
  await textOf(page, '.side').toMatch(/failed.*are not in this file/);
});

it('can be used with the keyboard alone', async () => {
  const page = await open(fileOf(sample()));
  const focused = () => page.locator(':focus').getAttribute('aria-label');
  const press = async (...keys) => {
    for (const key of keys) await page.keyboard.press(key);
  };
  const tabTo = async (label) => {
    for (let presses = 0; presses < 40; presses++) {
      await press('Tab');
      if ((await focused())?.startsWith(label)) return;
    }
    throw new Error(`Tab does not reach ${label}`);
  };
  await page.locator('#grid').waitFor();
  await tabTo('Replay to entry');
  await press('Home', 'ArrowRight', 'ArrowRight');
  await textOf(page, '.progress').toContain('0 of 216 cells done · 1 in flight');
  await press('End');
  await textOf(page, '.state').toBe('Finished');

  await tabTo('trailing-comma, vanilla');
  await press('End', 'ArrowUp', 'ArrowRight', 'Enter');
  await textOf(page, 'dialog h2').toBe('flat-config');
  await press('Escape');
  await eventually(focused).toMatch(/^flat-config, rules/);
});

it('has a light and a dark theme, tells outcomes apart by shape, and fits a phone', async () => {
  const page = await open(fileOf(sample()), {
    colorScheme: 'dark',
    viewport: { width: 380, height: 800 },
  });
  await page.locator('#forest svg').waitFor();
  const root = page.locator('html');
  const brightness = () =>
    root.evaluate((html) =>
      parseInt(html.computedStyleMap().get('background-color').toString().slice(4)),
    );
  expect(await brightness()).toBeLessThan(40);
  await page.getByLabel('Theme').selectOption('light');
  await eventually(brightness).toBeGreaterThan(220);
  expect(await root.evaluate((html) => html.scrollWidth)).toBe(380);

  const oneColour = ['pass', 'fail', 'limit', 'unscored', 'other', 'ink'].map(
    (name) => `--${name}: black;`,
  );
  await page.addStyleTag({
    content: `#grid .legend { display: grid; ${oneColour.join('')} } #grid .legend span { display: flex; height: 20px }`,
  });
  const shapes = [];
  for (const glyph of await page.locator('#grid .legend .glyph').all()) {
    shapes.push((await glyph.screenshot()).toString('hex'));
  }
  expect(new Set(shapes).size).toBe(6);
});

it("draws a loop's staircase, and rewinds it", async () => {
  const box = loop({ good: 'skill a t0', out: 'touch outside', idle: 'skill b t1; claim never' });
  box.finish();
  const page = await open(fileOf(box));
  await textOf(page, '#staircase').toContain(box.rows()[0].commit);
  await textOf(page, '#staircase').toContain('selection, not evidence');
  await textOf(page, '#staircase svg').toMatch(/accepted.*not allowed.*no sign of use/);
  expect(await page.locator('#staircase [aria-label="dot"] > *').count()).toBe(3);

  const { seq } = box.entries().find(({ type }) => type === 'candidate.screened');
  await page.getByRole('spinbutton').fill(String(seq));
  await page.keyboard.press('Enter');
  await textOf(page, '#staircase').toContain('0 of 3 candidates accepted, with 2 undecided');
});

it('shows which worker ran what', async () => {
  const box = await fleet({ tasks: tasks(2) });
  box.worker('<b>one');
  await box.complete();
  const page = await open(fileOf(box));
  await textOf(page, '#workers').toMatch(/<b>one.*2 runs/);
  await page.getByRole('gridcell').first().click();
  await textOf(page, 'dialog').toContain('worker <b>one');
});
