import { readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { gzipSync } from 'node:zlib';
import { describe, expect, it } from 'vitest';
import { ledgerText } from '../support/chain.js';
import { SAMPLE, sandbox } from '../support/command.js';
import { EVENTFUL } from '../support/eventful.js';
import { results } from '../support/results.js';

function eventful() {
  const box = sandbox();
  box.append(EVENTFUL);
  return box;
}

function contentOf(box, name) {
  if (!box.exists(`${name}/.`) || name.endsWith('.out')) return box.read(name);
  return readdirSync(box.path(name)).map((file) => [file, box.read(`${name}/${file}`)]);
}

describe.each([
  ['tangle-cost', '.out'],
  ['junit', '.out'],
  ['atif', ''],
])('%s', (kind, suffix) => {
  it('gives the same bytes from a gzipped ledger, standard input and --until, in any time zone', () => {
    const box = eventful();
    const bytes = readFileSync(box.path('l.jsonl'));
    const last = box.entries().at(-1).seq;
    box.write('l.gz', gzipSync(bytes));
    let count = 0;
    const exported = (args, options) => {
      const out = `new/${count++}${suffix}`;
      box.ok(`export ${args} --to ${kind} --out ${out}`, options);
      return contentOf(box, out);
    };
    const plain = exported('l.jsonl');
    expect(exported('l.gz', { env: { TZ: 'Asia/Tokyo' } })).toEqual(plain);
    expect(exported('-', { input: gzipSync(bytes) })).toEqual(plain);
    box.append([{ id: 'later', task: 't3', arm: 'old', pass: true }]);
    expect(exported(`l.jsonl --until ${last}`)).toEqual(plain);
    expect(exported('l.jsonl')).not.toEqual(plain);
  });
});

it('prints with --out -, and replaces an earlier export, also through a link', () => {
  const box = eventful();
  const printed = box.ok('export l.jsonl --to junit --out -');
  expect(printed.stderr).toBe('');
  box.ok('export l.jsonl --to tangle-cost --out real.xml');
  symlinkSync('real.xml', box.path('link.xml'));
  box.ok('export l.jsonl --to junit --out link.xml');
  expect(box.read('real.xml')).toBe(printed.stdout);
});

it.each([
  ['l.jsonl --to atif --out -', 'written as a folder', 1],
  ['l.jsonl --to junit --out old.xml --scoring none', 'there is no scoring "none"', 1],
  ['l.jsonl --to junit --out old.xml --where none', 'no task has the tag "none"', 1],
  ['damaged.jsonl --to junit --out old.xml', 'damaged at line', 3],
])('refuses %s, and writes nothing', (args, message, status) => {
  const box = sandbox();
  const ledger = readFileSync(SAMPLE, 'utf8');
  box.write('l.jsonl', ledger);
  box.write('damaged.jsonl', ledger.replace('"pass":true', '"pass":null'));
  box.write('old.xml', 'old');
  const names = readdirSync(box.cwd);
  expect(box.run(`export ${args}`)).toMatchObject({
    status,
    stderr: expect.stringContaining(message),
  });
  expect([box.read('l.jsonl'), box.read('old.xml')]).toEqual([ledger, 'old']);
  expect(readdirSync(box.cwd)).toEqual(names);
});

it("has the output that another harness sent after a run's end, however much later", () => {
  const box = sandbox();
  const events = [
    ['run.started', 'r', { task: 't', arm: 'a', seed: 0 }],
    ['run.finished', 'r', { status: 'completed' }],
    ...Array(3).fill(['note', null, { text: 'x'.repeat(1e6) }]),
    ['stream.event', 'r', { fd: 1, n: 0, text: 'late words' }],
    ['verdict', 'r', { pass: true }],
  ];
  box.write('l.jsonl', ledgerText(events));
  expect(box.ok('show l.jsonl r --raw').stdout).toBe('late words\n');
  box.ok('import l.jsonl --into copy.jsonl');
  expect(box.read('copy.jsonl')).toContain('late words');
});

it('prints warnings and what it wrote on stderr', () => {
  const box = sandbox();
  box.append(results({ old: '1', new: '0' }));
  const { stdout, stderr } = box.ok('export l.jsonl --to harness-kit --out out');
  expect(stdout).toBe('');
  expect(stderr).toMatch(/^warning: .*old is written as off[^]*\nWrote \d+ files in out\n$/);
});
