/** Puts a ledger's history together from its file and from the files that earlier repairs cut off. */
import { createHash } from 'node:crypto';
import { open } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { systemCode } from '../errors.js';
import { DAMAGE_CUT, isType, type Entry, type EventData } from '../events/events.js';
import { NO_HASH } from '../events/line.js';
import { SEAL } from '../events/seal.js';
import type { Source } from '../reading/source.js';
import { findEntries, isEntry, parsed, type Found, type FoundEntry } from './find-entries.js';
import { vouchedEntries } from './vouch.js';

export type Loss = NonNullable<EventData<'ledger.repaired'>['lost']>[number];

export interface History {
  entries: FoundEntry[];
  lost: Loss[];
  /** The names of the cut files whose entries are back. */
  restored: string[];
  /** Why each of the other cut files is not. */
  problems: string[];
}

const ENVELOPE = /"type":"([\w.:-]{1,128})","run":(?:"([\w.:-]{1,128})")?/;
/** A loop builds each of these on those before, so two histories of them cannot be joined. */
const LOOP_DECISIONS = ['generation.opened', 'shot.checked'];

/** The lines that are left out, and the places where entries are missing with no line to show. */
function lossesOf(found: readonly Found[], kept: readonly FoundEntry[]): Loss[] {
  const keptHashes = new Set(kept.map(({ hash }) => hash));
  const missingBefore = new Map(
    kept.map((entry, index) => [entry, entry.seq - (kept[index - 1]?.seq ?? -1) - 1]),
  );
  const losses: Loss[] = [];
  let isExplained = false;
  for (const each of found) {
    const { line } = each;
    const isKept = isEntry(each) && keptHashes.has(each.hash);
    if (isKept) {
      if (missingBefore.get(each) && !isExplained) losses.push({ line, why: 'missing' });
    } else if (isEntry(each)) {
      const why = each.isValid ? 'not vouched for' : 'invalid';
      losses.push({ line, why, type: each.type, run: each.run ?? undefined });
    } else {
      // One byte between two entries was their line feed.
      if (each.text.length === 1) continue;
      const [, type, run] = ENVELOPE.exec(each.text) ?? [];
      losses.push({ line, why: 'damaged', type, run });
    }
    isExplained = !isKept;
  }
  return losses;
}

function cutOf(found: FoundEntry): Entry<'ledger.repaired'> | null {
  const entry = found.type === 'ledger.repaired' ? parsed(found) : null;
  return entry && isType(entry, 'ledger.repaired') && entry.data.kind === DAMAGE_CUT ? entry : null;
}

/** The index of the first entry that a repair wrote. It may have opened the ledger again first. */
function startOfRepair(entries: readonly FoundEntry[], index: number, ts: string): number {
  const before = entries[index - 1];
  const isItsOwn =
    before &&
    ['ledger.opened', 'import.abandoned', SEAL].includes(before.type) &&
    parsed(before).ts === ts;
  return isItsOwn ? startOfRepair(entries, index - 1, ts) : index;
}

/** A resume after the cut billed the runs that were cut in two by what was left of their output. */
function withoutOrphanReceipts(later: FoundEntry[], earlier: readonly FoundEntry[]): FoundEntry[] {
  const finished = new Set(
    earlier.flatMap(({ type, run }) => (type === 'run.finished' ? run : [])),
  );
  return later.filter((entry) => {
    if (entry.type !== 'cost.receipt' || !finished.has(entry.run)) return true;
    const { charge, phase } = parsed(entry).data;
    return charge !== undefined || phase !== undefined;
  });
}

/** Reads cut files, and keeps them open until `close`, since entries are read from them on demand. */
export class HistoryReader {
  private readonly opened: Source[] = [];
  /** The hash of the last entry in the ledger's file, once it has been read. */
  lastHash = NO_HASH;

  constructor(private readonly ledger: Source) {}

  read(): Promise<History> {
    const found = findEntries(this.ledger);
    this.lastHash = found.findLast(isEntry)?.hash ?? NO_HASH;
    return this.resolve(found);
  }

  async close(): Promise<void> {
    for (const { file } of this.opened) await file.close();
  }

  /** Returns what a repair cut off, or why that cannot be had. */
  private async readCut(cut: EventData<'ledger.repaired'>): Promise<Found[] | string> {
    const path = join(dirname(this.ledger.path), basename(cut.file));
    const file = await open(path, 'r').catch((error: unknown) => {
      if (systemCode(error) !== 'ENOENT') throw error;
    });
    if (!file) return `${path} is missing`;
    const source = { name: path, path, file, size: cut.bytes, gzipped: false };
    this.opened.push(source);
    const digest = createHash('sha256');
    for await (const chunk of file.createReadStream({ autoClose: false })) {
      digest.update(chunk as Buffer);
    }
    return digest.digest('hex') === cut.sha256
      ? findEntries(source, cut.line)
      : `${path} has changed since it was cut off`;
  }

  /** Undoes the last repair by joining its cut to what came before, which may hold more repairs. */
  private async resolve(found: Found[]): Promise<History> {
    const entries = vouchedEntries(found);
    const problems: string[] = [];
    for (const [index, entry] of [...entries.entries()].reverse()) {
      const repair = cutOf(entry);
      if (!repair) continue;
      const cut = await this.readCut(repair.data);
      if (typeof cut === 'string') {
        problems.push(cut);
        continue;
      }
      const later = entries.slice(index + 1);
      const decides = (each: Found) => isEntry(each) && LOOP_DECISIONS.includes(each.type);
      if (cut.some(decides) && later.some(decides)) {
        problems.push(`the loop has gone another way since ${repair.data.file} was cut off`);
        continue;
      }
      const first = entries[startOfRepair(entries, index, repair.ts)] ?? entry;
      const before = found.slice(0, found.indexOf(first));
      const earlier = await this.resolve([...before, ...cut]);
      return {
        entries: [...earlier.entries, ...withoutOrphanReceipts(later, earlier.entries)],
        lost: [
          ...earlier.lost,
          ...lossesOf(found, entries).filter(({ line }) => line > first.line),
        ],
        restored: [...earlier.restored, repair.data.file],
        problems: [...earlier.problems, ...problems],
      };
    }
    return { entries, lost: lossesOf(found, entries), restored: [], problems };
  }
}
