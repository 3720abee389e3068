/** Splits a run's transcript into the main agent's turns and each subagent's turns. */
import { ReplayError } from '../../../ledgers/errors.js';
import { isObject, isType, type Entry } from '../../../ledgers/events/events.js';
import type { Turn } from '../../../projections/agents/agent.js';
import { getOrSet } from '../../../projections/base/collections.js';
import type { Run } from '../../../projections/sweep/sweep.js';
import type { RunEntries } from '../../../replay/read-runs.js';
import { omittedResultsNote, RunTextCollector } from '../../../replay/run-texts.js';
import type { ExportSource } from './exporter.js';

export interface Conversations {
  own: Turn[];
  /** Each subagent's turns, by the id of the tool call that started it, or by '' if no call did. */
  subagents: Map<string, Turn[]>;
  /** Notes on what is missing from the turns. */
  notes: Set<string>;
}

/**
 * The tool call that started the subagent which produced this entry. Only claude's events record
 * it.
 */
function parentCallId(entry: Entry): string | null {
  const json = isType(entry, 'stream.event') ? entry.data.json : null;
  const parent = isObject(json) ? json.parent_tool_use_id : null;
  return typeof parent === 'string' && parent !== '' ? parent : null;
}

export async function readConversations(
  { ledger, sweep, warn }: ExportSource,
  run: Run,
  entries: RunEntries,
): Promise<Conversations> {
  const main = new RunTextCollector(ledger, run, sweep);
  const readers = new Map<string, RunTextCollector>();
  const notes = new Set<string>();
  for await (const entry of entries) {
    const parent = parentCallId(entry);
    const texts = parent
      ? getOrSet(readers, parent, () => new RunTextCollector(ledger, run, sweep))
      : main;
    await texts.read(entry).catch((error: unknown) => {
      if (!(error instanceof ReplayError)) throw error;
      warn(`entry ${entry.seq}: ${error.message}`);
      notes.add('A blob with part of the output is lost.');
    });
  }

  const finish = (texts: RunTextCollector) => {
    const finished = texts.finish();
    if (finished.resultsLeftOut > 0) notes.add(omittedResultsNote(finished.resultsLeftOut));
    return finished;
  };
  const subagents = new Map([...readers].map(([id, texts]) => [id, finish(texts).transcript]));
  const { prompt, answer, transcript } = finish(main);
  const own: Turn[] = prompt ? [{ role: 'user', text: prompt }] : [];
  let latestCall = '';
  for (const turn of transcript) {
    if (turn.subagent) getOrSet(subagents, latestCall, () => []).push(turn);
    else own.push(turn);
    if (!turn.subagent && turn.role === 'assistant') latestCall = turn.calls.at(-1)?.id ?? '';
  }
  if (transcript.length === 0 && answer) {
    own.push({ role: 'assistant', text: answer, reasoning: null, calls: [] });
  }
  return { own, subagents, notes };
}
