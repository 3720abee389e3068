import { describe, expect, it } from 'vitest';
import { expectVerdicts } from '../support/grading.js';
import { AS_CLAUDE, claudeRun } from '../support/sweep.js';

describe('module', () => {
  it('is given the answer, transcript and workspace, and its faults give no verdict', async () => {
    const beside = {
      'g.mjs': `import { readFileSync } from 'node:fs';
        export default async ({ answer, transcript, workspace, changes, options }) => {
          console.log('{ noise');
          if (answer === 'throw') throw new Error('broken');
          if (answer === 'spin') for (;;);
          if (answer === 'forget') return;
          if (answer === 'half') return 0.5;
          const looked = transcript.some((turn) => turn.calls?.[0]?.name === 'Read');
          return changes.length === 1 && looked && Number(readFileSync(workspace + '/n')) === options.n;
        };`,
    };
    const read = [['Read', { file_path: 'readme' }]];
    const { runs } = await expectVerdicts(
      {
        beside,
        agent: AS_CLAUDE,
        grading: { retries: 0 },
        graders: [{ kind: 'module', path: 'g.mjs', options: { n: 7 }, timeout: 4 }],
      },
      [
        ['is right', true, `echo 7 > n; ${claudeRun(read)}`],
        ['does not look', false, `echo 7 > n; ${claudeRun([])}`],
        ['does nothing', false, claudeRun([])],
        ['half', false, claudeRun([], 'half')],
        ...['throw', 'spin', 'forget'].map((answer) => [answer, null, claudeRun([], answer)]),
      ],
    );
    expect(runs.half.score).toBe(0.5);
    expect(runs.throw.reason).toMatch(/Error: broken/);
  });
});
