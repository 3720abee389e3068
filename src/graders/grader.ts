/** The input and the output of every grader. */
import type { EventData } from '../../ledgers/events/events.js';
import type { Redact } from '../../ledgers/events/redact.js';
import type { Turn } from '../../projections/agents/agent.js';
import { mean, round } from '../../projections/statistics/summary.js';
import type { Question, Reply } from '../agents/ask.js';
import type { CellContext } from '../agents/invocation.js';
import type { Capture } from '../system/processes/capture.js';
import type { Tree } from '../workspace/item.js';
import type { WorkspaceTrees } from '../workspace/layers.js';
import type { TestResult } from './test-reports/results.js';

export type Check = NonNullable<EventData<'verdict'>['checks']>[number];

export interface TestRun {
  /** Every test that was reported. Null if there was no report. */
  results: TestResult[] | null;
  /** How the command ended, with the end of its output. */
  exit: string;
  /** Whether the command failed although no test did. */
  failedOtherwise: boolean;
}

export interface Finding {
  pass: boolean;
  score: number;
  checks: Check[];
  /** The grader gave a partial score and no pass. */
  scoreOnly?: boolean;
  /** Something that the user should be told at once. */
  warning?: string;
  /** Only from a `tests` grader. */
  testRun?: TestRun;
}

/** The grader itself failed, which says nothing about whether the run was right. */
export class NoVerdictError extends Error {}

/** The cause is in what the run recorded, so the same grader will never give a verdict. */
export class UngradableError extends NoVerdictError {}

/**
 * The run was recorded by another tool without something that a grader needs, so a retry cannot
 * grade it either.
 */
export class MissingEvidenceError extends UngradableError {}

/**
 * A finished run, as the ledger and its blobs hold it. Asking for something that was not stored
 * throws NoVerdictError.
 */
export interface GradingSubject extends Omit<CellContext, 'directory'> {
  /** The prompt that the agent was given, whatever the sweep file says now. */
  prompt: () => Promise<string>;
  /** Runs `work` in a workspace that holds `tree`, at the path where the agent worked. */
  withWorkspace: <Result>(
    request: { workspaces: WorkspaceTrees; tree: Tree; isWrapped: boolean },
    work: (cellContext: CellContext) => Promise<Result>,
  ) => Promise<Result>;
  /** The final answer, redacted like everything that is stored. */
  answer: () => string;
  /** The format of the run's output, such as `claude`. */
  stream?: string | null;
  /** The run's skills and MCP servers, as its runner recorded them. */
  uses?: EventData<'run.finished'>['uses'];
  /** Null where the output does not show tool calls. */
  transcript: () => Promise<Turn[] | null>;
  /** Calls `read` with the run's workspace as it was before and after the run. */
  files: <Result>(
    read: (workspaces: WorkspaceTrees) => Result | Promise<Result>,
  ) => Promise<Result>;
  /**
   * Like `files`, for a run that was stored without a workspace: the task's current workspace
   * serves as both before and after.
   */
  filesOrFixture?: GradingSubject['files'];
  /** For a `tests` grader, the tests that the task's solution passes, if it has a solution. */
  expectedTests?: readonly string[];
  /** The same run as if its agent had done nothing. Its programs' output is not stored. */
  untouched?: GradingSubject;
  /** The folder in which the agent worked, if it is known. */
  workspacePath?: string | null;
  capture: Capture;
  ask: (question: Question) => Promise<Reply>;
  redact: Redact;
  /** Opens a charge for one call of a judge, and returns the function that settles the charge. */
  charge: (reserveUsd?: number) => Promise<(receipt: EventData<'cost.receipt'>) => Promise<void>>;
}

export function check(name: string, pass: boolean, reason: string): Check {
  return { name, pass, score: Number(pass), reason };
}

export function findingOf(checks: Check[]): Finding {
  return {
    pass: checks.every(({ pass }) => pass),
    score: round(mean(checks.map(({ pass, score }) => score ?? Number(pass)))),
    checks,
  };
}

/** Quotes text for a check's name or reason, cut to `limit` characters. */
export function quoteExcerpt(text: string, limit = 60): string {
  const start = Array.from(text.slice(0, 2 * limit))
    .slice(0, limit)
    .join('');
  return JSON.stringify(start === text ? text : `${start}…`);
}

/** Keeps both ends of a failure's text, because some programs put the cause first and others last. */
export function shorten(text: string, maxLength: number): string {
  if (text.length <= maxLength) return text;
  return `${text.slice(0, maxLength / 2)} […] ${text.slice(-maxLength / 2)}`;
}
