// Short ledgers with seals, and a check of seals that shares no code with the product.
import { expect, onTestFinished } from 'vitest';
import { machine, RANGE_BYTES } from '../../ledgers/machine.js';
import { checkedEntries, sha256 } from './chain.js';

export const SEAL = 'ledger.sealed';
export const linesOf = (text) => text.split(/(?<=\n)/);
export const isSeal = (line) => line.includes(`"type":"${SEAL}"`);

/** Sets the size of a range for the source in this process, until the test ends. */
export function useRangesOf(bytes) {
  machine.rangeBytes = bytes;
  onTestFinished(() => void (machine.rangeBytes = RANGE_BYTES));
}

/** The stretches of output in some lines, as [start, bytes, lines]. */
function outputStretches(text, minBytes) {
  return [...text.matchAll(/(?<![^\n])(\{"seq":\d+,"ts":"[^"]*","type":"stream\.event"[^\n]*\n)+/g)]
    .map(({ 0: stretch, index }) => [
      Buffer.byteLength(text.slice(0, index)),
      Buffer.byteLength(stretch),
      linesOf(stretch).length,
    ])
    .filter(([, bytes]) => bytes >= minBytes);
}

/**
 * Checks the chain, and that each range after `fromOffset` starts with a true seal of the range
 * before it. There may be no other seal there. Returns the number of seals.
 */
export function checkSeals(text, fromOffset = 0, rangeBytes = machine.rangeBytes) {
  const entries = checkedEntries(text);
  let [offset, range, rangeLines, count] = [0, 0, '', 0];
  for (const [seq, line] of linesOf(text).entries()) {
    const isFirst = Math.floor(offset / rangeBytes) > range;
    const { type, prev, data } = entries[seq];
    if (offset >= fromOffset) {
      const output = isFirst ? outputStretches(rangeLines, rangeBytes / 64) : [];
      const seal = { bytes: Buffer.byteLength(rangeLines), head: prev };
      if (output.length > 0) seal.output = output;
      expect(type === SEAL && data, `entry ${seq}`).toEqual(
        isFirst && { ...seal, sha256: sha256(rangeLines) },
      );
      count += Number(isFirst);
    }
    rangeLines = isFirst ? line : rangeLines + line;
    range = Math.floor(offset / rangeBytes);
    offset += Buffer.byteLength(line);
  }
  return count;
}

/** Gives a line the `prev` that is given, and the hash that then fits it. */
export function rehashed(line, prev = JSON.parse(line).prev) {
  const hashed = `${line.slice(0, line.lastIndexOf(',"prev":"'))},"prev":"${prev}"`;
  return `${hashed},"hash":"${sha256(hashed)}"}\n`;
}

/** Gives the lines from index `first` on the hashes that make them a chain again. */
export function rechained(lines, first) {
  const chained = [...lines];
  for (let at = first; at < lines.length; at++) {
    chained[at] = rehashed(lines[at], JSON.parse(chained[at - 1]).hash);
  }
  return chained;
}

/** A seal's line with other data. Its hash is left as it was. */
export function withSealData(line, data) {
  const entry = JSON.parse(line);
  return `${JSON.stringify({ ...entry, data: { ...entry.data, ...data } })}\n`;
}

/** Raw events and results for `append`: two arms on each task, one of them with output. */
export function madeUpWork(tasks, first = 0) {
  return Array.from({ length: tasks }, (_, index) => `t${first + index}`).flatMap((task) => [
    { id: `${task}/a`, task, arm: 'a', pass: false, tags: [task === 't0' ? 'first' : 'later'] },
    { type: 'run.started', run: task, data: { task, arm: 'b', seed: 0 } },
    { type: 'stream.event', run: task, data: { fd: 1, text: `secret of ${task}: tâche 日本` } },
    { type: 'run.finished', run: task, data: { status: 'completed' } },
    { type: 'verdict', run: task, data: { pass: true } },
  ]);
}
