/**
 * Finds the texts to redact, in each spelling that a ledger may hold. All strings here have one byte
 * in each character, so that binary content is searched like any other.
 */
import { asBytes } from '../../system/files/byte-paths.js';

export interface Match {
  start: number;
  end: number;
  replacement: string;
}

/** A longer text is searched for piece by piece, which keeps each pattern small. */
const PIECE_CHARACTERS = 128;
/** A shorter line of a text, or a shorter encoding of one, would also be found by chance. */
const MIN_DISTINCT_LENGTH = 10;
/** JSON inside JSON doubles its backslashes, and eight allow for three levels. */
const ESCAPE = String.raw`\\{1,8}`;
/** A line may be broken between any two characters. */
const BREAK = String.raw`(?:[\r\n]|${ESCAPE}[rn]){0,4}`;
const SHORT_ESCAPES: Partial<Record<string, string>> = { '\t': 't', '\b': 'b', '\f': 'f' };
const OTHER_SPELLINGS: Partial<Record<string, string>> = {
  ' ': String.raw`\+`,
  '&': '&amp;',
  '<': '&lt;',
  '>': '&gt;',
  '"': '&quot;',
  "'": '&apos;|&#39;|&#x27;',
};

const hex = (code: number, digits: number) => code.toString(16).padStart(digits, '0');
const inEitherCase = (digits: string) =>
  digits.replace(/[a-f]/g, (digit) => `[${digit}${digit.toUpperCase()}]`);
const literal = (bytes: Buffer) => [...bytes].map((byte) => `\\x${hex(byte, 2)}`).join('');

/** As it is, escaped for JSON, Python, a shell or HTML, and URL-encoded once or twice. */
function characterPattern(character: string): string {
  const bytes = Buffer.from(character);
  const eachByte = (prefix: string) =>
    [...bytes].map((byte) => prefix + inEitherCase(hex(byte, 2))).join('');
  const units = character.split('').map((unit) => inEitherCase(hex(unit.charCodeAt(0), 4)));
  const spellings = [
    literal(bytes),
    units.map((unit) => `${ESCAPE}u${unit}`).join(''),
    eachByte('%(?:25)?'),
    bytes.length > 1 && eachByte(`${ESCAPE}x`),
    // Git writes the bytes of a file's name in octal.
    bytes.length > 1 && [...bytes].map((byte) => ESCAPE + byte.toString(8)).join(''),
    !/[\p{L}\p{N}]/u.test(character) && ESCAPE + (SHORT_ESCAPES[character] ?? literal(bytes)),
    OTHER_SPELLINGS[character],
  ];
  return `(?:${spellings.filter(Boolean).join('|')})`;
}

/** The base64 digits that depend on these bytes alone, at each offset in a longer content. */
function base64Patterns(bytes: Buffer): string[] {
  const digit = (each: string) =>
    ({ '+': '(?:[+-]|%2[Bb])', '/': String.raw`(?:\\{0,8}/|_|%2[Ff])` })[each] ?? each;
  return [0, 1, 2]
    .map((offset) =>
      Buffer.concat([Buffer.alloc(offset), bytes])
        .toString('base64')
        .slice(Math.ceil((offset * 8) / 6), Math.floor(((offset + bytes.length) * 8) / 6)),
    )
    .filter((digits) => digits.length >= MIN_DISTINCT_LENGTH)
    .map((digits) => digits.split('').map(digit).join(BREAK));
}

function patternOf(piece: string): RegExp {
  const bytes = Buffer.from(piece);
  const hexDigits = bytes.toString('hex');
  const spellings = [
    Array.from(piece.replace(/[\r\n]/g, ''), characterPattern).join(BREAK),
    // Without its last zero, this finds ASCII in UTF-16 of either byte order.
    literal(Buffer.from(piece, 'utf16le')).replace(/\\x00$/, ''),
    ...base64Patterns(bytes),
    ...(hexDigits.length >= MIN_DISTINCT_LENGTH ? [inEitherCase(hexDigits)] : []),
  ];
  return new RegExp(spellings.join('|'), 'g');
}

