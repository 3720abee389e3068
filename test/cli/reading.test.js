import { readdirSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { ledgerText } from '../support/chain.js';
import { SAMPLE, sandbox } from '../support/command.js';
import { ENCODINGS } from '../support/encodings.js';

describe('standard input', () => {
  let expected;

  it.each(ENCODINGS)('a ledger with %s reads the same from standard input', (_, input) => {
    const box = sandbox();
    expected ??= [box.ok([SAMPLE]), box.ok([SAMPLE, '--project', 'rollout'])];
    expect([box.run('-', { input }), box.run('- --project rollout', { input })]).toEqual(expected);
    expect(readdirSync(box.cwd)).toEqual([]);
  });
});

it('prints the same bytes in any locale and time zone', () => {
  const box = sandbox();
  const env = { LC_ALL: 'de_DE.UTF-8', LANG: 'tr_TR.UTF-8', TZ: 'Asia/Kathmandu', COLUMNS: '40' };
  for (const project of ['report', 'cost', 'runs', 'rollout']) {
    expect(box.ok([SAMPLE, '--project', project], { env })).toEqual(
      box.ok([SAMPLE, '--project', project]),
    );
  }
});

it('a ledger that requires a feature verifies, but neither projects nor appends', () => {
  const box = sandbox();
  box.write('l.jsonl', ledgerText([['ledger.requires', null, { feature: 'time-travel' }]]));
  expect(box.ok('verify l.jsonl').stderr).toContain('time-travel');
  for (const command of ['l.jsonl', 'append l.jsonl']) {
    expect(box.run(command)).toMatchObject({
      status: 1,
      stderr: expect.stringContaining('time-travel'),
    });
  }
});

it('a ledger with a line beyond the limit is refused, by line', () => {
  const box = sandbox();
  box.write('l.jsonl', `${ledgerText([])}${'x'.repeat(34 * 2 ** 20)}\n`);
  expect(box.run('l.jsonl')).toMatchObject({
    status: 3,
    stderr: expect.stringMatching(/line 2.*32 MiB/),
  });
});
