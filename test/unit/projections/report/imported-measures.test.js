import { describe, expect, it } from 'vitest';
import { importFiles } from '../../../../src/index.js';
import { tempLedger } from '../../../support/source.js';
import { capture } from '../../../support/sweep.js';

describe('process measures', () => {
  it.each([
    ['claude', { reads: 1, steps: 3, finalContext: 24061 }],
    ['codex', { reads: 1, steps: null, finalContext: null }],
    ['opencode', { reads: 1, steps: 3, finalContext: 24061 }],
  ])(
    'are taken from imported output of %s, and unknown where it does not show them',
    async (agent, process) => {
      const box = tempLedger();
      await importFiles([capture(`${agent}/tool-edit`)], box.file, { verdict: 'pass' });
      expect((await box.report()).arms[0].process).toMatchObject({
        toolCalls: 2,
        filesChanged: null,
        ...process,
      });
    },
  );
});
