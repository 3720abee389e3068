import { checkBlob } from '../blobs.js';
import { badInput, messageOf, ReplayError } from '../errors.js';
import { blobsOf, isType, lackingFeature } from '../events/events.js';
import { readLedger, START } from './reader.js';
import { openSource } from './source.js';

export interface Verified {
  entries: number;
  head: string;
  /** The size of the unfinished last line that a kill left, or 0. */
  tornBytes: number;
  /** How many blobs were checked. */
  blobs: number;
  /** How many blobs could not be checked because the ledger was piped in. */
  uncheckedBlobs: number;
  /** The `seq` of the entry that `expect` names. */
  expectedAt: number | null;
  /** Features that the ledger requires and this version lacks. */
  lacking: string[];
}

/**
 * Checks every hash and seal, every entry against its schema, and every blob. Throws on damage, and
 * if no entry has the hash `expect`, which is a head noted earlier or its first 12 or more digits.
 */
export async function verify(path: string, options: { expect?: string } = {}): Promise<Verified> {
  const find = options.expect?.toLowerCase();
  if (find !== undefined && !/^[0-9a-f]{12,64}$/.test(find)) {
    throw badInput(`"${find}" is not a hash`, 'Give the head that a report or verify printed.');
  }
  const source = await openSource(path);
  const blobs = new Map<string, number>();
  const lacking: string[] = [];
  let [position, tornBytes] = [START, 0];
  let expectedAt: number | null = null;
  let fileBeforeSalvage: string | undefined;
  try {
    for await (const batch of readLedger(source, { types: ['*'], find, thorough: true })) {
      ({ position, tornBytes } = batch);
      expectedAt ??= batch.found;
      for (const entry of batch.entries) {
        for (const blob of blobsOf(entry)) blobs.set(blob, entry.seq);
        if (isType(entry, 'ledger.repaired') && find && entry.data.head?.startsWith(find)) {
          fileBeforeSalvage = entry.data.file;
        }
        const feature = lackingFeature(entry);
        if (feature !== null) lacking.push(feature);
      }
    }
  } finally {
    await source.file.close();
  }

  if (find !== undefined && expectedAt === null) {
    throw new ReplayError(
      'damage',
      `${source.name} verifies, but none of its ${position.entries} entries has the hash ${find}`,
      fileBeforeSalvage
        ? `It records that as its head before a salvage, which kept the old file as ${fileBeforeSalvage}.`
        : 'It was cut short or rewritten, or the hash belongs to another ledger.',
    );
  }
  if (!source.piped) await checkBlobs(path, blobs);
  const [checked, uncheckedBlobs] = source.piped ? [0, blobs.size] : [blobs.size, 0];
  const { entries, head } = position;
  return { entries, head, tornBytes, blobs: checked, uncheckedBlobs, expectedAt, lacking };
}

async function checkBlobs(path: string, blobs: Map<string, number>): Promise<void> {
  const problems: string[] = [];
  for (const [blob, seq] of blobs) {
    await checkBlob(path, blob).catch((error: unknown) => {
      problems.push(`entry ${seq}: ${messageOf(error)}`);
    });
  }
  if (problems.length === 0) return;
  throw new ReplayError(
    'damage',
    [`the entries of ${path} verify, but not all its blobs do`, ...problems].join('\n  '),
    'Keep the .blobs folder beside its ledger, and restore these from a copy.',
  );
}
