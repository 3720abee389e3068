import { expect, it } from 'vitest';
import { report } from '../../../../projections/report/report.js';
import { toMarkdown, withoutAutolinks } from '../../../../src/ui/text/markdown.js';
import { briefDocument } from '../../../../src/ui/views/brief.js';

const HEAD = 'f'.repeat(64);

/** Only the last arm fails its tasks. */
function briefOf(arms, gate, cautions = 0) {
  const projection = report({ gate });
  const state = projection.init();
  for (const [index, arm] of arms.entries()) {
    for (let task = 0; task < 14; task++) {
      const run = `${index}.${task}`;
      const fold = (type, data) => projection.fold(state, { type, run, data });
      fold('run.started', { task: `t${task}`, arm, seed: 0 });
      fold('run.finished', { status: 'completed' });
      fold('verdict', { pass: index < arms.length - 1 });
    }
  }
  const result = projection.result(state, { head: HEAD, entries: 0 });
  result.notes = Array(cautions).fill({ code: 'made-up', message: 'Made\nup.' });
  return { result, text: withoutAutolinks(toMarkdown(briefDocument(result))) };
}

const named = (count) => Array.from({ length: count }, (_, index) => `arm${index}`);

it.each([1, 2, 7, 30].flatMap((arms) => [0, 5, 40].map((cautions) => [arms, cautions])))(
  'shows or counts everything in 20 lines, with %i arms and %i cautions',
  (arms, cautions) => {
    const { result, text } = briefOf(named(arms), ['better', 'no-worse=0.9'], cautions);
    const lines = text.trimEnd().split('\n');
    expect(lines.length).toBeLessThanOrEqual(20);
    expect(lines.at(-1)).toContain(`Head ${HEAD}`);
    const total = (shown, counted) =>
      lines.filter((line) => shown.test(line)).length +
      Number(counted.exec(lines.at(-1))?.[1] ?? 0);
    const unmet = result.gates.filter(({ met }) => !met).length;
    expect(total(/^\| arm\d/, /(\d+) arm/)).toBe(arms);
    expect(total(/^- Gate \S+ is not met/, /(\d+) gates? that \w+ not met/)).toBe(unmet);
    expect(total(/^- Gate \S+ is met/, /(\d+) gates? that \w+ met/)).toBe(
      result.gates.length - unmet,
    );
    expect(total(/^- Take care/, /(\d+) caution/)).toBe(cautions);
  },
);

it('keeps the baseline and an arm that is worse, when not all arms fit', () => {
  expect(briefOf(named(30)).text).toMatch(/\| arm0 \|[^]*\| arm29 \|.*worse/);
});

it('lets no name become markup, a link or a mention', () => {
  const { text } = briefOf(
    ['@octocat #12', '<img src=x>|\n[a](https://x.test) www.x.test'],
    ['better'],
  );
  expect(text).not.toMatch(/@\w|(?<!&)#\d|(?<!\\)[<[]|:\/\/|www\./);
  const rows = text.split('\n').filter((line) => line.startsWith('|'));
  expect(new Set(rows.map((row) => row.split(/(?<!\\)\|/).length)).size).toBe(1);
});
