/**
 * Classifies failures. Pass only an agent's own error events and stderr: a model that explains a
 * 429, or a tool that prints one, has not been refused.
 */
import type { RunEnding } from './agent.js';

type FailureKind = Pick<RunEnding, 'status' | 'cause'>;
type Rule = readonly [RegExp, FailureKind];

const QUOTA: FailureKind = { status: 'quota' };
const LOGIN: FailureKind = { status: 'error', cause: 'login' };
const MODEL: FailureKind = { status: 'error', cause: 'model' };
const OTHER: FailureKind = { status: 'error' };

const rule = (kind: FailureKind, ...patterns: RegExp[]): Rule => [
  new RegExp(patterns.map(({ source }) => source).join('|'), 'i'),
  kind,
];

/** What a provider says went wrong. The first rule that matches decides. */
const BY_WORDS = [
  rule(
    LOGIN,
    /(?:invalid|incorrect)[ _](?:x-)?api[ _-]key|api key (?:is )?(?:missing|not valid)|not logged in/,
    /token could not be refreshed|(?:access|refresh|oauth) token (?:has|was|is) (?:been )?(?:expired|revoked)/,
    /invalid_grant|(?:log|sign)(?:g?ing)? in again|could not load .{0,20}credentials|credential_error|quota project/,
    /(?:api key|security token) (?:\w+ ){0,5}(?:expired|invalid|revoked|leaked)/,
  ),
  rule(
    OTHER,
    /disk quota|EDQUOT|context_length_exceeded|maximum context length|prompt is too long/,
  ),
  rule(
    QUOTA,
    /rate[ _-]?limit|quota|usage[ _]?limit|billing_error|resource[ _]exhausted/,
    /credit balance|insufficient[ _](?:credit|balance|funds)|out of (?:credits|extra usage)/,
    /(?:weekly|daily|monthly|session|hour|opus|sonnet|spend(?:ing)?) limit|hit your limit/,
    /spend(?:ing)? cap|upgrade to plus|exhausted your capacity/,
    /billing hard limit|budget has been exceeded|key limit exceeded/,
  ),
  rule(
    MODEL,
    /model[ _]?not[ _]?found|\bmodel\b.{0,120}does not exist|\bmodel(?: \S+)? (?:is )?not supported/,
    /\bmodels\/\S+ is not found/,
  ),
  rule(OTHER, /overloaded/),
];

/** Status codes, and the phrases that a CLI prints for a code whatever the provider said. */
const BY_STATUS = [
  rule(
    LOGIN,
    /(?:status|HTTP|code|error)\W{1,4}401\b|unauthori[sz]ed|authentication[ _](?:failed|error)/,
    /run \/login|ProviderAuthError/,
  ),
  rule(QUOTA, /(?:status|HTTP|code|error)\W{1,4}(?:429|402)\b|\(429\)|too many requests/),
];
const BY_CODE = new Map([
  [401, LOGIN],
  [402, QUOTA],
  [429, QUOTA],
]);
const MAX_REASON = 300;

function findKind(rules: readonly Rule[], text: string): FailureKind | undefined {
  return rules.find(([pattern]) => pattern.test(text))?.[1];
}

/**
 * The provider's words outrank its status code, because gateways send 401 for an empty balance and
 * 429 for a bad key. `code` is the agent's own name for the error, where it has one.
 */
export function classifyFailure(
  message: string,
  httpStatus: number | null = null,
  code = '',
): RunEnding {
  const reason = Array.from(message.trim().slice(0, 2 * MAX_REASON))
    .slice(0, MAX_REASON)
    .join('');
  const kind =
    findKind(BY_WORDS, reason) ??
    findKind(BY_WORDS, code) ??
    BY_CODE.get(httpStatus ?? 0) ??
    findKind(BY_STATUS, `${code} ${reason}`);
  return { ...(kind ?? OTHER), reason };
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
