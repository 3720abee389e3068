// The user's settings that a throwaway home copies may change between the runs of one arm.
import { expect, it } from 'vitest';
import { capture, sweep, tasks } from '../support/sweep.js';

it.for([
  ['codex', '.codex/config.toml', 'model_reasoning_effort = "high"'],
  ['claude', '.claude/settings.json', '{"effortLevel":"high"}'],
])("tells of a change in the effort that %s's throwaway home copies", ([kind, file, settings]) => {
  const box = sweep(
    { agent: { kind, argv: ['sh', './agent.sh'] }, home: 'throwaway', tasks: tasks(2) },
    `case $1 in exec | -p) cat ${capture(`${kind}/tool-edit`)} ;; *) echo 1.0.0 ;; esac`,
  );
  expect(box.finish().stderr).not.toContain('your settings');
  box.write(`home/${file}`, settings);
  box.configure({ tasks: tasks(3) });
  expect(box.finish().stderr).toMatch(/made with the agent's defaults.*effort\w*="high"/i);
  expect(box.data('run.started').map(({ agent }) => agent.settings)).toEqual([
    undefined,
    undefined,
    expect.stringContaining('="high"'),
  ]);
});
