/** Finds the files and lines that an answer cites, in the many ways that models write them. */

export interface Citation {
  path: string;
  /** The first and last line. Null for a file that is only named. */
  lines: [number, number] | null;
}

/** Returns the file that a word names, or null if the word is not a path. */
type ResolvePath = (written: string, hasLine: boolean) => string | null;

interface Mention {
  path: string;
  start: number;
  end: number;
  lines: [number, number][];
}

/** A word that may be a path. Web frameworks' routers name folders `[id]` and `(group)`. */
const WORD = /(?:[\p{L}\p{N}_./@~+$-]|(?<=\/)(?:\[{1,2}[\w.-]{1,64}\]{1,2}|\([\w.-]{1,64}\)))+/gu;
const SPAN = String.raw`\d{1,7}(?:\s?(?:[-–—]|to|through)\s?L?\d{1,7})?`;
/** `a.ts:7`, `a.ts#L7`, `a.ts (7)`, `| a.ts | 7 |`, and each with a range or a list. */
const ATTACHED = new RegExp(
  String.raw`[\x60*]{0,3}(?::L?|#L| ?\(| {0,80}\| {0,80})(${SPAN}(?:, ?${SPAN}(?![\d.]| \p{L})){0,200})(?!\d| (?:lines|bytes))`,
  'yu',
);
const LABELLED = new RegExp(
  String.raw`\b(?:lines?(?:[ _]?n(?:umbers?|o\.?))?[\s:=*_"\x60#~]{1,6}|L)(${SPAN}(?:(?:,| and|, and| or) ?${SPAN}){0,200})\b`,
  'gi',
);
/** The first line of a quoted block, with the number that a tool printed before it. */
const QUOTED_LINE = /(?<=```\w{0,20}\n[ \t]{0,8})(\d{1,7})(?=[:|→\t])/g;
/**
 * How many characters may separate a line number from its file name, when the number comes behind
 * the name and when it comes before.
 */
const MAX_DISTANCE = { behind: 80, before: 40 };

function spansIn(list: string): [number, number][] {
  return [...list.matchAll(new RegExp(SPAN, 'g'))].map(([span]) => {
    const [first = 0, last = first] = (span.match(/\d+/g) ?? []).map(Number);
    return [first, Math.max(first, last)];
  });
}

function mentionsIn(answer: string, resolve: ResolvePath): Mention[] {
  const mentions: Mention[] = [];
  for (const { 0: word, index: start } of answer.matchAll(WORD)) {
    const written = word.length > 4096 ? '' : word.replace(/[._-]+$/, '');
    const end = start + written.length;
    ATTACHED.lastIndex = end;
    const attached = ATTACHED.exec(answer);
    // A file with no extension is just a word, unless a line follows.
    const path = attached || /[./]/.test(written) ? resolve(written, attached !== null) : null;
    if (path !== null) {
      mentions.push({
        path,
        start,
        end: end + (attached?.[0].length ?? 0),
        lines: spansIn(attached?.[1] ?? ''),
      });
    }
  }
  return mentions;
}

export function findCitations(answer: string, resolve: ResolvePath): Citation[] {
  const mentions = mentionsIn(answer, resolve);
  let next = 0;
  const numbers = [LABELLED, QUOTED_LINE]
    .flatMap((pattern) => [...answer.matchAll(pattern)])
    .sort((a, b) => a.index - b.index);
  for (const { 0: whole, 1: list = '', index: start } of numbers) {
    while ((mentions[next]?.start ?? Infinity) <= start) next++;
    const [before, after] = [mentions[next - 1], mentions[next]];
    if (before && before.end > start) continue;
    const textBetween = (from = Infinity, to = Infinity, maxDistance: number) =>
      from <= to && to - from <= maxDistance ? answer.slice(from, to) : '. ';
    const [gapBefore, gapAfter] = [
      textBetween(before?.end, start, MAX_DISTANCE.behind),
      textBetween(start + whole.length, after?.start, MAX_DISTANCE.before),
    ];
    const isSameSentence = (text: string) => !/(?<!\.)\.\s/.test(text);
    const isNear = gapBefore !== '. ' || start - (before?.end ?? -Infinity) === 2;
    const belongsToNext =
      isSameSentence(gapAfter) &&
      (/^\W*(of|in)\W*$/.test(gapAfter) ||
        (!isSameSentence(gapBefore) && !/^\W*\n\W*$/.test(gapBefore)));
    const owner = belongsToNext ? after : isNear ? before : undefined;
    owner?.lines.push(...spansIn(list));
  }

  const withLines = new Set(
    mentions.filter(({ lines }) => lines.length > 0).map(({ path }) => path),
  );
  const citations = mentions.flatMap(({ path, lines }): Citation[] =>
    withLines.has(path) ? lines.map((span) => ({ path, lines: span })) : [{ path, lines: null }],
  );
  return [...new Map(citations.map((citation) => [JSON.stringify(citation), citation])).values()];
}
