import { describe, expect, it } from 'vitest';
import { audit } from '../../../src/index.js';
import { auditDocument } from '../../../src/ui/views/audit.js';
import { SAMPLE } from '../../support/command.js';
import { librarySweep } from '../../support/runner.js';
import { textOf } from '../../support/source.js';
import { tasks, usage } from '../../support/sweep.js';

describe('audit', () => {
  it('says when the budget lets a resume start nothing', async () => {
    const box = librarySweep({ tasks: tasks(3), budget: { usd: 1 } }, `${usage(1)}; echo done`);
    await box.go();
    expect((await textOf(auditDocument(await box.audit()))).replace(/\s+/g, ' ')).toMatch(
      /stopped early at .*the budget allows no more.*First, though: \$1\.00 of \$1\.00/,
    );
  });

  it('reads a ledger that no runner wrote', async () => {
    expect(await audit(SAMPLE)).toMatchObject({
      runner: null,
      resume: null,
      chain: { holds: true },
    });
  });
});
