/** Rebuilds a transcript from a run's stored output. */
import { isObject, type EventData } from '../../ledgers/events/events.js';
import { isTooWide, truncateDepth } from '../../ledgers/events/values.js';
import { assistantTurn, type Turn } from './agent.js';
import type { Fields } from './fields.js';
import { AGENTS, createReader } from './index.js';

type OutputLine = EventData<'stream.event'>;

/**
 * The events on one line of output. There is usually one, but `claude --output-format json
 * --verbose` prints all of them as one array.
 */
export function eventsIn({ json, text = '' }: Pick<OutputLine, 'json' | 'text'>): Fields[] {
  if (json !== undefined) return [json].flat().filter(isObject);
  if (!/^\s*[{[]/.test(text) || isTooWide(text)) return [];
  try {
    // JSON is stored as text when, say, its line ends in a carriage return.
    return eventsIn({ json: truncateDepth(JSON.parse(text.trim())) });
  } catch {
    return [];
  }
}

/**
 * `format` names the agent that produced the output. Without a known format, the agent is detected
 * from the content.
 */
export function transcriptOf(
  stdout: readonly OutputLine[],
  format: string | null | undefined,
): Turn[] {
  const events = stdout.flatMap(eventsIn);
  const reader =
    createReader(format) ??
    AGENTS.find(
      (each) => format !== 'text' && events.some((event) => each.recognises(event)),
    )?.reader();
  if (reader) {
    for (const event of events) reader.stdout(event);
    return reader.finish(null).transcript;
  }
  const lines = stdout.flatMap(({ json, text, base64 }) => {
    if (base64 !== undefined) return Buffer.from(base64, 'base64').toString();
    return text ?? (json === undefined ? [] : JSON.stringify(json));
  });
  return lines.length > 0 ? [{ ...assistantTurn(), text: lines.join('\n') }] : [];
}
