// Worker threads and heap limits need the built package.
import { describe, expect, it } from 'vitest';
import { defineProjection, replay } from 'sweep-ledger';
import { chain, checkedEntries, ledgerText, sha256 } from '../support/chain.js';
import { sandbox } from '../support/command.js';
import { seeded } from '../support/random.js';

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
});
