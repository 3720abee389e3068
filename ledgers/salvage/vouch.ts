/**
 * Decides which of the entries found in a damaged file are the ledger's own, as they were written.
 *
 * Entries that name each other's hashes form a segment, whatever their order in the file. Within a
 * segment each entry vouches for the one before it. That leaves two questions: whether a segment
 * belongs to this ledger, and whether its last entry was edited and given a new hash.
 */
import { isEntry, type Found, type FoundEntry } from './find-entries.js';

interface Segment {
  entries: FoundEntry[];
  first: FoundEntry;
  last: FoundEntry;
}

/** The entries by hash, and the unreadable text that lies just before and after each. */
function indexByHash(found: readonly Found[]) {
  const entries = new Map<string, FoundEntry>();
  const [textBefore, textAfter] = [new Map<string, string>(), new Map<string, string>()];
  for (const [index, each] of found.entries()) {
    if (isEntry(each)) {
      if (!entries.has(each.hash)) entries.set(each.hash, each);
      continue;
    }
    const [before, after] = [found[index - 1], found[index + 1]];
    if (isEntry(before)) textAfter.set(before.hash, each.text);
    if (isEntry(after)) textBefore.set(after.hash, each.text);
  }
  return { entries, textBefore, textAfter };
}

/** Where several entries follow the same one, the longest branch is taken. Equal ones are not. */
function segmentsOf(entries: ReadonlyMap<string, FoundEntry>): Segment[] {
  const longest = new Map<string, { next: FoundEntry | null; length: number }>();
  const follows = ({ prev, seq }: FoundEntry) => entries.get(prev)?.seq === seq - 1;
  for (const entry of [...entries.values()].filter(follows).sort((a, b) => b.seq - a.seq)) {
    const length = (longest.get(entry.hash)?.length ?? 0) + 1;
    const rival = longest.get(entry.prev)?.length ?? 0;
    if (length >= rival) longest.set(entry.prev, { next: length > rival ? entry : null, length });
  }
  return [...entries.values()]
    .filter((entry) => !follows(entry))
    .map((first) => {
      const segment = { entries: [first], first, last: first };
      for (let next; (next = longest.get(segment.last.hash)?.next); segment.last = next) {
        segment.entries.push(next);
      }
      return segment;
    });
}

/** Half of a hash is proof enough, and the damage may have struck the other half. */
function mentions(text: string | undefined, hash: string): boolean {
  return text !== undefined && (text.includes(hash.slice(0, 32)) || text.includes(hash.slice(32)));
}

function overlaps(a: Segment, b: Segment): boolean {
  return a.first.seq <= b.last.seq && b.first.seq <= a.last.seq;
}

/** The random ids that a segment names. Another ledger has other ids. */
function idsOf({ entries }: Segment): string[] {
  return entries.flatMap(({ run, runner }) => [run ?? [], runner ?? []].flat());
}

/** The entries that can be vouched for, in the order in which they were written. */
export function vouchedEntries(found: readonly Found[]): FoundEntry[] {
  const { entries, textBefore, textAfter } = indexByHash(found);
  const segments = segmentsOf(entries);
  const own: Segment[] = [];
  const ids = new Set<string>();
  const starts = [...entries.values()].filter(({ type }) => type === 'runner.started');
  const runners = new Set(starts.map(({ runner }) => runner));
  const isFree = (segment: Segment) => !own.some((other) => overlaps(segment, other));
  const isLong = (segment: Segment) => segment.entries.length > 1;

  const followsDamagedLine = ({ first }: Segment) =>
    mentions(textBefore.get(first.hash), first.prev);
  const sharesIds = (segment: Segment) =>
    isLong(segment) && idsOf(segment).some((id) => ids.has(id));
  const endsTheFile = (segment: Segment) =>
    segment === segments.findLast((each) => isLong(each) && isFree(each)) &&
    segment.entries.includes(found.findLast(isEntry) ?? segment.first);
  const isOfAnotherRunner = ({ entries: its }: Segment) =>
    runners.size > 0 && its.some(({ runner }) => runner !== undefined && !runners.has(runner));

  // The signs that a segment is the ledger's own, the strongest first.
  const signs = [
    (segment: Segment) => segment === segments.find(isLong),
    followsDamagedLine,
    sharesIds,
    (segment: Segment) => segment.first.seq === 0,
    (segment: Segment) => isLong(segment) && endsTheFile(segment) && !isOfAnotherRunner(segment),
  ];
  for (const sign of signs) {
    for (const segment of segments) {
      if (!isFree(segment) || !sign(segment)) continue;
      own.push(segment);
      for (const id of idsOf(segment)) ids.add(id);
    }
  }
  own.sort((a, b) => a.first.seq - b.first.seq);

  const startingAt = new Set([...own, ...segments.filter(isFree)].map(({ first }) => first.seq));
  /** Whether the entry that should follow `last` names another hash, even if it is damaged. */
  function isContradicted({ seq, hash }: FoundEntry): boolean {
    const text = textAfter.get(hash) ?? '';
    if (mentions(text, hash)) return false;
    const isOneLine = startingAt.has(seq + 2) && /"prev":"[0-9a-f]{64}"/.test(text);
    const nextLine = new RegExp(`^\\{"seq":${seq + 1},[^\\0\\n]*"prev":"[0-9a-f]{64}"`);
    return startingAt.has(seq + 1) || isOneLine || nextLine.test(text);
  }
  return own
    .flatMap(({ entries: its, last }) => (isContradicted(last) ? its.slice(0, -1) : its))
    .filter(({ isValid }) => isValid);
}
