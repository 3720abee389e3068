/**
 * Classifies failures. Pass only an agent's own error events and stderr: a model that explains a
 * 429, or a tool that prints one, has not been refused.
 */
import type { RunEnding } from './agent.js';

const QUOTA = new RegExp(
  [
    String.raw`(?:status|HTTP|code|error)\W{1,4}429\b|\(429\)|too many requests`,
    String.raw`rate[ _-]?limit|quota|usage[ _]?limit|billing_error|resource[ _]exhausted`,
    String.raw`credit balance|insufficient[ _](?:credit|balance|funds)|out of (?:credits|extra usage)`,
    String.raw`(?:weekly|daily|monthly|session|hour|opus|sonnet|spend(?:ing)?) limit|hit your limit`,
  ].join('|'),
  'i',
);
const LOGIN =
  /(?:status|HTTP|code|error)\W{1,4}401\b|unauthori[sz]ed|authentication[ _](?:failed|error)|(?:invalid|incorrect) api key|not logged in|run \/login/i;
const MODEL = /model[ _]?not[ _]?found|\bmodel\b.{0,120}does not exist/i;
const FULL_DISK = /disk quota|EDQUOT/i;
const MAX_REASON = 300;

/** `code` is the agent's own name for the error, where it has one. */
export function classifyFailure(
  message: string,
  httpStatus: number | null = null,
  code = '',
): RunEnding {
  const reason = Array.from(message.trim().slice(0, 2 * MAX_REASON))
    .slice(0, MAX_REASON)
    .join('');
  const description = `${code} ${reason}`;
  if (httpStatus === 429 || httpStatus === 402) return { status: 'quota', reason };
  if (httpStatus === 401 || LOGIN.test(description)) {
    return { status: 'error', reason, cause: 'login' };
  }
  if (QUOTA.test(description) && !FULL_DISK.test(description)) return { status: 'quota', reason };
  if (MODEL.test(description)) return { status: 'error', reason, cause: 'model' };
  return { status: 'error', reason };
}

/** Keeps what an agent's stderr says about why it stopped. */
export class StderrErrors {
  private firstLine: string | null = null;
  private refusal: RunEnding | null = null;

  add(line: string): void {
    // Skip notices that the agents also print on success, and warnings about a request that was
    // served.
    if (/^\s*$|^Reading (additional input|prompt) from stdin|\bwarn(ing)?\b/i.test(line)) return;
    this.firstLine ??= line.trim().slice(0, 2 * MAX_REASON);
    const ending = classifyFailure(line);
    if (ending.status === 'quota' || ending.cause) this.refusal ??= ending;
  }

  /**
   * Infers how a run ended when its output has no final event. `providerError` is an error that the
   * agent never recovered from.
   */
  inferEnding(
    exitCode: number | null,
    modelResponded: boolean,
    providerError: RunEnding | null,
  ): RunEnding {
    if (providerError) return providerError;
    if (modelResponded) {
      return { status: 'interrupted', reason: 'the output stops before the end of the turn' };
    }
    if (this.refusal) return this.refusal;
    const killed = exitCode !== null && (exitCode > 128 || exitCode < 0);
    if (exitCode && !killed) return classifyFailure(this.firstLine ?? `exit code ${exitCode}`);
    return { status: 'dead', reason: 'nothing came from the model' };
  }
}
