/** One line of an agent's output, stored losslessly as the `data` of a `stream.event`. */
import { isUtf8 } from 'node:buffer';
import type { Redact } from './redact.js';
import { isTooDeep, isTooWide } from './values.js';

/** Longer lines go to a blob, so that the ledger stays quick to scan. */
export const MAX_INLINE_BYTES = 1024 * 1024;

export interface OutputLine {
  fd: number;
  n: number;
  /** The line's bytes, without the line feed. */
  bytes: Buffer;
  /** False when the output ended without a line feed. */
  eol?: boolean;
  appendId?: string;
}

export function redactBytes(bytes: Buffer, redact: Redact): Buffer {
  const encoding = isUtf8(bytes) ? 'utf8' : 'latin1';
  const text = bytes.toString(encoding);
  const redacted = redact(text);
  return redacted === text ? bytes : Buffer.from(redacted, encoding);
}

const MAY_BE_JSON = /^\s*(?:[[{"\d-]|true|false|null)/;

/**
 * How a line is stored inside its entry: exactly one of `text`, `base64` and `json`. With `json`,
 * `jsonText` is the original text, which is embedded verbatim.
 */
export interface InlineForm {
  text?: string;
  base64?: string;
  json?: unknown;
  jsonText?: string;
}

export function inlineForm(bytes: Buffer): InlineForm {
  return isUtf8(bytes) ? textForm(bytes.toString()) : { base64: bytes.toString('base64') };
}

export function textForm(text: string): InlineForm {
  // Tools that convert line endings would break a line with a bare CR inside it.
  if (!MAY_BE_JSON.test(text) || text.includes('\r') || text.includes('\n')) return { text };
  if (isTooWide(text)) return { text };
  try {
    const json: unknown = JSON.parse(text);
    return isTooDeep(json) ? { text } : { json, jsonText: text };
  } catch {
    return { text };
  }
}
