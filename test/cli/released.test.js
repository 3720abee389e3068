// The two promises: released code keeps working, and stored data keeps opening. The fixtures stand
// for what users have stored, so if a test here fails, mend the code and not the fixture.
import { cpSync, mkdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'csv-parse/sync';
import { expect, it } from 'vitest';
import { BIN, parseLines, ROOT, sandbox } from '../support/command.js';
import { digestOutput } from '../support/released.js';
import { PATH } from '../support/sweep.js';

const FIXTURES = join(ROOT, 'test/fixtures');
const outputs = JSON.parse(readFileSync(join(FIXTURES, 'released/outputs.json')));

/** The report has gained figures and sentences, and the sample's staircase repeats two of them. */
const isReport = (args) => /--project report |made-up-rules.jsonl --project staircase /.test(args);

/** A loop's staircase gives its reasons in plainer words. Its JSON, CSV and export are unchanged. */
const isReworded = (args) =>
  /every-event.* --project staircase --format (text|markdown)/.test(args);

it.concurrent.for(Object.keys(outputs).filter((args) => !isReport(args) && !isReworded(args)))(
  'gives the released bytes for replay %s',
  async (args) => {
    expect(await digestOutput(BIN, args)).toBe(outputs[args]);
  },
);

/**
 * The sample's comparisons have unequal seeds, and one is inconclusive. The released version left
 * seeds out of p, gave too narrow an interval, and understated the detectable difference.
 */
const CORRECTED =
  /^\/notes\/|^\/(comparisons\/\d|\d|\d\/comparison)\/(p|pAdjusted|interval\/\d|intervalLow|intervalHigh|low|high|detectableDifference)$/;

/** Each value that is no object or list, by its path. */
const leavesOf = (value, path = '') =>
  value !== null && typeof value === 'object'
    ? Object.entries(value).flatMap(([key, each]) => leavesOf(each, `${path}/${key}`))
    : [[path, typeof value === 'number' ? Number(value.toPrecision(9)) : value]];

function parseOutput(args, text) {
  if (args.endsWith('csv')) return parse(text, { columns: true });
  return text.startsWith('{\n') ? JSON.parse(text) : parseLines(text);
}

const reports = JSON.parse(readFileSync(join(FIXTURES, 'released/reports.json')));

it.for(Object.keys(reports))('gives every released key and figure for replay %s', (args) => {
  const [ledger, ...flags] = args.split(' ');
  const { stdout } = sandbox().ok([join(ROOT, ledger), ...flags]);
  const given = new Map(leavesOf(parseOutput(args, stdout)));
  const changed = leavesOf(parseOutput(args, reports[args]))
    .filter(([path, value]) => given.get(path) !== value)
    .map(([path]) => path);
  expect(changed.filter((path) => !(ledger.includes('samples') && CORRECTED.test(path)))).toEqual(
    [],
  );
});

it('resumes a sweep that the released version stored until it was killed, paying for no run again', () => {
  const box = sandbox();
  cpSync(join(FIXTURES, 'killed'), box.cwd, { recursive: true });
  mkdirSync(box.path('out'));
  const stored = box.read('ledger.jsonl');
  const logged = (name) => box.read(`out/${name}`).trim().split('\n').sort();

  const resume = 'run sweep.yaml --ledger ledger.jsonl --format json';
  const { stdout } = box.ok(resume, { env: { PATH, OUT: box.path('out') } });

  // Of its eight cells, six were graded, one was being graded, and one was cut off in its run.
  expect(logged('run')).toEqual(['two/rules/1']);
  expect(logged('graded')).toEqual(['two/plain/0', 'two/rules/1']);
  expect(JSON.parse(stdout).arms).toMatchObject([
    { arm: 'plain', scored: 4, passed: 2 },
    { arm: 'rules', scored: 4, passed: 4 },
  ]);
  expect(box.read('ledger.jsonl').startsWith(stored)).toBe(true);
  expect(box.ok('verify ledger.jsonl').stdout).toMatch(/^OK/);
});
