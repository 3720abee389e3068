/** Converts a run's prompt and output to the messages of a rollout line. */
import type { EventData } from '../../ledgers/events/events.js';
import { callsIn, type Turn } from '../agents/agent.js';
import { TRANSCRIPT_BYTES, type ByteBudget } from '../agents/byte-budget.js';
import { transcriptOf } from '../agents/transcript.js';
import { unique } from '../base/collections.js';
import { formatBytes } from '../base/format.js';
import { streamOf, type Run, type Sweep } from '../sweep/sweep.js';

export interface Message {
  role: Turn['role'];
  content: string | null;
  reasoning_content?: string;
  tool_call_id?: string;
  tool_calls?: { id: string; type: 'function'; function: { name: string; arguments: string } }[];
  is_copied_context?: boolean;
}

export interface BufferedRun {
  prompt: string | null;
  stdout: EventData<'stream.event'>[];
  byteBudget: ByteBudget;
}

function messageOf(turn: Turn): Message {
  const message: Message = { role: turn.role, content: turn.text };
  if (turn.subagent) message.is_copied_context = true;
  if (turn.role === 'tool') message.tool_call_id = turn.callId;
  if (turn.role !== 'assistant') return message;
  if (turn.reasoning !== null) message.reasoning_content = turn.reasoning;
  if (turn.calls.length > 0) {
    message.tool_calls = turn.calls.map(({ id, name, input }) => ({
      id,
      type: 'function',
      function: { name, arguments: JSON.stringify(input ?? {}) },
    }));
  }
  return message;
}

export function conversationOf(
  sweep: Sweep,
  run: Run,
  { prompt, stdout, byteBudget }: BufferedRun,
) {
  const turns = transcriptOf(stdout, streamOf(run));
  const calls = callsIn(turns);
  const callIds = new Set(calls.map(({ id }) => id));
  // If the start of the output is missing, a tool result may have no matching call. Drop such
  // results.
  const keptTurns = turns.filter((turn) => turn.role !== 'tool' || callIds.has(turn.callId));
  const promptText = prompt ?? sweep.tasks.get(run.start.task)?.prompt;
  const opening: Turn[] =
    promptText && keptTurns.length > 0 ? [{ role: 'user', text: promptText }] : [];

  let gap: string | undefined;
  if (byteBudget.refused > 0) {
    gap = `the output is cut after about ${formatBytes(TRANSCRIPT_BYTES)}`;
  } else if (stdout.length === 0) gap = 'the ledger has no output for this run';
  else if (stdout.some(({ blob }) => blob)) gap = 'a blob with part of the output is lost';
  else if (keptTurns.length === 0) gap = 'the output holds no message';
  else if (keptTurns.length < turns.length) gap = 'the output lacks its beginning';
  return {
    gap,
    messages: [...opening, ...keptTurns].map(messageOf),
    tools: unique(calls.map(({ name }) => name)),
  };
}
