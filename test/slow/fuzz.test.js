import { readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { parse } from 'yaml';
import { loadExperiment } from '../../src/runner/planning/experiment.js';
import { openSweep } from '../../src/formats/open-sweep.js';
import { LocalFiles } from '../../src/config/local-files.js';
import { settingsOf } from '../../src/config/settings.js';
import { check } from '../support/arbitraries.js';
import { ledgerText } from '../support/chain.js';
import { parseLines, ROOT, sandbox } from '../support/command.js';
import { EVENTFUL } from '../support/eventful.js';
import {
  edits,
  fuzzImport,
  jsonOf,
  projectAll,
  spoilt,
  spoiltBytes,
  unlessRefused,
} from '../support/fuzz.js';

const read = (path) => readFileSync(join(ROOT, path));

it('reads a ledger with any bytes spoilt as a part of itself, or calls it damaged', async () => {
  const [box, bytes] = [sandbox(), read('test/fixtures/format-1/ledger.jsonl')];
  const heads = ['0'.repeat(64), ...parseLines(bytes.toString()).map(({ hash }) => hash)];
  const property = fc.asyncProperty(edits, async (changes) => {
    const results = await projectAll(box.write('l.jsonl', spoiltBytes(bytes, changes))).catch(
      unlessRefused,
    );
    if (results) expect(heads).toContain(results.report.head);
  });
  await check(property, 200);
});

it('projects a well-hashed ledger with any values spoilt, or calls it damaged', async () => {
  const box = sandbox();
  const events = parseLines(read('test/fixtures/every-event/ledger.jsonl').toString()).slice(1, -1);
  const property = fc.asyncProperty(edits, async (changes) => {
    const values = spoilt(
      events.map(({ data }) => data),
      changes,
    );
    const text = ledgerText(
      events.map(({ type, run }, index) => [type, run, jsonOf(values[index] ?? null)]),
    );
    await projectAll(box.write('l.jsonl', text)).catch(unlessRefused);
  });
  await check(property, 150);
});

it.for(['claude', 'codex', 'opencode', 'gemini', 'acp'])(
  "imports %s's output spoilt, or refuses it",
  async (from) => {
    for (const name of readdirSync(join(ROOT, 'test/fixtures/agents', from))) {
      const bytes = read(`test/fixtures/agents/${from}/${name}`);
      if (name.endsWith('.jsonl') && bytes.length > 0) {
        await fuzzImport(name, bytes, { from, task: 't', arm: 'a' }, 15);
      }
    }
  },
);

it.for([
  ['runs.csv', 'l.jsonl --project runs --format csv'],
  ['runs.jsonl', 'l.jsonl --project runs --format json'],
  ['rollout.jsonl', 'l.jsonl --project rollout'],
  ['ab.json', 'export l.jsonl --to ab-bench-v2 --out -'],
  ['cost.jsonl', 'export l.jsonl --to tangle-cost --out -'],
  ['staircase.jsonl', 'export loop.jsonl --to tangle-staircase --out -'],
])('imports %s spoilt, or refuses it', async ([name, command]) => {
  const box = sandbox();
  box.append(EVENTFUL);
  box.write(
    'loop.jsonl',
    read('test/fixtures/every-event/ledger.jsonl').toString().replace(/.*\n$/, ''),
  );
  symlinkSync(
    join(ROOT, 'test/fixtures/every-event/ledger.jsonl.blobs'),
    box.path('loop.jsonl.blobs'),
  );
  await fuzzImport(name, Buffer.from(box.ok(command).stdout), {}, 80);
});

it.for(['scripted', 'claude'])(
  'reads the sweep file %s.yaml spoilt, or says where it is wrong',
  async (name) => {
    const box = sandbox();
    box.ok(`init . --agent ${name}`);
    const bytes = readFileSync(box.path('sweep.yaml'));
    const property = fc.asyncProperty(edits, fc.boolean(), async (changes, isByValue) => {
      const text = isByValue
        ? jsonOf(spoilt(parse(bytes.toString(), { merge: true }), changes))
        : spoiltBytes(bytes, changes);
      try {
        const { file } = await openSweep(
          box.write('sweep.yaml', text),
          {},
          { purpose: 'look', warn: () => {} },
        );
        await loadExperiment(new LocalFiles(file), settingsOf(file), {});
      } catch (error) {
        unlessRefused(error);
        expect(error.message).toContain('sweep.yaml');
      }
    });
    await check(property, 300);
  },
);
