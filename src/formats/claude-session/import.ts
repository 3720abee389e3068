/**
 * Reads the files under ~/.claude/projects: PROJECT/SESSION.jsonl, and each subagent's file under
 * PROJECT/SESSION/subagents, or beside the session's in older versions.
 */
import { existsSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import * as z from 'zod/mini';
import { isObject } from '../../../ledgers/events/events.js';
import {
  addReportedUsage,
  callsIn,
  type RunEnding,
  type Turn,
  type Usage,
} from '../../../projections/agents/agent.js';
import { apiUsage } from '../../../projections/agents/claude-usage.js';
import { claude, contentText } from '../../../projections/agents/claude.js';
import { amount, fields, list, text, type Fields } from '../../../projections/agents/fields.js';
import { countOf, getOrSet, unique } from '../../../projections/base/collections.js';
import { type InputFile } from '../../system/input/input-file.js';
import { listFiles, withoutText } from '../base/files.js';
import { anyLeadingLineFits, parseLines } from '../base/lines.js';
import { usageFields } from '../base/usage.js';
import { sessionImporter } from '../sessions/import.js';
import {
  activeSeconds,
  distinctCalls,
  UNFINISHED,
  type ModelCall,
  type Thread,
} from '../sessions/thread.js';

/** New versions add kinds of line, with which a file may start. */
const DETECT_LINES = 200;
const SESSION_KEY = /"(parentUuid|leafUuid|isSnapshotUpdate)"/;
/** The model's name on a message that the CLI wrote itself. */
const SYNTHETIC = '<synthetic>';
/** The API's own id for a reply. A copy keeps it, but may get another request id. */
const UNIQUE_ID = /^msg_\w{20,}$/;
/** What the user types for the CLI itself, such as /exit, is recorded as a user's message too. */
const LOCAL_COMMAND = /^\s*<(command-|local-command-|bash-(input|std))/;

const isMessage = ({ type, message }: Fields) =>
  (type === 'user' || type === 'assistant') && isObject(message);
/** Other agents copy claude's ids, but not its messages. Some files hold only summaries or snapshots. */
const isSessionLine = (line: Fields) =>
  ('parentUuid' in line && 'sessionId' in line && 'content' in fields(line.message)) ||
  (line.type === 'summary' && 'leafUuid' in line) ||
  line.type === 'file-history-snapshot';
const isCompaction = ({ subtype }: Fields) => subtype === 'compact_boundary';
const timeOf = (record: Fields | undefined) => Date.parse(text(record?.timestamp) ?? '');
const userText = ({ type, message }: Fields) =>
  type === 'user' ? contentText(fields(message).content) : '';

/** A reply's totals leave out the rounds that an advisor or the server's compaction took. */
function tokensOf(usage: Fields): Usage {
  const rounds = list(usage.iterations)
    .map(usageFields)
    .filter(({ type }) => type === 'advisor_message' || type === 'compaction');
  const own = apiUsage(usage, true);
  if (rounds.length === 0) return own;
  return addReportedUsage([own, ...rounds.map((round) => apiUsage(round, true))]) ?? own;
}

/** Claude writes each block of a reply on its own line, and the output count grows from line to line. */
function callsOf(messages: readonly Fields[]): ModelCall[] {
  const startedAt = new Map<string, unknown>();
  const calls = messages.flatMap(({ type, message, requestId, uuid, timestamp, costUSD }) => {
    const { id, model, usage } = fields(message);
    if (type !== 'assistant' || model === SYNTHETIC) return [];
    const key = JSON.stringify([id ?? uuid ?? timestamp, requestId]);
    // Some gateways number their replies from 1, and send no request id, so the key may recur in other sessions.
    const gatewayId = requestId
      ? key
      : JSON.stringify([key, getOrSet(startedAt, key, () => timestamp)]);
    const callId = UNIQUE_ID.exec(text(id) ?? '')?.[0] ?? gatewayId;
    return { id: callId, tokens: tokensOf(usageFields(usage)), usd: amount(costUSD) };
  });
  return distinctCalls(calls);
}

function purposeOf(agentId: string, [first]: readonly Turn[]): Thread['purpose'] {
  if (agentId.startsWith('acompact-')) return 'compaction';
  const isAside = /^(aside_question|aprompt_suggestion)-/.test(agentId) || first?.text === 'Warmup';
  return isAside ? 'aside' : 'task';
}

function endingOf(turns: readonly Turn[], providerError: RunEnding | null): RunEnding {
  if (providerError) return { status: providerError.status, reason: providerError.reason };
  const last = turns.findLast(
    (turn) => !turn.subagent && !(turn.role === 'user' && LOCAL_COMMAND.test(turn.text)),
  );
  const isAnswered = last?.role === 'assistant' && last.text !== null && last.calls.length === 0;
  return isAnswered ? { status: 'completed', reason: null } : UNFINISHED;
}

/**
 * A resumed or forked session starts with a copy of the earlier one. Those lines keep the earlier
 * session's id, or name it in `forkedFrom`. Unmarked copies are found later, by their calls' ids.
 */
function splitOffCopy(file: InputFile, all: readonly Fields[]) {
  const ids = all.flatMap((each) => text(each.sessionId) ?? []);
  // A file that is named after its first session was continued in place, whatever ids follow.
  const isContinued = basename(file.path).startsWith(`${ids[0]}.`);
  const sessionId = (isContinued ? ids[0] : ids.at(-1)) ?? file.sha256;
  const isMarked = (each: Fields) =>
    Boolean(each.forkedFrom) || (!isContinued && (each.sessionId ?? sessionId) !== sessionId);
  // A session that carries out a plan has its own prompt under the planning session's id.
  const hasCopy = all.some((each) => each.type === 'assistant' && isMarked(each));
  const own = hasCopy ? all.filter((each) => !isMarked(each)) : all;
  return { sessionId, own, hasCopy };
}

function read(file: InputFile): Thread {
  const warnings: string[] = [];
  const lines = parseLines(file, z.record(z.string(), z.unknown()), warnings);
  const records = lines.map(({ value }) => value);
  const all = records.filter(isMessage);
  const { sessionId, own, hasCopy } = splitOffCopy(
    file,
    records.filter((each) => isMessage(each) || isCompaction(each)),
  );
  const distinct = [...new Map(own.map((each) => [each.uuid ?? each, each])).values()];
  const messages = distinct.filter(isMessage);
  if (hasCopy) {
    warnings.push(
      "it starts with a copy of an earlier session, which is left to that session's file",
    );
  }
  const isSubagent = all.length > 0 && all.every((each) => each.isSidechain === true);
  // Early versions keep a subagent's messages in the session's own file.
  const isInlineSubagent = (record: Fields) => !isSubagent && record.isSidechain === true;

  const spoken = messages.filter((each) => each.isMeta !== true && each.isCompactSummary !== true);
  const reader = claude.reader();
  for (const record of spoken) {
    reader.stdout({
      type: record.type,
      message: record.message,
      error: record.error ?? record.isApiErrorMessage,
      parent_tool_use_id: isInlineSubagent(record) ? 'subagent' : null,
    });
  }
  const { transcript, models = [] } = reader.finish(null);
  const started = callsIn(transcript).filter(
    ({ name, failed }) => /^(Task|Agent)$/.test(name) && !failed,
  );
  const agentId = text(all[0]?.agentId) ?? text(all[0]?.uuid) ?? 'subagent';
  const purpose = isSubagent ? purposeOf(agentId, transcript) : 'task';
  return {
    file: withoutText(file),
    id: isSubagent ? `${sessionId}/${agentId}` : sessionId,
    parentId: isSubagent ? sessionId : null,
    purpose,
    turns: transcript,
    calls: callsOf(own),
    // Any other thread has them only in its copy of the session.
    compactionCount: purpose === 'task' ? countOf(distinct, isCompaction) : 0,
    // The files of a subagent's own subagents name only the session, and so count as the session's.
    subagentCount:
      isSubagent || messages.some(isInlineSubagent)
        ? 0
        : started.filter(({ input }) => !fields(input).resume).length,
    ending: endingOf(transcript, reader.activity().providerError),
    models,
    version: text(all.at(-1)?.version),
    wallSeconds: activeSeconds(
      spoken
        .filter((each) => !isInlineSubagent(each) && fields(each.message).model !== SYNTHETIC)
        .map((each) => ({ at: timeOf(each), isPrompt: userText(each) !== '' })),
    ),
    lastActiveAt: timeOf(all.at(-1)) || 0,
    warnings,
  };
}

function relatedPaths(threads: readonly Thread[]): string[] {
  const sessions = threads.filter(({ parentId, file }) => parentId === null && file.path !== '-');
  const subagentFolders = sessions
    .map(({ file }) => join(file.path.replace(/\.jsonl(\.gz|\.zst)?$/, ''), 'subagents'))
    .filter((folder) => existsSync(folder));
  return [
    ...subagentFolders.flatMap((folder) => listFiles(folder, /\.jsonl$/)),
    ...unique(sessions.map(({ file }) => dirname(file.path))).flatMap((folder) =>
      listFiles(folder, /(^|\/)agent-[^/]*\.jsonl$/, 0),
    ),
  ];
}

export const claudeSession = sessionImporter({
  agent: claude.name,
  detect: (file) =>
    SESSION_KEY.test(file.text) && anyLeadingLineFits(file, isSessionLine, DETECT_LINES),
  read,
  relatedPaths,
});
