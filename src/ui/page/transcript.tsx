/** An agent's transcript. Everything is rendered as plain text, never as Markdown. */
import { isObject } from '../../../ledgers/events/events.js';
import type { ToolCall, Turn } from '../../../projections/agents/agent.js';
import { printable, printableLines } from '../text/printable.js';

const SUMMARY_CHARACTERS = 200;
/** The arguments that best summarise a tool call. */
const SUMMARY_KEYS = ['command', 'file_path', 'filePath', 'pattern', 'path', 'title'];

export function Text({ text }: { text: string }) {
  return <pre tabIndex={0}>{printableLines(text.trimEnd()).join('\n')}</pre>;
}

const asText = (value: unknown) =>
  typeof value === 'string' ? value : JSON.stringify(value ?? {});

function Call({
  call: { name, input, failed },
  result,
}: {
  call: ToolCall;
  result: string | undefined;
}) {
  const fields = isObject(input) ? Object.entries(input) : [];
  const summaryValue = fields.find(([key]) => SUMMARY_KEYS.includes(key))?.[1] ?? input;
  return (
    <details class="call">
      <summary>
        <b>{printable(name)}</b> {failed && <em>failed </em>}
        <code>{printable(asText(summaryValue).slice(0, SUMMARY_CHARACTERS))}</code>
      </summary>
      <Text
        text={fields.map(([key, value]) => `${key}: ${asText(value)}`).join('\n') || asText(input)}
      />
      {result && <Text text={result} />}
    </details>
  );
}

export function Transcript({ turns }: { turns: Turn[] }) {
  /** An agent may reuse a call id, so a result belongs to the latest call with that id. */
  const latest = new Map<string, ToolCall>();
  const results = new Map<ToolCall, string>();
  const visibleTurns = turns.filter((turn) => {
    if (turn.role === 'assistant') for (const call of turn.calls) latest.set(call.id, call);
    const call = turn.role === 'tool' ? latest.get(turn.callId) : undefined;
    if (!call || results.has(call)) return true;
    results.set(call, turn.text ?? '');
    return false;
  });
  return (
    <ol class="turns">
      {visibleTurns.map((turn) => (
        <li class={turn.subagent ? `${turn.role} subagent` : turn.role}>
          {(turn.subagent || turn.role !== 'assistant') && (
            <span class="aside">{turn.subagent ? `subagent: ${turn.role}` : turn.role}</span>
          )}
          {turn.role === 'assistant' && turn.reasoning && (
            <p class="thought">{printableLines(turn.reasoning).join('\n')}</p>
          )}
          {turn.text && <p>{printableLines(turn.text.trim()).join('\n')}</p>}
          {turn.role === 'assistant' &&
            turn.calls.map((call) => <Call call={call} result={results.get(call)} />)}
        </li>
      ))}
    </ol>
  );
}
