import { LF, MAX_LINE_BYTES } from '../../ledgers/events/line.js';

export interface InputLine {
  /** Counted from 1. */
  number: number;
  /** Null for a line longer than the limit, which is skipped without being buffered. */
  bytes: Buffer | null;
}

/**
 * Splits the input on LF only. Lines that arrive in the same chunk are yielded as one batch.
 *
 * ndjson cannot do this job. On a stream it loses line numbers, takes quadratic time over a long
 * line, and replaces bytes that are not UTF-8, which must be refused.
 */
export async function* readInputLines(input: AsyncIterable<Buffer>): AsyncGenerator<InputLine[]> {
  let number = 0;
  let pieces: Buffer[] = [];
  let length = 0;
  const addPiece = (piece: Buffer): void => {
    length += piece.length;
    if (length <= MAX_LINE_BYTES) pieces.push(piece);
  };
  const finishLine = (): InputLine => {
    const bytes = length <= MAX_LINE_BYTES ? Buffer.concat(pieces) : null;
    [pieces, length] = [[], 0];
    return { number: ++number, bytes };
  };

  for await (const chunk of input) {
    const lines: InputLine[] = [];
    let start = 0;
    for (let end = chunk.indexOf(LF); end >= 0; end = chunk.indexOf(LF, (start = end + 1))) {
      addPiece(chunk.subarray(start, end));
      lines.push(finishLine());
    }
    addPiece(chunk.subarray(start));
    if (lines.length > 0) yield lines;
  }
  if (length > 0) yield [finishLine()];
}
