/**
 * How a run's time and spend divide between its own agent (the supervisor) and the subagents that
 * it reported.
 */
import type { Subagent } from '../agents/subagents.js';
import { sumOrNull } from '../report/outcomes.js';
import { round, sumKnown } from '../statistics/summary.js';
import { agentSpend, tokensOf, type Spend, type Tokens } from '../sweep/spend.js';
import type { Run } from '../sweep/sweep.js';

/**
 * The peak number of concurrent subagents, and how long at least one was working. Null unless every
 * subagent has a valid start and end time.
 */
export function subagentConcurrency(
  subagents: readonly Subagent[],
): { peak: number; busySeconds: number } | null {
  const edges: [at: number, change: number][] = [];
  for (const { startedAt, endedAt } of subagents) {
    if (typeof startedAt !== 'number' || typeof endedAt !== 'number' || endedAt < startedAt) {
      return null;
    }
    edges.push([startedAt, 1], [endedAt, -1]);
  }
  let [working, peak, busySeconds, last] = [0, Math.min(1, subagents.length), 0, 0];
  for (const [at, change] of edges.sort((a, b) => a[0] - b[0] || a[1] - b[1])) {
    if (working > 0) busySeconds += at - last;
    [working, last] = [working + change, at];
    peak = Math.max(peak, working);
  }
  return { peak, busySeconds: roundToMilliseconds(busySeconds) };
}

/**
 * Takes and returns seconds. Differences between Unix timestamps have floating-point noise, which
 * this removes.
 */
export function roundToMilliseconds(seconds: number): number {
  return Math.round(seconds * 1000) / 1000;
}

export function subagentsUsd({ end }: Run): number | null {
  const usd = sumOrNull(end?.workers ?? [], (subagent) => subagent.usd);
  return usd && round(usd);
}

/** The run's spend, minus what its subagents reported. */
export function supervisorSpend(run: Run): Spend {
  const [spend, subagents] = [agentSpend(run), run.end?.workers ?? []];
  if (subagents.length === 0) return spend;
  const subtractParts = (all: number | null, parts: (number | null | undefined)[]) =>
    all === null ? null : Math.max(0, round(all - (sumKnown(parts) ?? 0)));
  const subagentTokens = subagents.map(({ tokens }) => tokensOf(tokens));
  const tokens = { ...spend.tokens };
  for (const part of Object.keys(tokens) as (keyof Tokens)[]) {
    tokens[part] = subtractParts(
      tokens[part],
      subagentTokens.map((each) => each[part]),
    );
  }
  return {
    ...spend,
    tokens,
    usd: subtractParts(
      spend.usd,
      subagents.map(({ usd }) => usd),
    ),
  };
}
