/**
 * `replay run --out`: resumes from harness-kit's own output folder, and keeps that folder as
 * harness-kit would have written it.
 */
import { existsSync, readFileSync, renameSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { fileError } from '../../../ledgers/errors.js';
import { sha256 } from '../../../ledgers/events/line.js';
import type { Redact } from '../../../ledgers/events/redact.js';
import { MANIFEST } from '../../../projections/compat/harness-kit-metrics.js';
import { isFinal, needsRun, type Sweep } from '../../../projections/sweep/sweep.js';
import { readInput } from '../../system/input/input-file.js';
import type { Log } from '../../system/log.js';
import { withExportSource } from '../exporting/open.js';
import { loadFile, type LoadedFile } from '../importing/file.js';
import { harnessKit as exporter, harnessKitFiles } from './export.js';
import { harnessKit } from './import.js';

export const outLedgerPath = (out: string) => join(out, 'ledger.jsonl');

const importedDigests = ({ runs }: Sweep) =>
  new Set([...runs.values()].map(({ start }) => start.source?.sha256));

/**
 * The runs in the folder that harness-kit made, and that would be paid for again unless they are
 * imported. Null if there are none.
 */
export async function loadForeignRuns(
  out: string,
  sweep: Sweep,
  redact: Redact,
): Promise<LoadedFile | null> {
  if (!existsSync(out) || !harnessKit.detect(await readInput(out))) return null;
  const loaded = await loadFile(await readInput(out), harnessKit, {}, redact, { mayBeEmpty: true });
  const runs = loaded.runs.filter(({ start, end, exportOf }) => {
    const stored = sweep.cells.get(start)?.run;
    return (
      !sweep.runs.has(exportOf ?? '') && (!stored || (needsRun(stored) && isFinal(end.status)))
    );
  });
  return runs.length > 0 ? { ...loaded, runs } : null;
}

/**
 * Renames the files of a run that harness-kit made and the ledger does not hold, so that they are
 * never overwritten.
 */
function preserveForeignRun(
  stream: string,
  draft: string,
  imported: ReadonlySet<string | undefined>,
  warn: Log['warn'],
): void {
  const sidecar = stream.replace(/\.json$/, '.result.json');
  if (
    !existsSync(stream) ||
    !existsSync(sidecar) ||
    readFileSync(sidecar).includes('"sweep_ledger"')
  ) {
    return;
  }
  const digest = sha256(readFileSync(stream));
  if (imported.has(digest) || digest === sha256(readFileSync(draft))) return;
  for (const path of [stream, sidecar]) renameSync(path, `${path}.${digest.slice(0, 8)}.kept`);
  warn(
    `${stream} was another run of a cell that the ledger has, and is kept under a name that ends in .kept`,
  );
}

/**
 * Exports the runs that were made here into `out`. What harness-kit wrote stays as it is, unless
 * its cell was run again.
 */
export function updateOutFolder(out: string, { warn }: Log): Promise<void> {
  return withExportSource(outLedgerPath(out), exporter, { onWarning: warn }, async (ledger) => {
    const runs = ledger.runs.filter(({ start }) => !start.source);
    const imported = importedDigests(ledger.sweep);
    for await (const { name, content } of harnessKitFiles({ ...ledger, runs })) {
      const path = join(out, name);
      if (name === MANIFEST && existsSync(path)) continue;
      try {
        const draft = `${path}.tmp`;
        await writeFile(draft, content);
        if (!name.endsWith('.result.json')) preserveForeignRun(path, draft, imported, warn);
        renameSync(draft, path);
      } catch (error) {
        throw fileError(error, `write ${path}`);
      }
    }
  });
}
