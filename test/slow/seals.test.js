// Seals at their real size, through the built command.
import { gzipSync } from 'node:zlib';
import { expect, it } from 'vitest';
import { replay, report } from 'sweep-ledger';
import { checkSeals, isSeal, linesOf } from '../support/seals.js';
import { sweep, tasks } from '../support/sweep.js';

/** About 1.3 MB of entries a run, in lines of 2,000 digits, which are stored as text. */
const TALKS = `seq -f 'line %02000g' 600; echo "last of $REPLAY_TASK"; echo done`;

it('seals a sweep, its resume and an import, and reads them in every way', async () => {
  const box = sweep({ tasks: tasks(3) }, TALKS);
  box.finish('--tasks t0');
  box.finish();
  const rows = Array.from({ length: 1500 }, (_, index) => `imported-${index},a,${index % 2}\n`);
  box.write('results.csv', `task,arm,pass\n${rows.join('')}`);
  box.ok('import results.csv --into l.jsonl');
  const text = box.read('l.jsonl');
  expect(checkSeals(text)).toBeGreaterThanOrEqual(5);
  expect(box.launches()).toHaveLength(3);

  box.ok('import results.csv --into l.jsonl');
  expect(box.read('l.jsonl')).toBe(text);
  expect(box.ok('verify l.jsonl').stdout).toContain(box.entries().at(-1).hash);

  // These two are read line by line, because their seals no longer start their ranges.
  const expected = box.json();
  for (const input of [gzipSync(text), text.replaceAll('\n', '\r\n')]) {
    expect(JSON.parse(box.ok('- --format json', { input }).stdout)).toEqual(expected);
  }
  expect(expected.arms).toMatchObject([{ passed: 753 }]);
  expect(box.ok('show l.jsonl t1/a/0').stdout).toContain('last of t1');
  expect(box.ok(['search', 'l.jsonl', 'last of t2']).stdout).toContain('t2');

  const lines = linesOf(text);
  const at = lines.findIndex(isSeal) + 100;
  box.write('l.jsonl', lines.with(at, lines[at].replace('line 0', 'line 1')).join(''));
  for (const threads of [1, 3]) {
    await expect(
      replay(box.path('l.jsonl'), { report: report() }, { threads }),
    ).rejects.toMatchObject({ code: 'damage', line: at + 1 });
  }
});
