/** `export --to ledger`: a copy of a ledger with its blobs, less some tasks or some texts. */
import { basename } from 'node:path';
import { badInput, ReplayError } from '../../../ledgers/errors.js';
import { blobsOf, isType } from '../../../ledgers/events/events.js';
import { openSource, type Source } from '../../../ledgers/reading/source.js';
import { countOf } from '../../../projections/base/collections.js';
import { formatInteger, formatList, plural } from '../../../projections/base/format.js';
import { describeRedactedRuns, type Copy } from '../../../projections/sweep/copies.js';
import { emptySweep, foldIntoSweep, wholeSweep } from '../../../projections/sweep/fold-sweep.js';
import type { Sweep } from '../../../projections/sweep/sweep.js';
import { LedgerFold } from '../../../replay/ledger-fold.js';
import { Pipeline } from '../../../replay/pipeline.js';
import { origins, type Origins } from '../ledger/origins.js';
import { checkCopy } from './check-copy.js';
import { writeLedger } from './destination.js';
import {
  entriesOf,
  withoutSeals,
  withData,
  withoutUnfinishedImports,
  type CopiedEntry,
} from './entries.js';
import { Redaction } from './redaction.js';
import { TaskSubset } from './subset.js';
import { TextFinder } from './text-finder.js';
import { writeCopy } from './write-copy.js';

export interface CopyOptions {
  where?: readonly string[];
  redact?: readonly string[];
  until?: number;
  force?: boolean;
  warn: (message: string) => void;
}

export interface CopySummary {
  head: string;
  sourceHead: string;
  /** How many tasks the copy has, and how many it leaves out. */
  tasks: number;
  tasksLeftOut: number;
  /** The runs that a grader can no longer rescore if it reads one of these parts. */
  redactedRuns: { run: string; task: string; arm: string; seed: number; parts: string[] }[];
}

const MIN_TEXT_CHARACTERS = 3;
const MAX_NAMED = 5;

/** Errors name a text by its position, so that it is never printed. */
function requireRedactable(texts: readonly string[], out: string): void {
  for (const [index, text] of texts.entries()) {
    const which = `text ${index + 1} to redact`;
    if (text.trim().length < MIN_TEXT_CHARACTERS) {
      throw badInput(
        `${which} has fewer than ${MIN_TEXT_CHARACTERS} characters`,
        'If it comes from a variable, check that the variable is set.',
      );
    }
    if (basename(out).includes(text)) {
      throw badInput(`${which} is in the name of the copy`, 'Name another file.');
    }
  }
}

/**
 * New hashes would make a run or an amendment look new to an import, so each names its origin. The
 * command to resume is dropped, because it names the source, and would start anew once that is deleted.
 */
async function* forNewChain(entries: AsyncIterable<CopiedEntry>, { runs, amendments }: Origins) {
  let amendment = 0;
  for await (const entry of entries) {
    if (isType(entry, 'run.started')) {
      yield withData(entry, { ...entry.data, origin: runs.get(entry.run ?? '') });
    } else if (isType(entry, 'sweep.amended')) {
      yield withData(entry, { ...entry.data, origin: amendments[amendment++]?.origin });
    } else if (isType(entry, 'runner.started') || isType(entry, 'scoring.started')) {
      yield withData(entry, { ...entry.data, resume: undefined, startedIn: undefined });
    } else yield entry;
  }
}

async function* rewritten(entries: AsyncIterable<CopiedEntry>, redaction: Redaction) {
  for await (const entry of entries) yield await redaction.rewrite(entry);
}

/** Refuses the first entry that needs a blob, since a pipe brings none. */
async function* withoutBlobs(entries: AsyncIterable<CopiedEntry>) {
  for await (const entry of entries) {
    if (blobsOf(entry).length > 0) {
      throw badInput('a ledger that is piped in comes without its blobs', 'Name its file.');
    }
    yield entry;
  }
}

function redactionWarnings({ finder, blobs }: Redaction): string[] {
  const paths = [...blobs.unsearched];
  return [
    ...finder.texts.flatMap((_, index) =>
      finder.found.has(index)
        ? []
        : `text ${index + 1} to redact was not found; check its spelling`,
    ),
    ...(paths.length > 0
      ? [
          `${plural(paths.length, 'compressed file')} could not be searched, and may still hold a text: ${formatList(paths, MAX_NAMED)}`,
        ]
      : []),
  ];
}

