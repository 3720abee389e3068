/** How a Harbor trial ended, from its exceptions and its reward. */
import type { RunEnding } from '../../../projections/agents/agent.js';
import { classifyFailure } from '../../../projections/agents/failure.js';
import type { InputFile } from '../../system/input/input-file.js';
import type { ReadOptions } from '../base/importer.js';
import { chooseName, verdictFromScore } from '../base/scores.js';

/** Exceptions that the agent itself caused. A trial's reward still counts after one of these. */
const AGENT_EXCEPTIONS = new Map<string, RunEnding['status']>([
  ['AgentTimeoutError', 'timeout'],
  ['ContextWindowExceededError', 'capped'],
  ['OutputTokenExceededError', 'capped'],
  ['AgentSafetyRefusalError', 'completed'],
  ['NonZeroAgentExitCodeError', 'error'],
]);

/** The status of a trial that has no valid reward because of `exception`. */
function statusForException(exception: string): RunEnding['status'] {
  if (/RateLimit|UsageLimit/.test(exception)) return 'quota';
  if (exception === 'CancelledError') return 'interrupted';
  // The agent finished, and only the grading failed.
  if (/^(Verifier|RewardFile)/.test(exception)) return 'completed';
  return AGENT_EXCEPTIONS.get(exception) ?? 'error';
}

const CRASH_EXCEPTION = 'NonZeroAgentExitCodeError';
/**
 * An exception message starts with the command and its prompt. Only its end says why the agent
 * stopped.
 */
const MESSAGE_TAIL_CHARACTERS = 300;

/**
 * The exception's type, corrected for older Harbor versions, which record a provider's refusal as a
 * crash of the agent.
 */
export function exceptionOf({
  exception_type: type,
  exception_message: message,
}: {
  exception_type: string;
  exception_message?: string | null;
}): string {
  if (type !== CRASH_EXCEPTION) return type;
  const { status, cause } = classifyFailure(
    (message ?? '').trimEnd().slice(-MESSAGE_TAIL_CHARACTERS),
  );
  return status === 'quota'
    ? 'ApiRateLimitError'
    : cause === 'login'
      ? 'AgentAuthenticationError'
      : type;
}

export interface TrialResult {
  name: string;
  exceptions: string[];
  reward: number | null;
  isValid?: boolean | null;
}

export function outcomeOf(file: InputFile, stated: TrialResult, options: ReadOptions) {
  const { name, exceptions, reward, isValid } = stated;
  const externalFault = exceptions.find((exception) => !AGENT_EXCEPTIONS.has(exception));
  const reason = externalFault ?? exceptions[0];
  if (reward !== null && (isValid ?? externalFault === undefined)) {
    return { reason, ...verdictFromScore(file, name, reward, options) };
  }
  if (reason !== undefined) return { status: statusForException(reason), reason, pass: null };
  return { reason: reward === null ? 'no reward' : 'its reward is marked invalid', pass: null };
}

export function chooseRewardKey(file: InputFile, keys: string[], options: ReadOptions) {
  return chooseName(file, keys, options, { option: 'scoreKey', what: 'rewards', usual: 'reward' });
}

export const armName = (agent: string, model?: string | null) =>
  model ? `${agent}/${model}` : agent;
