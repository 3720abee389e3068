// A quick sample of the fault simulator. `npm run simulate` runs as many schedules as it is told.
import { spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { ROOT } from '../support/command.js';
import { PATH } from '../support/sweep.js';

const simulate = (args) =>
  spawnSync(process.execPath, [join(ROOT, 'test/simulator/main.js'), ...args.split(' ')], {
    env: { PATH },
    encoding: 'utf8',
  });

it.for([
  ['writer', '--writer 300'],
  ['runner', '--runner 30 --every 6'],
  ['salvage', '--salvage 12 --every 6'],
])(
  'loses nothing that the %s acknowledged, and pays for nothing twice',
  { timeout: 300_000 },
  ([name, args]) => {
    expect(simulate(args)).toMatchObject({
      status: 0,
      stdout: expect.stringMatching(`^${name}: \\d+ schedules.*\n +[1-9]\\d* wrote a seal`),
    });
  },
);

it.for([
  ['writer', 'sync'],
  ['writer', 'syncFolder'],
  ['runner', 'sync'],
])('catches a %s whose %s does nothing, and says how to repeat that', ([name, lie]) => {
  const { status, stdout } = simulate(`--${name} 300 --lies ${lie}`);
  const [repeat] = /--repeat \S+/.exec(stdout);
  expect([status, simulate(`${repeat} --lies ${lie}`).status, simulate(repeat).status]).toEqual([
    1, 1, 0,
  ]);
});
