/**
 * Appends a run's output to the ledger as it arrives, and passes each line to a callback in its
 * stored form.
 */
import { putBlob } from '../../../ledgers/blobs.js';
import { MAX_INLINE_BYTES, textForm } from '../../../ledgers/events/output-line.js';
import { encodeOutputForm } from '../../../ledgers/writing/encode-output.js';
import type { EncodedEvent } from '../../../ledgers/writing/writer.js';
import type { StoredLine } from '../../../projections/agents/output.js';
import { LineSplitter, type RedactedLine } from '../../system/processes/line-splitter.js';
import type { JobLedger } from '../context/runner-ledger.js';

/**
 * Backpressure: an agent that prints faster than the disk can sync is made to wait beyond this many
 * bytes.
 */
const MAX_UNSYNCED_BYTES = 4 * 2 ** 20;
/** The approximate size of an entry's fields other than the line of output. */
const ENVELOPE_BYTES = 260;

export class OutputRecorder {
  lineCount = 0;
  /** Approximately how many bytes of the ledger the output takes. */
  bytes = 0;
  /** Set once a write to the ledger has failed. */
  failed = false;
  private unsyncedBytes = 0;
  private readonly splitters: Record<1 | 2, LineSplitter>;

  constructor(
    private readonly ledger: JobLedger,
    private readonly run: string,
    private readonly onLine: (line: StoredLine) => void,
  ) {
    this.splitters = { 1: new LineSplitter(ledger.redact), 2: new LineSplitter(ledger.redact) };
  }

  push(fd: 1 | 2, chunk: Buffer): Promise<void> {
    return this.record(fd, this.splitters[fd].push(chunk));
  }

  async end(): Promise<void> {
    for (const fd of [1, 2] as const) await this.record(fd, this.splitters[fd].end());
  }

  private async record(fd: number, lines: readonly RedactedLine[]): Promise<void> {
    const blobs = new Map<RedactedLine, { blob: string }>();
    for (const line of lines) {
      const { content } = line;
      const isLong =
        content.length > MAX_INLINE_BYTES / 4 && Buffer.byteLength(content) > MAX_INLINE_BYTES;
      if (isLong) blobs.set(line, { blob: await putBlob(this.ledger.path, Buffer.from(content)) });
    }

    let size = 0;
    const encoded = lines.map((line): EncodedEvent => {
      const { content, eol } = line;
      const form = typeof content === 'string' ? textForm(content) : null;
      this.onLine({
        fd,
        eol,
        text: content.toString(),
        json: form?.json,
      });
      size += content.length + ENVELOPE_BYTES;
      return encodeOutputForm(
        this.run,
        { fd, eol, n: this.lineCount++ },
        blobs.get(line) ?? form ?? { base64: Buffer.from(content).toString('base64') },
      );
    });
    this.bytes += size;
    this.unsyncedBytes += size;
    const synced = this.ledger.appendOutput(encoded);
    synced.then(
      () => (this.unsyncedBytes -= size),
      () => (this.failed = true),
    );
    if (this.unsyncedBytes > MAX_UNSYNCED_BYTES) await synced;
  }
}