function copyWarnings({ runs }: Sweep, { subset }: Copy): string[] {
  const unended = countOf(runs.values(), ({ end }) => !end);
  return [
    subset &&
      `the copy has ${formatInteger(subset.tasks)} of ${plural(subset.of, 'task')}, and the others cannot be rescored from it. ` +
        'Each kept run is whole, so its files and output may still mention them; --redact removes a name',
    describeRedactedRuns([...runs.values()]),
    unended > 0 &&
      `${plural(unended, 'run has', 'runs have')} not ended, and would be made again if the copy is resumed`,
  ].flatMap((warning) => warning || []);
}

function summaryOf(copy: Sweep, source: Sweep, heads: Pick<CopySummary, 'head' | 'sourceHead'>) {
  return {
    ...heads,
    tasks: copy.tasks.size,
    tasksLeftOut: source.tasks.size - copy.tasks.size,
    redactedRuns: [...copy.runs.values()].flatMap(({ id, cell, start }) => {
      const { task, arm, seed, redacted: parts } = start;
      return cell && parts ? { run: id, task, arm, seed, parts } : [];
    }),
  };
}

async function copySource(
  source: Source,
  draft: string,
  options: CopyOptions,
): Promise<CopySummary> {
  const { where = [], redact = [], until, warn } = options;
  const fold = new LedgerFold(new Pipeline({ wholeSweep, origins }));
  await fold.read(source, { until });
  fold.warnings(source, until).forEach(warn);
  const { position } = fold;
  if (position.entries === 0) throw badInput(`${source.name} has no entries to copy`);
  const { wholeSweep: sweep, origins: known } = fold.results();

  const chosen = where.length > 0 ? new TaskSubset(sweep, where) : undefined;
  const subset = chosen && chosen.tasks.size < sweep.tasks.size ? chosen : undefined;
  const earlierTexts = sweep.copies.reduce((sum, { redacted }) => sum + (redacted?.texts ?? 0), 0);
  const finder = redact.length > 0 ? new TextFinder(redact, earlierTexts) : undefined;
  function selected(): AsyncIterable<CopiedEntry> {
    const all = entriesOf(source, position.entries - 1);
    const counted = forNewChain(
      withoutUnfinishedImports(withoutSeals(all), fold.pipeline.finishedImports),
      known,
    );
    const entries = subset ? subset.select(counted) : finder ? counted : all;
    return source.piped ? withoutBlobs(entries) : entries;
  }

  const redaction = finder && new Redaction(finder, source.path, draft);
  let record: Copy = {
    head: position.head,
    entries: position.entries,
    subset: subset?.record(position),
  };
  const unredacted = subset ? { ...emptySweep(), copies: [record] } : sweep;
  if (redaction) {
    for await (const entry of selected()) {
      await redaction.search(entry);
      if (subset) foldIntoSweep(unredacted, entry);
    }
    const runs = countOf(redaction.parts.keys(), (run) => Boolean(sweep.runs.get(run)?.cell));
    const redacted = { texts: redact.length, runs };
    record = redaction.redactData('ledger.copied', { ...record, redacted });
  }
  const entries = redaction ? rewritten(selected(), redaction) : selected();
  const head = await writeCopy(entries, record, { source: source.path, draft });
  const copy = await checkCopy(draft, sweep, { subset, finder, unredacted });
  [...(redaction ? redactionWarnings(redaction) : []), ...copyWarnings(copy, record)].forEach(warn);
  return summaryOf(copy, sweep, { head, sourceHead: position.head });
}

export async function copyLedger(ledger: string, out: string, options: CopyOptions) {
  const { redact = [], where = [], force = false } = options;
  requireRedactable(redact, out);
  // A message may quote a path, a tag or an entry.
  const inMessages = new TextFinder(redact);
  const hide = (message: string) => inMessages.redactText(message);
  const warn = (message: string) => options.warn(hide(message));
  let source: Source | undefined;
  try {
    const opened = (source = await openSource(ledger));
    const leavesOut = { redacted: redact.length > 0, subset: where.length > 0 };
    return await writeLedger({ out, source, force, leavesOut }, (draft) =>
      copySource(opened, draft, { ...options, warn }),
    );
  } catch (error) {
    if (!(error instanceof ReplayError) || redact.length === 0) throw error;
    throw new ReplayError(error.code, hide(error.message), error.hint && hide(error.hint));
  } finally {
    await source?.file.close();
  }
}
