/**
 * Reads the files under ~/.codex/sessions: YEAR/MONTH/DAY/rollout-TIME-ID.jsonl. A subagent or a fork
 * has a file of its own, which may start with a copy of its parent's lines, token counts included.
 */
import { dirname } from 'node:path';
import * as z from 'zod/mini';
import { isObject } from '../../../ledgers/events/events.js';
import { callsIn, type RunEnding, type Turn } from '../../../projections/agents/agent.js';
import { codex } from '../../../projections/agents/codex.js';
import { classifyFailure } from '../../../projections/agents/failure.js';
import { amount, fields, text, type Fields } from '../../../projections/agents/fields.js';
import { countOf, unique } from '../../../projections/base/collections.js';
import { plural } from '../../../projections/base/format.js';
import { plainPathOf } from '../../system/input/decompress.js';
import { problemAt, type InputFile } from '../../system/input/input-file.js';
import { listFiles, withoutText } from '../base/files.js';
import { anyLeadingLineFits, parseLines } from '../base/lines.js';
import { sessionImporter } from '../sessions/import.js';
import { activeSeconds, UNFINISHED, type Thread } from '../sessions/thread.js';
import { isPrompt, turnsOf, type Item } from './turns.js';
import { countedCalls, countUnrecordedCompactions, type CountedCall } from './usage.js';

/** Copied lines are written in one go, and no model answers this quickly. */
const COPY_GAP_MS = 250;

interface Rollout extends Thread {
  meta: Item;
  /** Kept only if some may be inherited, because a folder's files may be very large. */
  items: Item[];
  counted: CountedCall[];
  /** The thread whose lines this one may have copied. */
  sourceId: string | null;
}

/** The earliest versions write the payloads alone. */
const isBareMeta = (line: Fields) =>
  ['id', 'timestamp', 'instructions'].every((key) => key in line) && !('type' in line);

function itemOf(line: Fields): Item {
  const payload = isObject(line.payload) ? line.payload : line;
  const isWrapper = line.type === 'response_item' || line.type === 'event_msg';
  return {
    type: isBareMeta(line) ? 'session_meta' : (text(isWrapper ? payload.type : line.type) ?? ''),
    payload,
    at: Date.parse(text(line.timestamp) ?? ''),
    ordinal: amount(line.ordinal),
  };
}

const startsTurn = (item: Item) => /^(task|turn)_started$/.test(item.type) || isPrompt(item);

function endingOf(items: readonly Item[], turns: readonly Turn[]): RunEnding {
  const last = items.findLast(
    (item) => /^(error|turn_aborted|(task|turn)_complete)$/.test(item.type) || startsTurn(item),
  );
  const error = last?.type === 'error' ? last.payload : fields(last?.payload.error);
  const message = text(error.message);
  if (message) {
    const { status, reason } = classifyFailure(message);
    return { status, reason };
  }
  // Early versions do not record that a turn has ended.
  const hasMarkers = items.some(({ type }) => /^(turn_aborted|(task|turn)_started)$/.test(type));
  const final = turns.at(-1);
  const isAnswered = final?.role === 'assistant' && final.text !== null;
  const isComplete = last?.type.endsWith('_complete') === true || (!hasMarkers && isAnswered);
  return isComplete ? { status: 'completed', reason: null } : UNFINISHED;
}

/** The parts of a thread that depend on where its own lines start. */
function contentFrom(
  start: number,
  { id, items: all, counted }: Pick<Rollout, 'id' | 'items' | 'counted'>,
) {
  const items = all.slice(start);
  const turns = turnsOf(items);
  const contexts = items.filter(({ type }) => type === 'turn_context');
  const acts = items.filter(
    (item) => startsTurn(item) || /message|_call|reasoning|(task|turn)_complete/.test(item.type),
  );
  return {
    turns,
    calls: counted
      .filter(({ index }) => index >= start)
      .map(({ key, tokens, index }) => ({
        id: `${id} ${key} ${all[index]?.at}`,
        tokens,
        usd: null,
      })),
    subagentCount: countOf(callsIn(turns), ({ name }) => name === 'spawn_agent'),
    compactionCount: countUnrecordedCompactions(items),
    ending: endingOf(items, turns),
    models: unique(contexts.flatMap(({ payload }) => text(payload.model) ?? [])),
    wallSeconds: activeSeconds(
      acts.map((item) => ({
        at: item.at,
        isPrompt:
          startsTurn(item) || (item.type === 'message' && item.payload.role !== 'assistant'),
      })),
    ),
  };
}

/**
 * When a thread is resumed or a message is edited, it may go on in a new file that has the same id
 * and only refers to the earlier lines. Such a file is named THREAD_PART, and is read as a fork.
 */
