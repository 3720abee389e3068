import { readFileSync } from 'node:fs';
import { gzipSync } from 'node:zlib';
import { SAMPLE } from './command.js';

const TEXT = readFileSync(SAMPLE, 'utf8');

/** The sample ledger in each form that a reader accepts, as [name, content]. */
export const ENCODINGS = [
  ['CRLF', TEXT.replaceAll('\n', '\r\n')],
  ['a byte order mark', `\ufeff${TEXT}`],
  ['blank lines', `\n${TEXT.replaceAll('\n', '\n \r\n\n')}`],
  ['no final line feed', TEXT.trimEnd()],
  ['CRLF without its final line feed', TEXT.replaceAll('\n', '\r\n').slice(0, -1)],
  ['gzip', gzipSync(TEXT)],
  ['gzip without a final line feed', gzipSync(TEXT.trimEnd())],
];
