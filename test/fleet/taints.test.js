import { expect, it } from 'vitest';
import { fleet } from '../support/fleet.js';
import { AS_CLAUDE, claudeRun, tasks } from '../support/sweep.js';

it("taints a worker's run that reads the coordinator's files on a shared disk", async () => {
  const graders = [{ kind: 'command', run: 'sh check.sh', hidden: 'hidden' }];
  const config = { agent: AS_CLAUDE, tasks: tasks(3), defaults: { graders } };
  const box = await fleet(config, '. "$OUT/$REPLAY_TASK"');
  box.write('hidden/check.sh', 'true');
  ['hidden/check.sh', 'l.jsonl', 'agent.sh'].forEach((name, index) =>
    box.write(`out/t${index}`, claudeRun([['Read', { file_path: box.path(name) }]])),
  );
  box.worker('w1');
  await box.complete();
  await box.complete();
  expect(box.launches()).toHaveLength(3);
  const results = box.runs().map(({ task, pass, taints }) => [task, taints?.[0].kind ?? pass]);
  expect(Object.fromEntries(results)).toEqual({ t0: 'hidden', t1: 'ledger', t2: true });
  expect(box.data('ledger.requires')).toEqual([{ feature: 'taints' }]);
});
