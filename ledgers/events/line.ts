/**
 * Line format 1:
 *
 *   {"seq":7,"ts":"…","type":"verdict","run":"…","data":{…},"prev":"<64 hex>","hash":"<64 hex>"}
 *
 * `hash` is the SHA-256 of the bytes before the final `,"hash":"`. Both hashes sit at a fixed
 * distance from the end, so a line is verified without being parsed.
 */
import { hash } from 'node:crypto';

export const NO_HASH = '0'.repeat(64);
export const MAX_LINE_BYTES = 32 * 1024 * 1024;
/** What `type` and `run` must match. */
export const IDENTIFIER = /^[A-Za-z0-9._:-]{1,128}$/;
export const OPENING_LINE = /^\{"seq":0,"ts":"[^"]*","type":"ledger\.opened"/;

export const LF = 0x0a;
export const CR = 0x0d;

export function sha256(content: string | Uint8Array): string {
  return hash('sha256', content);
}

/**
 * Whether a file that starts with these bytes is a ledger, even a torn or damaged one. Any other
 * file is unrelated, and must never be "repaired".
 */
export function startsLikeALedger(start: Buffer): boolean {
  const text = start
    .toString('latin1')
    .replace(/^\xef\xbb\xbf/, '')
    .trimStart();
  const [beforeZeros = ''] = text.split('\0');
  const isTornOpening = '{"seq":0,"ts":"'.startsWith(beforeZeros);
  return (
    (isTornOpening && /^\0*$/.test(text.slice(beforeZeros.length))) ||
    /^\{"seq":\d+,"ts":"[^"]*($|"(,"type":"[^"]*","run":|[^\n]*$))/.test(text) ||
    /"type":"ledger\.opened"|,"prev":"[0-9a-f]{64}","hash":"/.test(text)
  );
}
