/**
 * Limits how deeply JSON may nest. Code that walks a parsed value is recursive, so the text is
 * checked before it is parsed.
 */

export const MAX_NESTING = 500;
const [QUOTE, BACKSLASH, LINE_FEED] = [0x22, 0x5c, 0x0a];

/** The line on which JSON goes deeper than the limit, or null. */
export function findTooDeepLine(text: string): number | null {
  let [depth, line, isInString] = [0, 1, false];
  for (let at = 0; at < text.length; at++) {
    const code = text.charCodeAt(at);
    if (code === LINE_FEED) [line, isInString] = [line + 1, false];
    else if (code === QUOTE) isInString = !isInString;
    else if (isInString) at += Number(code === BACKSLASH);
    else if (code === 0x5d || code === 0x7d) depth = Math.max(0, depth - 1);
    else if ((code === 0x5b || code === 0x7b) && ++depth > MAX_NESTING) return line;
  }
  return null;
}
