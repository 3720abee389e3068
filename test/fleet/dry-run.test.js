import { expect, it } from 'vitest';
import { fleet } from '../support/fleet.js';
import { tasks } from '../support/sweep.js';

it("estimates a dry run's time by the fleet's size, and not by this machine's concurrency", async () => {
  const box = await fleet({ tasks: tasks(5) });
  const secondsLeft = (args) =>
    JSON.parse(box.finish(`--dry-run --format json ${args}`).stdout).left.seconds;
  const onFleet = `--nats ${box.server.url}`;
  box.finish('--limit 1');
  const alone = secondsLeft('');
  expect(secondsLeft(onFleet)).toBeNull();
  expect(secondsLeft(`${onFleet} --concurrency 4`)).toBeCloseTo(alone / 4, 5);
});
