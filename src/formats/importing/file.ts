/** Loads a file or folder with the matching importer, and plans what it adds to the ledger. */
import { basename, resolve } from 'node:path';
import { messageOf } from '../../../ledgers/errors.js';
import type { NewEvent } from '../../../ledgers/events/events.js';
import { sha256 } from '../../../ledgers/events/line.js';
import { holdsSecret, redactValue, type Redact } from '../../../ledgers/events/redact.js';
import { encodeOutput } from '../../../ledgers/writing/encode-output.js';
import { checkEvent, encodeCheckedEvent } from '../../../ledgers/writing/writer.js';
import { countOf, unique } from '../../../projections/base/collections.js';
import { isPartialScore, type Sweep } from '../../../projections/sweep/sweep.js';
import { problemAt, type InputFile } from '../../system/input/input-file.js';
import { withoutText } from '../base/files.js';
import type { ImportedData, ImportedRun, Importer } from '../base/importer.js';
import type { ImportOptions, ImportPlan, ImportSummary } from './import-plan.js';
import { nonRunEvents } from './non-run-events.js';
import type { Reconciler, RunChange } from './reconcile.js';

export interface LoadedFile extends ImportedData {
  file: InputFile;
  importer: Importer;
}

/** The output is redacted when it is written, and the file is not stored. */
function redactRun(run: ImportedRun, redact: Redact): ImportedRun {
  const { output, file } = run;
  const stored = output || file ? { ...run, output: undefined, file: undefined } : run;
  return holdsSecret(stored, redact) ? { ...redactValue(stored, redact), output, file } : run;
}

export async function loadFile(
  input: InputFile,
  importer: Importer,
  options: ImportOptions,
  redact: Redact,
  { mayBeEmpty = false } = {},
): Promise<LoadedFile> {
  const { runs: rawRuns, charges, kept, plan, ...rest } = await importer.read(input, options);
  if (!mayBeEmpty && rawRuns.length + (charges?.length ?? 0) + (kept?.length ?? 0) === 0) {
    throw problemAt(
      input,
      undefined,
      ['it holds no results', ...rest.warnings.slice(0, 1)].join(': '),
    );
  }
  for (const { verdict } of rawRuns) {
    // Reports can then tell these from older imports, which left scores with no pass unmarked.
    if (verdict && isPartialScore(verdict.score)) verdict.scoreOnly ??= false;
  }
  // Redact now, because stored runs are redacted and a repeated import is compared with them.
  const runs = rawRuns.map((run) => redactRun(run, redact));
  const folderDigest = () => sha256(runs.map((run) => run.file?.sha256).join());
  const file = input.form === 'folder' ? { ...input, sha256: folderDigest() } : withoutText(input);
  return { ...rest, ...redactValue({ charges, kept, plan }, redact), runs, file, importer };
}

function summarise(
  { file, importer, reading, runs }: LoadedFile,
  steps: Pick<RunChange, 'effect'>[],
): Omit<ImportSummary, 'changed'> {
  const count = (effect: RunChange['effect']) => countOf(steps, (step) => step.effect === effect);
  return {
    path: file.path,
    kind: importer.kind,
    reading: reading ?? null,
    arms: unique(runs.map(({ start }) => start.arm)),
    tasks: unique(runs.map(({ start }) => start.task)).length,
    added: count('added'),
    updated: count('updated'),
    unchanged: count('unchanged'),
    unscored: countOf(runs, ({ verdict, end }) => verdict === null || end.status !== 'completed'),
  };
}

export function planFile(
  source: LoadedFile,
  { sweep, facts }: { sweep: Sweep; facts: Set<string> },
  reconciler: Reconciler,
  redact: Redact,
): ImportPlan {
  const { file, importer, naming, runs } = source;
  function checkEvents(events: readonly NewEvent[], importedRun?: ImportedRun) {
    try {
      return events.map((event) => checkEvent(event, redact));
    } catch (error) {
      throw problemAt(importedRun?.file ?? file, importedRun?.line, messageOf(error));
    }
  }
  const nonRunEntries = checkEvents(nonRunEvents(sweep, facts, importer.kind, source));
  const { changes, warnings } = reconciler.reconcile(file, runs);
  changes.forEach((change, index) => (change.events = checkEvents(change.events, runs[index])));
  const changed = nonRunEntries.length > 0 || changes.some(({ effect }) => effect !== 'unchanged');

  async function* events(ledger: string) {
    yield nonRunEntries.map(encodeCheckedEvent);
    for (const [index, { run, events }] of changes.entries()) {
      const encoded = events.map(encodeCheckedEvent);
      const output = runs[index]?.output;
      const started = output ? encoded.findIndex(({ type }) => type === 'run.started') : -1;
      if (output && started >= 0) {
        yield encoded.splice(0, started + 1);
        for (const line of output) yield await encodeOutput(ledger, run, line, redact);
      }
      yield encoded;
    }
  }
  return {
    name: file.name,
    summary: { ...summarise(source, changes), changed },
    warnings: [...source.warnings, ...warnings],
    origin: {
      kind: importer.kind,
      header: naming?.header,
      columns: naming?.columns,
      name: basename(resolve(file.name)),
      sha256: file.sha256,
      bytes: file.bytes.length,
    },
    events,
  };
}
