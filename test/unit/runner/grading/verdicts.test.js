import { describe, expect, it } from 'vitest';
import { librarySweep } from '../../../support/runner.js';

describe('grading', () => {
  const verdictOf = async (graders, script) => {
    const box = librarySweep({ defaults: { graders } }, script);
    await box.finish();
    return { ...(await box.runs())[0], box };
  };

  it.each([
    [{ run: 'exit 125' }, /exit code 125/],
    [{ run: 'no-such-program' }, /exit code 127/],
    [{ run: 'kill -SEGV $$' }, /exit code 139/],
    [{ run: 'sleep 60', timeout: 0.2 }, /still running after/],
    [{ run: 'exit 3', noVerdict: 3 }, /exit code 3/],
    [{ run: 'true', wrap: ['false'] }, /its wrap did not start it/],
  ])('gives no verdict, and no fail, for %j', async (grader, reason) => {
    const run = await verdictOf([{ kind: 'command', ...grader }]);
    expect(run).toMatchObject({
      status: 'completed',
      pass: null,
      reason: expect.stringMatching(reason),
    });
    expect(await run.box.audit()).toMatchObject({ resume: { grade: 1, run: 0 } });
  });
});
