/** Results go to stdout; warnings and errors to stderr. */
import { isatty } from 'node:tty';
import { badInput, systemCode } from '../../../ledgers/errors.js';
import type { Log } from '../../system/log.js';
import type { Block } from '../../ui/text/document.js';
import { printable } from '../../ui/text/printable.js';

/** The reader of stdout has closed the pipe, as `head` does. This is not a failure. */
export class OutputClosed extends Error {}

// Each write reports its own failure through its callback, so the stream's error event is ignored.
process.stdout.on('error', () => undefined);

/** Resolves once the text is written, so that a slow reader slows the writer. */
export function print(text: string | Uint8Array): Promise<void> {
  return new Promise((resolve, reject) => {
    process.stdout.write(text, (error) => {
      if (!error) resolve();
      else if ((systemCode(error) ?? 'EPIPE') === 'EPIPE') reject(new OutputClosed());
      else reject(badInput(`cannot write the output: ${error.message}`));
    });
  });
}

export type ResultFormat = 'text' | 'json' | 'markdown';

export async function printResult<Result>(
  result: Result,
  document: (result: Result) => Block[],
  format: ResultFormat = 'text',
): Promise<void> {
  if (format === 'json') return print(`${JSON.stringify(result, null, 2)}\n`);
  if (format === 'markdown') {
    return print((await import('../../ui/text/markdown.js')).toMarkdown(document(result)));
  }
  return print(
    await (await import('../../ui/text/terminal.js')).toTerminal(document(result), wantsColour()),
  );
}

export function printNotice(message: string): void {
  console.error(printable(message));
}

export function warn(message: string): void {
  console.error(`warning: ${printable(message)}`);
}

export const stderrLog: Log = { notice: printNotice, warn };

export function printError(message: string, hint?: string): void {
  const lines = [...`error: ${message}`.split('\n  '), ...(hint ? [hint] : [])];
  console.error(lines.map(printable).join('\n  '));
}

export function wantsColour(): boolean {
  // This must be false and not undefined for a pipe, or picocolors turns colour on whenever CI is set.
  return isatty(process.stdout.fd) && process.stdout.hasColors();
}
