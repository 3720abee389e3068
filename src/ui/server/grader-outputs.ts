/** Reads what a run's graders printed, cut to what a page can show. */
import { checkBlob } from '../../../ledgers/blobs.js';
import type { GraderOutput } from '../../../ledgers/events/run-fields.js';
import { formatBytes } from '../../../projections/base/format.js';

/** Keeps both ends of a long blob, without holding the middle in memory. */
export async function readGraderOutput(
  ledger: string,
  { text = '', blob }: GraderOutput,
  maxBytes: number,
): Promise<string> {
  if (blob === undefined) return text;
  const half = maxBytes / 2;
  let [head, tail, total] = [Buffer.alloc(0), Buffer.alloc(0), 0];
  await checkBlob(ledger, blob, (chunk) => {
    const room = half - head.length;
    if (room > 0) head = Buffer.concat([head, chunk.subarray(0, room)]);
    tail = Buffer.concat([tail, chunk.subarray(room)]).subarray(-half);
    total += chunk.length;
  });
  if (total <= maxBytes) return Buffer.concat([head, tail]).toString();
  const note = `${formatBytes(total - maxBytes)} left out. \`replay show --grader-output\` prints it whole.`;
  return `${head.toString()}\n[${note}]\n${tail.toString()}`;
}
