// Checks the queries of docs/guides/results.md and examples/queries against what `replay` reports.
import { execFileSync } from 'node:child_process';
import { chmodSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { DuckDBInstance } from '@duckdb/node-api';
import { describe, expect, it } from 'vitest';
import { BIN, parseLines, ROOT, sandbox } from '../support/command.js';
import { EVENTFUL } from '../support/eventful.js';
import { read } from '../support/manual.js';
import { event } from '../support/results.js';
import { capture } from '../support/sweep.js';

const sh = (code) => ({ kind: 'sh', code });
const jq = (name) => [sh(`jq -cnR -L examples/queries 'include "ledger"; ${name}' ledger.jsonl`)];
const view = (name) =>
  [read('examples/queries/ledger.sql'), `FROM ${name}`].map((code) => ({ kind: 'sql', code }));

const IN_THE_GUIDE = read('docs/guides/results.md')
  .split(/^## /m)
  .find((section) => section.startsWith('Querying'))
  .split(/^### /m)
  .slice(1)
  .map((section) => [
    section.split('\n', 1)[0],
    [...section.matchAll(/^```(\w+).*?\n(.*?)^```/gms)].map(([, kind, code]) => ({ kind, code })),
  ]);
const EXAMPLES = new Map([
  ...IN_THE_GUIDE,
  ['Spend with jq', jq('spend')],
  ['Pass rates with jq', jq('pass_rates')],
  ['Spend with DuckDB', view('spend')],
  ['Pass rates with DuckDB', view('pass_rates')],
  [
    'What a naive query gets wrong',
    [
      sh(`jq -s 'map(select(.type == "cost.receipt").data.usd) | add' ledger.jsonl
        jq -s 'map(select(.type == "verdict" and .data.pass)) | length' ledger.jsonl`),
    ],
  ],
]);

/** Imports a table, and cuts the ledger inside the entry that would have finished the import. */
function cutOffImport(box, name) {
  box.write(name, `task,arm,pass,cost\n${name},old,true,64\n`);
  box.ok(`import ${name} --into l.jsonl`);
  box.write('l.jsonl', box.read('l.jsonl').slice(0, -100));
}

const LEDGERS = {
  'retries, a rescore and replaced receipts': (box) => box.append(EVENTFUL),
  'those, imports that were cut off, an unfinished rescore and a torn tail'(box) {
    box.append(EVENTFUL);
    cutOffImport(box, 'first.csv');
    box.append([
      event('scoring.started', null, { scoring: 'late' }),
      event('verdict', 'o5', { pass: true, scoring: 'late' }),
    ]);
    box.ok(['import', capture('claude/tool-edit'), '--into', 'l.jsonl', '--verdict', 'pass']);
    cutOffImport(box, 'second.csv');
  },
};

const byArm = (rows) => rows.toSorted((a, b) => (a.arm === null || a.arm > b.arm ? 1 : -1));
const near = (value) => expect.closeTo(value, 9);
const passRates = (box) =>
  byArm(box.json().arms).map(({ arm, passRate }) => ({ arm, pass_rate: near(passRate) }));
const cost = (box) => box.json('--project cost');

const EXPECTED = {
  'The cells that failed': (box) =>
    box
      .lines('runs')
      .filter(({ run }) => ['n2', 'o4', 'o5'].includes(run))
      .map(({ task, arm, seed }) => ({ task, arm, seed })),
  'Pass rates in DuckDB': passRates,
  'What a naive query gets wrong': (box) => [
    expect.toSatisfy((usd) => usd > cost(box).usd),
    expect.toSatisfy(
      (passed) => passed > box.json().arms.reduce((sum, arm) => sum + arm.passed, 0),
    ),
  ],
  'Spend with jq': (box) => [near(cost(box).usd)],
  'Pass rates with jq': passRates,
  'The ledger itself': (box) => [box.lines('runs').at(-1).measures?.tools ?? {}],
  'Spend with DuckDB': (box) =>
    byArm(cost(box).byArm).map(({ arm, usd }) => ({ arm, usd: near(usd) })),
  'Pass rates with DuckDB': passRates,
};

/** Gives what the last block prints. */
async function run(box, blocks) {
  box.write('ledger.jsonl', box.read('l.jsonl'));
  symlinkSync(join(ROOT, 'examples'), box.path('examples'));
  chmodSync(
    box.write('bin/replay', `#!/bin/sh\nexec '${process.execPath}' '${BIN}' "$@"\n`),
    0o755,
  );
  const env = { PATH: `${box.path('bin')}:${process.env.PATH}` };
  const settings = { file_search_path: box.cwd, autoinstall_known_extensions: 'false' };
  const database = await (await DuckDBInstance.create(':memory:', settings)).connect();
  let printed;
  for (const { kind, code } of blocks) {
    if (kind === 'sql') printed = (await database.runAndReadAll(code)).getRowObjectsJson();
    else {
      const options = { cwd: box.cwd, env, encoding: 'utf8', stdio: 'pipe' };
      printed = parseLines(execFileSync('bash', ['-eo', 'pipefail', '-c', code], options));
    }
  }
  return printed;
}

it('checks every example on the page', () => {
  expect([...EXAMPLES.keys()].sort()).toEqual(Object.keys(EXPECTED).sort());
});

describe.each(Object.entries(LEDGERS))('a ledger with %s', (name, fill) => {
  it.each(Object.entries(EXPECTED))('%s', async (title, expected) => {
    const box = sandbox();
    fill(box);
    const printing = run(box, EXAMPLES.get(title));
    if (title.includes('naive') && name.includes('torn')) {
      await expect(printing).rejects.toThrow(/Unfinished/);
    } else expect(await printing).toEqual(expected(box));
  });
});
