/** Decides whether a ledger holds nothing that its source could not give again. */
import { existsSync, readdirSync, realpathSync } from 'node:fs';
import { join } from 'node:path';
import { blobFolder } from '../../../ledgers/blobs.js';
import { ReplayError } from '../../../ledgers/errors.js';
import { blobsOf, isType, type EventData } from '../../../ledgers/events/events.js';
import { openSource, type Source } from '../../../ledgers/reading/source.js';
import { verify } from '../../../ledgers/reading/verify.js';
import { entriesOf } from './entries.js';

export interface EarlierCopy {
  /** What the export recorded of itself. */
  record: EventData<'ledger.copied'>;
  /** A file among its blobs that is not its own: no entry names it, or the source links to it. */
  foreignFile: string | undefined;
}

/** Null if the ledger is not whole. */
async function readCopy(path: string) {
  let copy: Source | undefined;
  try {
    const { head, tornBytes } = await verify(path);
    const records = new Map<string, EarlierCopy['record']>();
    const [times, blobFiles] = [new Set<string>(), new Set<string>()];
    for await (const entry of entriesOf((copy = await openSource(path)))) {
      if (isType(entry, 'ledger.copied')) records.set(entry.data.head, entry.data);
      times.add(entry.ts);
      for (const blob of blobsOf(entry)) blobFiles.add(`${blob}.gz`);
    }
    return tornBytes > 0 ? null : { head, records, times, blobFiles };
  } catch (error) {
    if (error instanceof ReplayError) return null;
    throw error;
  } finally {
    await copy?.file.close();
  }
}

async function findForeignFile(path: string, blobFiles: Set<string>, source: Source) {
  const [folder, sourceFolder] = [await blobFolder(path), await blobFolder(source.path)];
  if (!existsSync(folder)) return undefined;
  const isLinkedTo = (name: string) =>
    existsSync(join(sourceFolder, name)) &&
    realpathSync(join(sourceFolder, name)) === realpathSync(join(folder, name));
  return readdirSync(folder).find((name) => !blobFiles.has(name) || isLinkedTo(name));
}

/**
 * Null unless the ledger at `path` is an unchanged export of `source`. A subset or a redacted copy
 * does not mark its end. But each entry that an export writes has the time of an entry of the source,
 * so any other time shows that something was appended.
 */
export async function findEarlierCopy(path: string, source: Source): Promise<EarlierCopy | null> {
  // A pipe brings no blobs, so the copy's may be the only ones.
  const copy = source.piped ? null : await readCopy(path);
  if (!copy?.records.size) return null;
  let record: EarlierCopy['record'] | undefined;
  for await (const { ts, hash } of entriesOf(source)) {
    // The copy is the source itself, perhaps through a link, or the source came from it.
    if (hash === copy.head) return null;
    copy.times.delete(ts);
    if (copy.times.size === 0) record = copy.records.get(hash) ?? record;
  }
  if (!record) return null;
  // The copy may hold a blob that the source has lost since.
  await verify(source.path);
  return { record, foreignFile: await findForeignFile(path, copy.blobFiles, source) };
}
