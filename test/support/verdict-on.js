import { writeFileSync } from 'node:fs';
import { expect } from 'vitest';
import { verify } from '../../ledgers/reading/verify.js';
import { report } from '../../projections/report/report.js';
import { replay } from '../../replay/replay.js';

/**
 * Writes a ledger, and describes how it reads, such as `3 entries, torn` or `damage at line 2`.
 * `verify` parses every entry and a report only some, and the two must agree.
 */
export async function verdictOn(path, content) {
  writeFileSync(path, content);
  const damage = (error) => (error.code === 'damage' ? `damage at line ${error.line}` : error);
  const describeEnd = (entries, torn) => `${entries} entries${torn ? ', torn' : ''}`;
  const verified = await verify(path).then(
    ({ entries, tornBytes }) => describeEnd(entries, tornBytes),
    damage,
  );
  let torn = false;
  const replayed = await replay(
    path,
    { report: { ...report(), result: (_, { entries }) => ({ entries }) } },
    { onWarning: () => (torn = true) },
  ).then((results) => describeEnd(results.report.entries, torn), damage);
  expect(replayed).toEqual(verified);
  return verified;
}
