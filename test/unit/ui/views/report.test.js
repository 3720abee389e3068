import { parse } from 'csv-parse/sync';
import stringWidth from 'string-width';
import { describe, expect, it } from 'vitest';
import { VIEWS } from '../../../../src/ui/views/index.js';
import { replay } from '../../../../replay/replay.js';
import { toCsv } from '../../../../src/ui/text/csv.js';
import { toMarkdown } from '../../../../src/ui/text/markdown.js';
import { SAMPLE } from '../../../support/command.js';
import { planned, results } from '../../../support/results.js';
import { ledgerWith, textOf } from '../../../support/source.js';

const { view: reportView } = await VIEWS.report();

const reportOn = async (lines, options) => (await ledgerWith(lines)).report(options);

async function shown(lines, options = {}, project = 'report') {
  const { view } = await VIEWS[project]();
  const ledger = await ledgerWith(lines);
  return textOf(view.document(await ledger.project(view.projection(options))));
}

const ofSample = async (view) => (await replay(SAMPLE, { result: view.projection({}) })).result;

const opening = (text) => text.split('\n\n')[0].replaceAll('\n', ' ');
const priced = ({ arm }) => ({ usd: arm === 'old' ? 0.5 : 0.75 });
const DECIDED = results({ old: '0 0 0 0 0 0 0 1 1 0', new: '1 1 1 1 1 1 1 1 1 0' }, priced);

describe('the text opens with the answer', () => {
  it('and doubts the setup before it asks for more tasks, when nothing passes', async () => {
    const nothing = '0 0 0 0 0 0 0 0';
    expect(opening(await shown(results({ old: nothing, new: nothing })))).toContain(
      'Next: find out why no run passes in either arm',
    );
  });

  it('when an arm is better', async () => {
    expect(opening(await shown(DECIDED))).toBe(
      'new is better than old by 70.0 points, passing 90.0% against 20.0% (95% interval +35.4 to ' +
        '+100.0, p = 0.016, 10 tasks); it costs 1.50× as much (95% interval 1.50× to 1.50×; ' +
        '$0.75 against $0.50 a run).',
    );
  });

  it('when only timeouts make the difference', async () => {
    expect(opening(await shown(results({ old: '01 '.repeat(9), new: 'T1 '.repeat(9) })))).toMatch(
      /inconclusive: \+50.0 points.*as failures it is 0.0 points/,
    );
  });

  it('when it is worse', async () => {
    expect(opening(await shown(DECIDED, { baseline: 'new' }))).toMatch(
      /^old is worse than new by 70.0 points/,
    );
  });

  it('when nothing is decided, naming no winner and saying what could have been seen', async () => {
    const text = opening(
      await shown(results({ old: '1 0 '.repeat(20), new: '1 1 0 0 '.repeat(10) })),
    );
    expect(text).toMatch(
      /^new against old is inconclusive: 0.0 points.*cost of one or both is unknown.*about 3\d\.\d points/,
    );
    expect(text).not.toMatch(/better|worse/);
  });

  it.each([
    [results({ only: '1 0' }), /^only passes 50.0% .*no other arm/],
    [results({ old: '1 .', new: '. 1' }), /no task is scored in both/],
    [results({ only: `0 ${'1 '.repeat(2999)}` }), /^only passes 99.9% /],
    [results({ only: 'Q' }), /^only has no scored run \(1 unscored\)/],
    [[], /no runs yet/],
  ])('when there is nothing to compare, case %#', async (lines, sentence) => {
    expect(opening(await shown(lines))).toMatch(sentence);
  });
});

it('then shows bars, what was not scored and why, the disagreements, and the head', async () => {
  const text = await shown(results({ old: '11 00 1Q T0', new: '11 10 00 ?0' }));
  expect(text).toMatch(/^old .*├─*●─*┤.* 3\/6$/m);
  expect(text).toMatch(/1 {2}quota: rate limit\n +1 {2}timeout\nnew +1 {2}no verdict/);
  expect(text).toMatch(/^t1 +1\/2 +0\/2\nt2 +0\/2 +1\/1$/m);
  expect(text).toMatch(/\nHead [0-9a-f]{64}\n$/);
});

