/** Writes an export whole or not at all. */
import { randomUUID } from 'node:crypto';
import { existsSync, readdirSync, statSync } from 'node:fs';
import { mkdir, rename, rm, writeFile } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { badInput, fileError } from '../../../ledgers/errors.js';
import { countOf } from '../../../projections/base/collections.js';
import { plural } from '../../../projections/base/format.js';
import type { Exporter, ExportSource } from '../base/exporter.js';
import { requireNotLedgerPath, resolveWriteTarget } from './protect-ledger.js';
import { requireReplaceable } from './replace.js';

/** `write` fills the hidden path `draft` and moves it to `target`. What it leaves there is removed. */
async function withDraft(
  out: string,
  write: (draft: string, target: string) => Promise<void>,
): Promise<void> {
  const target = resolveWriteTarget(out);
  const draft = join(dirname(target), `.${basename(target)}.${randomUUID().slice(0, 8)}.partial`);
  try {
    await mkdir(dirname(draft), { recursive: true });
    await write(draft, target);
  } catch (error) {
    throw fileError(error, `write ${out}`);
  } finally {
    await rm(draft, { recursive: true, force: true }).catch(() => undefined);
  }
}

const isEmptyFolder = (path: string) => readdirSync(path).length === 0;

/** A path, or a function that takes a file's text piece by piece. */
export type ExportTarget = string | ((text: string) => unknown);

/**
 * Checks the target before the ledger is read. A ledger is never replaced, and a folder must be new
 * or empty unless the export is forced.
 */
export async function requireWritableTarget(
  exporter: Exporter,
  out: ExportTarget,
  force: boolean,
): Promise<void> {
  const isPath = typeof out === 'string';
  const isFolder = isPath && existsSync(`${out}/.`);
  if ('file' in exporter) {
    if (isFolder) throw badInput(`${out} is a folder`, `Name a file, for ${exporter.kind}.`);
    if (isPath && (!existsSync(out) || statSync(out).isFile())) await requireNotLedgerPath(out);
  } else if (!isPath || (existsSync(out) && !(isFolder && (force || isEmptyFolder(out))))) {
    throw badInput(
      `${exporter.kind} is written as a folder, and ${isPath ? out : '-'} is not a new or empty one`,
      isFolder ? 'Name a new folder, or write into this one with --force.' : 'Name a new folder.',
    );
  } else await requireNotLedgerPath(out);
}

/** Replaces files of the same name, and deletes nothing else. */
async function moveFilesInto(draft: string, target: string, { warn }: ExportSource): Promise<void> {
  const names = new Set(readdirSync(draft));
  for (const name of names) await requireNotLedgerPath(join(target, name));
  const otherCount = countOf(readdirSync(target), (name) => !names.has(name));
  for (const name of names) await rename(join(draft, name), join(target, name));
  if (otherCount > 0) {
    warn(`the folder also holds ${plural(otherCount, 'file')} that this export did not write`);
  }
}

/**
 * Returns the number of files written. Unless the export is forced, it replaces only a file that
 * one of `exporters` wrote.
 */
export async function writeExport(
  exporter: Exporter,
  ledger: ExportSource,
  out: ExportTarget,
  { force, exporters }: { force: boolean; exporters: readonly Exporter[] },
): Promise<number> {
  if ('folder' in exporter) {
    let files = 0;
    await withDraft(String(out), async (draft, target) => {
      await mkdir(draft);
      for await (const { name, content } of exporter.folder(ledger)) {
        await writeFile(join(draft, name), content, { flag: 'wx' });
        files++;
      }
      await (force && existsSync(target)
        ? moveFilesInto(draft, target, ledger)
        : rename(draft, target));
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
    await withDraft(out, async (draft, target) => {
      await writeFile(draft, exporter.file(ledger));
      if (!force) await requireReplaceable({ out, target, draft }, exporters, ledger);
      await rename(draft, target);
    });
  }
  return 1;
}
