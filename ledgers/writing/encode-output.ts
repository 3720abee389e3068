import stableStringify from 'fast-json-stable-stringify';
import { putBlob } from '../blobs.js';
import {
  inlineForm,
  MAX_INLINE_BYTES,
  redactBytes,
  type OutputLine,
} from '../events/output-line.js';
import type { Redact } from '../events/redact.js';
import { requireIdentifiers, type EncodedEvent } from './writer.js';

type StoredForm = ReturnType<typeof inlineForm> | { blob: string };

/**
 * Encodes an output line that is already redacted and converted to its stored form. Keys are
 * written in sorted order.
 */
export function encodeOutputForm(
  run: string,
  { fd, n, eol, appendId }: Omit<OutputLine, 'bytes'>,
  form: StoredForm,
): EncodedEvent {
  const type = 'stream.event';
  const labels = { ...(appendId !== undefined && { appendId }), ...(eol === false && { eol }), fd };
  if (!('jsonText' in form) || form.jsonText === undefined) {
    const data = { ...labels, ...form, n };
    return { type, run, data, dataJson: stableStringify(data) };
  }
  // Build the JSON by concatenation, because the line's original text must not be serialised again.
  const dataJson = `${JSON.stringify(labels).slice(0, -1)},"json":${form.jsonText},"n":${n}}`;
  return { type, run, data: Object.assign(labels, { json: form.json, n }), dataJson };
}

/** The original text of a line that `encodeOutputForm` stored as JSON. */
export function rawJsonOf({ dataJson }: EncodedEvent): string {
  const key = ',"json":';
  return dataJson.slice(dataJson.indexOf(key) + key.length, dataJson.lastIndexOf(',"n":'));
}

/**
 * Redacts a line of output and encodes it as a `stream.event`. A long line is first stored durably
 * as a blob.
 */
export async function encodeOutput(
  ledgerPath: string,
  run: string,
  line: OutputLine,
  redact: Redact,
): Promise<EncodedEvent> {
  requireIdentifiers({ type: 'stream.event', run }, redact);
  const bytes = redactBytes(line.bytes, redact);
  const form =
    bytes.length > MAX_INLINE_BYTES
      ? { blob: await putBlob(ledgerPath, bytes) }
      : inlineForm(bytes);
  return encodeOutputForm(run, { ...line, appendId: line.appendId && redact(line.appendId) }, form);
}
