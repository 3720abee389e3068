/** Finds the lines of a text that match, and cuts each to a length that can be shown. */
import { copyString } from '../base/format.js';

export interface LineMatch {
  /** The first match on the line. */
  match: string;
  /** The line. Where it is long, the part around the match. */
  context: string;
  /** Where `match` starts in `context`, in UTF-16 code units. */
  offset: number;
  /** The lines before and after it, if any were asked for. */
  before?: string[];
  after?: string[];
}

/** How much of a line is shown on each side of a match. */
const SIDE_CHARACTERS = 80;
const MAX_MATCH_CHARACTERS = 200;

/** Cuts between characters, and not between the two halves of one. */
function firstCharacters(text: string, length: number): string {
  return text.length <= length ? text : `${text.slice(0, length).replace(/\p{Cs}$/u, '')}…`;
}

function lastCharacters(text: string, length: number): string {
  return text.length <= length ? text : `…${text.slice(-length).replace(/^\p{Cs}/u, '')}`;
}

function lineMatchOf(line: string, { index, 0: whole }: RegExpExecArray): LineMatch {
  const start = lastCharacters(line.slice(0, index), SIDE_CHARACTERS);
  const match = firstCharacters(whole, MAX_MATCH_CHARACTERS);
  const end = firstCharacters(line.slice(index + whole.length), SIDE_CHARACTERS);
  const context = copyString(start + match + end);
  const offset = start.length;
  return { match: context.slice(offset, offset + match.length), context, offset };
}

/** The line that starts at `start`, and the start of the next one. */
function lineAt(text: string, start: number): [line: string, next: number] {
  const lineFeed = text.indexOf('\n', start);
  const end = lineFeed < 0 ? text.length : lineFeed;
  return [text.slice(start, text[end - 1] === '\r' ? end - 1 : end), end + 1];
}

const shorten = (line: string) => copyString(firstCharacters(line, 2 * SIDE_CHARACTERS));

function linesFrom(text: string, start: number, count: number): string[] {
  const lines: string[] = [];
  for (let at = start, line; at < text.length && lines.length < count; lines.push(shorten(line))) {
    [line, at] = lineAt(text, at);
  }
  return lines;
}

export function* matchesIn(text: string, regex: RegExp, contextLines = 0): Generator<LineMatch> {
  const earlier: string[] = [];
  for (let at = 0, line; at < text.length;) {
    [line, at] = lineAt(text, at);
    const found = regex.exec(line);
    if (found && contextLines === 0) yield lineMatchOf(line, found);
    else if (found) {
      const [before, after] = [earlier.map(shorten), linesFrom(text, at, contextLines)];
      yield { ...lineMatchOf(line, found), before, after };
    }
    if (contextLines > 0 && earlier.push(line) > contextLines) earlier.shift();
  }
}
