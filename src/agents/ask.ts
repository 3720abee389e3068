/**
 * Asks an agent one question, and gets its answer and its receipt. The agent works in an empty
 * folder with a throwaway home, and has no tools where its driver can take them away.
 */
import type { EventData } from '../../ledgers/events/events.js';
import type { Activity, ParsedOutput } from '../../projections/agents/agent.js';
import { outputReader } from '../../projections/agents/output.js';
import { priceFor, receiptOf } from '../../projections/agents/receipt.js';
import {
  classifyRun,
  limitReached,
  wasRefusedAtStart,
  type RunOutcome,
  type StopRecord,
} from '../../projections/agents/run-outcome.js';
import { getOrSet } from '../../projections/base/collections.js';
import type { Arm } from '../config/arms.js';
import { digestOf, type LocalFiles } from '../config/local-files.js';
import { sandboxOf } from '../config/sandbox.js';
import { settingsOf } from '../config/settings.js';
import type { Task } from '../config/tasks.js';
import type { Capture } from '../system/processes/capture.js';
import { conditionTimer } from '../system/processes/clock.js';
import type { WorkspacePool } from '../workspace/pool.js';
import type { AgentInfo } from './driver.js';
import { driverOf } from './index.js';
import { inspectAgent, prepareInvocation, type CellContext } from './invocation.js';

export type Receipt = EventData<'cost.receipt'>;

export interface AskContext {
  local: LocalFiles;
  capture: Capture;
  workspaces: WorkspacePool;
}

export interface Question {
  agent: Arm;
  /** The task that the question is about, whose id and vars a wrap may use. */
  task: Task;
  prompt: string;
  /** Given to the agent as REPLAY_PHASE. */
  phase: string;
  timeoutSeconds: number;
  /** Called just before the agent is launched, to reserve its cost. */
  onLaunch: () => Promise<void>;
  /** Runs the agent itself, for a caller that keeps its output. */
  capture?: Capture;
}

export interface Reply extends RunOutcome {
  /** Null unless the status is `completed`. */
  answer: string | null;
  receipt: Receipt;
}

/** Inspecting an agent starts it several times, so it is done once for all of its questions. */
const inspected = new WeakMap<LocalFiles['file']['config'], Map<string, Promise<AgentInfo>>>();

function inEmptyFolder<Result>(
  { local, workspaces }: AskContext,
  { agent, task }: Question,
  work: (cellContext: CellContext) => Promise<Result>,
): Promise<Result> {
  const request = {
    base: undefined,
    tree: new Map<string, never>(),
    sandbox: sandboxOf(local.file),
    isWrapped: agent.declared.wrap.length > 0,
  };
  return workspaces.withWorkspace(request, (directory) => work({ local, directory, task }));
}

function inspectOnce(context: AskContext, question: Question): Promise<AgentInfo> {
  const { agent } = question;
  const { config } = context.local.file;
  const byAgent = inspected.get(config) ?? new Map<string, Promise<AgentInfo>>();
  inspected.set(config, byAgent);
  const key = digestOf([agent.declared, agent.env]);
  return getOrSet(byAgent, key, () =>
    inEmptyFolder(context, question, (cell) => inspectAgent(agent, cell, context.capture)).catch(
      (error: unknown) => {
        byAgent.delete(key);
        throw error;
      },
    ),
  );
}

function withoutTools(agent: Arm): Arm {
  const { args = [], env = {} } = driverOf(agent.declared.agent.kind).answerOnly ?? {};
  return { ...agent, args: [...args, ...agent.args], env: { ...agent.env, ...env } };
}

/** Launches the agent, and stops it by the same limits as a run. */
async function watchReply(
  context: AskContext,
  { agent, prompt, phase, timeoutSeconds, onLaunch, capture = context.capture }: Question,
  cellContext: CellContext,
  model: string | null,
): Promise<{ outcome: RunOutcome; reading: ParsedOutput; activity: Activity }> {
  const { kind, stream = kind === 'command' ? 'text' : kind } = agent.declared.agent;
  const { graceSeconds } = settingsOf(context.local.file);
  const limits = { timeoutSeconds, graceSeconds, idleSeconds: null, usd: null };
  const request = { prompt, phase, round: 0, model, usdPerRun: undefined };
  const command = prepareInvocation(agent, cellContext, request);
  const reader = outputReader(stream, true);
  const [endedFor, troubleFor] = [conditionTimer(), conditionTimer()];
  let stop: { stopped: StopRecord; activity: Activity } | undefined;
  let outputBytes = 0;

  await onLaunch();
  const { exitCode } = await capture({
    ...command,
    // `argv` starts with the wrap already.
    wrap: [],
    timeoutSeconds: Infinity,
    onOutput(lines, fd) {
      outputBytes += lines.length;
      if (stop?.activity.ended) return;
      for (const text of lines.slice(0, -1).split('\n')) reader.read({ fd, text });
    },
    shouldStop(running) {
      const activity = reader.activity();
      const ended = endedFor(activity.ended, running);
      const trouble = troubleFor(activity.providerError !== null, running);
      const seconds = { running, quiet: 0, ended, trouble, overCost: null };
      const [by, limit] =
        limitReached(limits, activity, seconds, { output: outputBytes, transcript: 0 }) ?? [];
      if (by) stop ??= { stopped: { by, limit, lines: 0, troubleSeconds: trouble }, activity };
      return stop !== undefined;
    },
  });
  const reading = reader.finish(stop ? null : exitCode);
  const { stopped, activity } = stop ?? { stopped: null, activity: reader.activity() };
  const isText = stream === 'text';
  const outcome = classifyRun({
    reading,
    activity,
    stopped,
    exitCode,
    isText,
    changedFiles: false,
  });
  return { outcome, reading, activity };
}

export async function askAgent(context: AskContext, asked: Question): Promise<Reply> {
  const question = { ...asked, agent: withoutTools(asked.agent) };
  const { model, login } = await inspectOnce(context, question);
  const { outcome, reading, activity } = await inEmptyFolder(context, question, (cellContext) =>
    watchReply(context, question, cellContext, model),
  );
  const { prices } = settingsOf(context.local.file);
  const price = priceFor(prices, reading.model, model);
  return {
    ...outcome,
    answer: outcome.status === 'completed' ? (reading.answer ?? '') : null,
    receipt: receiptOf(reading, {
      price,
      prices,
      login,
      unserved: wasRefusedAtStart(outcome, activity),
    }),
  };
}

/** Why a reply has no answer, worded for a message. */
export function describeFailure({ status, reason }: Reply): string {
  return `${status === 'quota' ? 'was refused for its quota' : 'did not answer'}: ${reason ?? status}`;
}
