/**
 * Decides when a run must be stopped, and which status a run ends with. An exit code alone is not
 * enough to decide the status.
 */
import type { EventData } from '../../ledgers/events/events.js';
import { formatBytes, formatDuration, formatUsd } from '../base/format.js';
import type { Activity, RunEnding } from './agent.js';
import { TRANSCRIPT_BYTES } from './byte-budget.js';

export type StopRecord = NonNullable<EventData<'run.finished'>['stopped']>;

export interface RunLimits {
  timeoutSeconds: number;
  /** Null disables the idle limit, for an agent that prints nothing while it works. */
  idleSeconds: number | null;
  graceSeconds: number;
  usd: number | null;
}

/** How many seconds each condition has lasted, or null if the condition does not hold. */
export interface ElapsedSeconds {
  running: number;
  quiet: number;
  ended: number | null;
  trouble: number | null;
  overCost: number | null;
}

const MAX_OUTPUT_BYTES = 2e9;
/**
 * How long an agent may keep retrying a refused request: briefly before any request is served, and
 * longer once there is work to lose.
 */
const RETRY_ALLOWANCE_SECONDS = { unserved: 10, served: 60 };
/**
 * How long an agent may take to exit after its only usage report, if that passes its cost limit. Such
 * a run has ended, and must not count as capped. Any other run is stopped by the line that passes it.
 */
const OVER_COST_SECONDS = 1;

export function defaultIdleSeconds(timeoutSeconds: number): number {
  return Math.max(30, Math.min(300, timeoutSeconds / 2));
}

/** Why a run must be stopped now and the limit that it reached, or null if the run may continue. */
export function limitReached(
  limits: RunLimits,
  activity: Activity,
  seconds: ElapsedSeconds,
  bytes: { output: number; transcript: number },
): [by: string, limit: number] | null {
  const { providerError, modelResponded, toolRunning } = activity;
  const { timeoutSeconds, idleSeconds, graceSeconds } = limits;
  const retryAllowance = modelResponded
    ? RETRY_ALLOWANCE_SECONDS.served
    : RETRY_ALLOWANCE_SECONDS.unserved;
  const isRefused = providerError?.status === 'quota' || providerError?.cause !== undefined;
  if (bytes.output > MAX_OUTPUT_BYTES) return ['output', MAX_OUTPUT_BYTES];
  if (bytes.transcript > TRANSCRIPT_BYTES) return ['transcript', TRANSCRIPT_BYTES];
  if (seconds.running >= timeoutSeconds) return ['timeout', timeoutSeconds];
  if (seconds.ended !== null && !activity.mayResume) {
    return seconds.ended >= graceSeconds ? ['grace', graceSeconds] : null;
  }
  if (isRefused && (seconds.trouble ?? 0) >= retryAllowance) return ['refusal', retryAllowance];
  if (!activity.ended && (seconds.overCost ?? 0) >= OVER_COST_SECONDS) {
    return ['cost', limits.usd ?? 0];
  }
  return !toolRunning && seconds.quiet >= (idleSeconds ?? Infinity)
    ? ['idle', idleSeconds ?? 0]
    : null;
}

export interface RunObservation {
  /** The ending that was parsed from the complete output. */
  reading: RunEnding;
  /** The agent's activity when the run was stopped, or at its exit if it was not stopped. */
  activity: Activity;
  stopped: StopRecord | null | undefined;
  exitCode: number | null | undefined;
  isText: boolean;
  changedFiles: boolean;
}

export type RunOutcome = Pick<RunEnding, 'status' | 'reason' | 'reset'> & { cause?: string };

function outcomeAtTimeLimit(
  { activity, isText, changedFiles }: RunObservation,
  { limit = 0, quietSeconds = 0, troubleSeconds }: StopRecord,
): RunOutcome {
  const { providerError, modelResponded, toolRunning } = activity;
  const isStuck =
    !modelResponded ||
    (troubleSeconds ?? 0) >= Math.min(RETRY_ALLOWANCE_SECONDS.unserved, limit / 2);
  if (providerError && isStuck) return providerError;
  // Plain text output shows no tool calls, so changed files are the evidence that the agent is
  // working.
  if (!(isText ? changedFiles : toolRunning)) {
    if (!modelResponded && (!isText || quietSeconds >= limit / 2)) {
      return { status: 'dead', reason: `nothing came in ${formatDuration(limit)}` };
    }
    if (quietSeconds >= limit / 2) {
      return {
        status: 'dead',
        reason: `silent for the last ${formatDuration(quietSeconds)} of ${formatDuration(limit)}`,
      };
    }
  }
  return { status: 'timeout', reason: `still working after ${formatDuration(limit)}` };
}

function outcomeWhenStopped(observation: RunObservation, stopped: StopRecord): RunOutcome {
  const { by, limit = 0 } = stopped;
  if (by === 'timeout') return outcomeAtTimeLimit(observation, stopped);
  if (by === 'cost') return { status: 'capped', reason: `spent more than its ${formatUsd(limit)}` };
  if (by === 'output') {
    return { status: 'capped', reason: `printed more than ${formatBytes(limit)}` };
  }
  if (by === 'transcript') {
    return { status: 'capped', reason: `its own messages came to more than ${formatBytes(limit)}` };
  }
  if (by !== 'idle' && by !== 'refusal') {
    return { status: 'interrupted', reason: `stopped by ${by}` };
  }
  return (
    observation.activity.providerError ?? {
      status: 'dead',
      reason: `silent for ${formatDuration(limit)}`,
    }
  );
}

export function classifyRun(observation: RunObservation): RunOutcome {
  const { reading, activity, stopped, exitCode, isText, changedFiles } = observation;
  // A background task that outlasts the time limit may be a server, which would never have ended.
  const wasWaiting = activity.mayResume && activity.toolRunning && stopped?.by !== 'timeout';
  if (stopped && (!activity.ended || wasWaiting)) return outcomeWhenStopped(observation, stopped);
  const { status, reason, cause, reset } = reading;
  if (status === 'completed' && isText && !activity.modelResponded && !changedFiles) {
    return { status: 'dead', reason: 'it exited without an answer or a change' };
  }
  // The output was cut short although the runner did not stop the agent, so the agent crashed.
  if (status === 'interrupted') {
    return {
      status: 'error',
      cause: 'crash',
      reason: `${reason ?? ''} (exit code ${exitCode ?? 'unknown'})`,
    };
  }
  const isOwnFault = status === 'error' && !cause && !activity.providerError;
  return { status, reason, reset, cause: isOwnFault ? 'crash' : cause };
}

/** Whether the provider refused the run before serving any request. */
export function wasRefusedAtStart(
  { status, cause }: { status: string; cause?: string | null },
  { modelResponded }: Activity,
): boolean {
  return !modelResponded && (status === 'quota' || cause === 'login' || cause === 'model');
}
