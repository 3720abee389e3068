/** Replays a ledger once, through any number of projections. */
import { badInput } from '../ledgers/errors.js';
import { openSource, type Source } from '../ledgers/reading/source.js';
import type { Projection } from '../projections/base/projection.js';
import { checkProjections } from './check-projection.js';
import { ImportGate } from './import-gate.js';
import { LedgerFold } from './ledger-fold.js';
import { Pipeline, type EmittedRow, type Projections, type Results } from './pipeline.js';

/** Holding back this many entries of an import takes about 10 MB. */
const MAX_HELD_ENTRIES = 20_000;

export interface ReplayOptions<Named extends Projections> {
  /** Stop after the entry with this `seq`. */
  until?: number;
  /** Called with each emitted row. If it returns a promise, reading waits for that promise. */
  onRow?: (emitted: EmittedRow<Named>) => unknown;
  /** Called for a torn tail, an unfinished import or a missing blob. */
  onWarning?: (message: string) => void;
  /** How many threads verify. The default depends on the ledger's size and the machine. */
  threads?: number;
}

/**
 * Verifies the ledger at `path` (`-` for standard input) and returns each projection's result under
 * its name. All projections share one pass, preceded by an extra pass if any has a `prepare`.
 * Throws on damage.
 */
export async function replay<Named extends Projections>(
  path: string,
  projections: Named,
  options: ReplayOptions<Named> = {},
): Promise<Results<Named>> {
  return replayUnchecked(path, checkProjections(projections), options);
}

/** `replay` for projections that are built in or already checked, whose errors pass through. */
export async function replayUnchecked<Named extends Projections>(
  path: string,
  projections: Named,
  options: ReplayOptions<Named> = {},
): Promise<Results<Named>> {
  const { until, threads } = options;
  if (until !== undefined && !(Number.isSafeInteger(until) && until >= 0)) {
    throw badInput(`until must be a whole number from 0, not ${until}`);
  }
  if (threads !== undefined && !(Number.isSafeInteger(threads) && threads >= 1)) {
    throw badInput(`threads must be a whole number from 1, not ${threads}`);
  }
  const source = await openSource(path);
  try {
    return (await runPass(source, projections, options)).results();
  } finally {
    await source.file.close();
  }
}

async function runPass<Named extends Projections>(
  source: Source,
  projections: Named,
  { until, threads, onRow, onWarning }: ReplayOptions<Named>,
): Promise<LedgerFold<Named>> {
  const preparing = Object.entries(projections).flatMap(([name, { prepare }]) =>
    prepare ? [[name, prepare] as [string, Projection]] : [],
  );
  const firstPass =
    preparing.length > 0
      ? await runPass(source, Object.fromEntries(preparing), { until, threads })
      : null;

  // Rows cannot be taken back. Without them, a large import is folded before its end is seen, and
  // in the rare case that it has none, the ledger is folded again.
  const gate = new ImportGate({
    knownFinished: firstPass?.pipeline.finishedImports,
    maxHeld: onRow ? Infinity : MAX_HELD_ENTRIES,
  });
  let fold = new LedgerFold(new Pipeline(projections, firstPass?.results(), gate));
  await fold.read(source, { until, threads, onRow, onWarning }).catch((error: unknown) => {
    if (!gate.hasReleasedUnfinished) throw error;
  });
  if (gate.hasReleasedUnfinished) {
    fold = new LedgerFold(new Pipeline(projections));
    await fold.read(source, { until, threads });
  }
  if (firstPass && firstPass.position.head !== fold.position.head) {
    throw badInput(`${source.name} was rewritten between two passes over it`, 'Try again.');
  }
  for (const warning of fold.warnings(source, until)) onWarning?.(warning);
  return fold;
}
