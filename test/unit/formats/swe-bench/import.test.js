import { expect, it } from 'vitest';
import { ledgerBeside } from '../../../support/formats.js';

// Made-up instances, in the three shapes that SWE-bench results come in.
const [A, B, C, D, E, F] = ['o__x-1', 'o__x-2', 'o__y-3', 'o__y-4', 'o__y-5', 'o__y-6'];

const withResults = (name, content) =>
  ledgerBeside({ [name]: JSON.stringify(content, null, 1), 'ids.txt': [A, B, C, D].join('\r\n') });

const passes = async (box) =>
  Object.fromEntries((await box.runs()).map(({ task, pass }) => [task, pass]));

it('reads leaderboard details, naming the arm after the file and tagging each repository', async () => {
  const box = withResults('my-model.json', {
    [A]: { resolved: true, cost: 0.5, api_calls: 9 },
    [B]: { resolved: false },
    [C]: { resolved: null, cost: 1 },
  });
  await box.import('my-model.json');
  expect(await passes(box)).toEqual({ [A]: true, [B]: false, [C]: null });
  expect((await box.report({ where: ['repo=o/x'] })).arms).toMatchObject([
    { arm: 'my-model', passRate: 0.5, usd: 0.5, usdComplete: false },
  ]);
});

it('reads a harness report, leaving what was never graded unscored', async () => {
  const box = withResults('m.run.json', {
    schema_version: 2,
    total_instances: 7,
    resolved_ids: [A],
    unresolved_ids: [B, F],
    empty_patch_ids: [C],
    error_ids: [D],
    incomplete_ids: [E],
    infra_failure_ids: [D, F],
  });
  const warnings = await box.importWarnings('m.run.json');
  expect(await passes(box)).toEqual({
    [A]: true,
    [B]: false,
    [C]: false,
    [D]: null,
    [E]: null,
    [F]: null,
  });
  expect((await box.report({ unscored: 'fail' })).arms[0].passRate).toBeCloseTo(1 / 6);
  expect(warnings).toContain('counts 7 instances but lists 6');
});

it("reads a submission's results only with the full list of instances", async () => {
  const [path, content] = [
    '20260101_agent/results/results.json',
    { resolved: [A], no_generation: [B], no_logs: [C] },
  ];
  const box = withResults(path, content);
  expect(await box.refusal(path)).toContain('--instances');
  await box.import(path, { instances: box.path('ids.txt') });
  expect(await passes(box)).toEqual({ [A]: true, [B]: false, [C]: null, [D]: false });
  expect((await box.report()).arms[0].arm).toBe('20260101_agent');
});

it.each([
  [{ [A]: { resolved: true }, [B]: { resolved: 'maybe' } }, undefined, /line 5: o__x-2: resolved/],
  [{ [A]: { resolved: true }, [B]: { cost: 1 } }, undefined, /line 5: o__x-2 has no "resolved"/],
  [{ resolved_ids: [A], unresolved_ids: [A] }, undefined, /line 6: .*also in unresolved_ids/],
  [{ resolved: [F] }, 'ids.txt', /line 3: .*not in ids.txt/],
])('refuses a bad file by line, case %#', async (content, instances, message) => {
  const box = withResults('m.json', content);
  expect(await box.refusal('m.json', { instances: instances && box.path(instances) })).toMatch(
    message,
  );
});

it.each([
  ['details', { [A]: { resolved: true }, [B]: { resolved: false } }],
  ['a harness report', { resolved_ids: [A], unresolved_ids: [B], incomplete_ids: [C, F] }],
])('counts the instances that %s lacks as unscored, and refuses strays', async (_, content) => {
  const box = withResults('r.json', content);
  const few = box.path(box.put('few.txt', A));
  expect(await box.refusal('r.json', { instances: few })).toContain(`${B} is not in few.txt`);
  await box.import('r.json', { instances: box.path('ids.txt') });
  expect(await passes(box)).toEqual({ [A]: true, [B]: false, [C]: null, [D]: null });
  expect((await box.report({ unscored: 'fail' })).arms[0].passRate).toBe(1 / 4);
});

it("does not take another harness's summary lists for a report", async () => {
  const results = [
    { task: 'a', pass: true },
    { task: 'b', pass: false },
  ];
  const box = withResults('r.json', { results, resolved_ids: ['a'] });
  expect(await box.import('r.json')).toMatchObject([{ kind: 'table', added: 2 }]);
});

it('counts no header or note in the list of instances as an instance', async () => {
  const box = ledgerBeside({
    'r.json': { 'o__x-1': { resolved: true } },
    'ids.csv': 'instance_id\no__x-1\no__x-2\n',
    'noted.txt': 'o__x-1\no__x-2\nTotal: 2\n',
  });
  expect(await box.refusal('r.json', { instances: box.path('noted.txt') })).toContain(
    'noted.txt, line 3: "Total:" is not an instance id',
  );
  await box.import('r.json', { instances: box.path('ids.csv') });
  expect(await box.runs()).toHaveLength(2);
});
