import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'csv-parse/sync';
import stringWidth from 'string-width';
import { describe, expect, it } from 'vitest';
import { ROOT, SAMPLE, sandbox } from '../support/command.js';
import { planned, results } from '../support/results.js';

function shown(lines, flags = '') {
  const box = sandbox();
  box.append(lines);
  return box.ok(`l.jsonl ${flags}`).stdout;
}

const opening = (text) => text.split('\n\n')[0].replaceAll('\n', ' ');
const priced = ({ arm }) => ({ usd: arm === 'old' ? 0.5 : 0.75 });
const DECIDED = results({ old: '0 0 0 0 0 0 0 1 1 0', new: '1 1 1 1 1 1 1 1 1 0' }, priced);

describe('the text opens with the answer', () => {
  it('when an arm is better', () => {
    expect(opening(shown(DECIDED))).toBe(
      'new is better than old by 70.0 points, passing 90.0% against 20.0% (95% interval +35.4 to ' +
        '+100.0, p = 0.016, 10 tasks); it costs 1.50× as much ($0.75 against $0.50 a run).',
    );
  });

  it('when only timeouts make the difference', () => {
    expect(opening(shown(results({ old: '01 '.repeat(9), new: 'T1 '.repeat(9) })))).toMatch(
      /inconclusive: \+50.0 points.*as failures it is 0.0 points/,
    );
  });

  it('when it is worse', () => {
    expect(opening(shown(DECIDED, '--baseline new'))).toMatch(
      /^old is worse than new by 70.0 points/,
    );
  });

  it('when nothing is decided, naming no winner and saying what could have been seen', () => {
    const text = opening(shown(results({ old: '1 0 '.repeat(20), new: '1 1 0 0 '.repeat(10) })));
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
  ])('when there is nothing to compare, case %#', (lines, sentence) => {
    expect(opening(shown(lines))).toMatch(sentence);
  });
});

it('then shows bars, what was not scored and why, the disagreements, and the head', () => {
  const text = shown(results({ old: '11 00 1Q T0', new: '11 10 00 ?0' }));
  expect(text).toMatch(/^old .*├─*●─*┤.* 3\/6$/m);
  expect(text).toMatch(/1 {2}quota: rate limit\n +1 {2}timeout\nnew +1 {2}no verdict/);
  expect(text).toMatch(/^t1 +1\/2 +0\/2\nt2 +0\/2 +1\/1$/m);
  expect(text).toMatch(/\nHead [0-9a-f]{64}\n$/);
});

it('says when the sweep is unfinished, or was extended after results were in', () => {
  const plan = (seeds) => planned(['t0'], ['old', 'new'], seeds);
  expect(shown([plan(2), ...results({ old: '1' })])).toContain('unfinished: 1 of 4 cells done');
  expect(shown([plan(1), plan(2), ...results({ old: '11', new: '00' })])).not.toMatch(
    /unfinished|extended/,
  );
  expect(shown([plan(1), ...results({ old: '1', new: '0' }), plan(2)])).toContain(
    'extended after results',
  );
});

it('makes the planned comparisons, unless a baseline is named', () => {
  const lines = [planned(['t0'], ['a', 'b', 'c'], 1, { comparisons: [['c', 'b']] })];
  const pairs = (flags) =>
    JSON.parse(shown(lines, `--format json ${flags}`)).comparisons.map(
      ({ arm, baseline }) => arm + baseline,
    );
  expect([pairs(''), pairs('--baseline c')]).toEqual([['cb'], ['ac', 'bc']]);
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

  it.each(['report --by key', 'checkpoint', 'dead-route', 'cost', 'runs'])(
    'keep %s within 100 columns, and the terminal safe',
    (project) => {
      for (const arms of [names, names.slice(0, 2)]) {
        const text = shown(awkward(arms), `--project ${project}`);
        expect(Math.max(...text.split('\n').map((line) => stringWidth(line)))).toBeLessThanOrEqual(
          100,
        );
        expect(text).not.toContain('\x1b');
      }
    },
  );

  it('stay text in Markdown and in a spreadsheet', () => {
    expect(shown(awkward(names), '--format markdown')).toContain('| =cmd\\|\\<b\\>\\*x\\*');
    expect(parse(shown(awkward(names), '--format csv'), { columns: true })[0].arm).toMatch(
      /^'=cmd/,
    );
  });
});

it('gives the same figures as JSON, Markdown and CSV', () => {
  const [{ difference, p }] = JSON.parse(
    shown(DECIDED, '--baseline new --format json'),
  ).comparisons;
  expect([difference, p]).toEqual([-0.7, 1 / 64]);
  expect(parse(shown(DECIDED, '--baseline new --format csv'), { columns: true })).toMatchObject([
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
  ]);
  const markdown = shown(DECIDED, '--baseline new --format markdown');
  expect(markdown).toMatch(/^\*\*old is worse than new by 70.0 points/);
  expect(markdown).toMatch(/^\| old \| -70.0 \| .* \| 0.016 \| worse \|$/m);
});

it.each(['checkpoint', 'dead-route', 'cost', 'runs'])(
  '%s has a CSV and a Markdown form',
  (project) => {
    const show = (format) =>
      sandbox().ok([SAMPLE, '--project', project, '--format', format]).stdout;
    expect(parse(show('csv')).flat()).toContain('placebo');
    expect(show('markdown')).toContain('| placebo |');
  },
);

it("the README shows the sample's real report, which says that it is made up", () => {
  const text = sandbox().ok([SAMPLE]).stdout;
  const [, excerpt] = /```text\n(.*?)```/s.exec(readFileSync(join(ROOT, 'README.md'), 'utf8'));
  for (const line of excerpt.split('\n')) expect(text).toContain(line);
  expect(text).toContain('Made-up');
});

it('stops quietly when its reader does', async () => {
  const { child, next, exited } = sandbox().start([SAMPLE, '--project', 'rollout']);
  await next();
  child.stdout.destroy();
  expect(await exited).toEqual({ status: 0, stderr: '' });
});

it('points out arms whose names differ by a slip, and tasks that only one arm ran', () => {
  const { notes } = JSON.parse(shown(results({ old: '1 0 1', 'Old ': '1 1 .' }), '--format json'));
  expect(notes.map(({ code }) => code)).toEqual(['similar-arms', 'unpaired', 'too-few-tasks']);
});
