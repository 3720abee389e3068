/** Replays a ledger once, through any number of projections. */
import { badInput } from '../ledgers/errors.js';
import { readLedger, START, type Position } from '../ledgers/reading/reader.js';
import { openSource, type Source } from '../ledgers/reading/source.js';
import { plural } from '../projections/base/format.js';
import type { Projection } from '../projections/base/projection.js';
import { withBlobLines } from './blob-lines.js';
import { Pipeline, type EmittedRow, type Projections, type Results } from './pipeline.js';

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
  const { until, threads } = options;
  if (until !== undefined && !(Number.isSafeInteger(until) && until >= 0)) {
    throw badInput(`until must be a whole number from 0, not ${until}`);
  }
  if (threads !== undefined && !(Number.isSafeInteger(threads) && threads >= 1)) {
    throw badInput(`threads must be a whole number from 1, not ${threads}`);
  }
  const source = await openSource(path);
  try {
    return (await runPass(path, source, projections, options)).results;
  } finally {
    await source.file.close();
  }
}

async function runPass<Named extends Projections>(
  path: string,
  source: Source,
  projections: Named,
  { until, threads, onRow, onWarning = () => undefined }: ReplayOptions<Named>,
): Promise<{ results: Results<Named>; position: Position; finishedImports: Set<number> }> {
  const firstPass = Object.entries(projections).flatMap(([name, { prepare }]) =>
    prepare ? [[name, prepare] as [string, Projection]] : [],
  );
  const prepared =
    firstPass.length > 0
      ? await runPass(path, source, Object.fromEntries(firstPass), { until, threads })
      : null;

  const pipeline = new Pipeline(projections, prepared?.results, prepared?.finishedImports);
  let [position, tornBytes] = [START, 0];
  for await (const batch of readLedger(source, { types: pipeline.types, until, threads })) {
    ({ position, tornBytes } = batch);
    for await (const entries of withBlobLines(path, batch.entries, onWarning)) {
      for (const emitted of pipeline.push(entries)) await onRow?.(emitted);
    }
  }

  if (prepared && prepared.position.head !== position.head) {
    throw badInput(`${source.name} was rewritten between two passes over it`, 'Try again.');
  }
  passWarnings(source, { position, tornBytes, pipeline }, until).forEach((warning) =>
    onWarning(warning),
  );
  return {
    results: pipeline.results(position),
    position,
    finishedImports: pipeline.finishedImports,
  };
}

/** The warnings to show the user after a pass has ended. */
export function passWarnings(
  { name }: Source,
  {
    position,
    tornBytes,
    pipeline,
  }: { position: Position; tornBytes: number; pipeline: { warnings: string[] } },
  until = -1,
): string[] {
  const all = plural(position.entries, 'entry', 'entries');
  return [
    ...(position.entries <= until ? [`there is no entry ${until}; all ${all} were read`] : []),
    ...(tornBytes > 0 ? [tornTailWarning(name, tornBytes)] : []),
    ...pipeline.warnings,
  ];
}

export function tornTailWarning(name: string, bytes: number): string {
  return (
    `${name} has a torn tail, ${plural(bytes, 'byte')} of an unfinished line, which is ignored; ` +
    'the next writer sets it aside'
  );
}
