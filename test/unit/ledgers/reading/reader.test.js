import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { describe, expect, it } from 'vitest';
import { verify } from '../../../../ledgers/reading/verify.js';
import { openWriter } from '../../../../ledgers/writing/open.js';
import { checkpoint } from '../../../../projections/checkpoint.js';
import { cost } from '../../../../projections/cost.js';
import { deadRoute } from '../../../../projections/dead-route.js';
import { report } from '../../../../projections/report/report.js';
import { replay } from '../../../../replay/replay.js';
import { openLedger } from '../../../../src/record/recorder.js';
import { ledgerText } from '../../../support/chain.js';
import { ROOT, SAMPLE } from '../../../support/command.js';
import { ENCODINGS } from '../../../support/encodings.js';
import { errorOf, tempFolder, tempLedger } from '../../../support/source.js';

const TEXT = readFileSync(SAMPLE, 'utf8');
const reportOn = async (path, options) =>
  (await replay(path, { report: report() }, options)).report;
const refusal = (cause) => ({ code: 'unsupported', message: expect.stringContaining(cause) });

it.each(ENCODINGS)('a ledger with %s reads the same from a file', async (_, content) => {
  const ledger = tempLedger();
  ledger.write('l.jsonl', content);
  expect(await ledger.report()).toEqual(await reportOn(SAMPLE));
  expect(ledger.warnings).toEqual([]);
  expect(readdirSync(ledger.cwd)).toEqual(['l.jsonl']);
});

it('--until gives what the ledger gave when it was that long', async () => {
  const ledger = tempLedger();
  ledger.write(
    'l.jsonl',
    TEXT.split(/(?<=\n)/)
      .slice(0, 401)
      .join(''),
  );
  expect(await reportOn(SAMPLE, { until: 400, onWarning: ledger.onWarning })).toEqual(
    await ledger.report(),
  );
  expect(ledger.warnings).toEqual([]);
  await ledger.report({ until: 9999 });
  expect(ledger.warnings).toEqual([expect.stringContaining('no entry 9999')]);
});

it('calls a cut gzip file damage, and does not write to a gzipped ledger', async () => {
  const { write } = tempFolder();
  const cut = write('cut.gz', gzipSync(TEXT).subarray(0, 5000));
  expect(await errorOf(reportOn(cut))).toMatchObject({ code: 'damage' });
  expect(await errorOf(openLedger(write('l.jsonl.gz', gzipSync(TEXT))))).toMatchObject({
    code: 'bad-input',
    message: expect.stringContaining('gzipped'),
  });
});

describe('ledgers from other versions', () => {
  it('format 1, with every core event, keeps opening with the same results', async () => {
    const path = join(ROOT, 'test/fixtures/format-1/ledger.jsonl');
    expect((await verify(path)).blobs).toBe(1);
    const replayed = await replay(path, {
      checkpoint: checkpoint(),
      cost: cost(),
      report: report(),
      deadRoute: deadRoute(),
    });
    expect(replayed.checkpoint).toMatchObject({ planned: 5, done: 3, pending: 2, inFlight: 0 });
    expect(replayed.cost).toMatchObject({ usd: 0.75, complete: false, committedUsd: 1.75 });
    expect(replayed.report).toMatchObject({
      scoring: 'strict',
      arms: [{ passed: 0, scored: 1 }, {}, {}],
    });
    expect(replayed.deadRoute.routes.filter(({ blocked }) => blocked)).toEqual([]);
  });

  it('unknown types and fields verify and are skipped', async () => {
    const ledger = tempLedger();
    ledger.write(
      'l.jsonl',
      ledgerText([
        ['run.started', 'r', { task: 't', arm: 'a', seed: 0, future: { deep: true } }],
        ['future.thing', 'r', { pass: false }],
        ['constructor', null, {}],
        ['run.finished', 'r', { status: 'completed' }],
        ['verdict', 'r', { pass: true }],
      ]),
    );
    await verify(ledger.file);
    expect((await ledger.report()).arms[0]).toMatchObject({ passed: 1, scored: 1 });
  });

  it('a newer format is refused by name, and left alone', async () => {
    const ledger = tempLedger();
    const path = ledger.write('l.jsonl', `${ledgerText([], 2)}a line in format 2\n`);
    const repair = () => openWriter(path, { types: ['*'], repair: true });
    for (const open of [reportOn, verify, openLedger, repair]) {
      expect(await errorOf(open(path))).toMatchObject(refusal('format 2'));
    }
    expect(ledger.read('l.jsonl')).toContain('a line in format 2');
  });
});
