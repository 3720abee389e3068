import { readdirSync, readFileSync } from 'node:fs';
import { join, parse } from 'node:path';
import { expect, it } from 'vitest';
import { parseLines, ROOT } from '../support/command.js';
import { fuzzImport } from '../support/fuzz.js';
import { withFiles } from '../support/importing.js';

const FOLDER = join(ROOT, 'test/fixtures/imports');
const FILES = Object.fromEntries(
  readdirSync(FOLDER).map((name) => [name, readFileSync(join(FOLDER, name))]),
);
const NAMES = Object.keys(FILES);

it("tells each tool's file from the others, in one command", () => {
  const box = withFiles(FILES);
  const { stdout } = box.bring(NAMES.join(' '));
  for (const name of NAMES) expect(stdout).toContain(`${name} (${parse(name).name})`);
  expect(box.cost().tokens).toMatchObject({ input: 4320, cacheRead: 1900, output: 400 });
});

it("shows and searches a session's transcript", () => {
  const box = withFiles(FILES);
  box.bring('claude-session.jsonl codex-session.jsonl');
  const { run } = parseLines(box.read('l.jsonl')).find(({ type }) => type === 'run.started');
  expect(box.ok(`show l.jsonl ${run}`).stdout).toMatch(/Count the files[^]*Bash.*ls[^]*Two\./);
  expect(box.ok('search l.jsonl Listing').stdout).toContain('Found in 1 of 2 runs');
});

it('exports over the imported file only with --force', () => {
  const box = withFiles(FILES);
  box.bring('lm-eval.jsonl');
  const command = 'export l.jsonl --to junit --out lm-eval.jsonl';
  expect(box.run(command)).toMatchObject({ status: 1, stderr: expect.stringContaining('--force') });
  expect(box.read('lm-eval.jsonl')).toBe(FILES['lm-eval.jsonl'].toString());
  box.ok(`${command} --force`);
  expect(box.read('lm-eval.jsonl')).toContain('<testsuites');
});

it.for(NAMES)('imports %s spoilt, or refuses it', (name) => fuzzImport(name, FILES[name], {}, 40));

it('refuses a second --sheet, which would take the place of the first', () => {
  expect(withFiles({}).refusal('r.xlsx --sheet a --sheet b')).toContain('one sheet at a time');
});
