/**
 * A run that has been paid for must get a `run.finished` entry, even if the agent's output makes
 * that entry too large or invalid.
 */
import { ReplayError } from '../../../ledgers/errors.js';
import type { EventData } from '../../../ledgers/events/events.js';
import type { Redact } from '../../../ledgers/events/redact.js';
import { encodeEvent } from '../../../ledgers/writing/writer.js';
import { estimateBytes } from '../../../projections/agents/byte-budget.js';
import { formatBytes } from '../../../projections/base/format.js';

type FinishedData = EventData<'run.finished'>;

export const UNRECORDABLE = 'unrecordable';
/**
 * Large enough for the longest answer, and far enough below the line limit that the entry fits
 * however it is escaped.
 */
const MAX_WEIGHT = 8e6;

function encodingProblem(data: FinishedData, run: string, redact: Redact): string | null {
  if (estimateBytes(data) > MAX_WEIGHT) return `it takes more than ${formatBytes(MAX_WEIGHT)}`;
  try {
    encodeEvent({ type: 'run.finished', run, data }, redact);
    return null;
  } catch (error) {
    if (!(error instanceof ReplayError)) throw error;
    return error.message;
  }
}

/**
 * Returns `finished` if it can be recorded, and otherwise a version without the fields that came
 * from the agent's output. The output itself is stored either way.
 */
export function toRecordable(finished: FinishedData, run: string, redact: Redact): FinishedData {
  const problem = encodingProblem(finished, run, redact);
  if (problem === null) return finished;
  const { stopped, exitCode, wallSeconds, taints, evidence } = finished;
  const reason = `what it reported cannot be recorded: ${problem}`;
  return {
    status: 'capped',
    cause: UNRECORDABLE,
    reason,
    stopped,
    exitCode,
    wallSeconds,
    taints,
    evidence,
  };
}
