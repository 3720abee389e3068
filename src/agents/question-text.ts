/** Puts other people's text into a question, and finds the JSON in a reply. */
import { isObject } from '../../ledgers/events/events.js';
import { sha256 } from '../../ledgers/events/line.js';

/**
 * Wraps each text in a tag. The tags end in a digest of all the texts, so no text can hold the tag
 * that closes it, and equal texts make an equal question.
 */
export function taggedSections(texts: Record<string, string>): string {
  const suffix = sha256(JSON.stringify(texts)).slice(0, 12);
  return Object.entries(texts)
    .map(([name, text]) => `<${name}-${suffix}>\n${text}\n</${name}-${suffix}>`)
    .join('\n\n');
}

/** Cuts the middle out of a long text, and says so in its place. */
export function cutToLength(text: string, maxLength: number): string {
  if (text.length <= maxLength) return text;
  const half = Math.floor(maxLength / 2);
  const note = `\n[${text.length - 2 * half} characters are left out here, for length]\n`;
  return text.slice(0, half) + note + text.slice(text.length - half);
}

/** Bounds the search, which takes quadratic time in a text of nothing but opening braces. */
const MAX_OBJECTS_TRIED = 200;

/** Where the object that opens at `start` closes, or -1. */
function endOfObject(text: string, start: number): number {
  let [depth, isInString] = [0, false];
  for (let at = start; at < text.length; at++) {
    const character = text[at];
    if (isInString && character === '\\') at++;
    else if (character === '"') isInString = !isInString;
    else if (!isInString && character === '{') depth++;
    else if (!isInString && character === '}' && --depth === 0) return at + 1;
  }
  return -1;
}

export interface FoundObject {
  value: Record<string, unknown>;
  source: string;
}

/** The outermost JSON objects in a text, among prose or in code fences. Null if there are too many. */
export function jsonObjectsIn(text: string): FoundObject[] | null {
  const objects: FoundObject[] = [];
  const opening = /\{\s*"/g;
  for (let tries = 0, match; (match = opening.exec(text)); tries++) {
    if (tries === MAX_OBJECTS_TRIED) return null;
    const end = endOfObject(text, match.index);
    if (end < 0) continue;
    // What is inside a malformed object is a fragment or a quotation, so it is passed over too.
    opening.lastIndex = end;
    try {
      const source = text.slice(match.index, end);
      const value: unknown = JSON.parse(source);
      if (isObject(value)) objects.push({ value, source });
    } catch {
      continue;
    }
  }
  return objects;
}
