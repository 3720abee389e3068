/** Builds the entries that copy a run from another ledger into this one. */
import { copyBlob } from '../../../ledgers/blobs.js';
import { ReplayError } from '../../../ledgers/errors.js';
import { isType, type EventType, type NewEvent } from '../../../ledgers/events/events.js';
import type { Redact } from '../../../ledgers/events/redact.js';
import { encodeOutput } from '../../../ledgers/writing/encode-output.js';
import type { EncodedEvent } from '../../../ledgers/writing/writer.js';
import type { Check } from '../../../projections/sweep/broken-tests.js';
import type { Charge, Run, Sweep } from '../../../projections/sweep/sweep.js';
import { requirementsOf } from '../../../projections/sweep/taints.js';
import { readRunEntries } from '../../../replay/read-runs.js';
import { readLineBytes } from '../../../replay/run-entries.js';
import { currentScoring } from '../../record/result.js';
import { graderOutputsToCopy, type OtherLedger } from './read.js';

export type Event = NewEvent<EventType>;

/** Drops the scoring from a judge's charge, because that scoring does not exist in this ledger. */
export function chargeData({ phase, reservedUsd: usd, reservedTokens: tokens, receipt }: Charge) {
  return {
    reserved: usd !== null || !receipt ? { phase, usd, tokens } : null,
    receipt: receipt && { ...receipt, phase, scoring: undefined },
  };
}

function intactOutputs({ scoring, lost }: OtherLedger, run: Run) {
  return graderOutputsToCopy(run, scoring).filter(({ blob }) => !blob || !lost.has(blob));
}

/** Stores the blobs that the `verdictEvents` of these runs refer to. */
export async function copyGraderOutputs(
  other: OtherLedger,
  runs: Iterable<Run>,
  ledger: string,
): Promise<void> {
  const outputs = [...runs].flatMap((run) => intactOutputs(other, run));
  for (const blob of new Set(outputs.flatMap(({ blob }) => blob ?? []))) {
    await copyBlob(other.ledger, ledger, blob);
  }
}

export function verdictEvents(other: OtherLedger, sweep: Sweep, from: Run, run: string): Event[] {
  const { scoring } = other;
  const outputs = intactOutputs(other, from);
  const graderOutputs = outputs.length > 0 ? outputs : undefined;
  const verdict = from.verdicts.get(scoring) ?? from.correction;
  const reason = from.noVerdict?.get(scoring);
  const targetScoring = { scoring: undefined, ...currentScoring(sweep) };
  // The lists of the tests that passed before are not copied, so the checks must say it themselves.
  const broken = from.brokenTests?.get(scoring);
  const withPassedBefore = (check: Check) =>
    broken && !check.pass ? { ...check, passedBefore: broken.includes(check.name) } : check;
  if (verdict) {
    return [
      {
        type: 'verdict',
        run,
        data: {
          ...verdict,
          ...targetScoring,
          checks: verdict.checks?.map(withPassedBefore),
          graderOutputs,
          rounds: from.correction ? 'again' : verdict.rounds,
        },
      },
    ];
  }
  return reason
    ? [{ type: 'grading.failed', run, data: { reason, ...targetScoring, graderOutputs } }]
    : [];
}

function intactEvidence({ lost }: OtherLedger, { end }: Run) {
  return Object.values(end?.evidence ?? {}).some((blob) => lost.has(blob))
    ? undefined
    : end?.evidence;
}

/** The events that follow a copied run's start and output: its charges, its end and its verdict. */
export function closingEvents(other: OtherLedger, sweep: Sweep, from: Run, run: string): Event[] {
  const events = [...from.charges].flatMap(([charge, stored]): Event[] => {
    const { reserved, receipt } = chargeData(stored);
    return [
      ...(reserved ? [{ type: 'cost.reserved', run, data: { ...reserved, charge } } as const] : []),
      ...(receipt ? [{ type: 'cost.receipt', run, data: { ...receipt, charge } } as const] : []),
    ];
  });
  // Drop `appendId`, so that an id that a harness gave the run in the other ledger is not mistaken
  // for one given in this ledger.
  const end = {
    status: 'interrupted',
    ...from.end,
    appendId: undefined,
    evidence: intactEvidence(other, from),
  } as const;
  const finished = { type: 'run.finished', run, data: end } as const;
  return [
    ...events,
    ...requirementsOf(sweep, [finished]),
    finished,
    ...verdictEvents(other, sweep, from, run),
  ];
}

export interface RunCopy {
  run: string;
  start: EncodedEvent;
  later: EncodedEvent[];
}

/**
 * Yields the entries of the copied runs. Blobs are stored before the entries that refer to them.
 */
export async function* copyRuns(
  other: OtherLedger,
  copies: Map<Run, RunCopy>,
  ledger: string,
  redact: Redact,
): AsyncGenerator<EncodedEvent> {
  const blobs = new Set(
    [...copies.keys()].flatMap((run) => Object.values(intactEvidence(other, run) ?? {})),
  );
  for (const blob of blobs) await copyBlob(other.ledger, ledger, blob);
  await copyGraderOutputs(other, copies.keys(), ledger);
  for await (const [from, entries] of readRunEntries(other, [...copies.keys()])) {
    const copy = copies.get(from);
    if (!copy) continue;
    yield copy.start;
    for await (const entry of entries) {
      if (!isType(entry, 'stream.event')) continue;
      const { fd, n, eol, blob } = entry.data;
      const bytes = await readLineBytes(other.ledger, entry.data).catch((error: unknown) => {
        if (!(error instanceof ReplayError)) throw error;
        return Buffer.from(`[this line was in blob ${blob ?? ''}, which is lost]`);
      });
      yield await encodeOutput(ledger, copy.run, { fd, n, eol, bytes }, redact);
    }
    yield* copy.later;
  }
}
