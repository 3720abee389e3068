/** Records a person's correction in a ledger. */
import { badInput } from '../../ledgers/errors.js';
import { redactor } from '../../ledgers/events/redact.js';
import { openSource } from '../../ledgers/reading/source.js';
import { encodeEvent } from '../../ledgers/writing/writer.js';
import { decideAmendment, type AmendRequest } from '../../projections/sweep/decide-amendment.js';
import { foldIntoSweep, wholeSweep } from '../../projections/sweep/fold-sweep.js';
import { Pipeline } from '../../replay/pipeline.js';
import { openAndFold, type WriteOptions } from './open-and-fold.js';

/** Returns the recorded sweep from before and after the amendment, and the ledger's new head. */
export async function amendLedger(path: string, request: AmendRequest, options: WriteOptions = {}) {
  if (request.changes.length === 0 && !request.undo) {
    throw badInput(
      'there is nothing to amend',
      'Give --exclude-task, --exclude-arm, --pass, --fail or --undo.',
    );
  }
  // Opening a missing ledger for writing would create it.
  if (path !== '-') await (await openSource(path)).file.close();
  const { writer, folded } = await openAndFold(path, new Pipeline({ wholeSweep }), options);
  try {
    const before = folded.wholeSweep;
    const redact = redactor(process.env);
    const { entries, synced } = writer.append(
      decideAmendment(before, request).map((event) => encodeEvent(event, redact)),
    );
    await synced;
    // An amendment replaces the list of amendments and changes nothing else.
    const after = { ...before };
    for (const entry of entries) foldIntoSweep(after, entry);
    return { before, after, head: writer.tip.head };
  } finally {
    await writer.close();
  }
}

export type AmendOutcome = Awaited<ReturnType<typeof amendLedger>>;