/** A diff or a log puts a prefix on each line, so the lines of a text are also pieces of their own. */
function piecesOf(text: string): string[] {
  const lines = text
    .split(/[\r\n]+/)
    .map((line) => line.trim())
    .filter((line) => line.length >= MIN_DISTINCT_LENGTH && !/^-----[A-Z ]+-----$/.test(line));
  const pieces = [text, ...lines].flatMap((part) => {
    const characters = Array.from(part);
    // The last piece overlaps the one before it, so that it is as long as the others.
    return Array.from({ length: Math.ceil(characters.length / PIECE_CHARACTERS) }, (_, index) =>
      characters
        .slice(0, (index + 1) * PIECE_CHARACTERS)
        .slice(-PIECE_CHARACTERS)
        .join(''),
    );
  });
  return [...new Set(pieces)].filter((piece) => piece.trim() !== '');
}

/** Sorts matches, and joins those that overlap. */
export function mergeMatches(matches: readonly Match[]): Match[] {
  const merged: Match[] = [];
  for (const match of matches.toSorted((a, b) => a.start - b.start || b.end - a.end)) {
    const last = merged.at(-1);
    if (last && match.start < last.end) last.end = Math.max(last.end, match.end);
    else merged.push({ ...match });
  }
  return merged;
}

export function replaceMatches(bytes: string, matches: readonly Match[]): string {
  const parts = matches.map(
    ({ start, replacement }, index) =>
      bytes.slice(matches[index - 1]?.end ?? 0, start) + replacement,
  );
  return parts.join('') + bytes.slice(matches.at(-1)?.end ?? 0);
}

export class TextFinder {
  /** The positions, from 0, of the texts that have been found. */
  readonly found = new Set<number>();
  /** How many bytes one match is expected to span at most. */
  readonly reach: number;
  private readonly patterns: { pattern: RegExp; index: number; replacement: string }[];

  /**
   * Each text is replaced by its number, which keeps different names apart and tells nothing of the
   * text. `earlier` is how many numbers the ledger already uses.
   */
  constructor(
    readonly texts: readonly string[],
    earlier = 0,
  ) {
    const pieces = texts.map(piecesOf);
    this.reach = 16 * Math.max(0, ...pieces.flat().map((piece) => Buffer.byteLength(piece)));
    this.patterns = pieces.flatMap((each, index) =>
      each.map((piece) => ({
        pattern: patternOf(piece),
        index,
        replacement: `[redacted:${earlier + index + 1}]`,
      })),
    );
  }

  find(bytes: string): Match[] {
    const matches: Match[] = [];
    for (const { pattern, index, replacement } of this.patterns) {
      for (let match = pattern.exec(bytes); match; match = pattern.exec(bytes)) {
        matches.push({ start: match.index, end: pattern.lastIndex, replacement });
        this.found.add(index);
      }
    }
    return matches.length > 1 ? mergeMatches(matches) : matches;
  }

  redactBytes(bytes: string): string {
    return replaceMatches(bytes, this.find(bytes));
  }

  /** Takes and returns ordinary text. */
  redactText(text: string): string {
    const bytes = asBytes(text);
    const redacted = this.redactBytes(bytes);
    return redacted === bytes ? text : Buffer.from(redacted, 'latin1').toString();
  }
}

/** Redacts content that comes in chunks, holding back the end of each in case a match spans two. */
export class ChunkRedactor {
  isChanged = false;
  private held = '';

  constructor(private readonly finder: TextFinder) {}

  push(chunk: Buffer, holdBytes = this.finder.reach): Buffer {
    const bytes = this.held + chunk.toString('latin1');
    const safe = Math.max(0, bytes.length - holdBytes);
    const matches = this.finder.find(bytes);
    const cut = Math.min(safe, matches.find(({ end }) => end > safe)?.start ?? safe);
    const whole = matches.filter(({ end }) => end <= cut);
    this.isChanged ||= whole.length > 0;
    this.held = bytes.slice(cut);
    return Buffer.from(replaceMatches(bytes.slice(0, cut), whole), 'latin1');
  }

  end(): Buffer {
    return this.push(Buffer.alloc(0), 0);
  }
}
