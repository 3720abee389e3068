/** Decides whether an export may replace an existing file without `--force`. */
import { createReadStream, statSync } from 'node:fs';
import { basename } from 'node:path';
import { text } from 'node:stream/consumers';
import { createHash } from 'node:crypto';
import { badInput } from '../../../ledgers/errors.js';
import type { Exporter, ExportSource } from '../base/exporter.js';

/** The first line of a staircase holds every cell of an arm. */
const OPENING_BYTES = 2 ** 22;
const FORCE_HINT = 'Name another file, or replace this one with --force.';

export function notAnExportError(out: string): Error {
  return badInput(`${out} is not an earlier export, and would be lost`, FORCE_HINT);
}

async function digestOf(path: string, bytes = Infinity): Promise<string> {
  const hash = createHash('sha256');
  for await (const chunk of createReadStream(path, { end: bytes - 1 })) {
    hash.update(chunk as Buffer);
  }
  return hash.digest('hex');
}

/** The file may have grown since it was imported, so only the imported bytes are compared. */
async function wasImported(path: string, { imports }: ExportSource): Promise<boolean> {
  for (const { name, bytes, sha256 } of imports) {
    if (name === basename(path) && bytes > 0 && (await digestOf(path, bytes)) === sha256) {
      return true;
    }
  }
  return false;
}

async function isEarlierExport(target: string, draft: string, exporters: readonly Exporter[]) {
  const startOf = (path: string) => text(createReadStream(path, { end: OPENING_BYTES }));
  const [before, now] = [await startOf(target), await startOf(draft)];
  return exporters.some((exporter) => {
    if (!('file' in exporter)) return false;
    const { opening, importedOpening } = exporter;
    // A file that looks like the tool's own can be an export only if the new export looks so too.
    const isImported = (start: string) => importedOpening?.test(start) && !opening.test(start);
    return opening.test(before) || (isImported(before) && isImported(now));
  });
}

/**
 * Throws unless `target` is missing, empty, the same as the new export at `draft`, or an earlier
 * export. A file that the ledger imported is no earlier export, even if it has an export's format.
 */
export async function requireReplaceable(
  { out, target, draft }: { out: string; target: string; draft: string },
  exporters: readonly Exporter[],
  ledger: ExportSource,
): Promise<void> {
  const size = statSync(target, { throwIfNoEntry: false })?.size;
  if (!size) return;
  if (size === statSync(draft).size && (await digestOf(target)) === (await digestOf(draft))) return;
  if (await wasImported(target, ledger)) {
    throw badInput(`${out} was imported into this ledger, and would be lost`, FORCE_HINT);
  }
  if (!(await isEarlierExport(target, draft, exporters))) throw notAnExportError(out);
}
