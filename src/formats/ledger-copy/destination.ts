/** Where a copy is written: first in a hidden folder, and under its own name only once it is whole. */
import { randomUUID } from 'node:crypto';
import { createReadStream, existsSync, lstatSync } from 'node:fs';
import { chmod, link, open, rename, rm, writeFile, type FileHandle } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { makeFolder } from '../../../ledgers/durable.js';
import { badInput, fileError, ReplayError, systemCode } from '../../../ledgers/errors.js';
import { startsLikeALedger } from '../../../ledgers/events/line.js';
import { machine } from '../../../ledgers/machine.js';
import type { Source } from '../../../ledgers/reading/source.js';
import { requireWritingPlatform } from '../../../ledgers/writing/platform.js';
import { requireNotLedgerPath, resolveWriteTarget } from '../exporting/protect-ledger.js';
import { notAnExportError } from '../exporting/replace.js';
import { findEarlierCopy } from './earlier-copy.js';

/** Enough to find a ledger's lines behind a damaged start. */
const SNIFF_BYTES = 2 ** 20;

interface Destination {
  out: string;
  source: Source;
  force: boolean;
  /** Whether the new copy is redacted, and whether it is a subset. */
  leavesOut: { redacted: boolean; subset: boolean };
}

const entryAt = (path: string) => lstatSync(path, { throwIfNoEntry: false });

async function requireEarlierCopy(target: string, { out, source, force, leavesOut }: Destination) {
  const earlier = await findEarlierCopy(target, source);
  if (!earlier) {
    throw badInput(
      `${out} is a ledger, and would be lost`,
      'Name another file. Only an unchanged export of the same file is replaced.',
    );
  }
  if (earlier.foreignFile !== undefined) {
    throw badInput(
      `${out}.blobs/${earlier.foreignFile} is not only that copy's, and would be lost`,
      'Name another file.',
    );
  }
  // The earlier copy may be where others can read it.
  for (const [kind, flag] of [
    ['redacted', '--redact'],
    ['subset', '--where'],
  ] as const) {
    if (force || !earlier.record[kind] || leavesOut[kind]) continue;
    throw badInput(
      `${out} was exported with ${flag}, and this export would put back what that left out`,
      `Give ${flag} again, or add --force.`,
    );
  }
}

/** Throws unless a copy may take the place of whatever is at `target`, and of its blobs. */
async function requireReplaceable(target: string, destination: Destination) {
  const { out, force } = destination;
  const existing = entryAt(target);
  if (existing && !existing.isFile()) throw badInput(`${out} is not a file`, 'Name another.');
  const start = existing?.size && (await buffer(createReadStream(target, { end: SNIFF_BYTES })));
  const isLedger = start && start.toString().trim() !== '' && startsLikeALedger(start);
  if (isLedger) await requireEarlierCopy(target, destination);
  else {
    await requireNotLedgerPath(out);
    if (start && !force) throw notAnExportError(out);
  }
  // A gzipped ledger shares the blobs of the plain file.
  if (entryAt(`${target}.blobs`) && (!isLedger || existsSync(`${target}.gz`))) {
    throw badInput(
      `${out}.blobs exists, and may belong to another ledger`,
      'Name another file, or delete it.',
    );
  }
}

/** Unlike a rename, a link fails if a file has appeared there since. Some file systems have none. */
async function putInPlace(draft: string, target: string): Promise<void> {
  await link(draft, target).catch((error: unknown) => {
    if (systemCode(error) === 'EEXIST' || existsSync(target)) throw error;
    return rename(draft, target);
  });
}

/** `write` fills an empty ledger at another path, which is moved to `out` if it does not throw. */
export async function writeLedger<Result>(
  destination: Destination,
  write: (draft: string) => Promise<Result>,
): Promise<Result> {
  const { out } = destination;
  if (/\.(gz|zst|xz|bz2)$/.test(out)) {
    throw badInput(`${out} would not be compressed`, 'Name a .jsonl file, and gzip it afterwards.');
  }
  const target = resolveWriteTarget(out);
  const folder = join(dirname(target), `.${basename(target)}.${randomUUID().slice(0, 8)}.partial`);
  const draft = join(folder, 'draft');
  let old: FileHandle | undefined;
  try {
    // Checked again under the lock, because the copy may take minutes.
    await requireReplaceable(target, destination);
    await makeFolder(folder);
    await writeFile(draft, '');
    const result = await write(draft);
    if (entryAt(target)?.isFile()) {
      // Every writer locks the file itself too, so no lock file need be left beside a copy.
      old = await open(target, 'r+');
      if (!(await requireWritingPlatform()).tryLock(old.fd)) {
        const hint = 'Name another file.';
        throw new ReplayError('locked', `another process is writing to ${out}`, hint);
      }
    }
    await requireReplaceable(target, destination);
    // In this order, no ledger is ever there without its blobs, or beside those of another.
    if (old) {
      await chmod(draft, (await old.stat()).mode);
      await rm(target);
      await machine.disk.syncFolder(dirname(target));
      await rm(`${target}.blobs`, { recursive: true, force: true });
    }
    if (existsSync(`${draft}.blobs`)) await rename(`${draft}.blobs`, `${target}.blobs`);
    await machine.disk.syncFolder(dirname(target));
    await putInPlace(draft, target);
    await machine.disk.syncFolder(dirname(target));
    return result;
  } catch (error) {
    throw fileError(error, `write ${out}`);
  } finally {
    await old?.close();
    await rm(folder, { recursive: true, force: true }).catch(() => undefined);
  }
}
