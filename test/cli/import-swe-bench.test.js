import { expect, it } from 'vitest';
import { sandbox } from '../support/command.js';

// Made-up instances, in the three shapes that SWE-bench results come in.
const [A, B, C, D, E, F] = ['o__x-1', 'o__x-2', 'o__y-3', 'o__y-4', 'o__y-5', 'o__y-6'];

function importing(name, content, flags = '') {
  const box = sandbox();
  box.write(name, JSON.stringify(content, null, 1));
  box.write('ids.txt', [A, B, C, D].join('\r\n'));
  return { box, ...box.run(`import ${name} --into l.jsonl ${flags}`) };
}

const passes = (box) => Object.fromEntries(box.lines('runs').map(({ task, pass }) => [task, pass]));

it('reads leaderboard details, naming the arm after the file and tagging each repository', () => {
  const { box } = importing('my-model.json', {
    [A]: { resolved: true, cost: 0.5, api_calls: 9 },
    [B]: { resolved: false },
    [C]: { resolved: null, cost: 1 },
  });
  expect(passes(box)).toEqual({ [A]: true, [B]: false, [C]: null });
  expect(box.json('--where repo=o/x').arms).toMatchObject([
    { arm: 'my-model', passRate: 0.5, usd: 0.5, usdComplete: false },
  ]);
});

it('reads a harness report, leaving what was never graded unscored', () => {
  const { box, stderr } = importing('m.run.json', {
    schema_version: 2,
    total_instances: 7,
    resolved_ids: [A],
    unresolved_ids: [B, F],
    empty_patch_ids: [C],
    error_ids: [D],
    incomplete_ids: [E],
    infra_failure_ids: [D, F],
  });
  expect(passes(box)).toEqual({
    [A]: true,
    [B]: false,
    [C]: false,
    [D]: null,
    [E]: null,
    [F]: null,
  });
  expect(box.json('--unscored fail').arms[0].passRate).toBeCloseTo(1 / 6);
  expect(stderr).toContain('counts 7 instances but lists 6');
});

it("reads a submission's results only with the full list of instances", () => {
  const [path, content] = [
    '20260101_agent/results/results.json',
    { resolved: [A], no_generation: [B], no_logs: [C] },
  ];
  expect(importing(path, content)).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('--instances'),
  });
  const { box } = importing(path, content, '--instances ids.txt');
  expect(passes(box)).toEqual({ [A]: true, [B]: false, [C]: null, [D]: false });
  expect(box.json().arms[0].arm).toBe('20260101_agent');
});

it.each([
  [{ [A]: { resolved: true }, [B]: { resolved: 'maybe' } }, '', /line 5: o__x-2: resolved/],
  [{ [A]: { resolved: true }, [B]: { cost: 1 } }, '', /line 5: o__x-2 has no "resolved"/],
  [{ resolved_ids: [A], unresolved_ids: [A] }, '', /line 6: .*also in unresolved_ids/],
  [{ resolved: [F] }, '--instances ids.txt', /line 3: .*not in ids.txt/],
])('refuses a bad file by line, case %#', (content, flags, message) => {
  const { box, stderr } = importing('m.json', content, flags);
  expect(stderr).toMatch(message);
  expect(box.exists('l.jsonl')).toBe(false);
});
