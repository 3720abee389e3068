/** Decides whether a ledger holds nothing that its source could not give again. */
import { ReplayError } from '../../../ledgers/errors.js';
import { isType } from '../../../ledgers/events/events.js';
import { openSource, type Source } from '../../../ledgers/reading/source.js';
import { verify } from '../../../ledgers/reading/verify.js';
import { entriesOf } from './entries.js';

/** Null if the ledger is not whole. */
async function readCopy(path: string) {
  let copy: Source | undefined;
  try {
    const { head, tornBytes } = await verify(path);
    const [sourceHeads, times] = [new Set<string>(), new Set<string>()];
    for await (const entry of entriesOf((copy = await openSource(path)))) {
      if (isType(entry, 'ledger.copied')) sourceHeads.add(entry.data.head);
      times.add(entry.ts);
    }
    return tornBytes > 0 ? null : { head, sourceHeads, times };
  } catch (error) {
    if (error instanceof ReplayError) return null;
    throw error;
  } finally {
    await copy?.file.close();
  }
}

/**
 * A subset or a redacted copy does not mark its end. But each entry that an export writes has the
 * time of an entry of the source, so any other time shows that something was appended.
 */
export async function isEarlierCopy(path: string, source: Source): Promise<boolean> {
  const copy = await readCopy(path);
  if (!copy?.sourceHeads.size) return false;
  let isCovered = false;
  for await (const { ts, hash } of entriesOf(source)) {
    // The copy is the source itself, perhaps through a link or a pipe, or the source came from it.
    if (hash === copy.head) return false;
    copy.times.delete(ts);
    isCovered ||= copy.sourceHeads.has(hash) && copy.times.size === 0;
  }
  // The copy may hold a blob that the source has lost since.
  if (isCovered && !source.piped) await verify(source.path);
  return isCovered;
}
