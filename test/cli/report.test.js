import { parse } from 'csv-parse/sync';
import { expect, it } from 'vitest';
import { SAMPLE, sandbox } from '../support/command.js';
import { blocksOf } from '../support/manual.js';
import { event, results } from '../support/results.js';

it("the README shows the sample's real report, which says that it is made up", () => {
  const text = sandbox().ok([SAMPLE]).stdout;
  const [[, excerpt]] = blocksOf('text', ['README.md']);
  for (const line of excerpt.split(/\n| …/)) expect(text).toContain(line);
  expect(text).toContain('Made-up');
});

it('stops quietly when its reader does', async () => {
  const { child, next, exited } = sandbox().start([SAMPLE, '--project', 'rollout']);
  await next();
  child.stdout.destroy();
  expect(await exited).toEqual({ status: 0, stderr: '' });
});

it('takes --baseline, and prints JSON, Markdown and CSV', () => {
  const box = sandbox();
  box.append(results({ old: '0 0 0 0 0 0 0 1 1 0', new: '1 1 1 1 1 1 1 1 1 0' }));
  const shown = (format) => box.ok(`l.jsonl --baseline new --format ${format}`).stdout;
  expect(JSON.parse(shown('json')).comparisons).toMatchObject([{ difference: -0.7, p: 1 / 64 }]);
  expect(shown('markdown')).toMatch(/^\*\*old is worse than new by 70.0 points/);
  expect(parse(shown('csv'), { columns: true })[2]).toMatchObject({
    kind: 'comparison',
    difference: '-0.7',
    p: '0.015625',
  });
});

it('takes --unscored, --scoring, --by and more than one --where', () => {
  const box = sandbox();
  box.append([
    ...results({ a: '1 ? 1 1' }, ({ task }) => ({ tags: ['level=easy', `id=${task}`] })),
    event('scoring.started', null, { scoring: 'later' }),
    event('scoring.finished', null, { scoring: 'later' }),
  ]);
  expect(
    box.json('--unscored fail --scoring original --by level --where id!=t2 --where id!=t3'),
  ).toMatchObject({
    unscored: 'fail',
    scoring: 'original',
    arms: [{ tasks: 2, passRate: 0.5 }],
    groups: [{ group: 'level=easy' }],
  });
});

it('prints no colour into a pipe, whatever CI says', () => {
  const box = sandbox();
  expect(box.ok([SAMPLE], { env: { CI: 'true' } }).stdout).toBe(box.ok([SAMPLE]).stdout);
});
