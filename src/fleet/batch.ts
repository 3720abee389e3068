/**
 * The wire format of a worker's events: one line of JSON each. A batch starts with the index of its
 * first event, so that the coordinator can detect a batch that arrives twice or out of order.
 */
import * as z from 'zod/mini';
import { isType, type NewEvent } from '../../ledgers/events/events.js';
import { rawJsonOf } from '../../ledgers/writing/encode-output.js';
import type { EncodedEvent } from '../../ledgers/writing/writer.js';
import { tryParseJson } from './protocol.js';

const eventSchema = z.object({
  type: z.string(),
  run: z.nullable(z.string()),
  data: z.record(z.string(), z.unknown()),
});

/** Output travels as text, so that the ledger gets the very bytes that the agent wrote. */
export function eventToLine(event: NewEvent | EncodedEvent): string {
  const { type, run } = event;
  if (!isType(event, 'stream.event')) return `${JSON.stringify({ type, run, data: event.data })}\n`;
  const { json, ...data } = event.data;
  if (json !== undefined && 'dataJson' in event) data.text = rawJsonOf(event);
  return `${JSON.stringify({ type, run, data })}\n`;
}

/** Returns null if any line is not a valid event. */
export function parseEventLines(lines: string): NewEvent[] | null {
  const values = lines.split('\n').slice(0, -1).map(tryParseJson);
  return values.every((value) => eventSchema.safeParse(value).success)
    ? (values as NewEvent[])
    : null;
}

export function encodeBatch(from: number, lines: string): string {
  return `${from}\n${lines}`;
}

export function decodeBatch(text: string): { from: number; events: NewEvent[] } | null {
  const [header] = /^\d+\n/.exec(text) ?? [];
  const events = header ? parseEventLines(text.slice(header.length)) : null;
  return events && { from: Number(header), events };
}