function idOf(file: InputFile, { payload, at }: Item): string | null {
  const id = text(payload.id);
  const part = /_([\da-f-]{36})\.jsonl$/.exec(plainPathOf(file.path))?.[1];
  return part ?? (id && fields(payload.history_base).thread_id === id ? `${id}_${at}` : id);
}

function read(file: InputFile): Rollout {
  const warnings: string[] = [];
  const lines = parseLines(file, z.record(z.string(), z.unknown()), warnings);
  const items = lines.map(({ value }) => itemOf(value));
  // Any later `session_meta` is a copy of the parent's.
  const meta = items.find(({ type }) => type === 'session_meta');
  const id = meta ? idOf(file, meta) : null;
  if (!meta || id === null) throw problemAt(file, undefined, 'it holds no codex session_meta');
  const { forked_from_id, parent_thread_id, source, history_base, cli_version } = meta.payload;
  const spawn = fields(fields(fields(source).subagent).thread_spawn);
  const parentId = text(parent_thread_id) ?? text(spawn.parent_thread_id);
  const sourceId = text(forked_from_id) ?? parentId ?? text(fields(history_base).thread_id);
  const counted = countedCalls(items, sourceId !== null);
  return {
    ...{ id, parentId, sourceId, meta, counted, warnings },
    // Reviews and checks of approvals are subagents too, but no `spawn_agent` starts them.
    purpose: fields(source).subagent && !spawn.parent_thread_id ? 'aside' : 'task',
    items: sourceId === null ? [] : items,
    ...contentFrom(0, { id, items, counted }),
    file: withoutText(file),
    version: text(cli_version),
    lastActiveAt: (items.at(-1)?.at ?? 0) || 0,
  };
}

/** Without the parent's file: the calls from before the thread began, or stamped as it began. */
function copiesByTime({ meta, items, counted }: Rollout): CountedCall[] {
  const isFork = text(meta.payload.forked_from_id) !== null;
  const pause = items.findIndex(
    ({ at }, index) => !(at - Math.max(meta.at, items[index - 1]?.at ?? at) < COPY_GAP_MS),
  );
  return counted.filter(
    ({ index }) => (items[index]?.at ?? NaN) < meta.at || (isFork && (pause < 0 || index < pause)),
  );
}

function withoutInherited(rollout: Rollout, byId: ReadonlyMap<string, Rollout>): Thread {
  const { meta, items, counted, sourceId } = rollout;
  if (sourceId === null) return rollout;
  const source = byId.get(sourceId);
  const firstOrdinal = amount(meta.payload.subagent_history_start_ordinal);
  if (!source && firstOrdinal !== null && meta.ordinal !== null) {
    const start = items.findLastIndex(({ ordinal }) => (ordinal ?? Infinity) < firstOrdinal) + 1;
    return { ...rollout, ...contentFrom(start, rollout) };
  }
  const sourceKeys = new Set(source?.counted.map(({ key }) => key));
  const copies = source ? counted.filter(({ key }) => sourceKeys.has(key)) : copiesByTime(rollout);
  const lastCopy = copies.at(-1)?.index;
  if (lastCopy === undefined) return rollout;
  // The copy goes on to the end of that turn.
  const firstOwnCall = counted.find(({ index }) => index > lastCopy)?.index ?? items.length;
  const nextTurn = items.findIndex(
    (item, index) => index > lastCopy && (startsTurn(item) || item.type === 'turn_context'),
  );
  const start = nextTurn >= 0 && nextTurn < firstOwnCall ? nextTurn : lastCopy + 1;
  const guess = `by their times, ${plural(copies.length, 'model call')} are copies from ${sourceId}, and are left out; import the folder that holds both to be sure`;
  return {
    ...rollout,
    ...contentFrom(start, rollout),
    warnings: source ? rollout.warnings : [...rollout.warnings, guess],
  };
}

/** Only the same day's folder is searched, because the whole history may be very large. */
function relatedPaths(rollouts: readonly Rollout[]): string[] {
  const related = rollouts.filter(
    ({ file, sourceId, subagentCount }) =>
      file.path !== '-' && (sourceId !== null || subagentCount > 0),
  );
  return unique(related.map(({ file }) => dirname(file.path))).flatMap((folder) =>
    listFiles(folder, /(^|\/)rollout-[^/]*\.jsonl$/, 0),
  );
}

export const codexSession = sessionImporter({
  agent: codex.name,
  detect: (file) =>
    anyLeadingLineFits(file, (line) => line.type === 'session_meta' && isObject(line.payload)) ||
    (file.text.includes('"record_type"') && anyLeadingLineFits(file, isBareMeta)),
  read,
  relatedPaths,
  withoutInherited,
});
