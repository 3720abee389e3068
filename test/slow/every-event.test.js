// The fixture stands for what users have stored. If this fails, mend the code, and not the fixture.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { parseLines, ROOT, sandbox } from '../support/command.js';

const FOLDER = join(ROOT, 'test/fixtures/every-event');
const LEDGER = join(FOLDER, 'ledger.jsonl');
const HEAD = '17ad9de467437e78d8e1e330ae1d5d69841824843e59dd8f08f5600786e51aac';
const entries = parseLines(readFileSync(LEDGER, 'utf8'));
/** Its last entry requires a feature that no version has. */
const until = ['--until', String(entries.length - 2)];

it('verifies, with its blobs, as it was first written', () => {
  expect(JSON.parse(sandbox().ok(['verify', LEDGER, '--format', 'json']).stdout)).toMatchObject({
    head: HEAD,
    blobs: 13,
  });
});

it('uses every type of event, unless a later fixture does', () => {
  const { allOf } = JSON.parse(readFileSync(join(ROOT, 'dist/schemas/entry.json')));
  const later = ['amended', 'retired', 'file-written', 'set-aside', 'copied', 'sealed'].flatMap(
    (name) => parseLines(readFileSync(join(FOLDER, '..', name, 'ledger.jsonl'), 'utf8')),
  );
  const used = new Set([...entries, ...later].map(({ type }) => type));
  expect(
    allOf.map((each) => each.if.properties.type.const).filter((type) => !used.has(type)),
  ).toEqual([]);
});

it.for(readdirSync(join(FOLDER, 'expected')))('still gives all that is in %s', (name) => {
  const { stdout } = sandbox().ok([
    LEDGER,
    ...until,
    '--project',
    name.replace('.jsonl', ''),
    '--format',
    'json',
  ]);
  const given = stdout.startsWith('{\n') ? [JSON.parse(stdout)] : parseLines(stdout);
  expect(given).toMatchObject(parseLines(readFileSync(join(FOLDER, 'expected', name), 'utf8')));
});

it('still rebuilds a workspace, and is refused from its last entry on', () => {
  const box = sandbox();
  const { run } = entries.find(({ data }) => data.arm === 'seat:good');
  box.ok(['show', LEDGER, run, ...until, '--checkout', 'back']);
  expect(box.read('back/skills/b')).toMatch(/^t0\nt1\nh0\n/);
  expect(box.run([LEDGER])).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('"made-up"'),
  });
});