it('says when the sweep is unfinished, or was extended after results were in', async () => {
  const plan = (seeds) => planned(['t0'], ['old', 'new'], seeds);
  expect(await shown([plan(2), ...results({ old: '1' })])).toContain(
    'unfinished: 1 of 4 cells done',
  );
  expect(await shown([plan(1), plan(2), ...results({ old: '11', new: '00' })])).not.toMatch(
    /unfinished|extended/,
  );
  expect(await shown([plan(1), ...results({ old: '1', new: '0' }), plan(2)])).toContain(
    'extended after results',
  );
});

it('makes the planned comparisons, unless a baseline is named', async () => {
  const lines = [planned(['t0'], ['a', 'b', 'c'], 1, { comparisons: [['c', 'b']] })];
  const pairs = async (baseline) =>
    (await reportOn(lines, { baseline })).comparisons.map(({ arm, baseline }) => arm + baseline);
  expect([await pairs(), await pairs('c')]).toEqual([['cb'], ['ac', 'bc']]);
});

describe('awkward names', () => {
  const names = ['=cmd|<b>*x*\x1b[2J', 'x'.repeat(130), '日本語'.repeat(25)];
  const awkward = (arms) =>
    results(
      Object.fromEntries(arms.map((arm, index) => [arm, `1${index % 2}1010101 0Q10000000 1`])),
      (run) => ({
        task: run.task + arms[0].repeat(3),
        tags: [`key=${arms[0]}`],
        reason: 'word '.repeat(100),
        usd: 123456.789 * (run.seed + run.arm.length),
        tokens: 1e10 * (run.seed + run.arm.length),
        wallSeconds: 1e6,
      }),
    );

  it.each([
    ['report', { by: 'key' }],
    ['checkpoint', {}],
    ['dead-route', {}],
    ['cost', {}],
    ['runs', {}],
  ])('keep %s within 100 columns, and the terminal safe', async (project, options) => {
    for (const arms of [names, names.slice(0, 2)]) {
      const text = await shown(awkward(arms), options, project);
      expect(Math.max(...text.split('\n').map((line) => stringWidth(line)))).toBeLessThanOrEqual(
        100,
      );
      expect(text).not.toContain('\x1b');
    }
  });

  it('stay text in Markdown and in a spreadsheet', async () => {
    const result = await reportOn(awkward(names));
    expect(toMarkdown(reportView.document(result))).toContain('| =cmd\\|\\<b\\>\\*x\\*');
    expect(parse(toCsv(reportView.rows(result)), { columns: true })[0].arm).toMatch(/^'=cmd/);
  });
});

it('gives the same figures as JSON, Markdown and CSV', async () => {
  const result = await reportOn(DECIDED, { baseline: 'new' });
  const [{ difference, p }] = result.comparisons;
  expect([difference, p]).toEqual([-0.7, 1 / 64]);
  expect(parse(toCsv(reportView.rows(result)), { columns: true })).toMatchObject([
    { kind: 'arm', arm: 'old', passRate: '0.2', usd: '5', p: '' },
    { kind: 'arm', arm: 'new' },
    {
      kind: 'comparison',
      arm: 'old',
      baseline: 'new',
      difference: '-0.7',
      p: '0.015625',
      conclusion: 'worse',
    },
    { kind: 'note', code: 'baseline-chosen' },
  ]);
  const markdown = toMarkdown(reportView.document(result));
  expect(markdown).toMatch(/^\*\*old is worse than new by 70.0 points/);
  expect(markdown).toMatch(/^\| old \| -70.0 \| .* \| 0.016 \| worse \|$/m);
});

it('points out arms whose names differ by a typo, and tasks that only one arm ran', async () => {
  const { notes } = await reportOn(results({ old: '1 0 1', 'Old ': '1 1 .' }));
  expect(notes.map(({ code }) => code)).toEqual(['similar-arms', 'unpaired', 'too-few-tasks']);
});

it.each(['checkpoint', 'dead-route', 'cost', 'runs'])(
  '%s has a CSV and a Markdown form',
  async (project) => {
    const { view } = await VIEWS[project]();
    const result = await ofSample(view);
    expect(parse(toCsv(view.rows(result))).flat()).toContain('placebo');
    expect(toMarkdown(view.document(result))).toContain('| placebo |');
  },
);
