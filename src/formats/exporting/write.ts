/** Writes an export whole or not at all. */
import { randomUUID } from 'node:crypto';
import { existsSync, readdirSync, statSync } from 'node:fs';
import { mkdir, rename, rm, writeFile } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { badInput, fileError } from '../../../ledgers/errors.js';
import type { Exporter, ExportSource } from '../base/exporter.js';
import { requireNotLedgerPath, resolveWriteTarget } from './protect-ledger.js';

async function writeAtomically(
  out: string,
  fill: (temporaryPath: string) => Promise<void>,
): Promise<void> {
  const target = resolveWriteTarget(out);
  const temporaryPath = join(
    dirname(target),
    `.${basename(target)}.${randomUUID().slice(0, 8)}.partial`,
  );
  try {
    await mkdir(dirname(temporaryPath), { recursive: true });
    await fill(temporaryPath);
    await rename(temporaryPath, target);
  } catch (error) {
    throw fileError(error, `write ${out}`);
  } finally {
    await rm(temporaryPath, { recursive: true, force: true }).catch(() => undefined);
  }
}

/** A path, or a function that takes a file's text piece by piece. */
export type ExportTarget = string | ((text: string) => unknown);

/**
 * Checks the target before the ledger is read. An existing file may be replaced unless it is a
 * ledger, and a folder must be new or empty.
 */
export async function requireWritableTarget(exporter: Exporter, out: ExportTarget): Promise<void> {
  const isPath = typeof out === 'string';
  const isFolder = isPath && existsSync(`${out}/.`);
  if ('file' in exporter) {
    if (isFolder) throw badInput(`${out} is a folder`, `Name a file, for ${exporter.kind}.`);
    if (isPath && (!existsSync(out) || statSync(out).isFile())) await requireNotLedgerPath(out);
  } else if (!isPath || (existsSync(out) && !(isFolder && readdirSync(out).length === 0))) {
    throw badInput(
      `${exporter.kind} is written as a folder, and ${isPath ? out : '-'} is not a new or empty one`,
      'Name a new folder.',
    );
  }
}

/** Returns the number of files written. */
export async function writeExport(
  exporter: Exporter,
  ledger: ExportSource,
  out: ExportTarget,
): Promise<number> {
  if ('folder' in exporter) {
    let files = 0;
    await writeAtomically(String(out), async (temporaryPath) => {
      await mkdir(temporaryPath);
      for await (const { name, content } of exporter.folder(ledger)) {
        await writeFile(join(temporaryPath, name), content, { flag: 'wx' });
        files++;
      }
    });
    return files;
  }
  if (typeof out === 'function') {
    for await (const chunk of exporter.file(ledger)) await out(chunk);
  }
  // A device or a pipe must not be replaced.
  else if (existsSync(out) && !statSync(out).isFile()) {
    await writeFile(out, exporter.file(ledger)).catch((error: unknown) => {
      throw fileError(error, `write ${out}`);
    });
  } else {
    await writeAtomically(out, (temporaryPath) => writeFile(temporaryPath, exporter.file(ledger)));
  }
  return 1;
}
