import { expect, it } from 'vitest';
import { jsonLines, sandbox } from '../support/command.js';

it('an acknowledgement survives kill -9 in the middle of a flood', async () => {
  const lines = Array.from({ length: 20_000 }, (_, id) => ({
    id,
    task: `t${id}`,
    arm: 'a',
    pass: true,
    usd: 1,
  }));
  const box = sandbox();
  const writer = box.start('append l.jsonl');
  writer.child.stdin.write(jsonLines(lines));
  let last;
  for (let count = 0; count < 1500; count++) last = await writer.next();
  writer.child.kill('SIGKILL');
  await writer.exited;
  box.ok(`verify l.jsonl --expect ${last.head}`);

  box.append(lines);
  expect(box.json('--project cost')).toMatchObject({ usd: 20_000, runs: 20_000 });
});
