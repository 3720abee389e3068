/** Recomputes a run's status, models, tokens and cost from its stored output. */
import type { EventData } from '../../../ledgers/events/events.js';
import { redactValue } from '../../../ledgers/events/redact.js';
import { measuresOf } from '../../../projections/agents/conduct/measures.js';
import { AGENTS } from '../../../projections/agents/index.js';
import { priceFor, receiptOf, type Price } from '../../../projections/agents/receipt.js';
import {
  classifyRun,
  wasRefusedAtStart,
  type RunOutcome,
} from '../../../projections/agents/run-outcome.js';
import { modelsOf } from '../../../projections/sweep/models.js';
import { hasLostOutput } from '../../../projections/sweep/repairs.js';
import { AGENT_CHARGE, streamOf, type Run } from '../../../projections/sweep/sweep.js';
import { digestOf } from '../../config/local-files.js';
import { toRecordable, UNRECORDABLE } from '../context/recordable.js';
import type { RunnerLedger } from '../context/runner-ledger.js';
import { readStoredOutput } from '../context/stored-output.js';

/** Causes of failure that the runner did not derive from the agent's output. */
const NOT_FROM_OUTPUT = ['arm', 'setup', 'unloaded'];

/**
 * Returns null if the run has no whole output to read, or if the result equals what is already recorded.
 */
export async function remeasure(
  ledger: RunnerLedger,
  run: Run,
  declaredStream: string | undefined,
  prices: ReadonlyMap<string, Price>,
): Promise<Omit<EventData<'run.remeasured'>, 'scoring'> | null> {
  const { start, end } = run;
  const stream = declaredStream ?? streamOf(run);
  const { reading, activity, lines } = await readStoredOutput(ledger, run, stream, true);
  if (!end || lines === 0 || end.cause === UNRECORDABLE) return null;
  if (hasLostOutput(ledger.state.sweep, run.id)) return null;

  const recorded = await ledger.readFinish(run.id);
  const isText = !AGENTS.some(({ name }) => name === stream);
  const { stopped, exitCode } = end;
  // Nothing records how a run imported from another harness was stopped, so plain text or
  // unfinished output cannot override its status.
  const keepsOutcome =
    !recorded ||
    !run.cell ||
    NOT_FROM_OUTPUT.includes(end.cause ?? '') ||
    (!start.runner && (isText || reading.status === 'interrupted'));
  const newOutcome: RunOutcome = start.runner
    ? classifyRun({
        reading,
        activity,
        stopped,
        exitCode,
        isText,
        changedFiles: Boolean(end.evidence?.changes),
      })
    : reading;
  const { status, reason = null, cause } = keepsOutcome ? end : newOutcome;

  const price = priceFor(prices, reading.model, end.model, start.agent?.model, start.arm);
  const unserved =
    Boolean(start.runner && recorded) && !isText && wasRefusedAtStart({ status, cause }, activity);
  const oldReceipt = run.charges.get(AGENT_CHARGE)?.receipt;
  const newReceipt = receiptOf(reading, {
    price,
    prices,
    login: start.agent?.login,
    unserved,
    orphan: !recorded,
  });
  // Another harness may have known a cost that the run's output does not show.
  const receipt =
    !start.runner && oldReceipt && newReceipt.usd === null
      ? { ...oldReceipt, tokens: newReceipt.tokens ?? oldReceipt.tokens }
      : newReceipt;
  const { filesChanged, linesChanged } = end.measures ?? {};
  const measures = recorded ? { ...measuresOf(reading), filesChanged, linesChanged } : undefined;
  const answer = status !== 'completed' ? null : keepsOutcome ? recorded?.answer : reading.answer;
  const toolCalls = recorded
    ? (reading.toolCalls ?? (start.runner ? null : end.toolCalls))
    : undefined;

  const { models, reroutedFrom } = reading;
  const newEnd = redactValue(
    toRecordable(
      {
        status,
        reason,
        cause: cause ?? null,
        answer,
        toolCalls,
        measures,
        ...(models && { models, reroutedFrom }),
      },
      run.id,
      ledger.redact,
    ),
    ledger.redact,
  );
  const digestMeasures = (
    finished: EventData<'run.finished'>,
    { usd, tokens, complete }: EventData<'cost.receipt'> = {},
  ) =>
    digestOf([
      finished.status,
      finished.answer,
      finished.toolCalls,
      finished.measures ?? {},
      modelsOf({ start, end: { ...end, ...finished } }),
      usd,
      tokens,
      complete ?? true,
    ]);
  return digestMeasures(newEnd, receipt) ===
    digestMeasures(recorded ?? end, oldReceipt ?? undefined)
    ? null
    : { stream, end: newEnd, receipt };
}
