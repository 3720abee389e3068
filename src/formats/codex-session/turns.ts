/** Turns the lines of a codex session file into a transcript. */
import { assistantTurn, type Turn } from '../../../projections/agents/agent.js';
import { fields, list, text, type Fields } from '../../../projections/agents/fields.js';
import { eventsIn } from '../../../projections/agents/transcript.js';
import { textOf } from '../base/content.js';

/** A line of the file. `type` is that of its payload, where the payload has one. */
export interface Item {
  type: string;
  payload: Fields;
  /** Milliseconds since 1970, or NaN. */
  at: number;
  ordinal: number | null;
}

/** Context that codex sends to the model as if the user had written it. */
const INJECTED =
  /^\s*(# AGENTS\.md instructions|<(environment_context|user_instructions|turn_aborted|subagent_notification|recommended_plugins|skill)>)/;

/** The text of a user's or assistant's message. Each is written as a `message`, as an event, or both. */
function messageIn({ type, payload }: Item): { role: unknown; text: string } | null {
  if (type === 'message') return { role: payload.role, text: textOf(payload.content) };
  const role = { user_message: 'user', agent_message: 'assistant' }[type];
  const message = text(payload.message);
  return role && message ? { role, text: message } : null;
}

export function isPrompt(item: Item): boolean {
  const message = messageIn(item);
  return message?.role === 'user' && !INJECTED.test(message.text);
}

function callTurn({ type, payload }: Item): Turn {
  const name =
    text(payload.name) ?? (type === 'local_shell_call' ? 'shell' : type.replace(/_call$/, ''));
  const raw = payload.arguments ?? payload.input ?? payload.action;
  const [parsed] = typeof raw === 'string' ? eventsIn({ text: raw }) : [raw];
  // Conduct measures look for the files of a patch under this key.
  const input = parsed ?? { [name === 'apply_patch' ? 'patchText' : 'input']: raw };
  return {
    ...assistantTurn(),
    calls: [{ id: text(payload.call_id ?? payload.id) ?? '', name, input }],
  };
}

function turnOf(item: Item): Turn | [] {
  const { type, payload } = item;
  const message = messageIn(item);
  if (message?.role === 'assistant') return { ...assistantTurn(), text: message.text };
  if (message) return isPrompt(item) ? { role: 'user', text: message.text } : [];
  if (type === 'reasoning') {
    const reasoning = text(textOf([...list(payload.summary), ...list(payload.content)]));
    return reasoning ? { ...assistantTurn(), reasoning } : [];
  }
  if (type.endsWith('_call')) return callTurn(item);
  if (!type.endsWith('_call_output')) return [];
  const output = textOf(fields(payload.output).content ?? payload.output);
  return { role: 'tool', callId: text(payload.call_id) ?? '', text: output };
}

export function turnsOf(items: readonly Item[]): Turn[] {
  const messages = items.filter(({ type }) => type === 'message');
  const written = new Set(
    messages.flatMap((item) =>
      isPrompt(item) || item.payload.role !== 'user' ? [item.payload.role] : [],
    ),
  );
  const isRepeat = (item: Item) =>
    item.type !== 'message' && written.has(messageIn(item)?.role ?? null);
  const turns = items.filter((item) => !isRepeat(item)).flatMap(turnOf);
  const answer = text(
    items.findLast(({ type }) => type === 'task_complete')?.payload.last_agent_message,
  );
  const hasAnswer = turns.some((turn) => turn.role === 'assistant' && turn.text !== null);
  return answer === null || hasAnswer ? turns : [...turns, { ...assistantTurn(), text: answer }];
}
