import { describe, expect, it } from 'vitest';
import { beginWithDescendants, bystander, DESCENDANTS, living } from '../support/descendants.js';
import { isAlive, sweep, tasks, until } from '../support/sweep.js';

describe.runIf(process.platform === 'linux')('no descendant outlives', () => {
  it.each([
    ['SIGINT', 130],
    ['SIGTERM', 143],
  ])('%s', async (signal, code) => {
    const box = sweep({ tasks: tasks(3) }, `${DESCENDANTS}; sleep 600`);
    const { child, exited } = await beginWithDescendants(box);
    child.kill(signal);
    expect(await exited).toMatchObject({
      status: code,
      stderr: expect.stringContaining('To resume: replay run'),
    });
    expect(living(box)).toEqual([]);
    expect(box.runs()).toMatchObject([{ status: 'interrupted', reason: `stopped by ${signal}` }]);
    expect(box.audit().stopped).toMatchObject({ reason: 'signal', detail: signal });
  });

  it('SIGKILL of the runner, by more than 5 s', async () => {
    const [box, other] = [sweep({}, `${DESCENDANTS}; sleep 600`), bystander()];
    (await beginWithDescendants(box)).child.kill('SIGKILL');
    await until(() => living(box).length + box.scratch().length === 0, 5);
    expect(isAlive(other)).toBe(true);
  });
});
