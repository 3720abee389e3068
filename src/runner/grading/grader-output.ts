/** Keeps all that a grader's program prints: in the entry if it is short, and otherwise as a blob. */
import { randomUUID } from 'node:crypto';
import { closeSync, openSync, unlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { putBlob } from '../../../ledgers/blobs.js';
import { messageOf } from '../../../ledgers/errors.js';
import type { GraderOutput } from '../../../ledgers/events/run-fields.js';
import { formatBytes } from '../../../projections/base/format.js';
import { NoVerdictError } from '../../graders/grader.js';
import type { Capture } from '../../system/processes/capture.js';
import { readRange } from '../../workspace/scan.js';

const MAX_INLINE_BYTES = 2000;
/** A program that prints without end must not fill the disk. */
const MAX_BYTES = 256e6;

/** Holds one program's output until it ends, in an unlinked file once it is long. */
class OutputBuffer {
  failure: unknown;
  private text = '';
  private fd: number | undefined;
  private printedBytes = 0;
  private keptBytes = 0;

  add(lines: string): void {
    this.printedBytes += Buffer.byteLength(lines);
    if (this.printedBytes > MAX_BYTES || this.failure) return;
    this.text += lines;
    this.keptBytes = this.printedBytes;
    if (this.keptBytes <= MAX_INLINE_BYTES) return;
    try {
      if (this.fd === undefined) {
        const path = join(tmpdir(), `replay-output-${randomUUID()}`);
        this.fd = openSync(path, 'wx+', 0o600);
        unlinkSync(path);
      }
      writeFileSync(this.fd, this.text);
      this.text = '';
    } catch (error) {
      // This runs in a stream's callback, where nothing could catch the error.
      this.failure = error;
    }
  }

  /** `tail` is the end of the output, which is kept even if the output was too long. */
  async store(ledgerPath: string, tail: string): Promise<Omit<GraderOutput, 'grader'> | null> {
    const { fd, text, keptBytes, printedBytes: bytes } = this;
    if (fd === undefined) return bytes === 0 ? null : { bytes, text };
    function* content() {
      yield* readRange(fd ?? 0, 0, keptBytes);
      if (bytes === keptBytes) return;
      yield Buffer.from(
        `[Output past ${formatBytes(MAX_BYTES)} is left out. It ended:]\n${tail}\n`,
      );
    }
    return { bytes, blob: await putBlob(ledgerPath, Readable.from(content())) };
  }

  close(): void {
    if (this.fd !== undefined) closeSync(this.fd);
  }
}

/** Returns a `capture` that also stores each program's output, and hands it to `onStored`. */
export function storingOutput(
  capture: Capture,
  ledgerPath: string,
  onStored: (output: Omit<GraderOutput, 'grader'>) => void,
): Capture {
  return async (command) => {
    const buffer = new OutputBuffer();
    try {
      const result = await capture({
        ...command,
        onOutput(lines, fd) {
          buffer.add(lines);
          command.onOutput?.(lines, fd);
        },
      });
      if (buffer.failure) {
        throw new NoVerdictError(`its output could not be kept: ${messageOf(buffer.failure)}`);
      }
      const output = await buffer.store(ledgerPath, result.output);
      if (output) onStored(output);
      return result;
    } finally {
      buffer.close();
    }
  };
}
