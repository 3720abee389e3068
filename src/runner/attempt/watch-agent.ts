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
import { CostMeter } from './cost-meter.js';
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
  lines: number;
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
  const cost = new CostMeter(() => usdOf(reader.finish(null)));
  const capUsd = limits.usd ?? Infinity;
  const recorder = new OutputRecorder(ledger, run, (line) => {
    reader.read(line);
    if (limits.usd !== null) cost.onLine();
    observed.loadProblem ??= findLoadProblem(line);
    onLine(line);
  });
  const started = awakeSeconds();
  let lastOutputAt = started;
  const child = supervisor.start(command, (fd, chunk) => {
    lastOutputAt = awakeSeconds();
    const recorded = recorder.push(fd, chunk);
    enforceCap();
    return recorded;
  });

  function stop(record: Omit<StopRecord, 'lines'>, activity: Activity): void {
    [observed.stopped, observed.activity] = [{ ...record, lines: recorder.lineCount }, activity];
    // An interrupt would make claude print a second result, which would replace the real one.
    if (activity.ended) child.kill();
    else child.interrupt();
  }

  let usdWhenCapped = Infinity;
  function enforceCap(): void {
    // The agent has ignored the interrupt, and goes on spending.
    if (cost.usd > usdWhenCapped) child.kill();
    if (cost.usd <= capUsd || observed.stopped || !child.isRunning) return;
    const activity = reader.activity();
    // Plain text does not mark its end, and a first report may be the total of a run that is over.
    const mayBeOver = activity.ended || (stream === 'text' && cost.rises === 1);
    if (mayBeOver) return;
    usdWhenCapped = cost.usd;
    stop({ by: 'cost', limit: capUsd, quietSeconds: 0 }, activity);
  }

  const [endedFor, troubleFor, overCostFor] = [
    conditionTimer(),
    conditionTimer(),
    conditionTimer(),
  ];
  let measured = { output: 0, transcript: 0 };
  let pendingStop: string | undefined;
  const timer = setInterval(() => {
    cost.update();
    enforceCap();
    if (observed.stopped || !child.isRunning) return;
    if (recorder.bytes > measured.output + MEASURE_EVERY_BYTES) {
      measured = { output: recorder.bytes, transcript: reader.estimateMemory() };
    }
    const [now, activity] = [awakeSeconds(), reader.activity()];
    const seconds = {
      running: now - started,
      quiet: now - lastOutputAt,
      ended: endedFor(activity.ended, now),
      trouble: troubleFor(activity.providerError !== null, now),
      overCost: overCostFor(cost.usd > capUsd, now),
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
    stop({ by, limit, quietSeconds: roundToMs(seconds.quiet), troubleSeconds }, activity);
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
    lines: recorder.lineCount,
    wallSeconds: roundToMs(child.exitedAt - started - secondsAfterResult),
  };
}
