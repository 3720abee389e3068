/** What a seal says about the lines before it. The writer, `verify` and a salvage share this. */
import { isType, type Entry, type EventData } from '../events/events.js';
import { LF, sha256 } from '../events/line.js';
import { MAX_STRETCHES, SEAL, type OutputStretch } from '../events/seal.js';
import { machine } from '../machine.js';
import { LineChecker } from './line-checker.js';

type SealData = EventData<typeof SEAL>;

function outputStretchesIn(lines: Buffer): OutputStretch[] {
  const checker = new LineChecker(lines, true);
  const stretches: OutputStretch[] = [];
  let open: OutputStretch | null = null;
  for (let start = 0, end; (end = lines.indexOf(LF, start)) >= 0; start = end + 1) {
    const line = checker.check(start, end);
    if (typeof line === 'string' || line.type !== 'stream.event') open = null;
    else {
      if (!open) stretches.push((open = [start, 0, 0]));
      open[1] += end + 1 - start;
      open[2]++;
    }
  }
  return stretches;
}

/** Lists only the long stretches of output, which keeps the seal short. */
export function sealDataOf(lines: Buffer, head: string): SealData {
  const minBytes = machine.rangeBytes / MAX_STRETCHES;
  const output = outputStretchesIn(lines).filter(([, bytes]) => bytes >= minBytes);
  return { bytes: lines.length, head, ...(output.length > 0 && { output }), sha256: sha256(lines) };
}

/** `linesBefore` gives so many of the bytes before the entry, or any other number if it cannot. */
export function isFalseSeal(entry: Entry, linesBefore: (bytes: number) => Buffer): boolean {
  // A version that knows no seals moves them into a new chain when it salvages or copies. Such a
  // seal says nothing about its new place.
  if (!isType(entry, SEAL) || entry.data.head !== entry.prev) return false;
  const { bytes, output, sha256: digest } = entry.data;
  const lines = linesBefore(bytes);
  if (lines.length !== bytes || sha256(lines) !== digest) return true;
  if (!output) return false;
  const trueStretches = new Set(outputStretchesIn(lines).map(String));
  return !output.every((stretch) => trueStretches.has(String(stretch)));
}
