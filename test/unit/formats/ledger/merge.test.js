import { expect, it } from 'vitest';
import { importFiles } from '../../../../src/formats/import-files.js';
import { ledgerBeside } from '../../../support/formats.js';
import { results } from '../../../support/results.js';

it('does not count twice a table that both ledgers imported', async () => {
  const [box, other] = [ledgerBeside(), ledgerBeside()];
  for (const each of [box, other]) {
    await each.import(each.put('r.csv', 'task,arm,pass\nt0,a,1\nt1,a,0\n'));
  }
  await other.append(results({ b: '1 1' }));
  expect(await importFiles([other.file], box.file)).toMatchObject([
    { added: 2, updated: 0, unchanged: 2 },
  ]);
});
