/**
 * Escapes control characters and joins lines. Names and messages come from agents and files, and
 * must not be able to control the terminal.
 */
export function printable(text: string): string {
  return text
    .replace(/[\t\n\r\u2028\u2029]+/g, ' ')
    .replace(/[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu, (control) => {
      return `\\u${control.charCodeAt(0).toString(16).padStart(4, '0')}`;
    });
}

/** Like `printable`, but keeps tabs and returns the lines separately. */
export function printableLines(text: string): string[] {
  return text.split(/\r?\n/).map((line) => line.split('\t').map(printable).join('\t'));
}
