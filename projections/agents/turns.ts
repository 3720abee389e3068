/**
 * Reads a conversation that was imported from another tool's log, and is stored with one turn on
 * each line.
 */
import { assistantTurn, callsIn, type Reader, type Turn } from './agent.js';
import { fields, text, type Fields } from './fields.js';

export const TURNS = 'turns';

function turnOf(event: Fields): Turn {
  const [message, subagentFlag] = [text(event.text), event.subagent === true && { subagent: true }];
  if (event.role === 'user') return { role: 'user', text: message ?? '', ...subagentFlag };
  if (event.role === 'tool') {
    return { role: 'tool', callId: text(event.callId) ?? '', text: message ?? '', ...subagentFlag };
  }
  const calls = (Array.isArray(event.calls) ? event.calls : [])
    .map(fields)
    .map(({ id, name, input, failed }) => ({
      id: text(id) ?? '',
      name: text(name) ?? '',
      input,
      ...(failed === true && { failed: true as const }),
    }));
  return {
    ...assistantTurn(),
    text: message,
    reasoning: text(event.reasoning),
    calls,
    ...subagentFlag,
  };
}

export function turnsReader(): Reader {
  const transcript: Turn[] = [];
  return {
    stdout: (event) => transcript.push(turnOf(event)),
    stderr: () => undefined,
    activity: () => ({
      ended: true,
      toolRunning: false,
      modelResponded: transcript.length > 0,
      providerError: null,
    }),
    finish: () => ({
      status: 'completed',
      reason: null,
      answer:
        transcript.findLast((turn) => turn.role === 'assistant' && !turn.subagent && turn.text)
          ?.text ?? null,
      toolCalls: callsIn(transcript).length,
      tokens: null,
      usd: null,
      complete: false,
      wallSeconds: null,
      model: null,
      version: null,
      transcript,
    }),
  };
}
