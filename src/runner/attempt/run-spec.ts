/** The specification of one run: what it is for, and everything needed to launch it. */
import type { NewEvent } from '../../../ledgers/events/events.js';
import type { StoredLine } from '../../../projections/agents/output.js';
import type { Reservation } from '../../../projections/schedule/budget-usage.js';
import { reservationIfAllowed } from '../../../projections/schedule/decide.js';
import { PREFLIGHT } from '../../../projections/sweep/health.js';
import type { Cell } from '../../../projections/sweep/sweep.js';
import type { AgentInfo } from '../../agents/driver.js';
import type { Environment } from '../../system/processes/child.js';
import type { JobDirectory } from '../../system/processes/supervisor.js';
import type { Evidence } from '../../workspace/layers.js';
import type { WorkingCopy } from '../../workspace/working-copy.js';
import type { JobContext, RunnerContext } from '../context/context.js';
import type { JobLedger } from '../context/runner-ledger.js';
import {
  getRequired,
  type Experiment,
  type ReadyArm,
  type ReadyTask,
} from '../planning/experiment.js';
import type { StartingPoints } from './starting-point.js';

/** Everything needed to execute or grade a run, on the runner's machine or on a worker. */
export interface JobRunner {
  context: JobContext;
  experiment: Experiment;
  startingPoints: Pick<StartingPoints, 'prepare'>;
  facts: Map<string, AgentInfo>;
}

/** The JobRunner of the process that writes the ledger. */
export interface Runner extends JobRunner {
  context: RunnerContext;
  startingPoints: StartingPoints;
}

/**
 * Records a run's start together with its budget reservation. Returns false if the run is no longer
 * allowed to start.
 */
export type RecordStart = (started: NewEvent<'run.started'>) => Promise<boolean>;

export function recordStartIfAdmitted(
  ledger: JobLedger,
  tryAdmit: () => Reservation | null,
): RecordStart {
  return async (started) => {
    const data = tryAdmit();
    if (data) await ledger.append(started, { type: 'cost.reserved', run: started.run, data });
    return data !== null;
  };
}

/** Responds to requests that an agent makes in its output while it runs. */
export interface OutputHandler {
  env: Record<string, string>;
  onLine(line: StoredLine): void;
  /** Resolves when all the work that the handler started has ended. */
  close(): Promise<void>;
}

export interface RunSpec {
  task: ReadyTask;
  arm: ReadyArm;
  seed: number;
  facts: AgentInfo;
  phase: string;
  stage?: string;
  /**
   * The cell that the run is for. A preflight borrows a cell, so that it meets the same conditions
   * as a real run.
   */
  cell?: Cell;
  /** Stored layers to use in addition to those of the task and the arm. */
  layers?: Evidence;
  /** Changes to the agent's environment. An undefined value unsets the variable. */
  env?: Environment;
  usdPerRun: number | undefined;
  /** Patterns for paths whose changes are not stored. */
  exclude: readonly string[];
  /** Called immediately before the agent is launched. */
  recordStart: RecordStart;
  createOutputHandler?(directory: JobDirectory, copy: WorkingCopy, start: Evidence): OutputHandler;
}

export function runSpecForCell(
  { context, experiment, facts }: JobRunner,
  cell: Cell,
  isPreflight: boolean,
): RunSpec {
  return {
    task: getRequired(experiment.tasks, cell.task),
    arm: getRequired(experiment.arms, cell.arm),
    seed: cell.seed,
    facts: getRequired(facts, cell.arm),
    phase: isPreflight ? PREFLIGHT : 'run',
    cell,
    usdPerRun: experiment.settings.budget.usdPerRun,
    exclude: experiment.settings.evidence.exclude,
    recordStart: recordStartIfAdmitted(context.ledger, () =>
      reservationIfAllowed(context.ledger.state, cell),
    ),
  };
}
