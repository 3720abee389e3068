import { isType, type Entry } from '../../../ledgers/events/events.js';
import { redactor } from '../../../ledgers/events/redact.js';
import { openSource, type Source } from '../../../ledgers/reading/source.js';
import { findRun } from '../../../projections/sweep/find-run.js';
import { wholeSweep } from '../../../projections/sweep/fold-sweep.js';
import { sweepUnderScoring } from '../../../projections/sweep/scoring-view.js';
import { indexRuns } from '../../../replay/index-runs.js';
import { readEntriesOfRuns, readLineBytes } from '../../../replay/run-entries.js';
import { RunTextCollector } from '../../../replay/run-texts.js';
import { runDetails, runDocument } from '../../ui/views/run.js';
import { loadChanges } from '../../workspace/evidence.js';
import { print, printResult, warn, type ResultFormat } from '../terminal/output.js';
import { checkOut, printDiff, printGraderOutputs } from './show-evidence.js';

export interface ShowFlags {
  raw?: boolean;
  diff?: boolean;
  checkout?: string;
  graderOutput?: boolean;
  format?: ResultFormat;
  scoring?: string;
  until?: number;
}

async function locate(source: Source, name: string, flags: ShowFlags) {
  const { until } = flags;
  const { fold, ranges } = await indexRuns(source, { wholeSweep }, until);
  const recordedSweep = fold.results().wholeSweep;
  const { sweep, scoring } = sweepUnderScoring(recordedSweep, flags);
  const run = findRun(sweep, findRun(recordedSweep, name).id);
  return {
    sweep,
    scoring,
    run,
    entries: readEntriesOfRuns(source, [run.id], ranges.rangeOf(run.id, until)),
  };
}

async function printRaw(ledger: string, entries: AsyncIterable<Entry>): Promise<void> {
  for await (const entry of entries) {
    if (!isType(entry, 'stream.event') || entry.data.fd !== 1) continue;
    await print(
      Buffer.concat([
        await readLineBytes(ledger, entry.data),
        Buffer.from(entry.data.eol === false ? '' : '\n'),
      ]),
    );
  }
}

export async function show(ledger: string, name: string, flags: ShowFlags): Promise<void> {
  const source = await openSource(ledger);
  try {
    const { sweep, scoring, run, entries } = await locate(source, name, flags);
    if (flags.checkout !== undefined) await checkOut(ledger, run, flags.checkout);
    if (flags.diff) await printDiff(ledger, run);
    if (flags.graderOutput) await printGraderOutputs(ledger, run, scoring);
    if (flags.diff || flags.graderOutput || flags.checkout !== undefined) return;
    if (flags.raw) {
      await printRaw(ledger, entries);
      return;
    }

    const texts = new RunTextCollector(ledger, run, sweep);
    for await (const entry of entries) await texts.read(entry);
    const changes = await loadChanges(ledger, run, redactor(process.env), warn);
    await printResult(
      runDetails(run, scoring, { ...texts.finish(), changes }),
      runDocument,
      flags.format,
    );
  } finally {
    await source.file.close();
  }
}
