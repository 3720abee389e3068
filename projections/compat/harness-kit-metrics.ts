/**
 * Computes the metrics of a harness-kit sidecar file from opencode's events, using harness-kit's
 * definitions.
 */
import { amount, fields, text, type Fields } from '../agents/fields.js';
import { countOf, groupBy } from '../base/collections.js';

export const HARNESS_KIT = 'harness-kit';
export const MANIFEST = 'run-manifest.json';

const READ_TOOL = 'read';
const SEARCH_TOOLS = ['grep', 'glob'];

export const roundToTenths = (value: number) => Math.round(value * 10) / 10;

export function toolCallMetrics(calls: readonly { name: string; input: unknown }[]) {
  const normalisedCalls = calls.map(({ name, input }) => ({
    name: name || '?',
    input: fields(input),
  }));
  const reads = normalisedCalls.filter(({ name }) => name.toLowerCase() === READ_TOOL);
  const narrow = countOf(reads, ({ input }) => (input.offset ?? input.limit ?? null) !== null);
  const others = normalisedCalls.filter(
    ({ name }) => ![READ_TOOL, ...SEARCH_TOOLS].includes(name.toLowerCase()),
  );
  return {
    tools: calls.length,
    reads: reads.length,
    narrow,
    narrow_pct: reads.length > 0 ? roundToTenths((100 * narrow) / reads.length) : 0,
    searches: calls.length - reads.length - others.length,
    other: Object.fromEntries(
      [...groupBy(others, ({ name }) => name)].map(([name, { length }]) => [name, length]),
    ),
  };
}

export class StreamMetrics {
  private readonly sums = { steps: 0, inputTokens: 0, contextTokens: 0, reasoning: 0, finalCtx: 0 };
  private times: { first: number; last: number } | null = null;
  private assistantText = '';

  read(event: Fields): void {
    const [part, time] = [fields(event.part), amount(event.timestamp)];
    if (time) this.times = { first: this.times?.first ?? time, last: time };
    if (event.type === 'text') this.assistantText += text(part.text) ?? '';
    if (event.type !== 'step_finish') return;

    const toCount = (value: unknown) => Math.floor(amount(value) ?? 0);
    const { input, reasoning, cache } = fields(part.tokens);
    const { sums } = this;
    sums.steps++;
    sums.inputTokens += toCount(input);
    sums.finalCtx = toCount(input) + toCount(fields(cache).read);
    sums.contextTokens += sums.finalCtx + toCount(fields(cache).write);
    sums.reasoning += toCount(reasoning);
  }

  finish() {
    const { sums, times, assistantText } = this;
    return {
      ...sums,
      seconds: times && roundToTenths((times.last - times.first) / 1000),
      text: assistantText,
    };
  }
}
