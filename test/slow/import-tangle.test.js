import { describe, expect, it } from 'vitest';
import { AS_CLAUDE, claudeRun, sweep, tasks } from '../support/sweep.js';
import { expectSameReport } from '../support/tangle-import.js';

describe('a rollout ledger', () => {
  it('of our own gives the same report, with tool calls and correction rounds', async () => {
    const read = [['Read', { file_path: 'a.txt' }]];
    const source = sweep(
      {
        ...{ agent: AS_CLAUDE, baseline: 'b', tasks: tasks(2, { tags: ['x'] }) },
        arms: { a: { rounds: { depth: 1 } }, b: {} },
      },
      `if grep -q earlier; then\n${claudeRun(read)}\nelse\n${claudeRun(read, 'no')}\nfi`,
    );
    source.finish();
    expect(source.json().arms[0]).toMatchObject({ passed: 2, corrections: 2 });
    await expectSameReport(source.lines('rollout'), source.json('--by tag'));
  });
});
