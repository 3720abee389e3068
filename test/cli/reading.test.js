import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { defineProjection, replay } from 'sweep-ledger';
import { describe, expect, it } from 'vitest';
import { chain, checkedEntries, ledgerText, sha256 } from '../support/chain.js';
import { ROOT, SAMPLE, sandbox } from '../support/command.js';
import { seeded } from '../support/random.js';

const TEXT = readFileSync(SAMPLE, 'utf8');

it.each([
  ['CRLF', TEXT.replaceAll('\n', '\r\n')],
  ['a byte order mark', `\ufeff${TEXT}`],
  ['blank lines', `\n${TEXT.replaceAll('\n', '\n \r\n\n')}`],
  ['no final line feed', TEXT.trimEnd()],
  ['CRLF without its final line feed', TEXT.replaceAll('\n', '\r\n').slice(0, -1)],
  ['gzip', gzipSync(TEXT)],
  ['gzip without a final line feed', gzipSync(TEXT.trimEnd())],
])('a ledger with %s reads the same, from a file or from standard input', (_, content) => {
  const box = sandbox();
  box.write('l.jsonl', content);
  const clean = box.ok([SAMPLE]);
  expect(box.run('l.jsonl')).toEqual(clean);
  expect(box.run('-', { input: content })).toEqual(clean);
  expect(box.ok('- --project rollout', { input: content })).toEqual(
    box.ok([SAMPLE, '--project', 'rollout']),
  );
  expect(readdirSync(box.cwd)).toEqual(['l.jsonl']);
});

it('prints the same bytes in any locale and time zone', () => {
  const box = sandbox();
  const env = { LC_ALL: 'de_DE.UTF-8', LANG: 'tr_TR.UTF-8', TZ: 'Asia/Kathmandu', COLUMNS: '40' };
  for (const project of ['report', 'cost', 'runs', 'rollout']) {
    expect(box.ok([SAMPLE, '--project', project], { env })).toEqual(
      box.ok([SAMPLE, '--project', project]),
    );
  }
});

it('--until gives what the ledger gave when it was that long', () => {
  const box = sandbox();
  box.write(
    'l.jsonl',
    TEXT.split(/(?<=\n)/)
      .slice(0, 401)
      .join(''),
  );
  expect(box.ok([SAMPLE, '--until', '400'])).toEqual(box.ok('l.jsonl'));
  expect(box.ok('l.jsonl --until 9999').stderr).toContain('no entry 9999');
});

it('calls a cut gzip file damage, and does not write to a gzipped ledger', () => {
  const box = sandbox();
  box.write('cut.gz', gzipSync(TEXT).subarray(0, 5000));
  expect(box.run('cut.gz')).toMatchObject({ status: 3, stdout: '' });
  box.write('l.jsonl.gz', gzipSync(TEXT));
  expect(box.run('append l.jsonl.gz')).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('gzipped'),
  });
});

describe('ledgers from other versions', () => {
  it('format 1, with every core event, keeps opening with the same results', () => {
    const box = sandbox();
    const ledger = join(ROOT, 'test/fixtures/format-1/ledger.jsonl');
    expect(box.ok(['verify', ledger]).stdout).toContain('and 1 blob');
    const json = (project) =>
      JSON.parse(box.ok([ledger, '--project', project, '--format', 'json']).stdout);
    expect(json('checkpoint')).toMatchObject({ planned: 5, done: 3, pending: 2, inFlight: 0 });
    expect(json('cost')).toMatchObject({ usd: 0.75, complete: false, committedUsd: 1.75 });
    expect(json('report')).toMatchObject({
      scoring: 'strict',
      arms: [{ passed: 0, scored: 1 }, {}, {}],
    });
    expect(json('dead-route').routes.filter(({ blocked }) => blocked)).toEqual([]);
  });

  it('unknown types and fields verify and are skipped', () => {
    const box = sandbox();
    box.write(
      'l.jsonl',
      ledgerText([
        ['run.started', 'r', { task: 't', arm: 'a', seed: 0, future: { deep: true } }],
        ['future.thing', 'r', { pass: false }],
        ['constructor', null, {}],
        ['run.finished', 'r', { status: 'completed' }],
        ['verdict', 'r', { pass: true }],
      ]),
    );
    box.ok('verify l.jsonl');
    expect(box.json().arms[0]).toMatchObject({ passed: 1, scored: 1 });
  });

  it('a newer format is refused by name, and left alone', () => {
    const box = sandbox();
    box.write('l.jsonl', `${ledgerText([], 2)}a line in format 2\n`);
    for (const command of ['l.jsonl', 'verify l.jsonl', 'append l.jsonl', 'repair l.jsonl']) {
      expect(box.run(command)).toMatchObject({
        status: 1,
        stderr: expect.stringContaining('format 2'),
      });
    }
    expect(box.read('l.jsonl')).toContain('a line in format 2');
  });

  it('one that requires a feature verifies, but neither projects nor appends', () => {
    const box = sandbox();
    box.write('l.jsonl', ledgerText([['ledger.requires', null, { feature: 'time-travel' }]]));
    expect(box.ok('verify l.jsonl').stderr).toContain('time-travel');
    for (const command of ['l.jsonl', 'append l.jsonl']) {
      expect(box.run(command)).toMatchObject({
        status: 1,
        stderr: expect.stringContaining('time-travel'),
      });
    }
  });
});

