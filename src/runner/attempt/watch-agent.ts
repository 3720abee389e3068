/** Launches an agent, records its output until it exits, and stops it if it reaches a limit. */
import type { Activity, ParsedOutput } from '../../../projections/agents/agent.js';
import { outputReader, type StoredLine } from '../../../projections/agents/output.js';
import {
  limitReached,
  type RunLimits,
  type StopRecord,
} from '../../../projections/agents/run-outcome.js';
import type { Command } from '../../system/processes/child.js';
import { awakeSeconds, conditionTimer } from '../../system/processes/clock.js';
import type { JobContext } from '../context/context.js';
import { OutputRecorder } from './output-recorder.js';

export interface WatchOptions {
  run: string;
  command: Command;
  stream: string;
  limits: RunLimits;
  /** The cost of the run so far, given the output that has been read. */
  usdOf: (reading: ParsedOutput) => number;
  /**
   * Returns a problem that the line reveals and that invalidates the run, such as a plugin that did
   * not load.
   */
  findLoadProblem: (line: StoredLine) => string | null;
  onLine: (line: StoredLine) => void;
}

export interface WatchResult {
  reading: ParsedOutput;
  activity: Activity;
  stopped: StopRecord | null;
  loadProblem: string | null;
  exitCode: number;
  wallSeconds: number;
}

const TICK_MS = 50;
/** Measuring the transcript's size is slow, so it is done once per this much output. */
const MEASURE_EVERY_BYTES = 16e6;

const roundToMs = (seconds: number) => Math.round(seconds * 1000) / 1000;

export async function watchAgent(
  { ledger, supervisor }: JobContext,
  { run, command, stream, limits, usdOf, findLoadProblem, onLine }: WatchOptions,
): Promise<WatchResult> {
  const reader = outputReader(stream, true);
  const observed: Pick<WatchResult, 'stopped' | 'loadProblem'> & { activity?: Activity } = {
    stopped: null,
    loadProblem: null,
  };
  const recorder = new OutputRecorder(ledger, run, (line) => {
    reader.read(line);
    observed.loadProblem ??= findLoadProblem(line);
    onLine(line);
  });
  const started = awakeSeconds();
  let lastOutputAt = started;
  const child = supervisor.start(command, (fd, chunk) => {
    lastOutputAt = awakeSeconds();
    return recorder.push(fd, chunk);
  });

  const [endedFor, troubleFor, overCostFor] = [
    conditionTimer(),
    conditionTimer(),
    conditionTimer(),
  ];
  let [pricedLines, isOverCost] = [0, false];
  let measured = { output: 0, transcript: 0 };
  let pendingStop: string | undefined;
  const timer = setInterval(() => {
    if (observed.stopped || !child.isRunning) return;
    if (limits.usd !== null && pricedLines < recorder.lineCount) {
      [pricedLines, isOverCost] = [recorder.lineCount, usdOf(reader.finish(null)) > limits.usd];
    }
    if (recorder.bytes > measured.output + MEASURE_EVERY_BYTES) {
      measured = { output: recorder.bytes, transcript: reader.estimateMemory() };
    }
    const [now, activity] = [awakeSeconds(), reader.activity()];
    const seconds = {
      running: now - started,
      quiet: now - lastOutputAt,
      ended: endedFor(activity.ended, now),
      trouble: troubleFor(activity.providerError !== null, now),
      overCost: overCostFor(isOverCost, now),
    };
    const halted =
      supervisor.halted ?? (recorder.failed ? 'a failed write' : observed.loadProblem && 'a flaw');
    const [by, limit] = halted
      ? [halted]
      : (limitReached(limits, activity, seconds, { ...measured, output: recorder.bytes }) ?? []);
    // Stop only if two ticks in a row agree. By the second, any pending output or exit has been
    // processed.
    const isConfirmed = by === pendingStop;
    pendingStop = by;
    if (by === undefined || !isConfirmed) return;
    const troubleSeconds = seconds.trouble && roundToMs(seconds.trouble);
    observed.stopped = {
      by,
      limit,
      lines: recorder.lineCount,
      quietSeconds: roundToMs(seconds.quiet),
      troubleSeconds,
    };
    observed.activity = activity;
    // An interrupt would make claude print a second result, which would replace the real one.
    if (activity.ended) child.kill();
    else child.interrupt();
  }, TICK_MS);

  const exitCode = await child.done.finally(() => clearInterval(timer));
  const { stopped, activity } = observed;
  const secondsAfterResult = stopped && activity?.ended ? (endedFor(true, child.exitedAt) ?? 0) : 0;
  await recorder.end();
  return {
    reading: reader.finish(stopped ? null : exitCode),
    activity: activity ?? reader.activity(),
    stopped,
    loadProblem: observed.loadProblem,
    exitCode,
    wallSeconds: roundToMs(child.exitedAt - started - secondsAfterResult),
  };
}
