import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { openLedger, replay, report, verify } from 'sweep-ledger';
import { describe, expect, it } from 'vitest';
import { checkedEntries, ledgerText } from '../support/chain.js';
import { sandbox } from '../support/command.js';

const TEXT = ledgerText([
  ['run.started', 'r1', { arm: 'a', seed: 0, task: 'tâche 日本' }],
  // A line of output that itself ends like an entry.
  [
    'stream.event',
    'r1',
    { fd: 1, json: { a: 1, prev: 'a'.repeat(64), hash: 'b'.repeat(64) }, n: 0 },
  ],
  ['run.finished', 'r1', { status: 'completed' }],
  ['verdict', 'r1', { pass: true }],
]);
const BYTES = Buffer.from(TEXT);
const LINES = TEXT.split(/(?<=\n)/);
const HASHES = checkedEntries(TEXT).map(({ hash }) => hash);
/** Where each line's line feed is. */
const ENDS = [...BYTES.keys()].filter((offset) => BYTES[offset] === 0x0a);

/** `verify` parses every entry and a report only some, and the two must agree. */
async function verdictOn(path, content) {
  writeFileSync(path, content);
  const damage = (error) => (error.code === 'damage' ? `damage at line ${error.line}` : error);
  const describeEnd = (entries, torn) => `${entries} entries${torn ? ', torn' : ''}`;
  const verified = await verify(path).then(
    ({ entries, tornBytes }) => describeEnd(entries, tornBytes),
    damage,
  );
  let torn = false;
  const replayed = await replay(
    path,
    { report: { ...report(), result: (_, { entries }) => ({ entries }) } },
    { onWarning: () => (torn = true) },
  ).then((results) => describeEnd(results.report.entries, torn), damage);
  expect(replayed).toEqual(verified);
  return verified;
}

describe('a small ledger, exhaustively', () => {
  it('cut at every byte is its whole entries, and torn unless the cut is at a line end', async () => {
    const path = sandbox().path('l.jsonl');
    for (let length = 0; length <= BYTES.length; length++) {
      const whole = ENDS.filter((end) => end <= length).length;
      const clean = length === 0 || ENDS.includes(length) || ENDS.includes(length - 1);
      const expected = `${whole} entries${clean ? '' : ', torn'}`;
      expect(await verdictOn(path, BYTES.subarray(0, length)), `cut at ${length}`).toBe(expected);
    }
  });

  it('cut at every byte is taken up by the next writer, which loses no byte', async () => {
    const box = sandbox();
    for (let length = 0; length <= BYTES.length; length++) {
      const path = box.write(`${length}/l.jsonl`, BYTES.subarray(0, length));
      const ledger = await openLedger(path);
      await ledger.append({ id: 'next', task: 't', arm: 'a', pass: true });
      await ledger.close();

      const entries = checkedEntries(readFileSync(path, 'utf8'));
      const whole = ENDS.filter((end) => end <= length).length;
      expect(entries.slice(0, whole).map(({ hash }) => hash)).toEqual(HASHES.slice(0, whole));
      const tail = BYTES.subarray(whole === 0 ? 0 : ENDS[whole - 1] + 1, length);
      const repairs = entries.filter(({ type }) => type === 'ledger.repaired');
      const saved = repairs.map(({ data }) => readFileSync(box.path(`${length}/${data.file}`)));
      expect(saved).toEqual(tail.length > 0 ? [tail] : []);
    }
  });

  it.each([
    ['its lowest bit flipped', (byte) => byte ^ 0x01],
    ['its case bit flipped', (byte) => byte ^ 0x20],
    ['all its bits flipped', (byte) => byte ^ 0xff],
    ['a line feed in its place', (byte) => (byte === 0x0a ? 0x20 : 0x0a)],
  ])('with any byte changed, %s, is damaged at that line', async (_, change) => {
    const path = sandbox().path('l.jsonl');
    for (let offset = 0; offset < BYTES.length; offset++) {
      const changed = Buffer.from(BYTES);
      changed[offset] = change(changed[offset]);
      // A line feed in place of a line's first byte makes a blank line, which is allowed.
      const blank = changed[offset] === 0x0a && (offset === 0 || ENDS.includes(offset - 1));
      const line = ENDS.filter((end) => end < offset).length + (blank ? 2 : 1);
      expect(await verdictOn(path, changed), `byte ${offset}`).toBe(`damage at line ${line}`);
    }
  });

  it('with any line dropped is damaged there, but for the last, which only --expect reveals', async () => {
    const path = sandbox().path('l.jsonl');
    for (const index of LINES.keys()) {
      const expected =
        index === LINES.length - 1 ? `${index} entries` : `damage at line ${index + 1}`;
      expect(await verdictOn(path, LINES.toSpliced(index, 1).join(''))).toBe(expected);
    }
    await expect(verify(path, { expect: HASHES.at(-1) })).rejects.toMatchObject({ code: 'damage' });
  });

  it('with any two lines swapped, or any line doubled, is damaged at the first out of place', async () => {
    const path = sandbox().path('l.jsonl');
    for (const first of LINES.keys()) {
      expect(await verdictOn(path, LINES.toSpliced(first, 0, LINES[first]).join(''))).toBe(
        `damage at line ${first + 2}`,
      );
      for (let second = first + 1; second < LINES.length; second++) {
        const swapped = LINES.with(first, LINES[second]).with(second, LINES[first]);
        expect(await verdictOn(path, swapped.join(''))).toBe(`damage at line ${first + 1}`);
      }
    }
  });

  it('with a line replaced by a valid one from another ledger is damaged', async () => {
    const other = ledgerText([1, 2, 3, 4].map((n) => ['note', null, { n }])).split(/(?<=\n)/);
    const path = sandbox().path('l.jsonl');
    expect(await verdictOn(path, LINES.with(2, other[2]).join(''))).toBe('damage at line 3');
  });
});

