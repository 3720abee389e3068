/**
 * What the Agent Client Protocol leaves to each agent: what its token counts mean, and how it tells
 * of a provider's error. Each entry was measured against a scripted model. An agent that has no
 * entry has unknown tokens.
 */
import type { ToolCall, Usage } from './agent.js';
import { amount, fields, list, text, type Fields } from './fields.js';

/** What the end of a turn shows of the model calls that were made for it. */
export interface TurnFacts {
  calls: readonly ToolCall[];
  model: string | null;
  /** The largest share of the context window that was in use. */
  peakContextShare: number;
}

export interface KnownAgent {
  /** Whether `outputTokens` holds `thoughtTokens`. `inputTokens` holds the cache in every entry. */
  outputHasThoughts: boolean;
  /** Whether the turn may have made model calls that its usage leaves out. */
  missesCalls?: (turn: TurnFacts) => boolean;
  /** The models that answered, from the reply to the prompt. */
  modelsIn?: (reply: Fields) => string[];
  /** Chunks that are the program's own words, though it sends them as the model's. */
  ownWords: { notice?: RegExp; retry: RegExp; error?: RegExp };
  /** The tool's own name, where the program puts it somewhere other than `name`. */
  toolNameOf?: (call: Fields) => string | undefined;
  /** The title of a shell call is its command. */
  titleIsCommand?: boolean;
}

const GEMINI_TOOL_WITH_MODEL = /^(invoke_agent|web_fetch|google_web_search)$/;
/** From these on, Gemini CLI asks a model to check for a loop, and to compress the context. */
const GEMINI_SIDE_CALLS_FROM = { calls: 30, contextShare: 0.5 };

const geminiCli: KnownAgent = {
  outputHasThoughts: false,
  missesCalls: ({ calls, model, peakContextShare }) =>
    // A model is asked which model `auto` should use.
    (model ?? 'auto').startsWith('auto') ||
    calls.some(({ name, denied }) => !denied && GEMINI_TOOL_WITH_MODEL.test(name)) ||
    calls.length >= GEMINI_SIDE_CALLS_FROM.calls ||
    peakContextShare >= GEMINI_SIDE_CALLS_FROM.contextShare,
  modelsIn: ({ _meta }) =>
    list(fields(fields(_meta).quota).model_usage).flatMap((each) => text(fields(each).model) ?? []),
  ownWords: { retry: /^\[Retry \d+\/\d+\] / },
  toolNameOf: ({ toolCallId }) => /^([a-z_]+?)(?:__|-\d)/.exec(text(toolCallId) ?? '')?.[1],
  titleIsCommand: true,
};

const copilot: KnownAgent = {
  outputHasThoughts: true,
  // It may have compacted a context this full, and it is not known whether that call is counted.
  missesCalls: ({ peakContextShare }) => peakContextShare >= 0.75,
  // It ends a turn that the provider refused as it ends any other.
  ownWords: { notice: /^Info: ./, retry: /^Info: .*\bRetrying\b/, error: /^Error: ./ },
  toolNameOf({ rawInput }) {
    const { agent_type, skill } = fields(rawInput);
    return agent_type ? 'task' : skill ? 'skill' : undefined;
  },
};

/** The words in which Goose tells of any failed model call, as its source has them. */
export const GOOSE_ERROR = /^Ran into this error\b|\nPlease resend your message to try again\.$/;

/** A model may say the same as any of these but Goose's, so they count only if they tell of a refusal. */
export const WORDS_OF_OTHER_AGENTS: Partial<KnownAgent['ownWords']> = {
  error: new RegExp(`^\\s*((API )?Error:|You.ve (hit|reached) your )|${GOOSE_ERROR.source}`, 'i'),
};

/** By the name that the agent gives in its reply to `initialize`. */
export const KNOWN_AGENTS = new Map([
  ['gemini-cli', geminiCli],
  ['Copilot', copilot],
]);

export function usageOf({ outputHasThoughts }: KnownAgent, usage: Fields): Usage {
  const [context, output] = [amount(usage.inputTokens), amount(usage.outputTokens)];
  const cacheRead = amount(usage.cachedReadTokens) ?? 0;
  const cacheWrite = amount(usage.cachedWriteTokens) ?? 0;
  const reasoning = amount(usage.thoughtTokens);
  return {
    input: context === null ? null : amount(context - cacheRead - cacheWrite),
    cacheRead,
    cacheWrite,
    output: output === null || outputHasThoughts ? output : output + (reasoning ?? 0),
    reasoning,
  };
}
