import { expect, it } from 'vitest';
import { parseLines, sandbox } from '../support/command.js';
import { rolloutSchema } from '../support/rollout-schema.js';
import { capture } from '../support/sweep.js';

it("imports an agent's output with --task and --verdict, and prints its rollout line", () => {
  const box = sandbox();
  box.ok([
    'import',
    capture('claude/tool-edit'),
    '--into',
    'l.jsonl',
    '--task',
    't',
    '--verdict',
    'pass',
  ]);
  const lines = parseLines(box.ok('l.jsonl --project rollout').stdout);
  expect(lines).toMatchObject([
    { task: { instance_id: 't' }, policy: { harness: 'claude' }, outcome: { reward: 1 } },
  ]);
  rolloutSchema.parse(lines[0]);
});

it('refuses empty output with exit 1, unless --from names the agent, and takes --exit-code', () => {
  const box = sandbox();
  box.write('run.jsonl', '');
  const { status, stderr } = box.run('import run.jsonl --into l.jsonl');
  expect([status, box.exists('l.jsonl')]).toEqual([1, false]);
  expect(stderr).toMatch(/empty[^]*--from/);
  box.ok('import run.jsonl --into l.jsonl --from codex --exit-code 2');
  expect(box.lines('runs')).toMatchObject([{ arm: 'codex', status: 'error' }]);
});
