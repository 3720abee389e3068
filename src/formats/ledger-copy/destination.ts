/** Where a copy is written: first in a hidden folder, and under its own name only once it is whole. */
import { randomUUID } from 'node:crypto';
import { existsSync, lstatSync } from 'node:fs';
import { link, rename, rm, writeFile } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { makeFolder } from '../../../ledgers/durable.js';
import { badInput, fileError, systemCode } from '../../../ledgers/errors.js';
import { machine } from '../../../ledgers/machine.js';
import { requireNotLedgerPath, resolveWriteTarget } from '../exporting/protect-ledger.js';

export async function requireNewLedgerPath(out: string): Promise<void> {
  if (out.endsWith('.gz')) {
    throw badInput(`${out} would not be gzipped`, 'Name a .jsonl file, and gzip it afterwards.');
  }
  await requireNotLedgerPath(out);
  for (const path of [out, `${out}.blobs`]) {
    if (lstatSync(resolveWriteTarget(path), { throwIfNoEntry: false })) {
      throw badInput(
        `${path} exists, and a copy replaces nothing`,
        'Name another file, or delete it.',
      );
    }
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
export async function writeNewLedger<Result>(
  out: string,
  write: (draft: string) => Promise<Result>,
): Promise<Result> {
  const target = resolveWriteTarget(out);
  const folder = join(dirname(target), `.${basename(target)}.${randomUUID().slice(0, 8)}.partial`);
  const draft = join(folder, 'draft');
  try {
    await makeFolder(folder);
    await writeFile(draft, '');
    const result = await write(draft);
    await requireNewLedgerPath(out);
    // The blobs go first, so that the ledger is never there without them.
    if (existsSync(`${draft}.blobs`)) await rename(`${draft}.blobs`, `${target}.blobs`);
    await machine.disk.syncFolder(dirname(target));
    await putInPlace(draft, target);
    await machine.disk.syncFolder(dirname(target));
    return result;
  } catch (error) {
    throw fileError(error, `write ${out}`);
  } finally {
    await rm(folder, { recursive: true, force: true }).catch(() => undefined);
  }
}
