// Which entries a salvage keeps. Slow, because each spoilt line is searched for a changed byte.
import { describe, expect, it } from 'vitest';
import { openSource } from '../../ledgers/reading/source.js';
import { findEntries, parsed } from '../../ledgers/salvage/find-entries.js';
import { vouchedEntries } from '../../ledgers/salvage/vouch.js';
import { chain, sha256 } from '../support/chain.js';
import { tempFolder } from '../support/source.js';

function linesOf(word, count, ts) {
  const line = chain();
  const notes = Array.from({ length: count }, (_, index) => ({ says: `${word} ${index + 1}` }));
  return [
    line('ledger.opened', null, { format: 1 }, ts),
    ...notes.map((data) => line('note', null, data, ts)),
  ];
}
const LINES = linesOf('own', 9);
const FOREIGN = linesOf('foreign', 19, '2026-12-26T10:00:00.000Z');

const edited = (line) => line.replace('own', 'edited');
function rehashed(line) {
  const hashed = line.slice(0, line.lastIndexOf(',"hash":"'));
  return `${hashed},"hash":"${sha256(hashed)}"}\n`;
}
const forged = (line) => rehashed(edited(line));
const changing = (changes) => LINES.map((line, seq) => changes[seq]?.(line) ?? line);

/** The `seq` of each entry that is not kept. Fails if anything is kept that the ledger never held. */
async function lostFrom(lines) {
  const text = Buffer.from([lines].flat().join(''), 'latin1');
  const source = await openSource(tempFolder().write('l.jsonl', text));
  try {
    const kept = vouchedEntries(findEntries(source));
    const seqs = kept.map(({ seq }) => seq);
    expect(kept.map(parsed)).toEqual(seqs.map((seq) => JSON.parse(LINES[seq] ?? 'null')));
    expect(seqs).toEqual([...new Set(seqs)].sort());
    return [...LINES.keys()].filter((seq) => !seqs.includes(seq));
  } finally {
    await source.file.close();
  }
}

describe('a salvage loses', () => {
  it.each([
    ['an edited line', changing({ 4: edited }), [4]],
    ['an edited line with a new hash', changing({ 4: forged }), [4]],
    ['two such lines in a row', changing({ 4: forged, 5: forged }), [4, 5]],
    ['such a line before an edited one', changing({ 4: forged, 5: edited }), [4, 5]],
    ['such a line after an edited one', changing({ 4: edited, 5: forged }), [4, 5]],
    ['such a line before an edited last one', changing({ 8: forged, 9: edited }), [8, 9]],
    ['lines damaged in several places', changing({ 2: edited, 4: edited, 7: edited }), [2, 4, 7]],
    ['the first line', LINES.with(0, LINES[0].replace('{"seq":0', 'garbage')), [0]],
    ['the last line', changing({ 9: edited }), [9]],
    ['a deleted line', LINES.toSpliced(4, 1), [4]],
    ['zeroed lines', LINES.toSpliced(3, 3, '\0'.repeat(512)), [3, 4, 5]],
    ['a line replaced by a foreign one, and the one before', LINES.with(4, FOREIGN[4]), [3, 4]],
    [
      'lines replaced by foreign ones, and the one before',
      LINES.toSpliced(4, 3, ...FOREIGN.slice(4, 7)),
      [3, 4, 5, 6],
    ],
    ['a last line that has a rival', [...LINES, forged(LINES[9])], [9]],
  ])('only %s', async (_, lines, lost) => {
    expect(await lostFrom(lines)).toEqual(lost);
  });

  it.each([
    ['a forged line is inserted', LINES.toSpliced(4, 0, forged(LINES[4]))],
    ['foreign lines are inserted', LINES.toSpliced(4, 0, ...FOREIGN.slice(4, 7))],
    ['foreign lines from further on are inserted', LINES.toSpliced(4, 0, ...FOREIGN.slice(14))],
    ['a foreign line is appended', [...LINES, FOREIGN[15]]],
    ['a longer ledger is appended', [...LINES, ...FOREIGN]],
    ['lines are swapped', LINES.with(2, LINES[6]).with(6, LINES[2])],
    ['lines are doubled', LINES.toSpliced(5, 0, ...LINES.slice(2, 5))],
    ['a line feed is changed', changing({ 4: (line) => line.replace('\n', '*') })],
    ['a line feed is missing', changing({ 4: (line) => line.trimEnd() })],
    ['a byte became a line feed', changing({ 4: (line) => line.replace('"seq"', '"s\nq"') })],
    ['it has CRLF and a BOM', ['\xef\xbb\xbf', ...LINES.map((line) => line.replace('\n', '\r\n'))]],
  ])('nothing if %s', async (_, lines) => {
    expect(await lostFrom(lines)).toEqual([]);
  });

  it('nothing if one bit is flipped, in any part of a line', async () => {
    const line = LINES[4];
    for (let at = 0; at < line.length; at += 19) {
      const flipped = String.fromCharCode(line.charCodeAt(at) ^ (1 << (at % 8)));
      const damaged = line.slice(0, at) + flipped + line.slice(at + 1);
      expect(await lostFrom(LINES.with(4, damaged)), `byte ${at}`).toEqual([]);
    }
  });
});