describe('a ledger of many byte ranges', () => {
  const RANGE = 2 ** 20;
  const seqs = defineProjection({
    reads: ['note'],
    init: () => [],
    fold: (all, { seq }) => (all.push(seq), all),
    result: (all, { head }) => ({ all, head }),
  });

  /** Lines of every size, with line ends just before, on and just after a range's boundary. */
  function awkwardLines() {
    const random = seeded(7);
    const line = chain();
    const lines = [line('ledger.opened', null, { format: 1 })];
    let size = lines[0].length;
    const add = (pad) =>
      (size += lines[lines.push(line('note', null, { pad: 'x'.repeat(pad) })) - 1].length);
    for (let range = 1; range <= 120; range++) {
      if (range === 30) add(3.5 * RANGE);
      while (size < range * RANGE - 70_000) add(Math.floor(random() ** 4 * 60_000));
      const overhead =
        lines.at(-1).replace(/x+"/, '"').length +
        String(lines.length).length -
        String(lines.length - 1).length;
      const pad = range * RANGE + (range % 3) - 1 - size - overhead;
      if (pad >= 0) add(pad);
    }
    return lines;
  }

  it('reads the same on one thread and on several, and finds damage at the same line', async () => {
    const box = sandbox();
    const lines = awkwardLines();
    const entries = checkedEntries(lines.join(''));
    const path = box.write('l.jsonl', lines.join(''));
    const read = (options) =>
      replay(path, { seqs }, options).then(
        (results) => results.seqs,
        (error) => error.line,
      );
    for (const threads of [1, 3]) {
      expect(await read({ threads })).toEqual({
        all: entries.slice(1).map(({ seq }) => seq),
        head: entries.at(-1).hash,
      });
      expect((await read({ threads, until: 5000 })).head).toBe(entries[5000].hash);
    }
    expect(box.ok('verify l.jsonl').stdout).toContain(entries.at(-1).hash);

    // The line that starts exactly on a boundary is where two threads' work is joined.
    let offset = 0;
    const joint =
      lines.findIndex((text) => (offset += text.length) > 100 * RANGE && offset % RANGE === 0) + 1;
    expect(joint).toBeGreaterThan(0);
    const forged = lines[joint]
      .replace(/"prev":"\w+"/, `"prev":"${'0'.repeat(64)}"`)
      .replace(/,"hash".*\n/, '');
    for (const broken of [
      lines.toSpliced(joint, 1),
      lines.with(joint, `${forged},"hash":"${sha256(forged)}"}\n`),
    ]) {
      box.write('l.jsonl', broken.join(''));
      for (const threads of [1, 3]) expect(await read({ threads })).toBe(joint + 1);
    }
  });

  it('is replayed, output and all, in a heap much smaller than itself', () => {
    const box = sandbox();
    const events = Array.from({ length: 1500 }, (_, index) => `r${index}`).flatMap((run) => [
      ['run.started', run, { task: run, arm: 'a', seed: 0 }],
      ['stream.event', run, { fd: 1, n: 0, text: `${run} `.repeat(20_000) }],
      ['run.finished', run, { status: 'completed' }],
    ]);
    box.write('l.jsonl', ledgerText(events));
    const { stdout } = box.ok('l.jsonl --project rollout', {
      env: { NODE_OPTIONS: '--max-old-space-size=64' },
    });
    expect(stdout.length).toBeGreaterThan(150e6);
  });

  it('with a line beyond the limit is refused, by line', () => {
    const box = sandbox();
    box.write('l.jsonl', `${ledgerText([])}${'x'.repeat(34 * RANGE)}\n`);
    expect(box.run('l.jsonl')).toMatchObject({
      status: 3,
      stderr: expect.stringMatching(/line 2.*32 MiB/),
    });
  });
});
