import { symlinkSync } from 'node:fs';
import { relative } from 'node:path';
import { expect, it } from 'vitest';
import { convertSkillEvals } from '../../../src/formats/skill-evals/convert.js';
import { readSkillEvals } from '../../../src/formats/skill-evals/evals-file.js';
import { tempFolder } from '../../support/folder.js';

async function convert(
  content,
  { path = 'birds/evals/evals.json', from = 'birds', flags = {} } = {},
) {
  const folder = tempFolder();
  folder.write('birds/SKILL.md', '---\nname: herons\n---\nCount.');
  folder.write('birds/evals/files/a.csv', 'a');
  folder.write('private', 'a');
  symlinkSync(folder.path('private'), folder.path('birds/link'));
  folder.write(path, `\ufeff${JSON.stringify(content, null, '\t').replaceAll('\n', '\r\n')}`);
  const evals = await readSkillEvals(folder.path(from));
  const { sweep, copies, warnings } = convertSkillEvals(evals, flags, folder.path('e/sweep.yaml'));
  return { ...sweep, warnings, copies: copies.map(({ to }) => relative(folder.cwd, to)) };
}

it('reads expectations, assertions, an expected output alone, and none of those', async () => {
  const evals = [
    {
      id: 0,
      prompt: 'A',
      expected_output: 'Seven',
      expectations: ['X'],
      files: ['evals/files/a.csv'],
    },
    { id: 'two', prompt: 'B', assertions: ['X', { name: 'y', description: 'Y' }] },
    { prompt: 'C', expected_output: 'Seven', expectations: [], files: null },
    { prompt: 'D', expected_output: '' },
  ];
  expect(await convert({ skill_name: 'old', evals })).toMatchObject({
    arms: { without_skill: {}, with_skill: { skills: ['../birds'] } },
    tasks: [
      {
        id: 'eval-0',
        workspace: 'sweep-files/eval-0',
        graders: [{ rubric: ['X'], reference: 'Seven' }],
      },
      { id: 'two', graders: [{ kind: 'judge', rubric: ['X', 'Y'] }] },
      { id: 'eval-3', graders: [{ rubric: expect.stringContaining('Seven') }] },
      { graders: [] },
    ],
    copies: ['e/sweep-files/eval-0/evals/files/a.csv'],
    warnings: [expect.stringContaining('eval-4 will be run but not scored')],
  });
});

it("reads BenchFlow's cases", async () => {
  const cases = [{ id: 'a', question: 'Q', ground_truth: 'T', expected_behavior: ['B'] }];
  expect(await convert({ defaults: { timeout_sec: 90 }, cases })).toMatchObject({
    timeout: 90,
    tasks: [{ id: 'a', prompt: 'Q', graders: [{ rubric: ['B'], reference: 'T' }] }],
  });
});

it('runs trigger tests with the skill only', async () => {
  const path = 'birds/evals/triggers.json';
  const queries = [true, false].map((should_trigger) => ({ query: 'Q', should_trigger }));
  const { arms, tasks } = await convert(queries, { path, from: path });
  expect(Object.keys(arms)).toEqual(['with_skill']);
  expect(tasks.flatMap(({ graders }) => graders)).toEqual([
    { kind: 'used', skill: 'herons' },
    { kind: 'used', skill: 'herons', called: false, premises: false },
  ]);
});

it.for([
  [[], {}, 'evals is missing or empty'],
  [[{ id: 1 }], {}, 'line 3: evals[0] needs a prompt'],
  [[{ prompt: 'A' }, { id: 1, prompt: 'B' }], {}, 'evals[1].id is that of an earlier eval'],
  [[{ prompt: 'A', assertions: [{ type: 'contains' }] }], {}, 'expected a statement'],
  [[{ prompt: 'A', files: ['gone'] }], {}, 'there is no gone'],
  [[{ prompt: 'A', files: ['../private'] }], {}, 'expected a path within'],
  [[{ prompt: 'A', files: ['link'] }], {}, 'leads out of the skill'],
  [[{ prompt: 'A', files: ['evals'] }], {}, 'and so the answers'],
  [
    [{ prompt: 'A' }],
    { path: 'birds/x.json', from: 'birds/x.json' },
    'would be given to the agent',
  ],
  [[{ prompt: 'A' }], { flags: { target: '.' } }, '--target does not apply'],
])('refuses %j %j', async ([evals, options, message]) => {
  await expect(convert({ evals }, options)).rejects.toThrow(message);
});