describe('the command', () => {
  const damaged = TEXT.replace('completed', 'complete!');

  it('exits 3 at damage, names the line, and prints no result', () => {
    const box = sandbox();
    box.write('l.jsonl', damaged);
    for (const command of [
      'l.jsonl',
      'verify l.jsonl',
      'append l.jsonl',
      'l.jsonl --project rollout',
    ]) {
      const { status, stdout, stderr } = box.run(command);
      expect({ status, stdout }).toEqual({ status: 3, stdout: '' });
      expect(stderr).toMatch(/damaged at line 4.*\n.*--until 2/);
    }
    expect(box.read('l.jsonl')).toBe(damaged);
    expect(box.json('--until 2').head).toBe(HASHES[2]);
    expect(box.run('l.jsonl --until 3').status).toBe(3);
  });

  it('repairs by cutting, keeps the cut bytes, and records it', () => {
    const box = sandbox();
    box.write('l.jsonl', damaged);
    expect(box.ok('repair l.jsonl').stdout).toContain('2 lines from line 4');
    const { type, data, seq } = box.entries().at(-1);
    expect({ type, seq, kind: data.kind }).toEqual({
      type: 'ledger.repaired',
      seq: 3,
      kind: 'damage',
    });
    expect(LINES.slice(0, 3).join('') + box.read(data.file)).toBe(damaged);

    const repaired = box.read('l.jsonl');
    expect(box.ok('repair l.jsonl').stdout).toContain('Nothing to cut');
    expect(box.read('l.jsonl')).toBe(repaired);
  });

  it('warns of a torn tail, zeros from a power cut included, and goes on', () => {
    const box = sandbox();
    for (const tail of ['{"seq":5,"ts":"20', '\0'.repeat(600)]) {
      box.write('l.jsonl', TEXT + tail);
      const { stdout, stderr } = box.ok('l.jsonl --format json');
      expect(JSON.parse(stdout).head).toBe(HASHES.at(-1));
      expect(stderr).toContain('torn tail');
    }
    box.write('l.jsonl', `${TEXT.trimEnd()}\0\0\0`);
    box.append([{ type: 'note' }]);
    expect(
      box
        .entries()
        .map(({ type }) => type)
        .slice(4),
    ).toEqual(['verdict', 'ledger.repaired', 'note']);
  });

  it('finds an earlier head with --expect, and misses it in a rewritten chain', () => {
    const box = sandbox();
    box.write('l.jsonl', TEXT);
    expect(box.ok(`verify l.jsonl --expect ${HASHES[2]}`).stdout).toContain('entry 2');
    box.write('l.jsonl', ledgerText([['note', null, {}]]));
    expect(box.run(`verify l.jsonl --expect ${HASHES[2]}`).status).toBe(3);
    expect(box.run('verify l.jsonl --expect ab').status).toBe(1);
  });

  it('calls a well-hashed entry that breaks its schema damage, and can cut it', () => {
    const box = sandbox();
    box.write(
      'l.jsonl',
      ledgerText([
        ['note', null, {}],
        ['verdict', 'r1', { pass: 'yes' }],
      ]),
    );
    expect(box.run('l.jsonl')).toMatchObject({
      status: 3,
      stderr: expect.stringMatching(/line 3.*data\.pass/),
    });
    box.ok('repair l.jsonl');
    expect(box.entries().map(({ type }) => type)).toEqual([
      'ledger.opened',
      'note',
      'ledger.repaired',
    ]);
  });

  it.each(['task,arm,pass', 'task,arm,pass\nt,a,1\n', '{"task":"t","pass":true}'])(
    'never cuts a file that is not a ledger: %j',
    (content) => {
      const box = sandbox();
      box.write('results', content);
      for (const command of ['results', 'repair results', 'append results']) {
        expect(box.run(command)).toMatchObject({
          status: 1,
          stderr: expect.stringContaining('replay import'),
        });
      }
      expect(box.read('results')).toBe(content);
      expect(readdirSync(box.cwd)).toEqual(['results']);
    },
  );
});
