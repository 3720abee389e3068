/**
 * Detects an event that is sent twice. An event is keyed by its id, and by its place in a run if a
 * run can have only one such event. An event whose key is already stored is a duplicate, or a
 * conflict if its content differs.
 */
import stableStringify from 'fast-json-stable-stringify';
import type { NewEvent } from '../../ledgers/events/events.js';
import { sha256 } from '../../ledgers/events/line.js';

export interface DuplicateMatch {
  by: 'id' | 'place';
  /** Whether the stored event has the same content. */
  same: boolean;
  run: string | null;
}

function idKey({ type, run, data: { appendId } }: NewEvent): string | undefined {
  if (typeof appendId !== 'string') return undefined;
  // Stored output is read back only when a run is resumed, so the ids of output lines are scoped to
  // their run.
  return type === 'stream.event' ? `${run ?? ''} id ${appendId}` : ` id ${appendId}`;
}

function placeKey({ type, run, data: { n, scoring } }: NewEvent): string | undefined {
  if (type === 'stream.event') return `${run ?? ''} line ${String(n)}`;
  if (type === 'verdict') {
    return `${run ?? ''} verdict ${typeof scoring === 'string' ? scoring : ''}`;
  }
  return type === 'run.started' || type === 'run.finished' ? `${run ?? ''} ${type}` : undefined;
}

function digestOf({ type, run, data }: NewEvent): string {
  const { appendId: _, ...content } = data;
  // The line number is left out, because the recorder may have assigned it instead of the sender.
  const line = [data.fd, data.json, data.text, data.base64, data.blob];
  const text = type === 'stream.event' ? JSON.stringify(line) : stableStringify(content);
  return sha256(`${type} ${run ?? ''} ${text}`).slice(0, 16);
}

export class DuplicateIndex {
  private readonly stored = new Map<string, { digest: string; run: string | null }>();
  private readonly lineCounts = new Map<string | null, number>();

  add(event: NewEvent): void {
    const keys = [idKey(event), placeKey(event)].flatMap((key) =>
      key === undefined || this.stored.has(key) ? [] : key,
    );
    if (keys.length === 0) return;
    const storedEvent = { digest: digestOf(event), run: event.run };
    for (const key of keys) this.stored.set(key, storedEvent);
    if (event.type === 'stream.event') {
      this.lineCounts.set(event.run, Math.max(this.nextLine(event.run), Number(event.data.n) + 1));
    }
  }

  find(event: NewEvent): DuplicateMatch | undefined {
    const byId = this.stored.get(idKey(event) ?? '');
    const storedEvent = byId ?? this.stored.get(placeKey(event) ?? '');
    return (
      storedEvent && {
        by: byId ? 'id' : 'place',
        same: storedEvent.digest === digestOf(event),
        run: storedEvent.run,
      }
    );
  }

  nextLine(run: string | null): number {
    return this.lineCounts.get(run) ?? 0;
  }
}
